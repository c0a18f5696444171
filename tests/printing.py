"""A run's reports as they print: the page through Chromium, and the workbook through LibreOffice."""

import getpass
import subprocess
from dataclasses import dataclass

import pypdfium2
from support import libreoffice, program

_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync"
)
_FOOTER = 40  # points


@dataclass
class Printed:
    """One page."""

    text: str  # without white space, since lines break anywhere
    is_portrait: bool
    smallest_font: float
    filled: float  # the share of its height, down to its last line of text

    def has(self, words):
        return "".join(words.split()) in self.text


def chromium(scratch, *arguments):
    options = [
        f"--user-data-dir={scratch / 'chromium'}",
        *(["--no-sandbox"] if getpass.getuser() == "root" else []),  # Chromium refuses to sandbox as root
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command = [program("chromium", "google-chrome"), *_QUIET.split(), *options, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)


def pages_of(path):
    pages = []
    for page in pypdfium2.PdfDocument(path):
        text = page.get_textpage()
        width, height = page.get_size()
        letters = [index for index in range(text.count_chars()) if pypdfium2.raw.FPDFText_GetUnicode(text, index) > 32]
        lines = [text.get_rect(index)[1] for index in range(text.count_rects())]
        printed = Printed(
            text="".join(text.get_text_bounded().split()),
            is_portrait=height > width,
            smallest_font=min(pypdfium2.raw.FPDFText_GetFontSize(text, index) for index in letters),
            filled=1 - min(bottom for bottom in [*lines, height] if bottom > _FOOTER) / height,
        )
        pages.append(printed)
    return pages


def printed_page(path, scratch):
    chromium(scratch, "--no-pdf-header-footer", f"--print-to-pdf={scratch / 'page.pdf'}", path.resolve().as_uri())
    return pages_of(scratch / "page.pdf")


def printed_workbook(path, scratch):
    libreoffice(scratch, "pdf", path)
    return pages_of(scratch / f"{path.stem}.pdf")


def check_the_print(folder, scratch, *, last_words, next_chapter):
    """Page one ends in `last_words`, the paper has at most eight pages, and the workbook can be read."""
    page = printed_page(folder / "report.html", scratch)
    workbook = printed_workbook(folder / "report.xlsx", scratch)
    for paper in (page, [own for own in workbook if own.is_portrait]):
        assert paper[0].has(last_words) and not paper[0].has(next_chapter)
        assert paper[1].has(next_chapter) and not paper[1].has(last_words)
        assert len(paper) <= 8
    assert all(own.is_portrait for own in page)
    assert min(own.smallest_font for own in workbook) >= 8
    assert min(own.filled for own in workbook) > 0.2
