"""The HTML report: one file, with no scripts and no requests."""

from collections.abc import Mapping, Sequence
from functools import partial

from markupsafe import Markup

from riskrules.core.rendering import render
from riskrules.core.text import T
from riskrules.report.headings import STATUS_WORDS
from riskrules.report.paper.blocks import Block, Paper
from riskrules.report.render.chart_layout import NARROW, WIDE
from riskrules.report.render.page_tables import table_view, unbroken
from riskrules.report.render.svg_charts import chart_svg
from riskrules.report.tables import Chart, Document, Table

_WORDS = {
    "contents": T("Contents"),
    "appendix": T("Appendix"),
    "how_to_open": T("Every table behind the paper. Open a part to read it; only open parts are printed."),
    "how_to_scroll": T("Scroll sideways to see the rules."),
}


def page(document: Document, paper: Paper = (), drawings: Mapping[str, str] = {}) -> str:
    """The whole report. `drawings` are SVG pictures that open the sections with their keys."""
    pictures = {key: Markup(drawing) for key, drawing in drawings.items()}
    return _render("report.html.j2", document.abridged(), paper=paper, drawings=pictures, has_styles=True)


def blocks_html(blocks: Sequence[Block], document: Document) -> str:
    """For a notebook."""
    return _render("fragment.html.j2", document, blocks=blocks, drawing="", has_styles=False)


def fragment(table: Table, language: str, drawing: str = "") -> str:
    """One table and an SVG picture, for a notebook."""
    document = Document(title="", language=language, sections=())
    return _render("fragment.html.j2", document, blocks=[table], drawing=Markup(drawing), has_styles=False)


def _render(template: str, document: Document, **values: object) -> str:
    """With what every template needs to put words, tables and charts on the page."""

    def drawn(chart: Chart, is_narrow: bool = False) -> Markup:
        return Markup(chart_svg(chart, document, width=NARROW if is_narrow else WIDE))

    return render(
        template,
        document=document,
        say=document.say,
        words=_WORDS,
        status_words=STATUS_WORDS,
        view_of=partial(table_view, document=document),
        drawn=drawn,
        unbroken=unbroken,
        kind_of=lambda block: type(block).__name__,
        **values,
    )
