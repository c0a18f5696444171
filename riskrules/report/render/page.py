"""The HTML report: one file, with no scripts and no requests."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from markupsafe import Markup

from riskrules.core.rendering import render
from riskrules.core.text import T, display_width
from riskrules.evaluate.tables import Col, Table
from riskrules.report.render.cells import Document, texts, with_intervals
from riskrules.report.render.svg_charts import chart_svg

_MANY_COLUMNS = 12  # beyond them, an interval stands under its figure


def _kind(column: Col, shown: list[str]) -> str:
    length = "long" if max(map(display_width, shown), default=0) > 40 else "short"
    return {"text": length, "code": "code"}.get(column.format, "number")


def _view(table: Table, document: Document) -> dict[str, Any]:
    is_wide = len(table.columns) > _MANY_COLUMNS
    folded = (
        with_intervals(table.columns, document.language)
        if is_wide
        else [(column, [(text, "") for text in texts(column, document.language)]) for column in table.columns]
    )
    groups = [(name, len(list(members))) for name, members in groupby(document.say(c.group) for c, _ in folded)]
    headings = [
        (document.say(column.heading), document.say(T("95% interval")) * any(interval for _, interval in cells))
        for column, cells in folded
    ]
    return {
        "title": document.say(table.title),
        "note": document.say(table.note),
        "is_wide": is_wide,
        "groups": groups if any(name for name, _ in groups) else [],
        "headings": headings if table.has_headings else [],
        "kinds": [_kind(column, [text for text, _ in cells]) for column, cells in folded],
        "rows": list(zip(*(cells for _, cells in folded), strict=True)),
        "tones": table.tones,
        "indents": table.indents,
        "charts": [Markup(chart_svg(chart, document)) for chart in table.charts],
    }


def page(document: Document, drawings: Mapping[str, str] | None = None) -> str:
    """`drawings` are SVG pictures that open the sections with their keys."""
    chapters = [
        {
            "key": section.key,
            "title": document.say(section.title),
            "drawing": Markup((drawings or {}).get(section.key, "")),
            "tables": [_view(table, document) for table in section.tables if table.rows],
        }
        for section in document.chapters
    ]
    return render("report.html.j2", title=document.say(document.title), language=document.language, chapters=chapters)


def fragment(table: Table, language: str, drawing: str = "") -> str:
    """One table and a picture, for a notebook."""
    return render("fragment.html.j2", table=_view(table, Document("", language, ())), drawing=Markup(drawing))
