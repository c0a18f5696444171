"""A model's SQL, executed by DuckDB, against the model."""

from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.export.bits import Bits, as_bits, as_mask
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.inline import InlineSql, condition_parts
from riskrules.export.sql.local_duckdb import result_of
from riskrules.export.sql.query import scoring_query
from riskrules.export.sql.writer import Sql, finished
from riskrules.model.base import BaseModel
from riskrules.model.schema import Values

_TABLE = "loans"
_ROW = "riskrules_row"  # DuckDB turns a long IN list into a join, after which rows come in any order
_PARTS_AT_ONCE = 200
# The stand-alone conditions of so many rules are run whole. A large tree repeats each of its tests in many rules, so
# those of later rules are run once each, and joined here.
_RULES_RUN_WHOLE = 32
_RULES_WORTH_SORTING = 100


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
    conditions: list[list[str]]  # of every rule of every table, in parts that must all hold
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
        sql = Sql(model, dialect, naming)
        parts = condition_parts(model, dialect, naming)
        whole = [[sql.all_of(own)] for own in parts[:_RULES_RUN_WHOLE]]
        return SqlCheck(
            model=model,
            query=finished(scoring_query(sql)),
            conditions=whole + parts[_RULES_RUN_WHOLE:],
            names=names,
            provided={name: naming.columns(model)[name] for name in InlineSql(model, dialect, naming).provided},
        )

    def mismatches(self, frame: pl.DataFrame, values: Values, rows: int) -> int:
        """Rows on which the SELECT or the stand-alone conditions, on `frame`, differ from the model on `values`."""
        frame, values = self._sorted_by_rule(frame, values, rows)
        table = self._table(frame, values, rows)
        is_wrong = self._wrong_conditions(table, values, rows)
        answer = _result_in_order(self.query, table)
        for name, expected in self.model.outputs(values, rows).items():
            is_wrong |= differences(expected, answer.get_column(name))
        return int(is_wrong.sum())

    def _sorted_by_rule(self, frame: pl.DataFrame, values: Values, rows: int) -> tuple[pl.DataFrame, Values]:
        """DuckDB gets through a long CASE several times faster where neighbouring rows take the same branch."""
        for table in self.model.tables:
            if table.hit_policy == "unique" and len(table.rules) >= _RULES_WORTH_SORTING:
                order = np.argsort(table.rule_index(values, rows))
                return frame[order], {name: own.take(order) for name, own in values.items()}
        return frame, values

    def _table(self, frame: pl.DataFrame, values: Values, rows: int) -> pl.DataFrame:
        inputs = {self.names[own.name]: own.as_stored(frame.get_column(own.name)) for own in self.model.inputs}
        table = pl.DataFrame({_ROW: np.arange(rows), **inputs})
        if self.provided:
            sums = [pl.Series(own.name, values[own.name]) for own in self.model.columns if own.terms]
            derived = self.model.derivations.added_to(frame).with_columns(sums)
            table = table.with_columns(derived.get_column(old).alias(new) for old, new in self.provided.items())
        return table.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))

    def _wrong_conditions(self, table: pl.DataFrame, values: Values, rows: int) -> Array:
        """A mask of the rows on which a stand-alone condition is unknown, or is not the model's."""
        parts = list(dict.fromkeys(part for own in self.conditions for part in own))
        holds: dict[str, Bits] = {}
        wrong = 0
        for start in range(0, len(parts), _PARTS_AT_ONCE):
            batch = parts[start : start + _PARTS_AT_ONCE]
            items = ", ".join(f"{part} AS c{position}" for position, part in enumerate(batch))
            results = _result_in_order(f"SELECT {_ROW}, {items} FROM {_TABLE}", table).drop(_ROW)
            if any(result.has_nulls() for result in results):
                wrong |= as_bits(results.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy())
                results = results.fill_null(False)
            holds.update(zip(batch, map(as_bits, results.to_numpy(order="fortran").T), strict=True))

        every_row = (1 << rows) - 1
        masks = (mask for own in self.model.tables for mask in own.masks(values, rows))
        for own, mask in zip(self.conditions, masks, strict=True):
            wrong |= as_bits(mask) ^ reduce(and_, (holds[part] for part in own), every_row)
        return as_mask(wrong, size=rows)


def _result_in_order(query: str, table: pl.DataFrame) -> pl.DataFrame:
    result = result_of(query, table, table=_TABLE)
    return result if result.get_column(_ROW).is_sorted() else result.sort(_ROW)
