"""From a config to the loan book: its table, its outcome and its samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import Blocks, add
from riskrules.core.errors import InputError, SettingError
from riskrules.core.hashing import mix, uniform
from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN, Batch, Stratifier, strata_of
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.data.sample.expressions import Expression
from riskrules.data.sample.outcomes import count_values, resolve_target
from riskrules.data.sample.roles import RoleReader
from riskrules.data.sample.rows import kept_rows
from riskrules.data.sample.table import Table, read_table
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import resolve
from riskrules.data.sources.opening import open_source
from riskrules.data.sources.raw import Raw
from riskrules.data.types.fields import DeclaredType
from riskrules.data.types.numbers import BLANK_MARKERS
from riskrules.model.spec import InputSpec, Target

_ROLE_TYPES: dict[str, DeclaredType] = {
    "id": "label",
    "customer": "label",
    "date": "date",
    "exposure": "number",
    "weight": "number",
}


@dataclass(frozen=True)
class Loans:
    config: Config  # with every column name spelt as in the table
    table: Table
    reader: RoleReader
    policy: list[Expression]
    counts: Array  # [fate, class]: rows

    @property
    def spec(self) -> InputSpec:
        return self.reader.spec

    @property
    def target(self) -> Target:
        return self.spec.target

    def batches(self, columns: Sequence[str] = ()) -> Blocks[Batch]:
        wanted = dict.fromkeys([*columns, *_role_columns(self.config, self.reader.where)])
        return self.table.frames(list(wanted)).numbered().map(self.reader)

    def rows(self, *row_statuses: int) -> int:
        return int(self.counts[list(row_statuses)].sum())

    def sample(self, columns: Sequence[str], row_status: int, limit: int) -> Batch:
        """The rows of one sample, or about `limit` of them, held by this process."""
        share = limit / max(self.rows(row_status), 1)
        return Batch.join(self.batches(columns).reduce(lambda batch: [sampled(batch, row_status, share)], add))


def sampled(batch: Batch, row_status: int, share: float) -> Batch:
    return batch.take(
        np.flatnonzero((batch.roles.row_status == row_status) & (uniform(mix(batch.roles.draw, 3)) < share))
    )


def _role_columns(config: Config, where: Expression | None) -> list[str]:
    data = config.data
    named = (config.target.column, data.customer, data.date, data.exposure, data.weight, config.split.column)
    return list(dict.fromkeys([*filter(None, named), *(where.columns.values() if where else ())]))


def with_table_names(config: Config, names: Sequence[str]) -> Config:
    """The config with each column name replaced by the table's spelling of it."""
    given = config.model_dump()

    def spell_out(section: dict[str, Any], key: str, place: str) -> None:
        value = section[key]
        if isinstance(value, str):
            section[key] = resolve(f"{place}.{key}", value, names)
        elif isinstance(value, dict):
            section[key] = {resolve(f"{place}.{key}.{name}", name, names): item for name, item in value.items()}
            if len(section[key]) < len(value):
                raise SettingError(f"{place}.{key}", "names one column twice, in two spellings. Keep one.")
        elif value is not None:
            section[key] = tuple(resolve(f"{place}.{key}.{i}", name, names) for i, name in enumerate(value))

    for place, keys in {
        "target": ("column",),
        "data": tuple(_ROLE_TYPES),
        "split": ("column",),
        "features": ("include", "exclude", "protected", "allow_protected", "columns"),
        "scorecard": ("bins",),
        "export": ("columns",),
    }.items():
        for key in keys:
            spell_out(given[place], key, place)
    for index, override in enumerate(given["overrides"]):
        for key in ("split", "ban"):
            spell_out(override, key, f"overrides.{index}")
    return Config.model_validate(given)


def landmarks_of(config: Config) -> Landmarks:
    target = config.target
    return Landmarks(
        names=[*_role_columns(config, None), *(config.features.include or ())],
        id=config.data.id,
        categories={target.column: (*target.bad, *target.good, *target.indeterminate)},
        missing=config.data.missing,
    )


def open_loans(config: Config, folder: Path, frame: Any = None) -> Loans:
    if config.engine == "spark" and frame is None:
        from riskrules.data.sources.spark import open_with_spark

        return loans_in(open_with_spark(config, folder), config)
    return loans_in(open_source(config.data, folder, landmarks_of(config), frame), config)


