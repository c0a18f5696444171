"""Running the SQL on the user's own table, and comparing it with the model row by row."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from riskrules.core.errors import CheckFailed, InputError, listing
from riskrules.core.types import Array
from riskrules.data.sources.databases import Database, one_select
from riskrules.data.sources.names import locate, matches
from riskrules.data.types.new_rows import InputReader
from riskrules.export.naming import Naming
from riskrules.export.sql.check import differences
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import Sql, finished
from riskrules.export.syntax import Exportable, output_types
from riskrules.model.schema import Column, number_values
from riskrules.model.tree import TreeModel

Pairs = Iterator[tuple[pl.DataFrame, pl.DataFrame]]  # a batch's inputs, and the database's answers


@dataclass
class Verdict:
    rows: int = 0
    wrong: int = 0
    compared: list[str] = field(default_factory=list)
    outputs: Counter[str] = field(default_factory=Counter)
    moves: Counter[tuple[object, object]] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        if not self.wrong:
            return f"All {self.rows:,} rows agree with the model on {', '.join(self.compared)}."
        lines = [f"{self.wrong:,} of {self.rows:,} rows differ from the model (in {', '.join(self.outputs)})."]
        lines += [
            f"  {count:,} rows: the model gives {self.compared[0]} {a}, the database {b}."
            for (a, b), count in self.moves.most_common(5)
        ]
        lines += [f"Likely cause ({count:,} rows): {cause}" for cause, count in self.causes.most_common(5)]
        return "\n".join(lines)


def _text_column(name: str) -> str:
    return f"'{name}' is a text column, but the rules compare numbers. Store it as a number, or cast it in a view."


def _deployed(path: Path, sql: Sql, table: str) -> str:
    """The file as a SELECT, be it one, a view's definition or a bare CASE expression."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {getattr(error, 'strerror', None) or error}.") from None
    text = re.sub(r"\A(\s*(--[^\n]*|/\*.*?\*/))*\s*", "", text, flags=re.DOTALL)
    text = re.sub(r"(?is)\Acreate\s+(or\s+replace\s+)?view\s.*?\sas\s+(?=\(?\s*(select|with)\b)", "", text)
    if re.match(r"(?i)\(?\s*case\b", text):
        passed = "".join(f"t.{sql.input_name(name)}, " for name in sql.naming.passed)
        text = (
            f"SELECT {passed}{text.rstrip().rstrip(';')}\nAS "
            f"{sql.output_name(next(iter(output_types(sql.model))))} FROM {table} t"
        )
    return one_select(text)


def _pairs(
    database: Database, sql: Sql, table: str, aliases: dict[str, str], deployed: Path | None, inputs: str
) -> Pairs:
    if deployed is None:
        for frame in database.frames(finished(sql.query(table, aliases))):
            yield frame, frame
        return
    query, order = _deployed(deployed, sql, table), ""
    with closing(database.frames(f"SELECT * FROM (\n{query}\n) d WHERE 1 = 0")) as frames:
        names = next(frames).columns
    # The two results are lined up by the id where there is one, and else by the table's own order.
    if sql.naming.passed and (found := matches(sql.naming.input(sql.naming.passed[0]), names)):
        query = f"SELECT * FROM (\n{query}\n) d ORDER BY d.{sql.dialect.quote(found[0])}"
        order = f" ORDER BY t.{sql.input_name(sql.naming.passed[0])}"
    with closing(database.frames(inputs + order)) as given, closing(database.frames(query)) as answers:
        for frame, answer in zip(given, answers, strict=False):
            if len(frame) != len(answer):
                raise CheckFailed(
                    f"{deployed} does not return one row for each row of {table}. "
                    "Look for a WHERE or a JOIN, or another table."
                )
            yield frame, answer


