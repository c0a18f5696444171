"""The reasons that flags and knock-outs give. Each says what the applicant has that meets the rule."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from riskrules.core.text import T, joined, plain_number
from riskrules.learn.reasons import MOST_NAMED_CATEGORIES, RISK_TOO_HIGH, Side, Wordings, reachable
from riskrules.model.condition import Condition
from riskrules.model.flags import Flags
from riskrules.model.reasons import Reason, Variant

# A flag has a wording for each combination of its columns' wordings, so its columns share this number of them.
_MOST_WORDINGS = 16
# Shares of the training rows. What nearly all have is no reason beside a real one.
_NEARLY_ALL = 0.8
_MOST = 0.5


def condition_reasons(
    conditions: Sequence[Condition],
    wordings: Wordings,
    *,
    others: Sequence[Condition] = (),
    most_named: int = MOST_NAMED_CATEGORIES,
) -> list[Reason]:
    """One for each condition of a rule that is worth saying. `others` are those that can give reasons beside them."""
    telling = [
        own for own in conditions if wordings.share_of(own) < _NEARLY_ALL and not _takes_any_value(own, wordings)
    ]
    said = telling or [min(conditions, key=lambda own: (_takes_any_value(own, wordings), wordings.share_of(own)))]
    return [_condition_reason(own, wordings, others=others, most_named=most_named) for own in said]


def _takes_any_value(condition: Condition, wordings: Wordings) -> bool:
    """Whether it only spares the blanks, or some codes."""
    column = wordings.bins.column[condition.column]
    if column.is_number:
        return condition.rest and not condition.is_bounded
    return not condition.missing and len(condition.listed) == len(column.categories) > 1


def _condition_reason(
    condition: Condition, wordings: Wordings, *, others: Sequence[Condition], most_named: int
) -> Reason:
    column = wordings.bins.column[condition.column]
    if not column.is_number and _takes_any_value(condition, wordings):
        return Reason.fixed(wordings.number(column, "any"))
    ranges = []
    if column.is_number and condition.rest:
        ranges.append(Variant(_range_text(condition, wordings, others), Condition(column.name, rest=True)))
    level_sides = None
    if column.is_ordered and (side := _side_to_tell(condition, wordings, others)):
        level_sides = dict.fromkeys(condition.listed, side)
    return wordings.reason(column, condition, ranges, level_sides=level_sides, most_named=most_named)


def _side_to_tell(condition: Condition, wordings: Wordings, others: Sequence[Condition]) -> Side | None:
    """A range that holds most loans is not too high or low, if it lies on the safer side, or if an applicant could be
    told the opposite as well. It then has no side to tell."""
    column = wordings.bins.column[condition.column]
    own_range = condition.ordered_part(column)
    side = _side_of(own_range)
    if side not in ("high", "low"):
        return side

    def share_of(bounds: Condition) -> float:
        if column.is_number:
            return wordings.share_of(bounds)
        levels = filter(bounds.spans, range(len(column.categories)))
        return wordings.share_of(Condition(column.name, listed=tuple(levels)))

    share = share_of(own_range)
    other_ranges = [own.ordered_part(column) for own in others if own.column == column.name]
    opposite = [own for own in other_ranges if _side_of(own) in {"high", "low"} - {side}]
    is_contradicted = any((own & own_range).rest and share_of(own) <= share for own in opposite)
    is_usual = share > _MOST * share_of(Condition(column.name, rest=True)) and side != wordings.riskier_side(column)
    return None if is_contradicted or is_usual else side


def _range_text(condition: Condition, wordings: Wordings, others: Sequence[Condition]) -> str:
    """By its side, or else by its cut."""
    column = wordings.bins.column[condition.column]
    if side := _side_to_tell(condition, wordings, others):
        return wordings.number(column, side)
    if condition.low is not None:
        return wordings.say(T("{name} is above {cut}", name=column.title, cut=plain_number(condition.low)))
    assert condition.high is not None
    return wordings.say(T("{name} is {cut} or less", name=column.title, cut=plain_number(condition.high)))


def _side_of(condition: Condition) -> Side:
    if not condition.is_bounded:
        return "any"
    if condition.high is None:
        return "high"
    return "low" if condition.low is None else "between"


def with_flag_reasons(model: Flags, wordings: Wordings) -> Flags:
    assert model.cutoffs
    by_flag = [[reachable(own, model.required) for own in flag.conditions] for flag in model.flags]
    every_condition = [condition for conditions in by_flag for condition in conditions]
    flags = tuple(
        replace(flag, reason=_flag_reason(conditions, wordings, others=every_condition))
        for flag, conditions in zip(model.flags, by_flag, strict=True)
    )
    can_lack_a_reason = model.base < model.cutoffs.refer_below
    general = Reason.fixed(wordings.say(RISK_TOO_HIGH)) if can_lack_a_reason else None
    return replace(model, flags=flags, general_reason=general)


def _flag_reason(conditions: Sequence[Condition], wordings: Wordings, *, others: Sequence[Condition]) -> Reason:
    """One reason for all its conditions, since none of them alone costs the points."""
    category_columns = sum(not wordings.bins.column[own.column].is_number for own in conditions)
    most_named = int(_MOST_WORDINGS ** (1 / max(category_columns, 1)))
    parts = condition_reasons(conditions, wordings, others=others, most_named=most_named)
    variants = []
    for combination in product(*(part.variants for part in parts)):
        text = wordings.say(joined(dict.fromkeys(variant.text for variant in combination), T("; ")))
        tested = [condition for variant in combination for condition in variant.conditions]
        variants.append(Variant(text, next(iter(tested), None), also=tuple(tested[1:])))
    return Reason(tuple(variants))
