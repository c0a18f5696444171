"""A model's SQL, executed by DuckDB, against the model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.inline import InlineSql, rule_conditions
from riskrules.export.sql.query import scoring_query
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_TABLE = "loans"
_ROW = "riskrules_row"  # DuckDB turns a long IN list into a join, after which rows come in any order
_CONDITIONS_AT_ONCE = 200


def differences(expected: pl.Series, actual: pl.Series) -> Array:
    """A mask of the rows in which an engine's output is not the model's."""
    if expected.dtype == pl.String or actual.dtype == pl.String:
        return expected.cast(pl.String).ne_missing(actual.cast(pl.String)).to_numpy()
    wanted = expected.cast(pl.Float64).to_numpy()
    found = actual.cast(pl.Float64).to_numpy()
    tolerance = 1e-12 if expected.dtype.is_float() else 0
    return ~np.isclose(found, wanted, rtol=tolerance, atol=0, equal_nan=True)


@dataclass(frozen=True, kw_only=True)
class SqlCheck:
    model: BaseModel
    query: str
    conditions: list[str]  # of every rule of every table
    names: dict[str, str]  # each input's name in the SQL
    provided: dict[str, str]  # the same for the derived columns that the conditions read by name

    @staticmethod
    def of(model: BaseModel) -> "SqlCheck":
        # The real names are tried, unless they differ only in case; then only a column map can export them.
        names = {column.name: column.name for column in model.inputs}
        if len({name.lower() for name in names}) < len(names):
            names = {name: f"input_{position}" for position, name in enumerate(names)}
        naming = Naming(table=_TABLE, production=names, passed=(_ROW,))
        dialect = DIALECTS["duckdb"]
        return SqlCheck(
            model=model,
            query=finished(scoring_query(Sql(model, dialect, naming))),
            conditions=list(rule_conditions(model, dialect, naming).values()),
            names=names,
            provided={name: naming.columns(model)[name] for name in InlineSql(model, dialect, naming).provided},
        )

    def mismatches(self, frame: pl.DataFrame, values: Values, rows: int) -> int:
        """Rows on which the SELECT or the stand-alone conditions, on `frame`, differ from the model on `values`."""
        import duckdb

        is_wrong = np.zeros(rows, bool)
        with duckdb.connect() as connection:
            connection.register(_TABLE, self._table(frame, values, rows).to_arrow())
            answer = connection.sql(self.query).pl().sort(_ROW)
            for name, expected in self.model.outputs(values, rows).items():
                is_wrong |= differences(expected, answer.get_column(name))

            masks = (mask for table in self.model.tables for mask in table.masks(values, rows))
            for mask, found in zip(masks, self._condition_results(connection), strict=True):
                is_wrong |= found.ne_missing(pl.Series(mask)).to_numpy()
        return int(is_wrong.sum())

    def _table(self, frame: pl.DataFrame, values: Values, rows: int) -> pl.DataFrame:
        inputs = {self.names[own.name]: own.as_stored(frame.get_column(own.name)) for own in self.model.inputs}
        table = pl.DataFrame({_ROW: np.arange(rows), **inputs})
        if self.provided:
            sums = [pl.Series(own.name, values[own.name]) for own in self.model.columns if own.terms]
            derived = self.model.derivations.added_to(frame).with_columns(sums)
            table = table.with_columns(derived.get_column(old).alias(new) for old, new in self.provided.items())
        return table.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))

    def _condition_results(self, connection: "DuckDBPyConnection") -> Iterator[pl.Series]:
        for start in range(0, len(self.conditions), _CONDITIONS_AT_ONCE):
            batch = self.conditions[start : start + _CONDITIONS_AT_ONCE]
            items = ", ".join(f"{condition} AS c{position}" for position, condition in enumerate(batch))
            yield from connection.sql(f"SELECT {_ROW}, {items} FROM {_TABLE}").pl().sort(_ROW).drop(_ROW)
