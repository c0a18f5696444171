"""The characteristics of a PMML Scorecard: their points, and the model's reasons as reason codes.

An evaluator adds up, for each code, the points missed from the baselines, and ranks the codes by that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from riskrules.export.formulas import model_formulas
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition, merged
from riskrules.model.formulas import Constant, Name, Sum
from riskrules.model.incomplete import for_complete_rows
from riskrules.model.ranked_reasons import RankReasons, Shortfall
from riskrules.model.reasons import Reason
from riskrules.model.rule_table import RuleTable

# Every attribute must have a code. Those with this one miss no points, so it is never given.
NO_REASON = "No reason"


@dataclass(frozen=True, kw_only=True)
class Attribute:
    conditions: tuple[Condition, ...]
    points: int
    reason_code: str = NO_REASON


@dataclass(frozen=True, kw_only=True)
class Characteristic:
    name: str
    attributes: Sequence[Attribute]  # the first that holds counts
    baseline: Decimal | None = None  # None on a card without reason codes


@dataclass(frozen=True, kw_only=True)
class Card:
    output: str
    base: int
    characteristics: Sequence[Characteristic]


def scorecard(model: BaseModel) -> Card | None:
    """The first output that only adds up the tables' whole points and a base, if there is one."""
    tables = {
        name: table
        for table in model.tables
        for name, kind in table.output_types.items()
        if kind is int and table.rules and None not in table.values_of(name)
    }
    for output, formula in model_formulas(model).items():
        if not isinstance(formula, Sum):
            continue
        added = [part.name for part in formula.parts if isinstance(part, Name) and part.name in tables]
        bases = [part.value for part in formula.parts if isinstance(part, Constant) and isinstance(part.value, int)]
        if added and len(added) + len(bases) == len(formula.parts):
            by_points = {name: _characteristics(tables[name], name) for name in added}
            by_points |= _with_reason_codes(by_points, _shortfalls(model))
            items = [item for name in added for item in by_points[name]]
            return Card(output=output, base=sum(bases), characteristics=items)
    return None


def _characteristics(table: RuleTable, points: str) -> list[Characteristic]:
    attributes = [Attribute(conditions=rule.conditions, points=int(rule.values[points] or 0)) for rule in table.rules]
    if table.hit_policy != "sum":
        return [Characteristic(name=table.name, attributes=attributes)]
    no_points = Attribute(conditions=(), points=0)
    return [
        Characteristic(name=f"{table.name} {number}", attributes=[hit, no_points])
        for number, hit in enumerate(attributes, 1)
    ]


def _shortfalls(model: BaseModel) -> Sequence[Shortfall]:
    for step in model.steps:
        inner = for_complete_rows(step)
        # Inside a strategy, the points do not explain every decision.
        if isinstance(inner, RankReasons) and not inner.prefix:
            return inner.shortfalls
    return ()


def _with_reason_codes(
    by_points: Mapping[str, Sequence[Characteristic]], shortfalls: Sequence[Shortfall]
) -> dict[str, list[Characteristic]]:
    """Nothing, unless each of the points counts for one reason at most, and each reason has only such points."""
    counted = [name for shortfall in shortfalls for name in shortfall.points]
    if not counted or len(set(counted)) < len(counted) or not set(counted) <= set(by_points):
        return {}

    # Evaluators differ on ties, and on whether missing no points is a reason. So each baseline is a fraction under
    # the best points, and a later reason's is further under. Points are whole, so no other order changes.
    fraction = Decimal("0.1") / 10 ** len(str(len(shortfalls)))
    coded = {
        name: [replace(item, baseline=min(_points(item)) - fraction) for item in items]
        for name, items in by_points.items()
    }
    for number, shortfall in enumerate(shortfalls, 1):
        items = [item for name in shortfall.points for item in by_points[name]]
        # Only the sum of a reason's baselines matters, so the first takes what the others leave.
        baselines = [Decimal(max(_points(item))) for item in items]
        baselines[0] = shortfall.best - sum(baselines[1:]) - number * fraction
        worded = (
            _worded(item, shortfall.reason, baseline=baseline, is_alone=len(items) == 1)
            for item, baseline in zip(items, baselines, strict=True)
        )
        coded |= {name: [next(worded) for _ in by_points[name]] for name in shortfall.points}
    return coded


def _points(item: Characteristic) -> list[int]:
    return [attribute.points for attribute in item.attributes]


def _worded(item: Characteristic, reason: Reason, *, baseline: Decimal, is_alone: bool) -> Characteristic:
    """Where characteristics share a reason, points above one baseline make up for those missed under another."""
    attributes = []
    for attribute in item.attributes:
        can_count = attribute.points < baseline or not is_alone
        attributes += _split_by_wording(attribute, reason) if can_count else [attribute]
    return replace(item, attributes=attributes, baseline=baseline)


def _split_by_wording(attribute: Attribute, reason: Reason) -> list[Attribute]:
    """An attribute for each wording that its loans can get. The last takes the rest, so it needs no test of its own."""
    *tested, last = reason.within(attribute.conditions).variants
    while tested and tested[-1].text == last.text:
        tested.pop()
    narrowed = [
        replace(attribute, conditions=merged([*attribute.conditions, *variant.conditions]), reason_code=variant.text)
        for variant in tested
        if variant.condition
    ]
    return [*narrowed, replace(attribute, reason_code=last.text)]
