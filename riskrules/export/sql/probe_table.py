"""The probes as one engine can hold them."""

import math

import polars as pl

from riskrules.export.expression_parts import inputs_under
from riskrules.export.probes import probe_rows
from riskrules.export.sql.dialect import Dialect
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column, largest_size


def probe_table(model: BaseModel, dialect: Dialect) -> pl.DataFrame:
    """A row with a blank number comes again for each other way in which the engine may store that blank."""
    probes = probe_rows(model, extreme=False)
    nodes = (node for derived in model.derivations.derived for node in derived.expression.walk())
    divided = {name for node in nodes if node.operator == "/" for name in inputs_under(node, model)}
    for column in model.inputs:
        # A division that drops its fraction shows only on whole numbers.
        if not (column.words or (column.storage == "integer" and column.name in divided)):
            probes = probes.with_columns(_as_stored(probes[column.name], column, dialect))
        if column.words and dialect.empty_is_null:
            probes = probes.with_columns(probes[column.name].replace("", None))
    floats = [name for name, dtype in probes.schema.items() if dtype == pl.Float64]
    stand_ins = [dict.fromkeys(floats, math.nan)] if dialect.nan else []
    if dialect.infinity:
        blank_codes = {column.name: column.blank_codes for column in model.inputs}
        stand_ins += [
            {name: infinity for name in floats if infinity in blank_codes[name]} for infinity in (math.inf, -math.inf)
        ]
    repeated = [_with_blanks_as(probes, by_input) for by_input in stand_ins if by_input]
    return pl.concat([probes, *repeated])


def _as_stored(values: pl.Series, column: Column, dialect: Dialect) -> pl.Series:
    if column.storage == "integer" and dialect.nan and largest_size(values) < 2**53:
        # Tables often hold whole numbers as floats, and so with NaN.
        return values.cast(pl.Float64)
    if column.storage == "text" and dialect.empty_is_null:
        return values.replace("", None)
    if column.storage == "text" and dialect.ignores_trailing_spaces:
        padded = [text for text in values.drop_nulls().unique() if text not in column.index_of and text.endswith(" ")]
        return values.replace(dict.fromkeys(padded, "(unlisted)"))
    return values


def _with_blanks_as(probes: pl.DataFrame, by_input: dict[str, float]) -> pl.DataFrame:
    """The rows that are blank in one of these inputs, with its number in place of the blank."""
    has_blank = pl.DataFrame([probes[name].is_null() for name in by_input]).max_horizontal()
    rows = probes.filter(has_blank)
    return rows.with_columns(rows[name].fill_null(number) for name, number in by_input.items())
