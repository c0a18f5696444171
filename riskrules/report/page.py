"""The HTML report: one file, with no scripts and no requests."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from markupsafe import Markup

from riskrules.audit.tables import Table
from riskrules.rendering import render
from riskrules.report.cells import Document, texts
from riskrules.report.svg_charts import chart_svg
from riskrules.text import display_width


def _view(table: Table, document: Document) -> dict[str, Any]:
    groups = [(name, len(list(members))) for name, members in groupby(document.say(c.group) for c in table.columns)]
    shown = [texts(column, document.language) for column in table.columns]
    lengths = ["long" if max(map(display_width, own), default=0) > 40 else "short" for own in shown]
    return {
        "title": document.say(table.title),
        "note": document.say(table.note),
        "groups": groups if any(name for name, _ in groups) else [],
        "headings": [document.say(column.heading) for column in table.columns] if table.has_headings else [],
        "kinds": [
            {"text": length, "code": "code"}.get(c.format, "number")
            for c, length in zip(table.columns, lengths, strict=True)
        ],
        "rows": list(zip(*shown, strict=True)),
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
