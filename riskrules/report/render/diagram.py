"""The tree diagram: what each box says, drawn where diagram_layout.py places it. Sizes are in pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import T, Words, say, shortened, visible
from riskrules.model.decisions import DECISION_WORDS
from riskrules.model.tree import Leaf, TreeModel
from riskrules.report.headings import prediction_heading
from riskrules.report.render.cells import texts, wrapped
from riskrules.report.render.chart_layout import LETTER_WIDTH
from riskrules.report.render.colours import MARK_COLOURS, risk_colours
from riskrules.report.render.diagram_layout import LINE_HEIGHT, SIDE_MARGIN, connector, diagram_layout
from riskrules.report.render.geometry import Rect
from riskrules.report.render.svg import Canvas, Link
from riskrules.report.tables import Col

_MAX_LEAVES = 300

_FIRST_BASELINE = 14  # below the top of a box, or of the diagram
_TEXT_INSET = 6
_CORNER_RADIUS = 4
_FIGURES_SIZE = 10

# Letters on a line of a box.
_LETTERS = 26
_FIGURES_LETTERS = 31
# Capitals are wide: each shortens the lines of its text a little, up to a limit.
_CAPITALS_TO_DOUBLE_WIDTH = 50
_MOST_EXTRA_WIDTH = 0.3

_CAPTION_COLOUR = "555"
_FIGURES_COLOUR = "444"
_CONNECTOR_COLOUR = "888888"
_SPLIT_EDGE = "bbb"
_LEAF_EDGE = "333"
_DECISION_EDGE_WIDTH = 3


@dataclass(frozen=True, kw_only=True)
class _Line:
    """A line of text in a box."""

    text: str
    colour: str | None = None
    size: int | None = None
    is_bold: bool = False


def tree_svg(model: TreeModel, standalone: bool = False, *, links: Sequence[Link] = ()) -> str:
    """The tree as an SVG element for a page, or with `standalone` as a file of its own.

    The studio gives `links`, one for each node.
    """
    canvas = _diagram(model, links) if len(model.leaves) <= _MAX_LEAVES else _too_large_notice(model.metadata.language)
    return canvas.svg(standalone=standalone)


def _too_large_notice(language: str) -> Canvas:
    notice = say(T("The tree has too many leaves to draw; see its table."), language)
    canvas = Canvas(title=notice, width=540, height=30)
    canvas.text(notice, x=4, y=18)
    return canvas


def _diagram(model: TreeModel, links: Sequence[Link]) -> Canvas:
    language = model.metadata.language
    nodes = model.tree.nodes
    footnotes: list[Words] = []
    lines = _box_lines(model, footnotes)
    for node, own, _ in zip(nodes, lines, links, strict=False):
        if node.children:
            own.append(_Line(text=""))  # for its name, which in a leaf stands beside the rule
    colours = risk_colours([node.value for node in nodes], of_rules=[leaf.node.value for leaf in model.leaves])
    layout = diagram_layout([node.children for node in nodes], [len(own) for own in lines])
    notes = [
        line for words in footnotes for line in wrapped(visible(say(words, language)), int(layout.width / LETTER_WIDTH))
    ]
    canvas = Canvas(title=say(T("Tree"), language), width=layout.width, height=layout.height + LINE_HEIGHT * len(notes))
    for number, note in enumerate(notes, 1):
        canvas.text(
            note, x=SIDE_MARGIN, y=layout.height + LINE_HEIGHT * number - _TEXT_INSET / 2, colour=_CAPTION_COLOUR
        )
    canvas.text(say(_caption(model), language), x=SIDE_MARGIN, y=_FIRST_BASELINE, colour=_CAPTION_COLOUR)
    for trail in model.tree.walk():
        index = trail[-1]
        box = layout.boxes[index]
        if len(trail) > 1:
            parent_box = layout.boxes[trail[-2]]
            canvas.line(connector(parent_box, box), colour=_CONNECTOR_COLOUR)
        edge = _SPLIT_EDGE if nodes[index].children else _LEAF_EDGE
        decision_edge = MARK_COLOURS.get(nodes[index].decision or "")
        canvas.rect(
            box,
            colour=colours[index],
            edge=decision_edge or edge,
            edge_width=_DECISION_EDGE_WIDTH if decision_edge else None,
            corner_radius=_CORNER_RADIUS,
        )
        _draw_lines(canvas, box, lines[index])
    for link, box in zip(links, layout.boxes, strict=False):
        x = box.right - _TEXT_INSET
        y = box.bottom - _TEXT_INSET
        canvas.text(link.name, x=x, y=y, anchor="end", colour=_FIGURES_COLOUR, size=_FIGURES_SIZE)
        canvas.links.append((link, box))
    return canvas


def _caption(model: TreeModel) -> Words:
    colours = T("Each class has its colour.") if model.target.kind == "class" else T("Blue is low and red is high.")
    return T("Figures are from the training rows. {colours}", colours=colours)


def _draw_lines(canvas: Canvas, box: Rect, lines: Sequence[_Line]) -> None:
    for number, line in enumerate(lines):
        y = box.y + _FIRST_BASELINE + number * LINE_HEIGHT
        canvas.text(line.text, x=box.x + _TEXT_INSET, y=y, colour=line.colour, size=line.size, is_bold=line.is_bold)


def _box_lines(model: TreeModel, footnotes: list[Words]) -> list[list[_Line]]:
    """Per node: its condition, its figures and, for a leaf, its rule. What their marks mean is added to `footnotes`."""
    language = model.metadata.language
    nodes = model.tree.nodes
    heading = prediction_heading(model.target)
    values = [heading.words.get(value, value) for value in map(model.prediction, nodes)]
    predictions = texts(Col(heading.label, values, heading.format), language)
    rules = {rule.trail: rule for rule in model.leaves}

    def said(words: Words) -> str:
        return visible(say(words, language))

    boxes: list[list[_Line]] = [[] for _ in nodes]
    for trail in model.tree.walk():
        index = trail[-1]
        condition = said(shortened(model.node_words(trail), footnotes))
        prediction = T("PD {value}", value=predictions[index]) if model.target.kind == "default" else predictions[index]
        figures = said(T("{value} · {rows:,} loans", value=prediction, rows=nodes[index].rows))
        lines = boxes[index]
        lines += [_Line(text=text) for text in _wrapped_to_box(condition)]
        for text in wrapped(figures, _FIGURES_LETTERS):
            lines.append(_Line(text=text, colour=_FIGURES_COLOUR, size=_FIGURES_SIZE))
        if trail in rules:
            lines += [_Line(text=text, is_bold=True) for text in _wrapped_to_box(said(_rule_label(rules[trail])))]
    return boxes


def _rule_label(rule: Leaf) -> Words:
    name = T("Rule {rule}", rule=rule.id)
    decision = rule.node.decision
    return T("{rule}: {outputs}", rule=name, outputs=DECISION_WORDS[decision]) if decision else name


def _wrapped_to_box(text: str) -> list[str]:
    capitals = len([letter for letter in text if letter.isupper()])
    extra_width = min(capitals / _CAPITALS_TO_DOUBLE_WIDTH, _MOST_EXTRA_WIDTH)
    return wrapped(text, round(_LETTERS / (1 + extra_width)))
