"""Where the boxes of the tree diagram stand, in pixels. Nothing is drawn here.

The tree runs from left to right, with a column per depth. Each node has a band of the diagram's height, which its
children share, so conditions stay readable however many leaves there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.report.render.geometry import Point, Rect

LINE_HEIGHT = 13
SIDE_MARGIN = 2
_TOP_MARGIN = 24  # for the caption
_BOTTOM_MARGIN = 4
_CAPTION_WIDTH = 460
_BOX_WIDTH = 168
_BOX_PADDING = 9  # above and below its lines, together
_COLUMN_GAP = 18
_ROW_GAP = 7


@dataclass(frozen=True, kw_only=True)
class DiagramLayout:
    boxes: Sequence[Rect]  # per node
    width: float
    height: float


def diagram_layout(children: Sequence[Sequence[int]], line_counts: Sequence[int]) -> DiagramLayout:
    """Place the nodes, given each one's children and lines of text. Node 0 is the root, and parents come first."""
    box_heights = [count * LINE_HEIGHT + _BOX_PADDING for count in line_counts]
    band_heights = _band_heights(children, box_heights)
    band_tops: dict[int, float] = {0: _TOP_MARGIN}
    lefts = {0: SIDE_MARGIN}
    boxes = []
    for node, own_children in enumerate(children):
        middle = band_tops[node] + band_heights[node] / 2
        boxes.append(Rect(x=lefts[node], y=middle - box_heights[node] / 2, width=_BOX_WIDTH, height=box_heights[node]))
        top = middle - sum(band_heights[child] for child in own_children) / 2
        for child in own_children:
            lefts[child] = lefts[node] + _BOX_WIDTH + _COLUMN_GAP
            band_tops[child] = top
            top += band_heights[child]
    width = max(box.right for box in boxes) + SIDE_MARGIN
    height = _TOP_MARGIN + band_heights[0] + _BOTTOM_MARGIN
    return DiagramLayout(boxes=boxes, width=max(width, _CAPTION_WIDTH), height=height)


def _band_heights(children: Sequence[Sequence[int]], box_heights: Sequence[int]) -> list[int]:
    """Per node, the height that holds both its own box and its children's bands."""
    heights = [height + _ROW_GAP for height in box_heights]
    for node in reversed(range(len(children))):
        heights[node] = max(heights[node], sum(heights[child] for child in children[node]))
    return heights


def connector(parent: Rect, child: Rect) -> list[Point]:
    """A line from a parent's right side to its child's left, which turns halfway between them."""
    turn = (parent.right + child.x) / 2
    return [(parent.right, parent.middle_y), (turn, parent.middle_y), (turn, child.middle_y), (child.x, child.middle_y)]
