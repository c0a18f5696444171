"""The limits that a fit keeps by itself, and that a tree shaped by hand can break."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.findings import Check, Finding
from riskrules.model.condition import Condition
from riskrules.model.tree import Leaf, TreeModel

HAND_TREE = Check("hand_tree", T("The tree by hand"), T("Prune or move these splits, or change the limit."))

_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class BrokenLimit:
    node: str
    message: Words
    columns: tuple[str, ...] = ()


def broken_limits(model: TreeModel, *, min_leaf: int, monotone: Mapping[str, int]) -> list[BrokenLimit]:
    """`monotone` holds 1 for each column with which the prediction may only rise, and -1 where it may only fall."""
    broken = list(_thin_leaves(model, min_leaf))
    for name, direction in monotone.items():
        pair = next(_reversed_pairs(model, name, direction), None)
        if pair:
            lower, higher = (model.tree.address(leaf.trail) for leaf in pair)
            message = T(
                "{column} is monotone {direction}, but from node {lower} to {higher} the risk moves the other way.",
                column=model.column[name].title,
                direction=T("increasing") if direction > 0 else T("decreasing"),
                lower=lower,
                higher=higher,
            )
            broken.append(BrokenLimit(node=higher, message=message, columns=(name,)))
    return broken


def hand_tree_finding(broken: list[BrokenLimit]) -> Finding:
    if not broken:
        return HAND_TREE.found("pass", T("No leaf is under the minimum size, and no monotone setting is broken."))
    others = T("There are {count} more.", count=len(broken) - _MOST_NAMED) if len(broken) > _MOST_NAMED else None
    message = sentences(*(own.message for own in broken[:_MOST_NAMED]), others)
    return HAND_TREE.found("review", message, columns=[name for own in broken for name in own.columns])


def _thin_leaves(model: TreeModel, min_leaf: int) -> Iterator[BrokenLimit]:
    for leaf in model.leaves:
        if leaf.node.rows < min_leaf and leaf.conditions:
            address = model.tree.address(leaf.trail)
            message = T(
                "Node {node} is thin. Training loans: {rows:,}, where tree.min_samples_leaf asks for {least:,}.",
                node=address,
                rows=leaf.node.rows,
                least=min_leaf,
            )
            yield BrokenLimit(node=address, message=message)


def _reversed_pairs(model: TreeModel, name: str, direction: int) -> Iterator[tuple[Leaf, Leaf]]:
    """Leaves between which an applicant moves by raising this column alone, and gets a prediction on the wrong side."""
    ranged = []
    for leaf in model.leaves:
        conditions = {condition.column: condition for condition in leaf.conditions}
        if name in conditions and (own := conditions.pop(name).ordered_part(model.column[name])).is_bounded:
            ranged.append((leaf, own, conditions))
    ranged.sort(key=lambda entry: (entry[1].low is not None, entry[1].low))
    for (lower, _, of_lower), (higher, _, of_higher) in combinations(ranged, 2):
        # Two leaves never share an applicant, so if all their other conditions overlap, their ranges do not.
        if (higher.node.value - lower.node.value) * direction < 0 and _overlap(of_lower, of_higher):
            yield lower, higher


def _overlap(first: Mapping[str, Condition], second: Mapping[str, Condition]) -> bool:
    return not any((condition & second[name]).is_empty for name, condition in first.items() if name in second)
