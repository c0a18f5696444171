"""From a config to the loans: their table, their outcome and their samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from riskrules.config import Config
from riskrules.core.blocks import Blocks, add
from riskrules.core.errors import SettingError
from riskrules.core.hashing import is_under, mix
from riskrules.core.samples import OOT, TEST, TRAIN, Batch
from riskrules.core.types import Array, Frame
from riskrules.data.sample.config_columns import (
    declared_types,
    landmarks_of,
    role_columns,
    special_numbers,
    special_words,
    with_table_names,
)
from riskrules.data.sample.near_misses import FilterNulls
from riskrules.data.sample.origins import check_outcome_is_unread, outcome_columns
from riskrules.data.sample.outcomes import resolve_target
from riskrules.data.sample.repeats import Repeats, find_repeats
from riskrules.data.sample.roles import RoleReader
from riskrules.data.sample.scans import count_outcomes, count_rows, stratify, with_ranges
from riskrules.data.sample.screens import is_id_name
from riskrules.data.sample.special import check_special_codes
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sample.table import Table, read_table
from riskrules.data.sources.opening import open_source
from riskrules.data.sources.raw import Raw
from riskrules.model.derived import Derivations
from riskrules.model.schema import Category, Column
from riskrules.model.spec import InputSpec, Target

_REPEAT_SAMPLE_ROWS = 20_000
_MOST_COMPARED_ROWS = 500_000


@dataclass(frozen=True, kw_only=True)
class Loans:
    config: Config  # with every column name spelt as in the table
    table: Table
    source_table: Table  # without the columns that formulas give
    reader: RoleReader
    policy: list[SqlCondition]  # the condition of each rule in config.active_policy
    counts: Array  # [row status, class]: rows
    filter_nulls: FilterNulls

    @property
    def spec(self) -> InputSpec:
        return self.reader.spec

    @property
    def target(self) -> Target:
        return self.spec.target

    @property
    def derivations(self) -> Derivations:
        return self.table.derivations

    @property
    def policy_tests(self) -> list[Column]:
        """If the policy is a step of the strategy: for each of its rules, the derived column that says if it hits."""
        hit = Category("true", ("true",))
        return [
            Column(name=test.name, kind="category", storage="boolean", label=rule.name, categories=(hit,))
            for test, rule in zip(self.derivations.policy_tests, self.config.active_policy, strict=False)
        ]

    @property
    def repeats(self) -> Repeats | None:
        return self.reader.repeats

    def batches(self, columns: Sequence[str] = ()) -> Blocks[Batch]:
        """Every row, excluded ones too, with these columns and its roles."""
        wanted = dict.fromkeys([*columns, *self.reader.columns])
        return self.table.frames(list(wanted)).numbered().map(self.reader)

    def rows(self, *row_statuses: int) -> int:
        return int(self.counts[list(row_statuses)].sum())

    def sample(self, columns: Sequence[str], row_status: int, limit: int) -> Batch:
        """The rows of one sample, or about `limit` of them, held by this process."""
        share = limit / max(self.rows(row_status), 1)
        parts = self.batches(columns).reduce(lambda batch: [sampled(batch, row_status, share)], add)
        return Batch.join(parts)


def sampled(batch: Batch, row_status: int, share: float) -> Batch:
    """About this share of one sample's rows; the same ones on every scan."""
    # The keys are mixed again, since as they stand they chose the test rows.
    is_drawn = is_under(mix(batch.roles.draw, 3), share)
    return batch.take(np.flatnonzero((batch.roles.row_status == row_status) & is_drawn))


def open_loans(config: Config, folder: Path, frame: Frame | None = None, *, for_fitting: bool = True) -> Loans:
    """The loans in `frame`, or else in the config's source. Relative paths start at `folder`."""
    if config.engine == "spark" and frame is None:
        from riskrules.data.sources.spark import open_with_spark

        raw = open_with_spark(config, folder)
    else:
        raw = open_source(config.data, folder, landmarks_of(config), frame)
    try:
        return loans_in(raw, config, for_fitting=for_fitting)
    except BaseException:
        # The caller gets no loans through which it could free Spark's cache.
        raw.release()
        raise


