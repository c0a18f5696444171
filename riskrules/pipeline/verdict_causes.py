"""The ways in which a table can make right SQL go wrong."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from riskrules.core.errors import listing
from riskrules.core.types import Array
from riskrules.data.types.new_rows import InputReader
from riskrules.export.expression_parts import cell_of
from riskrules.export.probe_operands import boundaries_within
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column, Values, factorize, number_values
from riskrules.model.spellings import match_spellings
from riskrules.pipeline.formula_causes import iso_days


def suspects(reader: InputReader, inputs: pl.DataFrame, values: Values) -> Iterator[tuple[str, Array]]:
    """Each cause, with a mask of the rows that it would affect."""
    model = reader.model
    as_sql_reads = InputReader(model, reader.names, is_exact=True).read(inputs)
    for column in model.inputs:
        name = column.name
        cells = column.as_numbers(inputs[reader.names[name]])
        if cause := type_cause(column, cells):
            yield cause, cells.is_not_null().to_numpy()
        elif column.is_number:
            numbers = number_values(cells)
            yield _float32_cause(column), _is_moved_by_float32(values.get(name, numbers), _boundaries(model, column))
            is_code = np.isnan(values[name]) if name in values else np.isin(numbers, column.blank_codes)
            yield _blank_code_cause(column), is_code & ~np.isnan(numbers)
        elif name in values:
            yield _spelling_cause(column), values[name] != as_sql_reads[name]
    for operand in model.derivations.operands:
        if operand.storage == "text":
            yield _spelling_cause(operand), _is_near_miss(operand, inputs[reader.names[operand.name]])
    for name in model.derivations.by_name:
        if name in values and model.column[name].is_number:
            is_near = np.isclose(values[name][:, None], model.cuts(name), rtol=5e-6, atol=0).any(axis=1)
            yield _rounding_cause(name, model), np.asarray(is_near)


def type_cause(column: Column, cells: pl.Series) -> str | None:
    """If the table holds the column in a type that the SQL cannot read."""
    if column.words:
        return _word_cause(column, cells)
    if column.storage != "date":
        return _text_column_cause(column) if column.storage != "text" and cells.dtype == pl.String else None
    if cells.dtype == pl.String:
        cells = cells.filter((cells != "") & iso_days(cells).is_null())
    if cells.dtype.base_type() in (pl.Date, pl.Datetime) or cells.null_count() == len(cells):
        return None
    return (
        f"'{column.name}' holds neither dates nor texts such as 2011-12-31. Store it as a DATE, or cast it in a view."
    )


def _word_cause(column: Column, cells: pl.Series) -> str | None:
    listed = [spelling for word in column.words for spelling in word.spellings]
    if cells.dtype != pl.String or (column.as_numbers(cells).is_not_null() | cells.is_in(listed)).all():
        return None
    return f"'{column.name}' holds a text that is no plain number and no listed word. Store it as the contract says."


def _boundaries(model: BaseModel, column: Column) -> Array:
    """The numbers with which the rules or a formula compare an input."""
    within = (own for derived in model.derivations.derived for own in boundaries_within(derived.expression))
    levels = [own.level for own in within if (cell := cell_of(own.measure, model)) and cell.column.name == column.name]
    return np.array([*model.cuts(column.name), *column.special, *levels])


def _is_near_miss(operand: Column, cells: pl.Series) -> Array:
    """A mask of the texts that `score` takes for one that a formula names, although they are spelt otherwise."""
    spellings, spelling_of_row = factorize(cells)
    meanings = match_spellings(spellings, operand.index_of)
    is_near = [
        meaning is not None and own not in operand.index_of for own, meaning in zip(spellings, meanings, strict=True)
    ]
    return np.array([*is_near, False]).take(spelling_of_row)


def _rounding_cause(name: str, model: BaseModel) -> str:
    operands = listing(own.name for own in model.derivations.needed_for([name]).operands)
    return (
        f"'{name}' lies on a cut in these rows, where an edited comparison, decimal arithmetic or float32 storage "
        f"moves it. Compare the SQL with a fresh export, and store {operands} as DOUBLE or DECIMAL."
    )


def _text_column_cause(column: Column) -> str:
    if column.storage == "boolean":
        return f"'{column.name}' is a text column, but the rules test for true. Store it as a boolean."
    return (
        f"'{column.name}' is a text column, but the rules compare numbers. Store it as a number, or cast it in a view."
    )


def _spelling_cause(column: Column) -> str:
    return (
        f"'{column.name}' holds an unlisted spelling of a known category (case, spaces or an empty text). "
        "Store the spellings in the contract."
    )


def _float32_cause(column: Column) -> str:
    return f"'{column.name}' has float32 storage, which moves values that lie on a cut. Store it as DOUBLE or DECIMAL."


def _blank_code_cause(column: Column) -> str:
    return (
        f"the SQL is not this model's. In these rows '{column.name}' holds a code of data.missing, which it may not "
        "read as a blank. Compare it with a fresh export."
    )


def _is_moved_by_float32(values: Array, boundaries: Array) -> Array:
    """A mask of the values that lie within float32's rounding of a boundary, unless both are exact."""
    by_boundary = values[:, None]  # against `boundaries`, [row, boundary]
    is_near = np.isclose(by_boundary, boundaries, rtol=5e-6, atol=0)
    is_exact = (by_boundary == boundaries) & (boundaries.astype(np.float32) == boundaries)
    return np.asarray((is_near & ~is_exact).any(axis=1))
