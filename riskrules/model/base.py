"""What every kind of model offers. Scoring, evaluation, monitoring and the exports use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.core.text import Words
from riskrules.core.types import Array, Scalar
from riskrules.model.condition import Condition
from riskrules.model.derived import Derivations
from riskrules.model.incomplete import UnlessIncomplete
from riskrules.model.metadata import Metadata
from riskrules.model.rating import Grade, PdShift
from riskrules.model.rule_table import Hits, RuleTable
from riskrules.model.schema import BLANK, Column, Values, encode
from riskrules.model.segments import Segments
from riskrules.model.spec import InputSpec, Target
from riskrules.model.steps import Outputs, Step

# Every kind of model that has been defined, by the name that its files give.
KINDS: dict[str, type["BaseModel"]] = {}

# The masks of so many rows stay in the processor's cache, and threads can share the parts.
_ROWS_AT_ONCE = 2**17


@dataclass(frozen=True)
class BaseModel(ABC):
    """A new kind is a frozen dataclass with a `type_name`, `tables`, `segments` and, if it needs any, `steps`.

    Its fields are what its file stores.
    """

    type_name: ClassVar[str]
    view_suffix: ClassVar[str] = "scored"  # ends the name of its SQL view

    metadata: Metadata
    columns: tuple[Column, ...]
    # The inputs without which an application is referred, each with the reason that it is then given.
    required: dict[str, str] = field(default_factory=dict, kw_only=True)
    shift: PdShift = field(default=PdShift(), kw_only=True)  # which its PDs and points already include
    grades: tuple[Grade, ...] = field(default=(), kw_only=True)  # with any, it has the output `grade`
    # The SHA-256 of the file, for a model that was read from an older format and so would be written otherwise.
    stored_hash: str | None = field(default=None, kw_only=True, compare=False)

    def __init_subclass__(cls) -> None:
        if "type_name" in vars(cls):
            KINDS[cls.type_name] = cls

    @property
    @abstractmethod
    def tables(self) -> tuple[RuleTable, ...]:
        """The rules that people read and sign."""

    @property
    def steps(self) -> tuple[Step, ...]:
        """How the outputs of the tables combine, in order."""
        return ()

    @property
    @abstractmethod
    def segments(self) -> Segments: ...

    @cached_property
    def all_tables(self) -> tuple[RuleTable, ...]:
        """With the steps' own: all that reads the inputs."""
        of_steps = {table.key: table for step in self.steps for table in step.tables}
        return (*self.tables, *of_steps.values())

    def unless_incomplete(self, *steps: Step) -> tuple[Step, ...]:
        """The steps that give the decision and its reasons, made to refer where a required input is blank."""
        if not self.required:
            return steps
        return tuple(UnlessIncomplete(step=step, required=self.required, columns=self.column) for step in steps)

    @property
    def spec(self) -> InputSpec:
        return self.metadata.spec

    @property
    def target(self) -> Target:
        return self.metadata.spec.target

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def features(self) -> list[Column]:
        """The columns that the rules read, be they the table's own or derived. A sum stands for its terms."""
        return [column for column in self.columns if not column.terms]

    @cached_property
    def derivations(self) -> Derivations:
        """Those that this model needs."""
        return self.metadata.derivations.needed_for(self.column)

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that a table of loans must hold."""
        own = [column for column in self.features if column.name not in self.derivations.by_name]
        return own + [column for column in self.derivations.operands if column.name not in self.column]

    @cached_property
    def sources(self) -> list[Column]:
        """Every column on which the outputs depend: the features, then the inputs that only formulas read."""
        tests = {own.name for own in self.derivations.derived if own.is_policy_test}
        features = [column for column in self.features if column.name not in tests]
        return features + [column for column in self.inputs if column.name not in self.column]

    def encode(self, frame: pl.DataFrame) -> dict[str, Array]:
        """The values that the rules read, from the inputs as a database would hold them."""
        return encode(self.columns, self.derivations.added_to(frame))

    @cached_property
    def output_types(self) -> dict[str, type]:
        """The outputs in order, each with the type of its values."""
        types: dict[str, type] = {}
        for step in self.steps:
            types |= step.output_types
        for table in self.tables:
            types |= table.output_types
        return types

    @property
    def has_decisions(self) -> bool:
        return "decision" in self.output_types

    def cuts(self, column: str) -> list[float]:
        """The numbers at which the rules divide this column."""
        conditions = (condition for table in self.tables for rule in table.rules for condition in rule.conditions)
        bounds = (cut for own in conditions if own.column == column for cut in (own.low, own.high))
        return sorted({cut for cut in bounds if cut is not None})

    def rule_records(self) -> list[dict[str, Scalar | Words]]:
        """A dict per rule: its key, its condition in words and its values."""
        return [
            {
                "rule_key": rule.key(self.column),
                "rule": rule.words(self.column),
                **rule.values,
            }
            for table in self.tables
            for rule in table.rules
        ]

    def outputs(self, values: Values, rows: int, wanted: Collection[str] = ()) -> Outputs:
        """Scores loans whose inputs are encoded as `values`. By default all outputs are wanted."""
        if rows <= _ROWS_AT_ONCE:
            return self.combine(self.hits(values, rows), values, rows=rows, wanted=wanted or self.output_types)

        def of_part(start: int) -> Outputs:
            stop = min(start + _ROWS_AT_ONCE, rows)
            return self.outputs({name: own[start:stop] for name, own in values.items()}, stop - start, wanted)

        parts = parallel.each(of_part, range(0, rows, _ROWS_AT_ONCE))
        return {name: pl.concat([part[name] for part in parts]) for name in parts[0]}

    def hits(self, values: Values, rows: int) -> list[Hits]:
        """The first half of scoring: per table, the rules that the loans hit."""
        return [table.hits(values, rows) for table in self.tables]

    def combine(self, hits: Sequence[Hits], values: Values, *, rows: int, wanted: Collection[str]) -> Outputs:
        """The second half."""
        outputs = self.workings(hits, values, rows=rows, wanted=wanted)
        return {name: outputs[name] for name in wanted}

    def workings(self, hits: Sequence[Hits], values: Values, *, rows: int, wanted: Collection[str]) -> Outputs:
        """The outputs and working values of all tables and steps, up to the last step that the wanted outputs need."""
        outputs: Outputs = {}
        for table, own_hits in zip(self.tables, hits, strict=True):
            outputs |= table.outputs(own_hits, rows)
        for step in self.steps:
            if all(name in outputs for name in wanted):
                break
            for table in step.tables:
                if table.key not in outputs:
                    outputs |= table.outputs(table.hits(values, rows), rows)
            outputs |= step.compute(outputs)
        return outputs

    def is_complete(self, values: Values, rows: int) -> Array:
        """A mask of the loans that have every required input."""
        is_complete = np.ones(rows, bool)
        for name in self.required:
            cells = values[name]
            is_complete &= ~np.isnan(cells) if self.column[name].is_number else cells != BLANK
        return is_complete

    def unseen(self, values: Values, rows: int) -> dict[str, Array]:
        """Per column, the loans routed by default because training saw too little of their value."""
        return {}

    def weights_of_evidence(self, values: Values, rows: int) -> dict[str, Array]:
        """Per input, the WoE of each loan's bin."""
        raise InputError(f"This {self.type_name} has no weights of evidence; only a scorecard has.")

    def check_columns(self, conditions: Sequence[Condition]) -> None:
        """Raise unless the conditions of a rule are on the model's columns, one each."""
        names = [condition.column for condition in conditions]
        if len(set(names)) < len(names) or not set(names) <= set(self.column):
            raise ValueError(f"a rule uses a column twice, or an unknown one: {', '.join(names)}")

    def require_rules(self) -> None:
        if not self.tables:
            raise InputError("A challenger can be scored, but it has no rules. Give model.json or scorecard.json.")