def loans_in(raw: Raw, config: Config) -> Loans:
    names = raw.schema.names()
    config = with_table_names(config, names)
    data = config.data
    where = Expression.parse("data.where", data.where, names) if data.where else None
    policy = [Expression.parse(f"policy.{i}.when", rule.when, names) for i, rule in enumerate(config.policy)]
    table = read_table(raw, data, _declared_types(config))
    roles = _role_columns(config, where)
    for name in (*roles, *(name for rule in policy for name in rule.columns.values())):
        table.require(name)
    for key, column in (("data.exposure", data.exposure), ("data.weight", data.weight)):
        if column and not table.fields[column].is_number:
            raise SettingError(key, f"column '{column}' must hold numbers.")
    frames, outcome, kind = table.frames(roles), config.target.column, config.target.kind
    is_listed = kind != "amount" or not table.fields[outcome].is_number

    def survey(frame: pl.DataFrame) -> tuple[int, int, dict[str, int]]:
        kept = kept_rows(where, frame)
        return len(frame), int(kept.sum()), count_values(frame[outcome], kept) if is_listed else {}

    read, kept, values = frames.reduce(survey, add)
    if not read:
        raise InputError(f"{raw.name} has column names but no rows. Export it again.")
    if not kept:
        raise SettingError("data.where", f"{data.where!r} keeps none of the {read:,} rows. Loosen it.")
    target = resolve_target(config.target, table.fields[outcome], values, data.missing)
    reader = RoleReader(config, _specification(config, target, table, where), where)
    if config.split.test and not config.split.column:

        def stratifier_of(batch: Batch) -> Stratifier:
            rows = batch.roles.row_status == TRAIN
            return Stratifier.of(batch.roles.draw[rows], strata_of(batch.roles.y[rows], kind))

        reader = reader.with_stratifier(frames.numbered().map(reader).reduce(stratifier_of, add))
    classes = {"default": 2, "class": len(target.classes), "amount": 1}[kind]

    def count(batch: Batch) -> Array:
        cells = batch.roles.row_status.astype(np.int64) * classes + strata_of(np.nan_to_num(batch.roles.y), kind)
        return np.bincount(cells, minlength=len(ROW_STATUSES) * classes).reshape(-1, classes)

    return Loans(config, table, reader, policy, frames.numbered().map(reader).reduce(count, add))


def _declared_types(config: Config) -> dict[str, DeclaredType]:
    target = config.target
    columns = config.features.columns
    declared = {name: kind for role, kind in _ROLE_TYPES.items() if (name := getattr(config.data, role))}
    declared |= {name: "number" for name, column in columns.items() if column.special or column.monotone}
    declared |= {name: column.type for name, column in columns.items() if column.type}
    declared[target.column] = "number" if target.kind == "amount" else "category"
    # Among numbers a word such as None is a blank, unless the config makes it an outcome.
    if target.kind != "amount" and BLANK_MARKERS & set(map(spelling_key, (*target.bad, *target.good))):
        declared[target.column] = "text"
    if config.split.column:
        declared[config.split.column] = "label"
    return declared


def _specification(config: Config, target: Target, table: Table, where: Expression | None) -> InputSpec:
    data = config.data
    names = dict.fromkeys([*filter(None, [data.date, data.weight]), *(where.columns.values() if where else ())])
    return InputSpec(
        target=target,
        missing=data.missing,
        where=data.where,
        as_of=config.target.as_of,
        id=data.id,
        date=data.date,
        weight=data.weight,
        fields=tuple(table.fields[name] for name in names),
    )


def check_samples(loans: Loans) -> None:
    """Refuse a split that leaves a sample unable to do its job."""
    split, counts, kind = loans.config.split, loans.counts, loans.target.kind
    left_out = ", ".join(
        f"{row_status.replace('_', ' ')} {n:,}"
        for row_status, n in zip(ROW_STATUSES, counts.sum(axis=1), strict=True)
        if n
    )
    key = "split.column" if split.column else "split.out_of_time_from" if split.out_of_time_from else "split.test"
    if split.out_of_time_from and not loans.rows(OOT):
        raise SettingError(
            key, f"no loan with an outcome is dated {split.out_of_time_from} or later ({left_out}). Move it back."
        )
    needed = 2 if kind == "default" else 1
    if loans.rows(TRAIN) < 2 or np.count_nonzero(counts[TRAIN]) < needed:
        raise SettingError(
            key,
            f"too few rows are left for training, which needs both good and bad loans ({left_out}). "
            "Add rows, or hold fewer out.",
        )
    if split.test and not split.column and np.count_nonzero(counts[TEST]) < needed:
        raise SettingError(
            "split.test",
            f"too few rows for a test share of {split.test:g}: the test sample would not hold every outcome "
            f"({left_out}). Add rows, raise the share, or set it to 0.",
        )


def check_ids(loans: Loans) -> None:
    name = loans.config.data.id
    if not name or loans.table.raw.is_scattered:
        return

    def keys(batch: Batch) -> list[Array]:
        ids = batch.frame[name].filter(batch.roles.row_status != ROW_STATUSES.index("filtered")).drop_nulls()
        return [(ids.cast(pl.String) if isinstance(ids.dtype, pl.Categorical | pl.Enum) else ids).hash().to_numpy()]

    ids = np.sort(np.concatenate(loans.batches([name]).reduce(keys, add)))
    if repeats := int(np.count_nonzero(ids[1:] == ids[:-1])):
        raise SettingError(
            "data.id",
            f"column '{name}' repeats a value in {repeats:,} rows, but an id names one row. Remove the duplicates "
            "or, if it names a customer, move it to data.customer.",
        )
