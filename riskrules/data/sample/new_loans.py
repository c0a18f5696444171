"""New loans with their outcomes, for monitoring: filtered, dated and weighted as the training table was."""

import datetime
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.core.samples import TEST, Roles
from riskrules.data.sample.guesses import named_for_the_start
from riskrules.data.sample.near_misses import FilterNulls
from riskrules.data.sample.outcomes import BOTH
from riskrules.data.sample.rows import filtered, read_rows
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sample.table import blanked
from riskrules.data.sources.names import find, resolve
from riskrules.data.sources.raw import Raw, frame_of
from riskrules.data.types.cells import as_text, convert
from riskrules.data.types.dates import date_field
from riskrules.data.types.evidence import examine_dates
from riskrules.data.types.new_numbers import NumberReader
from riskrules.data.types.new_operands import OperandReader
from riskrules.data.types.numbers import blank_codes
from riskrules.model.derived import Derivations
from riskrules.model.schema import Column
from riskrules.model.spec import Field, InputSpec


@dataclass(frozen=True, kw_only=True)
class OutcomeWindow:
    """How long a loan has to default, and when the outcomes were observed. With 0 months, every outcome is final."""

    months: int | None = None
    as_of: datetime.date | None = None

    @property
    def is_known(self) -> bool:
        return self.months == 0 or bool(self.months and self.as_of)


