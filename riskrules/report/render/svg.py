"""A canvas of SVG shapes. The template escapes their text. Colours are hex digits without a #."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from riskrules.core.rendering import render
from riskrules.report.render.geometry import Point, Rect

Attribute = str | float | None  # None is left out


@dataclass(frozen=True, kw_only=True)
class Shape:
    tag: str
    attributes: Mapping[str, Attribute]
    text: str


@dataclass(frozen=True, kw_only=True)
class Link:
    """Makes a node of the tree selectable in the studio."""

    address: str
    name: str
    label: str  # for those who cannot see it
    is_selected: bool
    is_warned: bool


@dataclass(kw_only=True)
class Canvas:
    """Later shapes cover earlier ones."""

    title: str
    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    links: list[tuple[Link, Rect]] = field(default_factory=list)  # they lie over all shapes

    def text(
        self,
        text: str,
        *,
        x: float,
        y: float,
        anchor: Literal["start", "middle", "end"] = "start",
        colour: str | None = None,
        size: int | None = None,
        is_bold: bool = False,
    ) -> None:
        """One line, whose baseline is at `y` and whose `anchor` is at `x`."""
        weight = "bold" if is_bold else None
        self._add("text", text, x=x, y=y, text_anchor=anchor, fill=_css(colour), font_weight=weight, font_size=size)

    def upward_text(self, text: str, *, x: float, y: float, colour: str) -> None:
        """One line that reads from the bottom up, with its middle at the point."""
        turned = f"translate({x} {y}) rotate(-90)"
        self._add("text", text, x=0, y=0, text_anchor="middle", fill=_css(colour), transform=turned)

    def line(self, points: Sequence[Point], *, colour: str, width: float = 1) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._add("polyline", points=path, fill="none", stroke=_css(colour), stroke_width=width)

    def rect(
        self,
        rect: Rect,
        *,
        colour: str,
        edge: str | None = None,
        edge_width: float | None = None,
        corner_radius: float | None = None,
    ) -> None:
        place = {"x": rect.x, "y": rect.y, "width": rect.width, "height": rect.height}
        self._add("rect", "", **place, rx=corner_radius, fill=_css(colour), stroke=_css(edge), stroke_width=edge_width)

    def dot(self, centre: Point, *, radius: float, colour: str) -> None:
        x, y = centre
        self._add("circle", cx=x, cy=y, r=radius, fill=_css(colour))

    def svg(self, *, standalone: bool = False) -> str:
        """An element for a page, or with `standalone` a file of its own."""
        return render("drawing.svg.j2", canvas=self, standalone=standalone)

    def _add(self, tag: str, text: str = "", /, **attributes: Attribute) -> None:
        written = {name.replace("_", "-"): _rounded(value) for name, value in attributes.items()}
        self.shapes.append(Shape(tag=tag, attributes=written, text=text))


def _css(colour: str | None) -> str | None:
    return f"#{colour}" if colour else None


def _rounded(value: Attribute) -> Attribute:
    return round(value, 1) if isinstance(value, float) else value
