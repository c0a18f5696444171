"""The words of a paper, as each of its forms shows them."""

import re

import lxml.html
import openpyxl


def _line(text):
    return " ".join(text.split())


def chapter(folder, key="summary"):
    """A chapter of the page, without its charts."""
    section = lxml.html.parse(folder / "report.html").getroot().get_element_by_id(key)
    for chart in section.findall(".//svg"):
        chart.drop_tree()
    return section


def text_of(element, css_class=None):
    parts = element.find_class(css_class) if css_class else [element]
    return _line(" ".join(part.text_content() for part in parts))


def tiles(section):
    """Each tile's value and caption, by its label."""
    return {text_of(tile[0]): (text_of(tile[1]), text_of(tile[2])) for tile in section.find_class("tiles")[0]}


def table_rows(section):
    return [[text_of(cell) for cell in row] for row in section.findall(".//tbody/tr")]


def page_one_words(folder):
    """In reading order. The terminal has no chart, so its caption is left out."""
    section = chapter(folder)
    for exhibit in section.find_class("exhibit"):
        exhibit.drop_tree()
    for cell in section.iter("td", "th", "dt", "dd"):
        cell.tail = " "
    return section.text_content().split()


def first_sheet_text(folder):
    """Row by row, with each number as its format shows it."""
    texts = []
    for row in openpyxl.load_workbook(folder / "report.xlsx").worksheets[0]:
        for cell in row:
            if isinstance(cell.value, str):
                texts.append(cell.value)
            elif cell.value is not None:
                decimals = len(re.search(r"(?:\.(0+))?%?_", cell.number_format)[1] or "")
                texts.append(format(cell.value, f".{decimals}%" if "%" in cell.number_format else f",.{decimals}f"))
    return _line(" ".join(texts))


JARGON = re.compile(
    r"\b(AUC|PSI|KS|WoE|IV|Brier|Jeffreys|DeLong|Cramér|R²|cart|lift|leaf|leaves|bootstrap|out of time)\b"
)


def jargon_in(folder):
    return JARGON.findall(" ".join(text_of(chapter(folder, key)) for key in ("summary", "signed", "effects", "trust")))
