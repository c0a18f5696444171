"""The cells of one applicant, and which of them are plain.

A plain cell is one that `InputReader` would take as it stands, with no error and no near miss. So the Python export,
which reads cells as a database holds them, may score it. When in doubt, a cell is not plain.
"""

import datetime
import re
import sys
from collections.abc import Collection
from decimal import Decimal
from enum import Enum

import numpy as np

from riskrules.core.dates import DAY_FIRST, READINGS, parse_date
from riskrules.core.errors import InputError
from riskrules.data.types.new_operands import OperandReader
from riskrules.data.types.new_rows import InputReader
from riskrules.data.types.numbers import blank_codes
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column, spell

# Up to this size, every whole number is a float too.
LARGEST_PLAIN_NUMBER = 2.0**53
_LARGEST_IN_A_FRAME = 10**38 - 1
# Three decimals are left out, since 1.234 may hold a thousands mark.
_NUMBER_TEXT = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,2}|\.[0-9]{4,20})?")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def python_cell(name: str, cell: object) -> object:
    """The cell in one of Python's own types where it has one, with None for the blanks of numpy and pandas."""
    if isinstance(cell, Enum):
        cell = cell.value
    if isinstance(cell, np.generic):
        cell = _from_numpy(cell)
    if cell is None or isinstance(cell, float):
        return cell if cell == cell else None
    if isinstance(cell, str):
        if not cell.isascii() and re.search("[\ud800-\udfff]", cell):
            raise InputError(f"The applicant's '{name}' is no valid Unicode text.")
        return cell
    if isinstance(cell, Decimal) and not cell.is_finite():
        return None if cell.is_nan() else float(cell)
    if isinstance(cell, int | Decimal):
        if not -_LARGEST_IN_A_FRAME <= cell <= _LARGEST_IN_A_FRAME:
            raise InputError(f"The applicant's '{name}' has more than 38 digits. Give it as a float or as text.")
        return cell
    if (isinstance(cell, Collection) and not isinstance(cell, bytes)) or hasattr(cell, "__array__"):
        raise InputError(
            f"A dict is one applicant, but its '{name}' holds a {type(cell).__name__}. Give several in a frame."
        )
    pandas = sys.modules.get("pandas")
    return None if pandas and (cell is pandas.NA or cell is pandas.NaT) else cell


def _from_numpy(cell: np.generic) -> object:
    if isinstance(cell, np.floating):
        return float(cell)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        # In nanoseconds, either would become an int.
        return cell.astype(f"{type(cell).__name__}[us]").item()
    return cell.item()


class PlainCells:
    def __init__(self, model: BaseModel) -> None:
        self._model = model
        self._missing = model.spec.missing
        self._operands = {column.name: column for column in model.derivations.operands}
        # By operand: the numbers that formulas read as blanks, although its column does not say so.
        self._unlisted_codes = {
            name: set(map(float, blank_codes(column.field, self._missing))) - set(column.blank_codes)
            for name, column in self._operands.items()
        }
        self._feature_reader = InputReader(model, names={}, is_exact=True)
        self._operand_reader = OperandReader(model.derivations, missing=self._missing, is_exact=True)

    def takes_every_number(self, name: str) -> bool:
        """Whether each int and float up to LARGEST_PLAIN_NUMBER is plain in this input."""
        feature = self._model.column.get(name)
        operand = self._operands.get(name)
        if feature and not feature.is_number:
            return False
        return not operand or (operand.is_number and not self._unlisted_codes[name])

    def is_plain(self, name: str, cell: object) -> bool:
        """For a `python_cell` of an input, or the value of a derived column. Rules and formulas may both read it."""
        if cell is None:
            return True
        if isinstance(cell, int | float) and abs(cell) > LARGEST_PLAIN_NUMBER:
            return False
        feature = self._model.column.get(name)
        operand = self._operands.get(name)
        if feature and operand and feature.kind != operand.kind:
            # A code may be a category to the rules and a number to a formula.
            is_code = operand.is_number and type(cell) in (int, float)
            if not is_code:
                return False
        is_plain_to_rules = not feature or self._is_plain_feature(feature, cell)
        return is_plain_to_rules and (not operand or self._is_plain_operand(operand, cell))

    def _is_plain_feature(self, column: Column, cell: object) -> bool:
        if column.is_number:
            return self._is_number(column, cell)
        return _has_spelling(column, cell) and self._feature_reader.is_read_as_spelt(column, spell(cell))

    def _is_plain_operand(self, column: Column, cell: object) -> bool:
        if column.is_number:
            return self._is_number(column, cell)
        if column.storage == "date":
            day = _day_of(column, cell)
            # data.missing may hold a placeholder such as 1900-01-01.
            return day is not None and not any(str(day.year) in word for word in self._missing)
        return _has_spelling(column, cell) and self._operand_reader.is_read_as_spelt(column, spell(cell))

    def _is_number(self, column: Column, cell: object) -> bool:
        if type(cell) is not str:
            return type(cell) in (int, float, bool) and cell not in self._unlisted_codes.get(column.name, ())
        if cell in column.word_of.values():
            return True
        is_written_plainly = column.unit != "%" and column.decimal != "," and _NUMBER_TEXT.fullmatch(cell)
        return bool(is_written_plainly) and cell not in self._missing and self._is_number(column, float(cell))


def _has_spelling(column: Column, cell: object) -> bool:
    """Whether the export spells the cell as the reader does."""
    if column.storage == "text":
        # A fraction may stand for several codes, as 1.1 does for 1.10.
        return type(cell) in (str, int, bool) or (type(cell) is float and cell.is_integer())
    return type(cell) is bool if column.storage == "boolean" else type(cell) in (int, float)


def _day_of(column: Column, cell: object) -> datetime.date | None:
    """Of a date, a timestamp, or a text such as 2011-12-31 where the column's format cannot read it otherwise."""
    if isinstance(cell, datetime.date):
        return cell
    if type(cell) is str and _ISO_DAY.fullmatch(cell) and column.date_format in (None, "%Y-%m-%d", *READINGS):
        return parse_date(cell, DAY_FIRST)
    return None
