"""A model's SQL, executed by DuckDB, against the model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import Sql, finished, rule_conditions
from riskrules.export.syntax import Exportable
from riskrules.model.schema import Values
from riskrules.model.tree import TreeModel

_CONDITIONS_AT_ONCE = 200


def differences(expected: pl.Series, actual: pl.Series) -> Array:
    """The rows in which an engine's output is not the model's."""
    if expected.dtype == pl.String or actual.dtype == pl.String:
        return expected.cast(pl.String).ne_missing(actual.cast(pl.String)).to_numpy()
    wanted, found = (series.cast(pl.Float64).to_numpy() for series in (expected, actual))
    return ~np.isclose(found, wanted, rtol=1e-12 if expected.dtype.is_float() else 0, atol=0, equal_nan=True)


@dataclass(frozen=True)
class SqlCheck:
    model: Exportable
    query: str
    conditions: list[str]
    names: dict[str, str]

    @staticmethod
    def of(model: Exportable) -> "SqlCheck":
        # The real names are tried, unless they differ only in case; then only a column map can export them.
        names = {column.name: column.name for column in model.inputs}
        if len({name.lower() for name in names}) < len(names):
            names = {name: f"input_{position}" for position, name in enumerate(names)}
        naming, duckdb = Naming(production=names), DIALECTS["duckdb"]
        query = finished(Sql(model, duckdb, naming).query("loans"))
        return SqlCheck(model, query, list(rule_conditions(model, duckdb, naming).values()), names)

    def mismatches(self, frame: pl.DataFrame, values: Values, rows: int) -> int:
        """Rows on which the SELECT or the stand-alone conditions, on `frame`, differ from the model on `values`."""
        import duckdb

        model = self.model
        table = pl.DataFrame(
            {new: frame.get_column(old) for old, new in self.names.items()} or {"row": np.arange(rows)}
        )
        table = table.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
        if isinstance(model, TreeModel):
            taken = [(model.rule_index(values, rows), len(model.rules))]
        else:
            taken = [
                (index, len(item.bins))
                for index, item in zip(model.bin_indices(values), model.characteristics, strict=True)
            ]
        wanted = [(index, position) for index, count in taken for position in range(count)]
        wrong = np.zeros(rows, bool)
        with duckdb.connect() as connection:
            connection.register("loans", table.to_arrow())
            answer = connection.sql(self.query).pl()
            for name, expected in model.outputs(values, rows).items():
                wrong |= differences(expected, answer.get_column(name))
            for start in range(0, len(wanted), _CONDITIONS_AT_ONCE):
                tests = self.conditions[start : start + _CONDITIONS_AT_ONCE]
                hits = connection.sql(
                    f"SELECT {', '.join(f'{test} AS c{i}' for i, test in enumerate(tests))} FROM loans"
                ).pl()
                for hit, (index, position) in zip(hits, wanted[start:], strict=False):
                    wrong |= hit.ne_missing(pl.Series(index == position)).to_numpy()
        return int(wrong.sum())
