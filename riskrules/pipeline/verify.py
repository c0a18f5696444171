"""Running the SQL on the user's own table, and comparing it with the model row by row."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from riskrules.core.errors import CheckFailed, InputError, listing
from riskrules.data.sources.databases import Database
from riskrules.data.sources.names import find, locate
from riskrules.data.types.new_rows import InputReader
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.query import scoring_query
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel
from riskrules.pipeline.deployed_sql import Deployed, deployed_file, deployed_view
from riskrules.pipeline.verdict import ID_KEY, Comparison, Verdict
from riskrules.pipeline.verdict_causes import type_cause

# Batch by batch: the inputs, and the database's answers for the same rows.
Batches = Iterator[tuple[pl.DataFrame, pl.DataFrame]]

# An id as text that sorts by its bytes, so that the table and the SQL agree on the order whatever type each gives it.
_ID_AS_KEY = {
    "duckdb": "encode(CAST({} AS VARCHAR))",
    "sqlite": "CAST({} AS TEXT) COLLATE BINARY",
    "postgres": 'CAST({} AS TEXT) COLLATE "C"',
    "mysql": DIALECTS["mysql"].exact_text,
    "trino": "CAST({} AS VARCHAR)",
}


def verify(model: BaseModel, *, url: str, naming: Naming, deployed: Path | None = None) -> Verdict:
    """Compares with the model the SQL in the file `deployed`, the naming's view, or else a fresh export.

    It only reads the database.
    """
    model.require_rules()
    if deployed and naming.view:
        raise InputError("Give the deployed SQL as a file (--sql) or as a view (--view), and not both.")
    table = _DatabaseTable(Database(url), model, naming)
    table.check_columns()
    reader = InputReader(model, table.aliases)
    if deployed or naming.view:
        own = deployed_file(deployed, table.sql) if deployed else deployed_view(table.sql)
        comparison = Comparison(reader, naming, outputs=own.outputs)
        batches = table.deployed_batches(own)
    else:
        comparison = Comparison(reader, naming, outputs=tuple(model.output_types))
        batches = table.fresh_batches()
    try:
        for inputs, answers in batches:
            comparison.add(inputs, answers)
    except InputError:
        table.check_types()
        raise

    verdict = comparison.verdict()
    if not verdict.rows:
        raise InputError(f"The table {naming.table} has no rows, so nothing was verified.")
    if not verdict.wrong and (breaches := _breaches(reader, comparison)):
        raise CheckFailed(f"The table does not meet the contract. {' '.join(breaches)}")
    return verdict


def _breaches(reader: InputReader, comparison: Comparison) -> list[str]:
    try:
        reader.finish()
    except InputError as error:
        return [str(error)]
    return comparison.contract.breaches()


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
        """It asks only for the columns that it needs, since the user may be allowed no others."""
        wanted = [*self.naming.passed, *self.aliases]
        items = [f"t.{self.sql.input_name(name)} AS c{position}" for position, name in enumerate(wanted)]
        try:
            self._no_rows(f"SELECT {', '.join(items) or '1'} FROM {self.name} t")
        except InputError as error:
            if str(error).startswith("Could not query"):
                self._explain_columns([self.naming.input(name) for name in wanted])
            raise

    def _explain_columns(self, wanted: list[str]) -> None:
        try:
            present = self._no_rows(f"SELECT * FROM {self.name}").columns
        except InputError:
            return
        spellings = locate(wanted, present, f"The table {self.naming.table}")
        spelt_otherwise = [found for name, found in spellings.items() if name != found]
        if spelt_otherwise and self.database.dialect == "postgres":
            raise InputError(
                f"PostgreSQL heeds case, and the table spells these otherwise: {listing(spelt_otherwise)}. "
                "Use --lowercase or --column, here and in the export."
            )

    def check_types(self) -> None:
        """Raise if it holds numbers or dates as text, which explains a failed query better than the engine."""
        inputs = self._first_batch(f"{self._inputs_query()} LIMIT 10000")
        for column in self.model.inputs:
            if cause := type_cause(column, inputs[self.aliases[column.name]]):
                raise CheckFailed(f"The SQL and the model cannot agree on this table. Likely cause: {cause}") from None

    def fresh_batches(self) -> Batches:
        """One query returns the inputs beside the outputs."""
        query = scoring_query(self.sql, also_passed={alias: name for name, alias in self.aliases.items()})
        for frame in self.database.frames(finished(query), is_alone=True):
            yield frame, frame

    def deployed_batches(self, deployed: Deployed) -> Batches:
        inputs_query, query = self._in_same_order(deployed)
        with (
            closing(self.database.frames(inputs_query)) as input_batches,
            closing(self.database.frames(query)) as answer_batches,
        ):
            yield from _whole_ids(self._paired(input_batches, answer_batches, deployed))

    def _paired(self, inputs: Iterator[pl.DataFrame], answers: Iterator[pl.DataFrame], deployed: Deployed) -> Batches:
        # The last batch of each is short, so a row too many or too few shows before either runs out.
        for own_inputs, own_answers in zip(inputs, answers, strict=False):
            if len(own_inputs) != len(own_answers):
                raise CheckFailed(
                    f"{deployed.name} does not return one row for each row of {self.name}. "
                    "Look for a WHERE or a JOIN, or another table."
                )
            yield own_inputs, own_answers

    def _inputs_query(self, *first_items: str) -> str:
        items = [*first_items, *(f"t.{self.sql.input_name(name)} AS {alias}" for name, alias in self.aliases.items())]
        return f"SELECT {', '.join(items) or '1'} FROM {self.name} t"

    def _in_same_order(self, deployed: Deployed) -> tuple[str, str]:
        """Both queries sorted by the id. For a model without one, the table's own order must do."""
        id_column = self.model.spec.id
        if not id_column:
            if self.database.dialect == "trino":
                raise InputError("Trino returns rows in any order, so deployed SQL needs a model with data.id.")
            return self._inputs_query(), deployed.query

        returned = self._no_rows(deployed.query).columns
        returned_id = find(self.naming.input(id_column), returned)
        if not returned_id:
            raise CheckFailed(
                f"{deployed.name} does not return the id '{self.naming.input(id_column)}', so no decision can be "
                f"traced to its application. It returns {listing(returned)}."
            )
        as_key = _ID_AS_KEY[self.database.dialect]
        table_key = as_key.format(f"t.{self.sql.input_name(id_column)}")
        returned_key = as_key.format(f"d.{self.sql.dialect.quote(returned_id)}")
        return (
            self._inputs_query(f"{table_key} AS {ID_KEY}") + " ORDER BY 1",
            f"SELECT {returned_key} AS {ID_KEY}, d.* FROM ({deployed.query}) d ORDER BY 1",
        )

    def _no_rows(self, query: str) -> pl.DataFrame:
        return self._first_batch(f"SELECT * FROM ({query}) d LIMIT 0")

    def _first_batch(self, query: str) -> pl.DataFrame:
        with closing(self.database.frames(query)) as frames:
            return next(frames)


def _whole_ids(batches: Batches) -> Batches:
    """The same rows, cut so that those which share an id share a batch. The database gives them in any order."""
    inputs, answers = next(batches)
    for next_inputs, next_answers in batches:
        if ID_KEY in inputs.columns and len(next_inputs):
            shared = next_inputs[ID_KEY].to_list().count(inputs[ID_KEY][-1])
            if shared:
                inputs = pl.concat([inputs, next_inputs.head(shared)], how="vertical_relaxed")
                answers = pl.concat([answers, next_answers.head(shared)], how="vertical_relaxed")
                next_inputs = next_inputs.slice(shared)
                next_answers = next_answers.slice(shared)
        if len(next_inputs):
            yield inputs, answers
            inputs = next_inputs
            answers = next_answers
    yield inputs, answers
