"""The reasons that flags and knock-outs give. Each says what the applicant has that meets the rule."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from riskrules.core.text import T, joined
from riskrules.learn.reasons import MOST_NAMED_CATEGORIES, RISK_TOO_HIGH, Side, Wordings, reachable
from riskrules.model.condition import Condition
from riskrules.model.flags import Flag, Flags
from riskrules.model.reasons import Reason, Variant
from riskrules.model.schema import Column

# A flag has a wording for each combination of its columns' wordings, so it names few categories one by one.
_MOST_NAMED_IN_A_FLAG = 5


def condition_reason(
    column: Column, condition: Condition, wordings: Wordings, *, most_named: int = MOST_NAMED_CATEGORIES
) -> Reason:
    ranges = []
    if column.is_number and condition.rest:
        ranges.append(Variant(wordings.number(column, _side_of(condition)), Condition(column.name, rest=True)))
    return wordings.reason(column, condition, ranges, most_named=most_named)


def worth_saying(conditions: Sequence[Condition], columns: Mapping[str, Column]) -> Sequence[Condition]:
    """That a number is merely on record is no reason beside a real one, even if the rule spares the blanks."""
    telling = [own for own in conditions if own.is_bounded or not (own.rest and columns[own.column].is_number)]
    return telling or conditions


def _side_of(condition: Condition) -> Side:
    if not condition.is_bounded:
        return "any"
    if condition.high is None:
        return "high"
    return "low" if condition.low is None else "between"


def with_flag_reasons(model: Flags, wordings: Wordings) -> Flags:
    assert model.cutoffs
    flags = tuple(replace(flag, reason=_flag_reason(model, flag, wordings)) for flag in model.flags)
    can_lack_a_reason = model.base < model.cutoffs.refer_below
    general = Reason.fixed(wordings.say(RISK_TOO_HIGH)) if can_lack_a_reason else None
    return replace(model, flags=flags, general_reason=general)


def _flag_reason(model: Flags, flag: Flag, wordings: Wordings) -> Reason:
    """One reason for all its conditions, since none of them alone costs the points."""
    parts = [
        condition_reason(
            model.column[own.column], reachable(own, model.required), wordings, most_named=_MOST_NAMED_IN_A_FLAG
        )
        for own in worth_saying(flag.conditions, model.column)
    ]
    variants = []
    for combination in product(*(part.variants for part in parts)):
        text = wordings.say(joined(dict.fromkeys(variant.text for variant in combination), T("; ")))
        conditions = [condition for variant in combination for condition in variant.conditions]
        variants.append(Variant(text, next(iter(conditions), None), also=tuple(conditions[1:])))
    return Reason(tuple(variants))
