"""The Excel report: page one, the rest of the paper, and the appendix with a sheet for each section."""

from collections.abc import Sequence

from riskrules.core.text import T, Words, listed
from riskrules.evaluate.frames import keyed_frame
from riskrules.model.base import BaseModel
from riskrules.report.paper.blocks import Paper
from riskrules.report.render.paper_sheet import write_chapters
from riskrules.report.render.section_sheet import write_section
from riskrules.report.render.sheet import Workbook
from riskrules.report.render.try_it import add_try_it
from riskrules.report.render.workbook_charts import ChartData
from riskrules.report.tables import Document, Heading, Section, Table

_TITLES_LISTED = 3


def build_workbook(
    document: Document, paper: Paper = (), *, to_try: Sequence[tuple[Words, BaseModel]] = ()
) -> Workbook:
    """`to_try` are the models of the "Try it" sheet, under their titles."""
    document = document.abridged()
    book = Workbook(title=document.say(document.title))
    chart_data = ChartData(book, document)
    for section in document.chapters:
        write_section(book.create_sheet(document.say(section.title)), section, document=document, chart_data=chart_data)
    if to_try:
        add_try_it(book, document, to_try)
    if paper:
        page_one, *others = paper
        _add_contents(book, document, chart_data)
        rest = book.create_sheet(document.say(T("Paper")), index=0)
        write_chapters(rest, others, document=document, chart_data=chart_data)
        first = book.create_sheet(document.say(page_one.title), index=0)
        write_chapters(first, [page_one], document=document, chart_data=chart_data, is_page_one=True)
    chart_data.finish()
    return book


def _add_contents(book: Workbook, document: Document, chart_data: ChartData) -> None:
    """A first sheet that lists the others, with a link to each."""
    titles = {
        document.say(section.title): listed(
            dict.fromkeys(document.say(table.title) for table in section.tables if table.rows), limit=_TITLES_LISTED
        )
        for section in document.chapters
    }
    shown = [sheet for sheet in book.sheets if not sheet.is_hidden]
    names = [sheet.name for sheet in shown]
    contents = Table(
        key="contents",
        title=T("Appendix"),
        frame=keyed_frame(
            {
                "sheet": names,
                "holds": [titles.get(name, T("Type in an applicant, and see the answer")) for name in names],
            }
        ),
        headings=[Heading("sheet", T("Sheet")), Heading("holds", T("What it holds"))],
        note=T("Every table behind the paper. Click a name to open its sheet."),
    )
    sheet = book.create_sheet(document.say(contents.title), index=0)
    write_section(
        sheet, Section(key="contents", title=T("Appendix"), tables=[contents]), document=document, chart_data=chart_data
    )
    for row, target in enumerate(shown, sheet.printed_rows - len(shown) + 1):
        sheet.links[row, 1] = target.from_outside("A1")
