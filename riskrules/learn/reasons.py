"""Wording the reasons for adverse decisions, so that each is true of the applicant who gets it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Literal

import numpy as np

from riskrules.config import Config
from riskrules.config.schema import ReasonSettings
from riskrules.core.metrics import Ranking
from riskrules.core.text import T, Words, joined, say, visible
from riskrules.core.types import Array
from riskrules.learn.binning.bins import Bins
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training
from riskrules.model.condition import Condition
from riskrules.model.decisions import REASONS
from riskrules.model.reasons import Reason, Variant
from riskrules.model.schema import Column
from riskrules.model.scorecard import Characteristic, Scorecard
from riskrules.model.tree import Leaf, TreeModel

# Where a number lies, against the values that do better. `any` is for a split that only asks whether there is one.
Side = Literal["high", "low", "between", "any"]

MOST_NAMED_CATEGORIES = 100
_SIDE_WORDS = {
    "high": re.compile(r"(?i)\b(high|many|much|large|long|exce[se]|above|over )|[高多超]"),
    "low": re.compile(r"(?i)\b(low|few|little|small|short|insufficient|below|under )|[低少短]|不足"),
}
RISK_TOO_HIGH = T("The estimated risk of default is too high")
SET_BY_HAND = T("The application falls under a rule of the credit policy")


@dataclass(frozen=True, kw_only=True)
class Wordings:
    """The config's words for each kind of value, or else a sentence in the report's language."""

    config: Config
    bins: Bins
    outcomes: Array  # [column, code, (good, bad)]: the training weight

    @staticmethod
    def of(training: Training, config: Config, histograms: Array) -> "Wordings":
        outcomes = plain_statistics(training).class_weights(histograms)
        return Wordings(config=config, bins=training.bins, outcomes=outcomes)

    def say(self, words: Words) -> str:
        return say(words, self.config.report.language)

    def missing(self, column: Column) -> str:
        return self._settings(column).missing or self.say(T("{name} is missing", name=column.title))

    def reason(
        self,
        column: Column,
        values: Condition,
        ranges: Sequence[Variant] = (),
        *,
        level_sides: Mapping[int, Side] | None = None,
        most_named: int = MOST_NAMED_CATEGORIES,
    ) -> Reason:
        """For these values of an input. `ranges` word its ordinary numbers, and `level_sides` say where levels lie."""
        variants = [Variant(self.missing(column), Condition(column.name, missing=True))] if values.missing else []
        for position in values.listed:
            is_named = len(values.listed) <= most_named
            if column.is_ordered:
                side = (level_sides or {}).get(position, "between")
                text = self._own_words(column, side) or self._levels(column, [position] if is_named else values.listed)
            else:
                text = self._listed(column, position, is_named=is_named)
            variants.append(Variant(text, Condition(column.name, listed=(position,))))
        if values.rest and not column.is_number:
            text = self.say(T("{name} has an uncommon value", name=column.title))
            variants.append(Variant(text, Condition(column.name, rest=True)))
        return _reason_of([*variants, *ranges])

    def number(self, column: Column, side: Side) -> str:
        """For an ordinary number."""
        if side == "any":
            return self.say(T("{name} is not blank", name=column.title))
        if side == "between":
            return self.say(T("{name} lies in a riskier range", name=column.title))
        if own := self._own_words(column, side):
            return own
        if side == "high":
            return self.say(T("{name} is too high", name=column.title))
        return self.say(T("{name} is too low", name=column.title))

    def share_of(self, condition: Condition) -> float:
        """Of the training weight."""
        position = self.bins.position[condition.column]
        binned = self.bins.binned[position]
        weights = self.outcomes[position, : binned.width].sum(axis=1)
        # Rounded, so that the scale of the weights does not show.
        return round(float(weights[binned.codes_in(condition)].sum() / weights.sum()), 9)

    def riskier_side(self, column: Column) -> Side:
        """By `monotone`, or else by the trend in training."""
        direction = self.bins.monotone.get(column.name)
        if direction:
            return "high" if direction > 0 else "low"
        position = self.bins.position[column.name]
        binned = self.bins.binned[position]
        good, bad = self.outcomes[position, binned.listed : binned.width].T
        return "low" if Ranking.of(np.arange(len(good)), good, bad).auc < 0.5 else "high"

    def _own_words(self, column: Column, side: Side) -> str | None:
        """The config's words for values on this side, if it has any."""
        settings = self._settings(column)
        own = {"high": settings.high, "low": settings.low}.get(side)
        if not own and settings.text and self._side_meant_by(settings.text, column) == side:
            return settings.text
        return own

    def _levels(self, column: Column, positions: Sequence[int]) -> str:
        """Levels are named, since a late grade is high to some readers and low to others."""
        if len(positions) == 1:
            return self._named(column, positions[0])
        first = visible(column.categories[min(positions)].label)
        last = visible(column.categories[max(positions)].label)
        return self.say(T("{name} is from {first} to {last}", name=column.title, first=first, last=last))

    def _listed(self, column: Column, position: int, *, is_named: bool) -> str:
        name = column.title
        if column.is_number:
            return self.say(T("{name} has the code {code}", name=name, code=column.code_name(column.special[position])))
        if text := self._settings(column).text:
            return text
        if not is_named:
            return self.say(T("{name} has one of its riskier values", name=name))
        return self._named(column, position)

    def _named(self, column: Column, position: int) -> str:
        label = visible(column.categories[position].label.strip())
        return self.say(T("{name} is {value}", name=column.title, value=label))

    def _settings(self, column: Column) -> ReasonSettings:
        settings = self.config.features.columns.get(column.name)
        return settings.reason if settings and settings.reason else ReasonSettings()

    def _side_meant_by(self, text: str, column: Column) -> Side | None:
        """The riskier side; but none if the data, against the analyst's words, make that the other one."""
        riskier = self.riskier_side(column)
        if column.name in self.bins.monotone:
            return riskier
        named = [side for side, words in _SIDE_WORDS.items() if words.search(text)]
        return riskier if riskier in named or not named else None


