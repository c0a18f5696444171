"""Checks and what they find. An alert is both significant and material, and its message leads with what is wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from riskrules.config.schema import Thresholds
from riskrules.core.errors import InputError
from riskrules.core.text import T, Words
from riskrules.model.base import BaseModel

Status = Literal["act", "review", "not_assessed", "pass"]
STATUSES: tuple[Status, ...] = ("act", "review", "not_assessed", "pass")  # the worst first
ALERTS: tuple[Status, ...] = ("act", "review")

# Words that findings share with the report.
SAMPLE_WORDS = {"train": T("Training"), "test": T("Test"), "oot": T("Out of time")}

MODEL_WORDS = {
    "tree": T("The rules"),
    "scorecard": T("Scorecard"),
    "flags": T("Flags"),
    "strategy": T("Strategy"),
    "incumbent": T("Incumbent"),
    "forest": T("Random forest"),
    "boosting": T("Gradient boosting"),
}

# For a reader who does not know that "the rules" are the tree's.
MODEL_NAMES = MODEL_WORDS | {"tree": T("Decision tree"), "policy": T("Policy")}

# Inside a sentence.
MODEL_NOUNS = {"tree": T("tree"), "scorecard": T("scorecard"), "flags": T("set of flags"), "strategy": T("strategy")}

# About so many checks could each raise a false alarm in one report, so they share its level of significance.
_SHARING_CHECKS = 20

# Common reasons why a check cannot be made.
NO_DECISIONS = T("the model gives no decisions")
NONE_HELD_OUT = T("no rows were held out")
NO_SUCH_SAMPLE = T("there is no such sample")
ONE_HELD_OUT_OUTCOME = T("the held-out rows have only one outcome")
ONE_RULE = T("there is only one rule")
TOO_FEW_ROWS = T("there are too few training rows or customers")


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str
    title: Words
    status: Status
    message: Words
    advice: Words = ""
    columns: Sequence[str] = ()
    model: str | None = None  # None for a finding on the data or the policy

    @property
    def is_alert(self) -> bool:
        return self.status in ALERTS


@dataclass(frozen=True, kw_only=True)
class Alert:
    """What is wrong in one sample or period."""

    message: Words
    status: Status = "review"
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Check:
    """One named check, which ends in one finding. The advice is given only with an alert."""

    name: str
    title: Words
    advice: Words = ""

    def found(self, status: Status, message: Words, *, columns: Iterable[str] = ()) -> Finding:
        return Finding(
            check=self.name,
            title=self.title,
            status=status,
            message=message,
            advice=self.advice if status in ALERTS else "",
            columns=tuple(dict.fromkeys(columns)),
        )

    def alert_if(
        self, is_wrong: object, message: Words, *, columns: Iterable[str] = (), status: Status = "review"
    ) -> Finding:
        """The message gives the evidence, whether the check passes or not."""
        return self.found(status if is_wrong else "pass", message, columns=columns)

    def worst_of(self, alerts: Iterable["Alert | None"], *, otherwise: Words) -> Finding:
        """The first of the worst alerts; or a pass, with the evidence in `otherwise`."""
        raised = [alert for alert in alerts if alert]
        if not raised:
            return self.found("pass", otherwise)
        worst = min(raised, key=lambda alert: STATUSES.index(alert.status))
        return self.found(worst.status, worst.message, columns=worst.columns)

    def skipped(self, reason: Words, *, columns: Iterable[str] = ()) -> Finding:
        return self.found("not_assessed", T("Not assessed: {reason}.", reason=reason), columns=columns)


def level_of(limits: Thresholds) -> float:
    """The p value under which one check calls a difference significant."""
    return limits.significance / _SHARING_CHECKS


def about(model: BaseModel, findings: Iterable[Finding]) -> list[Finding]:
    """The findings, under the name of their model."""
    return [replace(finding, model=model.type_name) for finding in findings]


def statuses_from(level: str) -> tuple[str, ...]:
    """This alert level and any worse one."""
    if level.lower() not in ALERTS:
        raise InputError(f"--fail-on takes act or review, not '{level}'.")
    return "act", level.lower()


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: STATUSES.index(finding.status))
