"""What a command shows at once, in a terminal or a notebook: page one, how the data were read, and where to read on."""

from collections.abc import Sequence
from pathlib import Path

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.frames import frame_of_records
from riskrules.report.headings import STATUS_WORDS
from riskrules.report.paper.blocks import Alerts, Beside, Block, Headline, Masthead, Paper, Paragraph, Tiles
from riskrules.report.render.cells import wrapped
from riskrules.report.render.plain import table_text
from riskrules.report.tables import Document, Heading, Table

_WIDEST_PROSE = 120
_INDENT = "  "


def highlights(paper: Paper, *, notes: Sequence[Words], folder: Path | None) -> list[Block]:
    blocks = list(paper[0].blocks)
    if notes:
        blocks.append(Paragraph(sentences(*notes)))
    if folder:
        blocks.append(Paragraph(T("Written to {folder}. Start with report.html or report.xlsx.", folder=str(folder))))
    return blocks


def blocks_text(blocks: Sequence[Block], document: Document, width: int) -> str:
    return "\n".join(filter(None, (_block_text(block, document, width) for block in blocks)))


def _block_text(block: Block | None, document: Document, width: int) -> str:
    """Charts are left out."""

    def prose(*paragraphs: Words | None, indent: str = "") -> str:
        room = min(width, _WIDEST_PROSE) - len(indent)
        return "".join(f"{indent}{line}\n" for own in paragraphs if own for line in wrapped(document.say(own), room))

    match block:
        case Masthead():
            return prose(block.title, block.subject, block.facts)
        case Headline():
            return prose(block.warning, block.claim, block.evidence)
        case Tiles():
            return table_text(_tiles_table(block), document.language, width)
        case Table():
            return table_text(block, document.language, width)
        case Beside():
            return _block_text(block.right, document, width)
        case Alerts():
            alerts = [
                prose(T("{label}: {meaning}", label=STATUS_WORDS[own.status], meaning=own.title), indent=_INDENT)
                + prose(own.message, own.advice, indent=2 * _INDENT)
                for own in block.findings
            ]
            return "".join([prose(block.title), *alerts, prose(block.closing, indent=_INDENT)])
        case Paragraph():
            # Unbroken, so that a path or an option can be copied.
            return document.say(block.words) + "\n"
    return ""


def _tiles_table(block: Tiles) -> Table:
    records = [{"label": tile.label, "value": tile.value, "caption": tile.caption} for tile in block.tiles]
    frame = frame_of_records(records)
    return Table(
        key="tiles",
        title=T("Key figures"),
        frame=frame,
        headings=[Heading(key, "") for key in frame.columns],
        has_headings=False,
    )