def _reason_of(variants: Iterable[Variant]) -> Reason:
    """Listed values with one wording share a variant, and a single wording needs no condition."""
    merged: dict[object, Variant] = {}
    for variant in variants:
        assert variant.condition
        key = variant if variant.condition.rest else variant.text
        earlier = merged.get(key, variant).condition
        assert earlier
        merged[key] = Variant(
            variant.text, variant.condition if variant.condition.rest else _either(earlier, variant.condition)
        )
    reason = Reason(tuple(merged.values()))
    return Reason.fixed(reason.texts[0]) if reason.is_fixed else reason


def _either(first: Condition, second: Condition) -> Condition:
    """The blanks, listed values and others that one of the two takes, without regard to ranges."""
    return Condition(
        column=first.column,
        listed=tuple(sorted({*first.listed, *second.listed})),
        missing=first.missing or second.missing,
        rest=first.rest or second.rest,
    )


# The tree


def with_tree_reasons(model: TreeModel, wordings: Wordings, *, set_by_hand: Collection[int]) -> TreeModel:
    """Each rule that does not approve gets the columns on its path that raised the PD most."""
    adverse = [leaf for leaf in model.leaves if leaf.node.decision != "approve"]
    causes = {leaf.id: _causes(model, leaf) for leaf in adverse}
    # The rules that hold a column against applicants on one side share a reason, so that the exports word it once.
    values: dict[tuple[str, Side], list[Condition]] = {}
    for leaf in adverse:
        conditions = {condition.column: condition for condition in leaf.conditions}
        for name, side in causes[leaf.id]:
            values.setdefault((name, side), []).append(conditions[name])
    reason_of = {
        (name, side): _tree_reason(model, reduce(_either, conditions), wordings, side=side)
        for (name, side), conditions in values.items()
    }

    positions: dict[Reason, int] = {}
    nodes = list(model.tree.nodes)
    for leaf in adverse:
        general = Reason.fixed(wordings.say(SET_BY_HAND if leaf.id in set_by_hand else RISK_TOO_HIGH))
        reasons = list(dict.fromkeys(reason_of[cause] for cause in causes[leaf.id])) or [general]
        numbers = tuple(positions.setdefault(reason, len(positions)) for reason in reasons)
        nodes[leaf.trail[-1]] = replace(leaf.node, reasons=numbers)
    return replace(model, tree=replace(model.tree, nodes=tuple(nodes)), reasons=tuple(positions))


