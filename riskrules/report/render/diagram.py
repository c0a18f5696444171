"""The tree diagram: left to right with a band per leaf, so that conditions stay readable at any size."""

import math
from typing import Any

from riskrules.core.text import T, Words, say, visible
from riskrules.evaluate.rules import prediction_column
from riskrules.evaluate.tables import DECISION_WORDS
from riskrules.model.tree import TreeModel
from riskrules.report.render.cells import texts, wrapped
from riskrules.report.render.svg import Canvas

_MAX_LEAVES = 300
_BOX, _GAP, _LINE, _LETTERS = 168, 18, 13, 26
_FIGURES, _RULE = {"fill": "#444", "font_size": 10}, {"font_weight": "bold"}


def _risk_colour(share: float) -> str:
    """From blue through cream to red, which colour-blind readers can tell apart too."""
    stops = [(198, 219, 239), (255, 245, 214), (252, 187, 140), (236, 112, 99)]
    position = share * (len(stops) - 1)
    k = min(int(position), len(stops) - 2)
    return "#" + "".join(
        f"{round(a + (b - a) * (position - k)):02x}" for a, b in zip(stops[k], stops[k + 1], strict=True)
    )


def _box_lines(model: TreeModel) -> dict[int, list[tuple[str, dict[str, Any]]]]:
    language, nodes, ids = model.metadata.language, model.tree.nodes, {rule.trail: rule.id for rule in model.leaves}
    values, lines = texts(prediction_column(model, (node.value for node in nodes)), language), {}
    for trail in model.tree.walk():
        node, shown = nodes[trail[-1]], values[trail[-1]]
        value = T("PD {value}", value=shown) if model.target.kind == "default" else shown
        parts: list[tuple[Words, dict[str, Any]]] = [
            (model.node_words(trail), {}),
            (T("{value} · {rows:,} loans", value=value, rows=node.rows), _FIGURES),
        ]
        if trail in ids:
            rule = T("Rule {rule}", rule=ids[trail])
            parts.append(
                (
                    T("{rule}: {outputs}", rule=rule, outputs=DECISION_WORDS[node.decision]) if node.decision else rule,
                    _RULE,
                )
            )
        said = [(visible(say(words, language)), style) for words, style in parts]
        # Capitals are a third wider than the usual letter.
        widths = [
            31 if style is _FIGURES else round(_LETTERS / (1 + min(sum(map(str.isupper, text)) / 50, 0.3)))
            for text, style in said
        ]
        lines[trail[-1]] = [
            (line, style) for (text, style), width in zip(said, widths, strict=True) for line in wrapped(text, width)
        ]
    return lines


def tree_svg(model: TreeModel, standalone: bool = False) -> str:
    nodes, language = model.tree.nodes, model.metadata.language
    if len(model.leaves) > _MAX_LEAVES:
        canvas = Canvas(say(T("The tree has too many leaves to draw; see its table."), language), 540, 30)
        canvas.text(4, 18, canvas.title)
        return canvas.svg(standalone)
    lines, trails = _box_lines(model), list(model.tree.walk())
    need, tops = {index: len(own) * _LINE + 16.0 for index, own in lines.items()}, {0: 24.0}
    for index in reversed(range(len(nodes))):
        need[index] = max(need[index], sum(need[child] for child in nodes[index].children))
    for index, node in enumerate(nodes):
        top = tops[index] + (need[index] - sum(need[child] for child in node.children)) / 2
        for child in node.children:
            tops[child], top = top, top + need[child]
    canvas = Canvas(say(T("Tree"), language), max(max(map(len, trails)) * (_BOX + _GAP) - _GAP + 4, 460), need[0] + 28)
    colours = T("Each class has its colour.") if model.target.kind == "class" else T("Blue is low and red is high.")
    canvas.text(2, 14, say(T("Figures are from the training rows. {colours}", colours=colours), language), fill="#555")
    low, high = min(node.value for node in nodes), max(node.value for node in nodes)
    for trail in trails:
        index, x = trail[-1], (len(trail) - 1) * (_BOX + _GAP) + 2
        middle, height = tops[index] + need[index] / 2, len(lines[index]) * _LINE + 9
        if index:
            above = tops[trail[-2]] + need[trail[-2]] / 2
            canvas.line([(x - _GAP, above), (x - _GAP / 2, above), (x - _GAP / 2, middle), (x, middle)], "888888")
        colour, edge = (
            _risk_colour(math.sqrt((nodes[index].value - low) / (high - low or 1))),
            "#bbb" if nodes[index].children else "#333",
        )
        canvas.add("rect", x=x, y=middle - height / 2, width=_BOX, height=height, rx=4, fill=colour, stroke=edge)
        for number, (line, style) in enumerate(lines[index]):
            canvas.text(x + 6, middle - height / 2 + 14 + number * _LINE, line, **style)
    return canvas.svg(standalone)
