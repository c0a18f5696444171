"""Short labels of bins, for a chart's axis. They tell a column's bins apart, and are no complete rules."""

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.wording.names import cut_name
from riskrules.model.wording.numbers import single_count
from riskrules.model.wording.phrase import MISSING

_MOST_NAMES = 2
_LONGEST_NAME = 12  # characters


def range_label(condition: Condition, column: Column) -> Words:
    """Such as `≤ 5`, `> 5 to 10`, `B to D` or `car, wedding +3`. It has no column name, and no marks."""
    parts = _number_parts(condition, column) if column.is_number else _category_parts(condition, column)
    if condition.missing and not (parts and column.never_blank):
        parts.append(MISSING)
    return joined(parts)


def _number_parts(condition: Condition, column: Column) -> list[Words]:
    parts = [_range(condition, column)] if condition.rest else []
    if condition.listed:
        codes = [column.code_name(column.special[position]) for position in condition.listed]
        parts.append(T("code {codes}", codes=_first_names(codes)))
    return parts


def _range(condition: Condition, column: Column) -> Words:
    low = condition.low
    high = condition.high
    if (count := single_count(condition, column)) is not None:
        return plain_number(count)
    if low is not None and high is not None:
        return T("{low} to {high}", low=f"> {cut_name(column, low)}", high=cut_name(column, high))
    if low is not None:
        return f"> {cut_name(column, low)}"
    if high is not None:
        return f"≤ {cut_name(column, high)}"
    return T("any number")


def _category_parts(condition: Condition, column: Column) -> list[Words]:
    positions = sorted(condition.listed)
    names = [visible(column.categories[position].label) for position in positions]
    if not names:
        return [T("any other value")] if condition.rest else []
    has_gaps = len(positions) <= positions[-1] - positions[0]
    if column.is_ordered and len(names) > 1 and not has_gaps:
        return [T("{low} to {high}", low=_cut_short(names[0]), high=_cut_short(names[-1]))]
    return [_first_names(names)]


def _first_names(names: list[str]) -> Words:
    """With the number of those that are left out."""
    shown = joined(map(_cut_short, names[:_MOST_NAMES]))
    more = len(names) - _MOST_NAMES
    return T("{names} +{more}", names=shown, more=more) if more > 0 else shown


def _cut_short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
