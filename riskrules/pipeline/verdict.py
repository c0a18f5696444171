"""Comparing a database's answers with the model's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.errors import listing
from riskrules.core.types import Array, Scalar
from riskrules.data.sources.names import find
from riskrules.data.types.new_rows import InputReader
from riskrules.export.naming import HASH_OUTPUT, Naming
from riskrules.export.sql.check import differences
from riskrules.model.schema import Values
from riskrules.model.steps import Outputs
from riskrules.model.store import model_hash
from riskrules.pipeline.formula_causes import formula_slips
from riskrules.pipeline.table_contract import TableContract
from riskrules.pipeline.verdict_causes import suspects

# A column of both the inputs and the answers, where they were fetched apart and sorted by the id.
ID_KEY = "riskrules_id"

_LINES_SHOWN = 5
_EDITED = "the SQL is not this model's: a cut, a list or an output was edited. Compare it with a fresh export."
_OTHER_ORDER = "the SQL gives the right results, but in another order. Without data.id, rows are paired by their order."
_OTHER_IDS = "the SQL returns other ids than the table holds, so decisions would reach the wrong applications."


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict:
    """What `verify` found. Each mapping counts rows."""

    rows: int
    wrong: int  # rows that differ from the model in any output, or in their id
    compared: tuple[str, ...]  # the outputs that the SQL must return
    differing: Mapping[str, int]  # by output
    # For the first output that differs, by the model's value and the database's; the commonest first.
    moves: Mapping[tuple[Scalar, Scalar], int]
    moved_output: str | None
    causes: Mapping[str, int]  # by likely cause; the commonest first
    cautions: tuple[str, ...]  # on inputs that are unlike those of training, as they may be in a part of the book
    unreached_rules: int  # that no row meets, so that a slip in them cannot show

    def __repr__(self) -> str:
        """What the command prints, so that a notebook shows the same."""
        if not self.wrong:
            lines = [f"All {self.rows:,} rows agree with the model on {', '.join(self.compared)}."]
            if self.unreached_rules:
                lines.append(f"No row meets {self.unreached_rules:,} of its rules. The self-test reaches those too.")
            return "\n".join([*lines, *(f"Check: {caution}" for caution in self.cautions)])
        lines = [f"{self.wrong:,} of {self.rows:,} rows differ from the model (in {', '.join(self.differing)})."]
        for (expected, actual), count in list(self.moves.items())[:_LINES_SHOWN]:
            lines.append(f"  {count:,} rows: the model gives {self.moved_output} {expected}, the database {actual}.")
        for cause, count in list(self.causes.items())[:_LINES_SHOWN]:
            lines.append(f"Likely cause ({count:,} rows): {cause}")
        return "\n".join(lines)


class Comparison:
    """Counts the differences batch by batch."""

    def __init__(self, reader: InputReader, naming: Naming, *, outputs: Sequence[str]) -> None:
        self._reader = reader
        self._model = reader.model
        self._naming = naming
        self._outputs = tuple(outputs)
        self.contract = TableContract(reader.model)
        self._rows = 0
        self._wrong = 0
        self._is_reached = [np.zeros(len(table.rules), bool) for table in reader.model.tables]
        self._differing: Counter[str] = Counter()
        self._moves: dict[str, Counter[tuple[Scalar, Scalar]]] = {}
        self._causes: Counter[str] = Counter()
        self._is_fetched_apart = False
        self._hash_gap = 0  # between all of the model's results and all of the database's, whatever their order

    def add(self, inputs: pl.DataFrame, answers: pl.DataFrame) -> None:
        values = self._reader.read(inputs)
        cells = {name: inputs[alias] for name, alias in self._reader.names.items()}
        self.contract.add(values, cells)
        self._rows += len(inputs)
        expected = self._expected(values, len(inputs), answers.columns)
        returned = {name: find(self._naming.output(name), answers.columns) for name in expected}
        actual = {name: answers[column] for name, column in returned.items() if column}
        has_other_id = np.zeros(len(inputs), bool)
        if ID_KEY in inputs.columns:
            has_other_id = inputs[ID_KEY].ne_missing(answers[ID_KEY]).to_numpy()
            actual = _paired_within_ids(inputs[ID_KEY], expected, actual)
        elif inputs is not answers:
            self._is_fetched_apart = True
            self._hash_gap += _total_hash(expected, expected) - _total_hash(actual, expected)

        # The answer for another id says nothing of this row's outputs.
        differs = {name: differences(expected[name], series) & ~has_other_id for name, series in actual.items()}
        is_different = np.any([np.zeros(len(inputs), bool), *differs.values()], axis=0)
        absent = [name for name in expected if name not in actual]
        self._wrong += len(inputs) if absent else int((is_different | has_other_id).sum())
        self._differing[self._model.spec.id or ID_KEY] += int(has_other_id.sum())
        self._causes[_OTHER_IDS] += int(has_other_id.sum())
        if absent:
            self._differing.update(dict.fromkeys(absent, len(inputs)))
            self._causes[self._absence(absent)] += len(inputs)
        for name, mask in differs.items():
            self._differing[name] += int(mask.sum())
        if is_different.any():
            self._count_moves(expected, actual, differs)
            # A slip that explains every row needs no other suspect.
            slips = list(formula_slips(self._model, cells, values, actual))
            self._count_causes(slips or suspects(self._reader, inputs, values), is_different)

    def verdict(self) -> Verdict:
        moved_output = next((name for name in self._outputs if name in self._moves), None)
        causes = dict((+self._causes).most_common())
        if self._wrong and not self._model.spec.id and self._is_fetched_apart and not self._hash_gap:
            causes = {_OTHER_ORDER: self._wrong}
        return Verdict(
            rows=self._rows,
            wrong=self._wrong,
            compared=self._outputs,
            differing=dict(+self._differing),
            moves=dict(self._moves[moved_output].most_common()) if moved_output else {},
            moved_output=moved_output,
            causes=causes,
            cautions=tuple(self.contract.cautions()),
            unreached_rules=sum(int((~own).sum()) for own in self._is_reached),
        )

    def _expected(self, values: Values, rows: int, returned: Sequence[str]) -> Outputs:
        hits = self._model.hits(values, rows)
        for is_reached, own in zip(self._is_reached, hits, strict=True):
            is_reached[own.rule] = True
        expected = self._model.combine(hits, values, rows=rows, wanted=self._outputs)
        if find(self._naming.output(HASH_OUTPUT), returned):
            expected[HASH_OUTPUT] = pl.Series([model_hash(self._model)]).new_from_index(0, rows)
        return expected

    def _absence(self, absent: Sequence[str]) -> str:
        names = listing(map(self._naming.output, absent))
        return f"the SQL does not return {names}. Restore each output under its name, or give the export's --prefix."

    def _count_moves(self, expected: Outputs, actual: Outputs, differs: Mapping[str, Array]) -> None:
        name = next(name for name, mask in differs.items() if mask.any())
        pairs = zip(expected[name].filter(differs[name]), actual[name].filter(differs[name]), strict=True)
        self._moves.setdefault(name, Counter()).update(pairs)

    def _count_causes(self, causes: Iterable[tuple[str, Array]], is_wrong: Array) -> None:
        is_unexplained = is_wrong.copy()
        for cause, is_suspect in causes:
            self._causes[cause] += int((is_suspect & is_wrong).sum())
            is_unexplained &= ~is_suspect
        self._causes[_EDITED] += int(is_unexplained.sum())


def _paired_within_ids(ids: pl.Series, expected: Outputs, actual: Outputs) -> Outputs:
    """The answers, reordered among the rows that share an id so that each meets its like."""
    if ids.n_unique() == len(ids):
        return actual

    def order(outputs: Outputs) -> Array:
        # Floats come last, since they may differ in their last digit.
        names = sorted(actual, key=lambda name: expected[name].dtype.is_float())
        keys = [ids.rle_id(), *(outputs[name].cast(expected[name].dtype, strict=False) for name in names)]
        frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
        return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()

    answer_of_row = order(actual).take(np.argsort(order(expected)))
    return {name: series.gather(answer_of_row) for name, series in actual.items()}


def _total_hash(outputs: Outputs, expected: Outputs) -> int:
    """Of all rows, in any order. Floats are rounded, since they may differ in their last digit."""
    typed = pl.DataFrame({name: series.cast(expected[name].dtype, strict=False) for name, series in outputs.items()})
    rounded = typed.with_columns(pl.col(pl.Float64).round(9))
    return int(rounded.hash_rows().cast(pl.Int128).sum()) if outputs else 0
