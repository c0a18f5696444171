"""A canvas of SVG shapes. The template escapes their text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from riskrules.core.rendering import render


@dataclass
class Canvas:
    title: str
    width: float
    height: float
    shapes: list[tuple[str, dict[str, Any], str]] = field(default_factory=list)

    def add(self, tag: str, text: str = "", **attributes: Any) -> None:
        tidy = {k.replace("_", "-"): round(v, 1) if isinstance(v, float) else v for k, v in attributes.items()}
        self.shapes.append((tag, tidy, text))

    def text(self, x: float, y: float, text: str, anchor: str = "start", **style: Any) -> None:
        self.add("text", text, x=x, y=y, text_anchor=anchor, **style)

    def line(self, points: Sequence[tuple[float, float]], colour: str, width: float = 1) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", points=path, fill="none", stroke=f"#{colour}", stroke_width=width)

    def svg(self, standalone: bool = False) -> str:
        return render("drawing.svg.j2", canvas=self, standalone=standalone)
