"""The decisions that a model can give, and the outputs that explain them."""

from dataclasses import dataclass
from typing import Literal

from riskrules.core.text import T

Decision = Literal["approve", "refer", "decline"]
DECISIONS: tuple[Decision, ...] = ("approve", "refer", "decline")  # from the best to the worst
DECISION_WORDS = {"approve": T("approve"), "refer": T("refer"), "decline": T("decline")}
REASONS = ("reason_1", "reason_2", "reason_3", "reason_4")


@dataclass(frozen=True)
class Cutoffs:
    """Scores. Nothing is referred where the two are equal."""

    decline_below: int
    refer_below: int

    @property
    def limits(self) -> dict[str, int]:
        """The score under which each adverse decision applies, in the order of testing."""
        limits = {"decline": self.decline_below}
        if self.refer_below > self.decline_below:
            limits["refer"] = self.refer_below
        return limits
