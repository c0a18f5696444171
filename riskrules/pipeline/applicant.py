"""Scoring one applicant, who comes as a dict.

Plain cells are scored by the model's Python export, in microseconds. With any other, the applicant is scored as a
frame of one row. So both give, warn of and refuse the same.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from riskrules.core.types import Scalar
from riskrules.data.sources.frames import series_of
from riskrules.data.sources.limits import check_columns
from riskrules.data.sources.names import check_distinct, locate
from riskrules.data.sources.raw import frame_of
from riskrules.data.types.new_cells import LARGEST_PLAIN_NUMBER, PlainCells, python_cell
from riskrules.data.types.new_rows import Oddities
from riskrules.model.base import BaseModel
from riskrules.pipeline.scoring import output_names, passed_columns, read_frame

Applicant: TypeAlias = Mapping[Any, Any]
Answer: TypeAlias = dict[str, Any]

_SOURCE = "The applicant"
_LAYOUTS_KEPT = 256
_CELLS_KEPT = 1024  # for each input


class _NotPlain(Exception):
    """A cell that only the reader of frames can judge."""


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """What follows from an applicant's keys, whatever their values."""

    inputs: dict[str, Hashable]  # the applicant's key for each
    passed: dict[str, Hashable]
    outputs: list[str]


class ApplicantScorer:
    """Threads may share it: it changes nothing but its caches."""

    def __init__(self, model: BaseModel) -> None:
        # Only here, so that scoring a frame does not load the exports.
        from riskrules.export.targets.python_function import python_function

        self._model = model
        self._function = python_function(model)
        self._layout = lru_cache(_LAYOUTS_KEPT)(self._find_layout)
        plain = PlainCells(model)
        readers = self._function.readers if self._function else {}
        self._readers = {name: _plain_reader(name, plain, read) for name, read in readers.items()}
        # A formula can give a text that is a near miss.
        derived = [column for column in model.features if column.name in model.derivations.by_name]
        self._derived_texts = [column.name for column in derived if column.storage == "text"]
        self._is_plain = lru_cache(_CELLS_KEPT)(plain.is_plain)

    def score(self, applicant: Applicant, *, keep: Sequence[str], prefix: str | None) -> tuple[Answer, Oddities | None]:
        """The id, the kept cells and the outputs. Plain cells have no oddities."""
        layout = self._layout(tuple(applicant), tuple(keep), prefix)
        oddities = None
        try:
            outputs = self._from_plain_cells(applicant, layout)
        except _NotPlain:
            outputs = None
        if outputs is None:
            outputs, oddities = self._from_frame(applicant, layout)
        answer = {name: applicant[key] for name, key in layout.passed.items()}
        answer.update(zip(layout.outputs, outputs.values(), strict=True))
        return answer, oddities

    def _find_layout(self, keys: Sequence[Hashable], keep: Sequence[str], prefix: str | None) -> _Layout:
        names = [str(key) for key in keys]
        check_columns(_SOURCE, len(names))
        check_distinct(_SOURCE, names)
        key_of = dict(zip(names, keys, strict=True))
        passed = passed_columns(self._model, names, keep=keep, source=_SOURCE)
        inputs = locate([column.name for column in self._model.inputs], names, _SOURCE)
        return _Layout(
            inputs={wanted: key_of[name] for wanted, name in inputs.items()},
            passed={wanted: key_of[name] for wanted, name in passed.items()},
            outputs=output_names(self._model, passed=passed, prefix=prefix),
        )

    def _from_plain_cells(self, applicant: Applicant, layout: _Layout) -> dict[str, Scalar]:
        if not self._function:
            raise _NotPlain
        readers = self._readers
        row = {name: readers[name](applicant[key]) for name, key in layout.inputs.items()}
        outputs = self._function.score(row)
        for name in self._derived_texts:
            if not self._is_plain(name, row[self._function.keys[name]]):
                raise _NotPlain
        return outputs

    def _from_frame(self, applicant: Applicant, layout: _Layout) -> tuple[dict[str, Scalar], Oddities]:
        columns = [series_of(name, [python_cell(name, applicant[key])]) for name, key in layout.inputs.items()]
        values, oddities = read_frame(self._model, frame_of(columns, rows=1))
        return {name: series.item() for name, series in self._model.outputs(values, rows=1).items()}, oddities


def _plain_reader(name: str, plain: PlainCells, read: Callable[[Any], Scalar]) -> Callable[[Any], Scalar]:
    """The export's reader `read` for one input, made quick for usual cells and to raise _NotPlain for odd ones."""
    takes_every_number = plain.takes_every_number(name)

    @lru_cache(_CELLS_KEPT, typed=True)
    def read_if_plain(cell: Hashable) -> Scalar:
        if not plain.is_plain(name, python_cell(name, cell)):
            raise _NotPlain
        return read(cell)

    def read_any(cell: Any) -> Scalar:
        if type(cell) is str:
            return read_if_plain(cell)
        cell = python_cell(name, cell)
        if cell is None:
            return None
        if takes_every_number and type(cell) in (float, int, Decimal) and abs(cell) < LARGEST_PLAIN_NUMBER:
            return float(cell)
        # Timestamps in two zones can be equal and yet show other days, so they are not cached.
        return read_if_plain(cell) if isinstance(cell, str | int | float) else read_if_plain.__wrapped__(cell)

    def read_number(cell: Any) -> Scalar:
        kind = type(cell)
        if (kind is float or kind is int) and -LARGEST_PLAIN_NUMBER < cell < LARGEST_PLAIN_NUMBER:
            return cell
        return read_any(cell)

    return read_number if takes_every_number else read_any