def loans_in(raw: Raw, config: Config, *, for_fitting: bool = True) -> Loans:
    """Type an open source's columns, settle what its outcomes mean, and give each row its sample or exclusion."""
    config = with_table_names(config, raw.schema.names())
    names = [*raw.schema.names(), *config.derive]
    data = config.data
    where = SqlCondition.parse("data.where", data.where, names) if data.where else None
    policy = _parsed_policy(config, names)
    check_special_codes(config)
    names = raw.schema.names()
    table = read_table(
        raw,
        data,
        declared_types(config, names),
        words=special_words(config, names),
        codes=special_numbers(config, names),
    ).with_empty_inputs(config.features.include or ())
    where = where.with_words(table.fields) if where else None
    policy = [condition.with_words(table.fields) for condition in policy]
    source_table = table
    table = _with_formulas(table, config, policy)
    _check_columns(table, config, where=where, policy=policy)

    outcomes, filter_nulls = count_outcomes(table, config, where)
    target = resolve_target(config.target, table.fields[config.target.outcome], outcomes, missing=data.missing)

    reader = RoleReader(config, _input_spec(config, target, table=table, where=where), where)

    def read_by(reader: RoleReader) -> Blocks[Batch]:
        return table.frames(reader.columns).numbered().map(reader)

    counts = count_rows(read_by(reader), target)
    loans = Loans(
        config=config,
        table=table,
        source_table=source_table,
        reader=reader,
        policy=policy,
        counts=counts,
        filter_nulls=filter_nulls,
    )
    repeats = _repeats_in(loans) if for_fitting else None
    if repeats:
        reader = replace(reader, repeats=repeats, cache={})
    if config.split.test and not config.split.column:
        reader = reader.with_stratifier(stratify(read_by(reader), target))
        counts = count_rows(read_by(reader), target)
    loans = replace(loans, reader=reader, counts=counts)
    if not for_fitting:
        return loans
    return replace(loans, table=replace(table, derivations=with_ranges(table.derivations, loans.batches)))


def with_other_policy(loans: Loans, config: Config) -> Loans:
    """The same loans and samples, for a config that differs only in its policy and its strategy."""
    source = loans.source_table
    policy = _parsed_policy(config, [*source.fields, *config.derive])
    policy = [condition.with_words(source.fields) for condition in policy]
    table = _with_formulas(source, config, policy)
    _check_columns(table, config, where=None, policy=policy)
    return replace(loans, config=config, table=table, policy=policy)


def _parsed_policy(config: Config, names: Sequence[str]) -> list[SqlCondition]:
    rules = zip(config.policy_keys, config.active_policy, strict=True)
    return [SqlCondition.parse(key, rule.when, names) for key, rule in rules]


def _with_formulas(table: Table, config: Config, policy: Sequence[SqlCondition]) -> Table:
    if not (config.derive or config.target.bad_when or "policy" in config.strategy_steps):
        return table
    # They load sqlglot, which other configs need not wait for.
    from riskrules.data.sample.definitions import derivations_of
    from riskrules.data.sample.policy_tests import check_policy_tests

    table = table.with_derived(derivations_of(config, table))
    check_outcome_is_unread(config, table.derivations)
    check_policy_tests(table, policy)
    return table


def _repeats_in(loans: Loans) -> Repeats | None:
    """Among the rows that are yet to be split, if anything will be held out of a fit."""
    config = loans.config
    rows = loans.rows(TRAIN)
    holds_rows_out = config.split.test or config.prune.method != "none" or loans.rows(TEST, OOT)
    if config.data.customer or not holds_rows_out or not rows:
        return None
    with_a_role = {*role_columns(config, where=None), *outcome_columns(config, loans.derivations), config.data.id}
    fields = {
        name: field
        for name, field in loans.table.fields.items()
        if name not in with_a_role
        and name not in loans.derivations.by_name
        and not field.problem
        and field.type != "other"
        # A few rules cannot learn the rows of a larger book by heart, which spares a scan of all its columns.
        if rows <= _MOST_COMPARED_ROWS or is_id_name(name)
    }
    if not fields:
        return None
    offered = fields if config.features.include is None else config.features.include
    excluded = set(config.features.exclude)
    if config.incumbent and config.features.include is None:
        excluded.add(config.incumbent.column)
    inputs = [name for name in offered if name not in excluded and rows <= _MOST_COMPARED_ROWS]
    inputs = list(dict.fromkeys([*inputs, *(own.name for own in loans.derivations.needed_for(inputs).operands)]))
    return find_repeats(loans.sample(list(fields), TRAIN, _REPEAT_SAMPLE_ROWS), fields, inputs=inputs, table_rows=rows)


def _check_columns(table: Table, config: Config, *, where: SqlCondition | None, policy: Sequence[SqlCondition]) -> None:
    """The columns that have a role, or that a condition reads, must be readable."""
    for name in role_columns(config, where):
        table.require(name)
    for condition in policy:
        for name in condition.columns.values():
            table.require(name)
    for key, column in (("data.exposure", config.data.exposure), ("data.weight", config.data.weight)):
        if column and not table.fields[column].is_number:
            raise SettingError(key, f"column '{column}' must hold numbers.")


def _input_spec(config: Config, target: Target, *, table: Table, where: SqlCondition | None) -> InputSpec:
    """What a model stores, so that new loans are filtered, dated and weighted as these were."""
    data = config.data
    names = [name for name in (data.date, data.weight) if name]
    if where:
        names += where.columns.values()
    return InputSpec(
        target=target,
        missing=data.missing,
        where=data.where,
        as_of=config.target.as_of,
        id=data.id,
        date=data.date,
        weight=data.weight,
        fields=tuple(table.fields[name] for name in dict.fromkeys(names)),
    )
