"""A points scorecard: a rule table for each column, whose printed whole points add up to the score."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from riskrules.core.text import Words
from riskrules.core.types import Array, Scalar
from riskrules.model.condition import Condition, check_partition
from riskrules.model.points import PointsModel
from riskrules.model.ranked_reasons import RankReasons, Shortfall
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import Rule, RuleTable, rule_key
from riskrules.model.schema import Values
from riskrules.model.steps import AddPoints
from riskrules.model.wording import rule_words


@dataclass(frozen=True)
class CardBin:
    condition: Condition
    woe: float  # ln(share of goods / share of bads): higher is safer
    points: int
    unseen: bool = False  # too rare to judge, so it takes the column's fewest points
    thin: bool = False  # looked safer than average on too little evidence, so it takes neutral points


@dataclass(frozen=True)
class Characteristic:
    """One column of the card."""

    column: str
    bins: tuple[CardBin, ...]
    iv: float
    coefficient: float | None  # in the regression on WoE; None on a guided card, and where all bins get equal points
    standard_error: float | None
    reason: Reason | None = None  # given to an adverse decision where the points stay under `best`
    best: int = 0

    @property
    def output(self) -> str:
        return f"points_{self.column}"


@dataclass(frozen=True)
class Scorecard(PointsModel):
    type_name: ClassVar[str] = "scorecard"
    view_suffix: ClassVar[str] = "points"

    characteristics: tuple[Characteristic, ...]
    intercept: float | None  # None on a guided card
    intercept_error: float | None

    def __post_init__(self) -> None:
        for item in self.characteristics:
            if item.column not in self.column:
                raise ValueError(f"the card uses the unknown column {item.column}")
            check_partition(tuple(card_bin.condition for card_bin in item.bins), self.column[item.column])

    @cached_property
    def tables(self) -> tuple[RuleTable, ...]:
        return tuple(self._table(number, item) for number, item in enumerate(self.characteristics, 1))

    def _score_step(self) -> AddPoints:
        return AddPoints(points=tuple(item.output for item in self.characteristics))

    def _reasons_step(self, adverse_below: int) -> RankReasons:
        return RankReasons(
            shortfalls=self._shortfalls(), adverse_below=adverse_below, general=self.general_reason, columns=self.column
        )

    def rule_records(self) -> list[dict[str, Scalar | Words]]:
        return [
            {
                "column": item.column,
                "rule_key": rule_key((card_bin.condition,), self.column),
                "rule": rule_words((card_bin.condition,), self.column),
                "points": card_bin.points,
                "woe": card_bin.woe,
                **(self._reason_of(item, card_bin) if self.cutoffs else {}),
            }
            for item in self.characteristics
            for card_bin in item.bins
        ]

    def _reason_of(self, item: Characteristic, card_bin: CardBin) -> dict[str, Scalar]:
        """The points that the bin misses, and the wordings that it can get for that."""
        shortfall = max(item.best - card_bin.points, 0)
        condition = card_bin.condition
        if item.column in self.required and condition == Condition(item.column, missing=True):
            return {"shortfall": None, "reason": self.required[item.column]}
        reason = item.reason.within((condition,)).wording(self.metadata.language) if item.reason and shortfall else None
        return {"shortfall": shortfall, "reason": reason}

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        return self._bin_attribute("unseen", values, rows)

    def weights_of_evidence(self, values: Values, rows: int) -> dict[str, Array]:
        return self._bin_attribute("woe", values, rows)

    def _bin_attribute(self, attribute: str, values: Values, rows: int) -> dict[str, Array]:
        """Per column, this attribute of each loan's bin."""
        found = {}
        for item, table in zip(self.characteristics, self.tables, strict=True):
            by_bin = np.array([getattr(card_bin, attribute) for card_bin in item.bins])
            found[item.column] = by_bin.take(table.rule_index(values, rows))
        return found

    def _table(self, number: int, item: Characteristic) -> RuleTable:
        rules = tuple(
            Rule(
                title=f"Input {number}, bin {row}: {card_bin.points} points",
                conditions=(card_bin.condition,),
                values={item.output: card_bin.points},
            )
            for row, card_bin in enumerate(item.bins, 1)
        )
        return RuleTable(
            name=item.column, hit_policy="unique", columns=self.column, output_types={item.output: int}, rules=rules
        )

    def _shortfalls(self) -> tuple[Shortfall, ...]:
        """Columns that share a reason count together."""
        by_reason: dict[Reason, list[Characteristic]] = {}
        for item in self.characteristics:
            if item.reason:
                by_reason.setdefault(item.reason, []).append(item)
        return tuple(
            Shortfall(reason=reason, points=tuple(item.output for item in items), best=sum(item.best for item in items))
            for reason, items in by_reason.items()
        )