def verify(model: Exportable, url: str, naming: Naming, deployed: Path | None) -> Verdict:
    database = Database(url)
    sql = Sql(model, DIALECTS[database.dialect], naming)
    table = sql.table_name(naming.table)
    with closing(database.frames(f"SELECT * FROM {table} WHERE 1 = 0")) as frames:
        present = next(frames).columns
    wanted = [naming.input(name) for name in (*naming.passed, *(column.name for column in model.inputs))]
    spelt = locate(wanted, present, f"The table {naming.table}")
    if database.dialect == "postgres" and (others := [found for name, found in spelt.items() if name != found]):
        raise InputError(
            f"PostgreSQL heeds case, and the table spells these otherwise: {listing(others)}. "
            "Use --lowercase or --column, here and in the export."
        )
    aliases = {f"riskrules_input_{n}": column.name for n, column in enumerate(model.inputs)}
    inputs = (
        f"SELECT {', '.join(f't.{sql.input_name(name)} AS {alias}' for alias, name in aliases.items()) or '1'} "
        f"FROM {table} t"
    )
    reader = InputReader(model, {name: alias for alias, name in aliases.items()})
    verdict = Verdict()
    try:
        for frame, answer in _pairs(database, sql, table, aliases, deployed, inputs):
            _compare(reader, frame, answer, naming, verdict)
    except InputError:
        with closing(database.frames(inputs)) as frames:
            first = next(frames)
        for column in (
            c for c in model.inputs if c.storage != "text" and first[reader.names[c.name]].dtype == pl.String
        ):
            raise CheckFailed(
                f"The SQL and the model cannot agree on this table. Likely cause: {_text_column(column.name)}"
            ) from None
        raise
    if not verdict.rows:
        raise InputError(f"The table {naming.table} has no rows, so nothing was verified.")
    if not verdict.wrong:
        try:
            reader.finish()
        except InputError as error:
            raise CheckFailed(f"The table does not meet the contract. {error}") from None
    return verdict


def _compare(reader: InputReader, frame: pl.DataFrame, answer: pl.DataFrame, naming: Naming, verdict: Verdict) -> None:
    model = reader.model
    assert isinstance(model, Exportable)
    values = reader.read(frame)
    expected = model.outputs(values, len(frame))
    actual = {name: answer[found[0]] for name in expected if (found := matches(naming.output(name), answer.columns))}
    if not actual:
        raise InputError(
            f"The SQL returns {listing(answer.columns)}, "
            f"and none of the outputs {listing(map(naming.output, expected))}."
        )
    differing = {name: differences(expected[name], series) for name, series in actual.items()}
    wrong = np.any(list(differing.values()), axis=0)
    verdict.rows, verdict.wrong, verdict.compared = (
        verdict.rows + len(frame),
        verdict.wrong + int(wrong.sum()),
        list(actual),
    )
    verdict.outputs += Counter({name: int(rows.sum()) for name, rows in differing.items()})
    if not wrong.any():
        return
    first = verdict.compared[0]
    verdict.moves.update(
        zip(expected[first].filter(differing[first]), actual[first].filter(differing[first]), strict=True)
    )
    exact = InputReader(model, reader.names, is_exact=True).read(frame)
    unexplained = wrong.copy()
    for column in model.inputs:
        for cause, rows in _suspects(
            model, column, frame[reader.names[column.name]], values[column.name], exact[column.name]
        ):
            verdict.causes += Counter({cause: int((rows & wrong).sum())})
            unexplained &= ~rows
    edited = "the SQL is not this model's: a cut, a list or an output was edited. Compare it with a fresh export."
    verdict.causes += Counter({edited: int(unexplained.sum())})


def _suspects(
    model: Exportable, column: Column, cells: pl.Series, values: Array, exact: Array
) -> Iterator[tuple[str, Array]]:
    if column.storage != "text" and cells.dtype == pl.String:
        yield _text_column(column.name), cells.is_not_null().to_numpy()
    elif not column.is_number:
        cause = (
            f"'{column.name}' holds an unlisted spelling of a known category (case, "
            "spaces or an empty text). Store the spellings in the contract."
        )
        yield cause, values != exact
    else:
        if isinstance(model, TreeModel):
            conditions = [node.condition for node in model.tree.nodes if node.condition]
        else:
            conditions = [b.condition for item in model.characteristics for b in item.bins]
        cuts = np.array(
            [c.high for c in conditions if c.column == column.name and c.high is not None] + list(column.special)
        )
        near = np.isclose(values[:, None], cuts, rtol=5e-6, atol=0) & (
            (values[:, None] != cuts) | (cuts.astype(np.float32) != cuts)
        )
        yield (
            f"'{column.name}' has float32 storage, which moves values that lie on a cut. "
            "Store it as DOUBLE or DECIMAL.",
            near.any(axis=1),
        )
        yield (
            f"'{column.name}' holds a code of data.missing, which the SQL does not read as a blank. Export it again.",
            np.isnan(values) & ~np.isnan(number_values(cells)),
        )