def _causes(model: TreeModel, leaf: Leaf) -> list[tuple[str, Side]]:
    """The columns whose splits raised the PD in all, the most first; each with the side of its sharpest rise."""
    rises: Counter[str] = Counter()
    steps: dict[str, list[tuple[int, Side]]] = {}
    # A shift to a low rate would shrink the early steps most, and so change the order.
    pds = {node: float(model.shift.undone(np.array(model.tree.nodes[node].value))) for node in leaf.trail}
    for parent, child in pairwise(leaf.trail):
        condition = model.tree.condition(child)
        # In millionths, so that equal rises tie exactly.
        rise = round((pds[child] - pds[parent]) * 1e6)
        rises[condition.column] += rise
        steps.setdefault(condition.column, []).append((rise, _side_of_branch(model, parent, child)))
    return [(name, max(steps[name])[1]) for name, rise in rises.most_common(len(REASONS)) if rise > 0]


def _side_of_branch(model: TreeModel, parent: int, child: int) -> Side:
    condition = model.tree.condition(child)
    bounds = condition.ordered_part(model.column[condition.column])
    if not bounds.is_bounded:
        return "any"
    if bounds.high is None or bounds.low is None:
        return "high" if bounds.high is None else "low"
    # An inner range of a split with several cuts, whose branches run from low to high.
    nodes = model.tree.nodes
    safer = [sibling for sibling in nodes[parent].children if nodes[sibling].value < nodes[child].value]
    if all(sibling < child for sibling in safer):
        return "high"
    return "low" if all(sibling > child for sibling in safer) else "between"


def _tree_reason(model: TreeModel, values: Condition, wordings: Wordings, *, side: Side) -> Reason:
    column = model.column[values.column]
    numbers = Condition(column.name, rest=True)
    if column.terms:
        # No single term of a sum need be high or low.
        names = joined(model.column[name].title for name in column.input_names)
        unknown = Variant(
            wordings.say(T("Not all are known: {names}", names=names)), Condition(column.name, missing=True)
        )
        together = Variant(wordings.say(T("Taken together, these are too risky: {names}", names=names)), numbers)
        return _reason_of([unknown, together] if values.missing else [together])
    ranges = []
    if column.is_number and values.rest:
        ranges.append(Variant(wordings.number(column, side), numbers))
    level_sides = dict.fromkeys(values.listed, side)
    return wordings.reason(column, reachable(values, model.required), ranges, level_sides=level_sides)


def reachable(values: Condition, required: Collection[str]) -> Condition:
    """A blank in a required input is referred before any other reason is looked for."""
    filled = replace(values, missing=False)
    return filled if values.column in required and not filled.is_empty else values


# The card


def with_card_reasons(card: Scorecard, wordings: Wordings) -> Scorecard:
    """Each column's shortfall is measured from its best range or category: points that a real value can earn."""
    items = tuple(_with_reason(card, item, wordings) for item in card.characteristics)
    assert card.cutoffs
    can_lack_a_reason = sum(item.best for item in items) < card.cutoffs.refer_below
    general = Reason.fixed(wordings.say(RISK_TOO_HIGH)) if can_lack_a_reason else None
    return replace(card, characteristics=items, general_reason=general)


def _with_reason(card: Scorecard, item: Characteristic, wordings: Wordings) -> Characteristic:
    column = card.column[item.column]
    real = [row for row in item.bins if (row.condition.rest if column.is_number else row.condition.listed)]
    best = max(real or item.bins, key=lambda row: row.points)
    short = [row.condition for row in item.bins if row.points < best.points]
    if not short:
        return replace(item, best=best.points)

    sides: dict[Side, Condition] = {}
    for condition in short:
        if condition.high is not None and best.condition.low is not None and condition.high <= best.condition.low:
            sides["low"] = Condition(column.name, rest=True, high=best.condition.low)
        elif condition.is_bounded:
            sides["high"] = Condition(column.name, rest=True, low=best.condition.high)
    ranges = [Variant(wordings.number(column, side), condition) for side, condition in sides.items()]
    values = reachable(reduce(_either, short), card.required)
    best_level = min(best.condition.listed, default=0)
    level_sides: dict[int, Side] = {level: "low" if level < best_level else "high" for level in values.listed}
    reason = wordings.reason(column, values, ranges, level_sides=level_sides)
    return replace(item, reason=reason, best=best.points)
