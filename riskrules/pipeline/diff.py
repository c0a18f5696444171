"""Comparing two stored models."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from riskrules.config.loading import reading_settings
from riskrules.core.text import T
from riskrules.core.types import Frame
from riskrules.evaluate.changes import Move, count_moves
from riskrules.model.base import BaseModel
from riskrules.model.store import model_hash
from riskrules.pipeline.new_data import NewData
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.reporting import write_report
from riskrules.pipeline.results import Result, is_polars
from riskrules.pipeline.summary import file_hashes, now
from riskrules.report.paper.blocks import Paragraph
from riskrules.report.sections.changes import changes_section
from riskrules.report.tables import Document


def diff(
    old: BaseModel,
    new: BaseModel,
    source: Path | Frame | None,
    *,
    destination: Destination | None,
    reading: Sequence[str],
) -> Result:
    """The rules that changed and, given loans, who moves. `reading` holds settings for their table."""
    old.require_rules()
    new.require_rules()
    name = new.metadata.name
    folder = destination.folder("diff", name) if destination else None
    table = None if source is None else NewData.open(source, [old, new], reading_settings(reading))
    section = changes_section(old, new, _moves(old, new, table) if table else None)

    document = Document(T("{name}: changes", name=name), new.metadata.language, [section])
    head = {"command": "diff", "name": name, "created": now(), "old": model_hash(old), "new": model_hash(new)}
    return Result(
        folder=folder.path if folder else None,
        summary=write_report(document, folder, head=head, input_hashes=file_hashes(table.raw.files if table else ())),
        document=document,
        highlights=[Paragraph(document.title), *(part for part in section.tables if part.rows or part.note)],
        gives_polars=is_polars(source),
    )


def _moves(old: BaseModel, new: BaseModel, table: NewData) -> Counter[Move]:
    old_reader = table.reader(old)
    new_reader = table.reader(new)
    moves: Counter[Move] = Counter()
    for frame in table.frames():
        old_values = old_reader.read(frame)
        new_values = new_reader.read(frame)
        moves.update(count_moves(old, new, old_values=old_values, new_values=new_values, rows=len(frame)))
    old_reader.finish()
    new_reader.finish()
    return moves
