"""A tree as a grid of boxes, which fits the width of a page however deep the tree is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from riskrules.core.text import T, Words, sentences, shortened
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.nodes import Trail
from riskrules.model.tree import Leaf, TreeModel
from riskrules.report.headings import DECISION
from riskrules.report.paper.blocks import NodeBox, TreeGrid
from riskrules.report.paper.short_tables import predicted_heading
from riskrules.report.paper.words import rules_words
from riskrules.report.render.colours import risk_colours
from riskrules.report.tables import Heading, Table, marked_first

_MOST_COLUMNS = 6
_MOST_ROWS = 24


def tree_grid(tree: TreeModel) -> TreeGrid | None:
    """The top of the tree, as far as it fits a page; None if that is only its root."""
    trails = list(tree.tree.walk())[1:]
    deepest = max((len(trail) - 1 for trail in trails), default=0)
    depths = range(1, min(deepest, _MOST_COLUMNS) + 1)
    depth = max((depth for depth in depths if len(_ends(tree, trails, depth)) <= _MOST_ROWS), default=0)
    if not depth:
        return None
    ends = _ends(tree, trails, depth)
    drawn = [trail for trail in trails if len(trail) - 1 <= depth]
    heights = Counter(node for end in ends for node in end)
    values = [tree.tree.nodes[trail[-1]].value for trail in drawn]
    colours = risk_colours(values, of_rules=[leaf.node.value for leaf in tree.leaves])

    footnotes: list[Words] = []
    boxes = []
    row = 0
    for trail, colour in zip(drawn, colours, strict=True):
        column = len(trail) - 2
        is_end = trail == ends[row]
        box = NodeBox(
            words=shortened(tree.node_words(trail), footnotes),
            colour=colour,
            row=row,
            rows=heights[trail[-1]],
            column=column,
            columns=depth - column if is_end else 1,
        )
        boxes.append(box)
        row += is_end
    return TreeGrid(
        boxes=boxes, depth=depth, rules=_rules(tree, ends, is_whole=depth == deepest), footnotes=marked_first(footnotes)
    )


def _ends(tree: TreeModel, trails: Sequence[Trail], depth: int) -> list[Trail]:
    """The nodes at which a drawing of this depth ends, from top to bottom."""
    nodes = tree.tree.nodes
    within = [trail for trail in trails if len(trail) - 1 <= depth]
    return [trail for trail in within if len(trail) - 1 == depth or not nodes[trail[-1]].children]


def _rules(tree: TreeModel, ends: Sequence[Trail], *, is_whole: bool) -> Table:
    records = [_record(tree, end, [leaf for leaf in tree.leaves if end[-1] in leaf.trail]) for end in ends]
    keys = ["name", "predicted", *(["decision"] if tree.has_decisions else [])]
    colours = T("Blue is low and red is high.")
    if tree.target.kind == "class":
        colours = T("Each class has its colour.")
    return Table(
        key="tree_grid",
        title=T("The tree") if is_whole else T("The top of the tree"),
        frame=frame_of_records(records, keys),
        headings=[
            Heading("name", T("Rule")),
            predicted_heading(tree.target, key="predicted"),
            replace(DECISION, if_blank=T("mixed")),
        ],
        sentence=sentences(T("Read from left to right: a loan meets every box of its row."), colours),
    )


def _record(tree: TreeModel, end: Trail, leaves: Sequence[Leaf]) -> dict[str, object]:
    decisions = {leaf.node.decision for leaf in leaves}
    return {
        "name": T("Rule {rule}", rule=leaves[0].id) if len(leaves) == 1 else rules_words(len(leaves)),
        "predicted": tree.prediction(tree.tree.nodes[end[-1]]),
        "decision": decisions.pop() if len(decisions) == 1 else None,
    }
