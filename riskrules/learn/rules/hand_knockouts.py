"""The knock-outs that `knockouts.rules` spells out: from their settings to bin codes, and back."""

from collections.abc import Sequence

from riskrules.config.hand_settings import HandCondition, HandKnockout
from riskrules.core.errors import SettingError
from riskrules.learn.binning.bins import Bins
from riskrules.learn.binning.recut import recut_bins
from riskrules.learn.hand_cuts import category_code, special_code
from riskrules.learn.rules.binned_rules import BinnedCondition, BinnedRule
from riskrules.model.condition import Condition
from riskrules.model.schema import Column


def binned_knockouts(rules: Sequence[HandKnockout], bins: Bins) -> list[BinnedRule]:
    """All of them, on or off."""
    binned_rules = []
    for index, rule in enumerate(rules):
        key = f"knockouts.rules.{index}.when"
        positions = [bins.position[condition.column] for condition in rule.when]
        if len(set(positions)) < len(positions):
            raise SettingError(key, "names a column twice. Put above and up_to in one condition.")
        conditions = [
            _binned(condition, bins, position=position, key=f"{key}.{number}")
            for number, (condition, position) in enumerate(zip(rule.when, positions, strict=True))
        ]
        binned_rules.append(BinnedRule(tuple(conditions)))
    return binned_rules


def _binned(condition: HandCondition, bins: Bins, *, position: int, key: str) -> BinnedCondition:
    column = bins.binned[position].column
    if condition.bounds and not column.is_number:
        raise SettingError(key, f"'{column.name}' holds no numbers. List its categories or levels in values.")
    unlisted = Condition(
        column=column.name,
        missing=condition.blanks,
        rest=condition.others or bool(condition.bounds),
        low=condition.above,
        high=condition.up_to,
    )
    recut = recut_bins(bins, {column.name: condition.bounds}).get(position)
    binned = recut or bins.binned[position]
    taken = binned.codes_in(unlisted)
    code_of = special_code if column.is_number else category_code
    for word in condition.values:
        taken[code_of(binned, word, key=f"{key}.values")] = True
    return BinnedCondition(position=position, taken=taken, recut=recut)


def spelt_out_knockout(rule: BinnedRule, bins: Bins) -> HandKnockout:
    conditions = rule.model_conditions(bins)
    return HandKnockout(when=tuple(_spelt_out(own, bins.column[own.column]) for own in conditions))


def _spelt_out(condition: Condition, column: Column) -> HandCondition:
    if column.is_number:
        words = [column.code_name(column.special[position]) for position in condition.listed]
    else:
        words = [column.categories[position].label for position in condition.listed]
    return HandCondition(
        column=column.name,
        above=condition.low,
        up_to=condition.high,
        values=tuple(words),
        blanks=condition.missing,
        others=condition.rest and not condition.is_bounded,
    )
