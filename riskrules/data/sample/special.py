"""Each number column's special codes: its own, and those of features.special that it holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskrules.config import Config
from riskrules.config.data_settings import MOST_SPECIAL_CODES
from riskrules.config.schema import ColumnSettings
from riskrules.core import parallel
from riskrules.core.blocks import Blocks, add
from riskrules.core.errors import InputError, SettingError, listing
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import plain_number, spelling_key
from riskrules.data.sample.table import Table
from riskrules.model.schema import Column, number_values


def own_codes(name: str, table: Table, config: Config) -> tuple[float, ...]:
    """Those of the column's own settings: its numbers, then the stand-ins of its words."""
    special = _settings(name, config).special
    field = table.fields.get(name)
    stand_ins = (
        [word.stand_in for word in field.words if word.stand_in and word.spellings[0] in special] if field else []
    )
    return (*sorted({code for code in special if isinstance(code, float)}), *stand_ins)


def declared_codes(name: str, table: Table, config: Config) -> tuple[float, ...]:
    """Every code that the column may hold, whether it does or not. What a formula works out is no shared code."""
    own = own_codes(name, table, config)
    if name in config.derive or not table.fields[name].is_number or _settings(name, config).declared_type == "category":
        return own
    stand_ins = [word.stand_in for word in table.fields[name].words if word.stand_in]
    shared = {code for code in config.features.special if isinstance(code, float)}
    return (*sorted(shared.union(own).difference(stand_ins)), *stand_ins)


def _settings(name: str, config: Config) -> ColumnSettings:
    return config.features.columns.get(name, ColumnSettings())


def check_special_codes(config: Config) -> None:
    """Refuse a repeated code, and a word that is a blank too."""
    features = config.features
    lists = {f"features.columns.{name}.special": settings.special for name, settings in features.columns.items()}
    blank_words = set(map(spelling_key, config.data.missing))
    for key, codes in ({"features.special": features.special} | lists).items():
        keys = [spelling_key(code) if isinstance(code, str) else plain_number(code) for code in codes]
        if repeated := [code for code, count in Counter(keys).items() if count > 1]:
            raise SettingError(key, f"repeats a code: {listing(repeated)}.")
        if both := [code for code in codes if isinstance(code, str) and spelling_key(code) in blank_words]:
            raise SettingError(
                key, f"data.missing makes a blank of {listing(both)}. Keep it there or here, not in both."
            )


@dataclass(frozen=True, kw_only=True)
class _Held:
    """What the training rows of one column hold."""

    codes: frozenset[float]
    lowest: float  # of the other numbers
    highest: float

    def surrounds(self, value: float) -> bool:
        return self.lowest < value < self.highest

    def __add__(self, other: "_Held") -> "_Held":
        return _Held(
            codes=self.codes | other.codes,
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
        )


def _held_in(batch: Batch, *, codes: Mapping[str, Sequence[float]]) -> dict[str, _Held]:
    """For each column that `codes` names."""
    is_training = batch.roles.row_status == TRAIN

    def held(name: str) -> _Held:
        values = number_values(batch.frame[name])[is_training]
        is_code = np.isin(values, codes[name])
        others = values[~is_code & np.isfinite(values)]
        found = frozenset(np.unique(values[is_code]).tolist())
        return _Held(codes=found, lowest=others.min(initial=np.inf), highest=others.max(initial=-np.inf))

    return dict(zip(codes, parallel.each(held, list(codes)), strict=True))


def check_percent_codes(columns: Sequence[Column], batches: Blocks[Batch]) -> None:
    """Refuse 999% beyond a column's other values where the config names the code 999, since it is read as 9.99."""
    declared = {own.name: [*own.special, *own.blank_codes] for own in columns if own.is_number and own.unit == "%"}
    # Up to 100%, a code's number is a usual percentage.
    lookalikes = {name: [code / 100 for code in codes if not 0 <= code <= 100] for name, codes in declared.items()}
    sought = {name: [*declared[name], *values] for name, values in lookalikes.items() if values}
    if not sought:
        return
    for name, held in batches.reduce(partial(_held_in, codes=sought), add).items():
        for value in sorted(held.codes.difference(declared[name])):
            if not held.surrounds(value):
                written = f"{value * 100:.15g}"
                raise InputError(
                    f"Column '{name}' holds {written}%, which is read as {plain_number(value)} and not as the code "
                    f"{written}. To keep it apart, set features.columns.{name}.special: [{plain_number(value)}]; "
                    f"if it means a blank, add '{written}%' to data.missing."
                )


def with_shared_codes(columns: Sequence[Column], batches: Blocks[Batch], table: Table, config: Config) -> list[Column]:
    """The columns, each with the codes of features.special that its training rows hold."""
    declared = {column.name: declared_codes(column.name, table, config) for column in columns if column.is_number}
    open_names = [column.name for column in columns if declared.get(column.name, ()) != column.special]
    if not open_names:
        return list(columns)

    found = batches.reduce(partial(_held_in, codes={name: declared[name] for name in open_names}), add)
    return [_with_codes(own, declared[own.name], found[own.name]) if own.name in found else own for own in columns]


def _with_codes(column: Column, declared: Sequence[float], held: _Held) -> Column:
    special = tuple(code for code in declared if code in column.special or code in held.codes)
    if len(special) > MOST_SPECIAL_CODES:
        raise SettingError(
            "features.special",
            f"with its own, column '{column.name}' has {len(special)} special codes, and the limit is "
            f"{MOST_SPECIAL_CODES}. Move those that only mean a blank to data.missing.",
        )
    # Nothing is known of a code that training lacks, so it is a blank. But amid the column's other numbers it is one
    # of them.
    unseen = [code for code in declared if code not in special and not held.surrounds(code)]
    blanks = {*column.blanks, *map(plain_number, unseen)}
    return replace(column, special=special, blanks=tuple(sorted(blanks)), unseen_codes=tuple(unseen))
