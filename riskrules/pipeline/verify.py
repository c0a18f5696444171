"""Running the SQL on the user's own table, and comparing it with the model row by row."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from riskrules.core.errors import CheckFailed, InputError, listing
from riskrules.data.sources.databases import Database, one_select
from riskrules.data.sources.names import locate, matches
from riskrules.data.types.new_rows import InputReader
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.forms import case_output, scoring_query
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel
from riskrules.pipeline.verdict import Comparison, Verdict, text_column_cause

# Batch by batch: the inputs, and the database's answers for the same rows.
Batches = Iterator[tuple[pl.DataFrame, pl.DataFrame]]

_LEADING_COMMENTS = re.compile(r"\A(\s*(--[^\n]*|/\*.*?\*/))*\s*", re.DOTALL)
_CREATE_VIEW = re.compile(r"(?is)\Acreate\s+(or\s+replace\s+)?view\s.*?\sas\s+(?=\(?\s*(select|with)\b)")
_BARE_CASE = re.compile(r"(?i)(\(|cast\b|\s)*case\b")


def verify(model: BaseModel, *, url: str, naming: Naming, deployed: Path | None = None) -> Verdict:
    """Compares a fresh export, or else the SQL in the file `deployed`, with the model. It only reads the database."""
    model.require_rules()
    table = _DatabaseTable(Database(url), model, naming)
    table.check_columns()
    reader = InputReader(model, table.aliases)
    comparison = Comparison(reader, naming)
    try:
        batches = table.fresh_batches() if deployed is None else table.deployed_batches(deployed)
        for inputs, answers in batches:
            comparison.add(inputs, answers)
    except InputError:
        table.check_number_types()
        raise

    verdict = comparison.verdict()
    if not verdict.rows:
        raise InputError(f"The table {naming.table} has no rows, so nothing was verified.")
    if not verdict.wrong:
        try:
            reader.finish()
        except InputError as error:
            raise CheckFailed(f"The table does not meet the contract. {error}") from None
    return verdict


class _DatabaseTable:
    """The user's table of applications."""

    def __init__(self, database: Database, model: BaseModel, naming: Naming) -> None:
        self.database = database
        self.model = model
        self.naming = naming
        self.sql = Sql(model, DIALECTS[database.dialect], naming)
        self.name = self.sql.table_name()
        # Inputs are fetched under names that no output can have.
        self.aliases = {column.name: f"riskrules_input_{position}" for position, column in enumerate(model.inputs)}

    def check_columns(self) -> None:
        present = self._first_batch(f"SELECT * FROM {self.name} WHERE 1 = 0").columns
        wanted = [self.naming.input(name) for name in (*self.naming.passed, *self.aliases)]
        spellings = locate(wanted, present, f"The table {self.naming.table}")
        spelt_otherwise = [found for name, found in spellings.items() if name != found]
        if spelt_otherwise and self.database.dialect == "postgres":
            raise InputError(
                f"PostgreSQL heeds case, and the table spells these otherwise: {listing(spelt_otherwise)}. "
                "Use --lowercase or --column, here and in the export."
            )

    def check_number_types(self) -> None:
        """Raise if the table holds numbers as text, which explains a failed query better than the engine does."""
        inputs = self._first_batch(self._inputs_query())
        for column in self.model.inputs:
            if column.storage != "text" and inputs[self.aliases[column.name]].dtype == pl.String:
                raise CheckFailed(
                    f"The SQL and the model cannot agree on this table. Likely cause: {text_column_cause(column)}"
                ) from None

    def fresh_batches(self) -> Batches:
        """One query returns the inputs beside the outputs."""
        query = scoring_query(self.sql, also_passed={alias: name for name, alias in self.aliases.items()})
        for frame in self.database.frames(finished(query)):
            yield frame, frame

    def deployed_batches(self, path: Path) -> Batches:
        inputs_query, query = self._in_same_order(self._inputs_query(), self._deployed_query(path))
        with (
            closing(self.database.frames(inputs_query)) as input_batches,
            closing(self.database.frames(query)) as answer_batches,
        ):
            for inputs, answers in zip(input_batches, answer_batches, strict=False):
                if len(inputs) != len(answers):
                    raise CheckFailed(
                        f"{path} does not return one row for each row of {self.name}. "
                        "Look for a WHERE or a JOIN, or another table."
                    )
                yield inputs, answers

    def _inputs_query(self) -> str:
        items = [f"t.{self.sql.input_name(name)} AS {alias}" for name, alias in self.aliases.items()]
        return f"SELECT {', '.join(items) or '1'} FROM {self.name} t"

    def _deployed_query(self, path: Path) -> str:
        """The file as a SELECT, be it one, a view's definition or a bare CASE expression."""
        text = _LEADING_COMMENTS.sub("", _read_text(path))
        text = _CREATE_VIEW.sub("", text)
        if _BARE_CASE.match(text):
            passed = "".join(f"t.{self.sql.input_name(name)}, " for name in self.naming.passed)
            expression = text.rstrip().rstrip(";")
            output = self.sql.output_name(case_output(self.model))
            # The line break ends any comment after the expression.
            text = f"SELECT {passed}{expression}\nAS {output} FROM {self.name} t"
        return one_select(text)

    def _in_same_order(self, inputs_query: str, query: str) -> tuple[str, str]:
        """Both queries sorted by the id, if the deployed one returns it. Else the table's own order must do."""
        subquery = f"SELECT * FROM (\n{query}\n) d"
        returned = self._first_batch(f"{subquery} WHERE 1 = 0").columns
        if not self.naming.passed:
            return inputs_query, query
        id_column = self.naming.passed[0]
        returned_ids = matches(self.naming.input(id_column), returned)
        if not returned_ids:
            return inputs_query, query
        return (
            f"{inputs_query} ORDER BY t.{self.sql.input_name(id_column)}",
            f"{subquery} ORDER BY d.{self.sql.dialect.quote(returned_ids[0])}",
        )

    def _first_batch(self, query: str) -> pl.DataFrame:
        with closing(self.database.frames(query)) as frames:
            return next(frames)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {getattr(error, 'strerror', None) or error}.") from None