class NewLoans:
    """Each part of the specification applies if the table has its columns. `settings` are the user's for this table."""

    def __init__(
        self, raw: Raw, spec: InputSpec, settings: DataSettings, window: OutcomeWindow, derivations: Derivations
    ) -> None:
        self.raw = raw
        self.missing = (*spec.missing, *settings.missing)
        self.filtered_rows = 0
        self.filter_nulls = FilterNulls()

        self.found_date = None
        if settings.date:
            spec = _dated_by(resolve("data.date", settings.date, raw.schema.names()), spec)
        elif not (spec.date and find(spec.date, raw.schema)):
            self.found_date = self._likely_date(settings)
            spec = _dated_by(self.found_date, spec) if self.found_date else spec
        self.names = _names_in_table(spec, derivations, raw)
        self.where, self.absent_filter_columns = self._row_filter(spec, settings, derivations)
        date = spec.date if spec.date in self.names else None
        weight = spec.weight if spec.weight in self.names else None
        self.absent_weight = None if weight else spec.weight
        months = spec.target.window_months if window.months is None else window.months
        if window.as_of and months and not date:
            raise InputError(
                f"--as-of needs each loan's application date, which was not found in {raw.name}. "
                "Name its column with --set data.date=COLUMN."
            )

        used = {date, weight}
        if self.where:
            used.update(self.where.columns.values())
        outcome = spec.target.column
        # With some of its columns only, the table is meant to have outcomes, and the user must hear why it has none.
        lacking = self._absent([outcome], derivations)
        self.absent_outcome_columns = lacking if len(lacking) < len(derivations.needed_for([outcome]).operands) else []
        self.outcome = outcome if spec.target.kind == "default" and not lacking else None
        needed = derivations.needed_for(filter(None, [*used, self.outcome]))
        self._operands = OperandReader(needed, missing=self.missing, date_format=settings.date_format)
        own_fields = [field for field in spec.fields if field.name in used and field.name not in needed.by_name]
        self.fields = {field.name: self._settled(field, settings) for field in own_fields}
        self.date = date
        as_of = window.as_of
        if not as_of and spec.as_of and self.days and max(self.days) <= spec.as_of:
            # It may be the training table, whose young cohorts had not had their window.
            as_of = spec.as_of
        self.window = OutcomeWindow(months=months, as_of=as_of)
        self.spec = replace(
            spec,
            target=replace(spec.target, window_months=months),
            missing=self.missing,
            date=date,
            weight=weight,
            as_of=as_of if months else None,
        )

        numbers = [
            Column(
                name=field.name,
                kind="number",
                storage="float",
                unit=field.unit,
                decimal=field.decimal,
                words=field.words,
            )
            for field in self.fields.values()
            if field.is_number
        ]
        self._numbers = NumberReader(
            [*numbers, *self._operands.number_columns], missing=self.missing, decimal=settings.decimal
        )

    @property
    def columns(self) -> list[str]:
        """What `read` needs, by the table's names."""
        return [self.names[name] for name in self._read_names]

    @property
    def _read_names(self) -> list[str]:
        """The same, by the model's names."""
        operands = [column.name for column in self._operands.derivations.operands]
        return [name for name in (*self.fields, *operands, self.outcome) if name and name in self.names]

    @cached_property
    def days(self) -> dict[datetime.date, int]:
        """The rows of each application date in the table."""
        field = self.fields.get(self.date or "")
        if not field:
            return {}

        def days_in(frame: pl.DataFrame) -> dict[datetime.date, int]:
            return dict(convert(frame.to_series(), field, self.missing).drop_nulls().alias("day").value_counts().rows())

        return self.raw.frames([self.names[field.name]]).reduce(days_in, add)

    def read(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Roles]:
        """The rows that the filter keeps. Those whose outcome counts are given as test rows."""
        typed = self._typed(frame)
        if self.where:
            is_kept, nulls = filtered(self.where, typed)
            kept = pl.Series(is_kept)
            self.filter_nulls += nulls
            self.filtered_rows += int((~kept).sum())
            frame = frame.filter(kept)
            typed = typed.filter(kept)
        columns = {name: typed.get_column(name) for name in (self.spec.date, self.spec.weight) if name}
        if self.outcome:
            outcome = (
                frame[self.names[self.outcome]] if self.outcome in self.names else self._checked(typed[self.outcome])
            )
            columns[self.spec.target.column] = as_text(outcome) if outcome.dtype == pl.Binary else outcome
        rows = len(frame)
        role_cells = frame_of([cells.alias(name) for name, cells in columns.items()], rows)
        facts = read_rows(role_cells, self.spec, where=None)
        roles = Roles(
            y=facts.y,
            row_status=facts.with_exclusions(np.full(rows, TEST, np.uint8)),
            draw=np.zeros(rows, np.uint64),
            weight=facts.weight,
            month=np.full(rows, -1, np.int32) if facts.month is None else facts.month,
        )
        return frame, roles

    def _checked(self, derived_outcomes: pl.Series) -> pl.Series:
        if rows := (derived_outcomes == BOTH).sum():
            raise InputError(
                f"At least {rows:,} rows of {self.raw.name} meet both the model's target.bad_when and its good_when. "
                "Mend those rows."
            )
        return derived_outcomes

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        cells = {name: frame.get_column(self.names[name]).alias(name) for name in self._read_names}
        numbers = self._numbers.read({name: cells[name] for name in self._numbers.columns})
        typed = [
            numbers[name] if field.is_number else convert(cells[name], field, self.missing)
            for name, field in self.fields.items()
        ]
        worked_out = self._operands.with_derived(cells | numbers, len(frame))
        typed += [worked_out[name] for name in self._operands.derivations.by_name]
        codes = {name: blank_codes(field, self.missing) for name, field in self.fields.items() if field.is_number}
        return blanked(frame_of(typed, len(frame)), codes)

    def _row_filter(
        self, spec: InputSpec, settings: DataSettings, derivations: Derivations
    ) -> tuple[SqlCondition | None, list[str]]:
        """The filter; or none, and the columns that the table lacks for it."""
        sql = settings.where if "where" in settings.model_fields_set else spec.where
        if not sql:
            return None, []
        where = SqlCondition.parse("data.where", sql, [field.name for field in spec.fields])
        absent = self._absent(where.columns.values(), derivations)
        if absent:
            return None, absent
        return where.with_words({field.name: field for field in spec.fields}), []

    def _absent(self, names: Collection[str], derivations: Derivations) -> list[str]:
        """The columns that the table would need for these, and lacks."""
        needed = derivations.needed_for(names)
        read = [*(name for name in names if name not in needed.by_name), *(column.name for column in needed.operands)]
        return [name for name in dict.fromkeys(read) if name not in self.names]

    def _settled(self, field: Field, settings: DataSettings) -> Field:
        """Dates are read the training file's way if that fits this file, and else the one way that does."""
        name = self.names[field.name]
        self.raw.check_usable([name])
        if field.type != "date" or self.raw.schema[name].is_temporal():
            return field
        date_format = settings.date_format or field.date_format
        settled = date_field(field.name, self._date_texts(name), date_format, is_binding=bool(settings.date_format))
        if settled.problem:
            raise InputError(f"{self.raw.name}: {settled.problem}")
        return settled

    def _likely_date(self, settings: DataSettings) -> str | None:
        """The first column that is named for the start of a loan, and that holds dates with only one reading."""
        for name in named_for_the_start(self.raw.schema.names()):
            dtype = self.raw.schema[name]
            if name in self.raw.problems or not (dtype.is_temporal() or dtype == pl.String):
                continue
            if dtype.is_temporal():
                return name
            texts = self._date_texts(name)
            # Digits alone may as well be a count, such as that of open accounts.
            if (
                any(re.search(r"\d\D+\d|[a-zA-Z]", text) for text in texts)
                and not date_field(name, texts, settings.date_format).problem
            ):
                return name
        return None

    def _date_texts(self, name: str) -> Collection[str]:
        batches = self.raw.frames([name])
        return batches.reduce(lambda frame: examine_dates(as_text(frame.to_series()), self.missing), add).dates


def _dated_by(name: str, spec: InputSpec) -> InputSpec:
    others = [field for field in spec.fields if field.name != name]
    known = [field for field in spec.fields if field.name == name and field.type == "date"]
    return replace(spec, date=name, fields=(*others, *(known or [Field(name, "date")])))


def _names_in_table(spec: InputSpec, derivations: Derivations, raw: Raw) -> dict[str, str]:
    """The table's name for each column of the specification that it has. A derived one is never read from it."""
    wanted = [*(own.name for own in spec.fields), *(own.name for own in derivations.operands), spec.target.column]
    found = {name: find(name, raw.schema) for name in wanted if name not in derivations.by_name}
    return {name: table_name for name, table_name in found.items() if table_name}
