"""Choosing the features. The screens look at training rows only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from riskrules.config import Config
from riskrules.config.schema import ColumnSettings, FeaturesSettings
from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.errors import InputError, SettingError
from riskrules.core.names import sounds_like_age
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import T, Text, plain_number
from riskrules.data.sample.late_names import SOUNDS_LATE, sounds_late
from riskrules.data.sample.levels import with_levels
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.origins import (
    allowed_columns,
    check_policy_is_lawful,
    doubtful_origin,
    inherited_grounds,
    outcome_columns,
)
from riskrules.data.sample.protected import PERSONAL_NAME, protected_ground
from riskrules.data.sample.screens import screen
from riskrules.data.sample.special import check_percent_codes, declared_codes, own_codes, with_shared_codes
from riskrules.data.sample.table import Table
from riskrules.data.sources.names import any_named
from riskrules.data.types.cells import as_text
from riskrules.model.schema import Column, without_codes
from riskrules.model.spec import Field

SCREENED_ROWS = 10_000
_GLANCE_ROWS = 50
_MOST_LEVELS = 60  # a column with more is judged protected by its name alone


@dataclass(frozen=True, kw_only=True)
class Features:
    columns: list[Column]
    protected: dict[str, Text]  # with the ground, whether or not they are allowed as inputs
    left_out: dict[str, Text]  # with the reason, in the table's order
    compared: list[str]  # the columns by whose groups outcomes are compared: protected ones, and what may be an age
    number_sample: pl.DataFrame  # the screened training rows of the columns that hold numbers


class Protection(NamedTuple):
    recognised: dict[str, Text]  # the ground of each column that is protected in itself
    protected: dict[str, Text]  # and of those that are derived from one
    allowed: list[str]


def choose_features(loans: Loans, *, needs_input: bool = True) -> Features:
    """Every column is either an input or left out for a reason. Raises if the config asks for one that cannot be."""
    config = loans.config
    settings = config.features
    derivations = loans.derivations
    hidden = [name for name in derivations.by_name if name not in config.derive]
    fields = {name: field for name, field in loans.table.fields.items() if name not in hidden}
    roles = _roles(loans)
    candidates = [name for name in fields if name not in roles or name in (settings.include or ())]
    outcomes = outcome_columns(config, derivations)
    # A column with a role is no input, but a formula can still decide by it.
    read = [own.name for own in derivations.needed_for([*candidates, *hidden]).operands]
    examined = list(dict.fromkeys([*candidates, *(name for name in read if name not in outcomes)]))
    sample = loans.sample(examined, TRAIN, SCREENED_ROWS).frame
    recognised, protected, allowed = screen_for_protected(loans, examined, sample)

    left_out = {name: T("it is {role}", role=role) for name, role in roles.items() if name not in candidates}
    barred = {name: ground for name, ground in protected.items() if name not in allowed}
    left_out |= _barred(candidates, settings, barred)
    if settings.include is None:
        left_out |= _doubtful(loans, [name for name in config.derive if name not in left_out])
        left_out |= _screened_out(loans, [name for name in candidates if name not in left_out], sample)
    _check_included(loans, barred)
    _check_needed(config, left_out)

    inputs = [name for name in candidates if name not in left_out]
    columns = with_levels([_column(loans.table, name, config) for name in inputs], loans)
    columns = with_shared_codes(columns, loans.batches(inputs), loans.table, config)
    check_percent_codes(columns, loans.batches(inputs))
    if needs_input and not columns:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:8])
        raise InputError(f"No column is left to learn from ({reasons}). Name the inputs in features.include.")
    in_table_order = {name: left_out[name] for name in fields if name in left_out}
    # A table by surname would name applicants.
    compared = [name for name, ground in recognised.items() if ground != PERSONAL_NAME]
    ages = [name for name in candidates if sounds_like_age(name) and name not in protected]
    compared += [name for name in ages if not fields[name].problem and fields[name].type not in ("empty", "other")]
    number_inputs = {column.name for column in columns if column.is_number}
    number_sample = sample.select(cells for cells in sample if cells.dtype.is_numeric() or cells.name in number_inputs)
    return Features(
        columns=columns, protected=protected, left_out=in_table_order, compared=compared, number_sample=number_sample
    )


def _roles(loans: Loans) -> dict[str, Text]:
    """The role of each column that has one. Of two roles, the later here is named."""
    config = loans.config
    data = config.data
    roles: dict[str | None, Text] = {
        data.exposure: T("the exposure"),
        **dict.fromkeys(_incumbent_columns(loans), T("the incumbent")),
        data.id: T("the id"),
        data.customer: T("the customer"),
        data.date: T("the date"),
        data.weight: T("the weight"),
        config.split.column: T("the split"),
    }
    for name in outcome_columns(config, loans.derivations):
        roles[name] = T("part of the outcome's definition") if config.target.bad_when else T("the outcome")
    return {name: role for name, role in roles.items() if name}


def _incumbent_columns(loans: Loans) -> list[str]:
    """Its own and, where a formula only restates one column, as in percent / 100, that one and the steps between."""
    if not loans.config.incumbent:
        return []
    name = loans.config.incumbent.column
    is_restated = len(loans.derivations.needed_for([name]).operands) == 1
    return [name, *loans.derivations.sources(name)] if is_restated else [name]


def _protected(loans: Loans, names: Sequence[str], sample: pl.DataFrame) -> dict[str, Text]:
    """The ground of each column that is recognised as protected, or that the config calls so."""
    fields = loans.table.fields
    grounds = parallel.each(lambda name: protected_ground(name, _levels(sample[name], fields[name])), names)
    protected = {name: ground for name, ground in zip(names, grounds, strict=True) if ground}
    for name in loans.config.features.protected:
        protected.setdefault(name, T("named in the config"))
    return protected


def _levels(cells: pl.Series, field: Field) -> list[str]:
    if field.type != "text":
        return []
    levels = as_text(cells).drop_nulls().unique()
    return levels.to_list() if len(levels) <= _MOST_LEVELS else []


def _barred(names: Sequence[str], settings: FeaturesSettings, protected: Mapping[str, Text]) -> dict[str, Text]:
    """The columns that the config does not allow as inputs, with the reason. `protected` holds none that it allows."""
    barred = {}
    for name in names:
        if name in protected:
            barred[name] = T("protected: {ground}", ground=protected[name])
        elif name in settings.exclude:
            barred[name] = T("excluded in the config")
        elif settings.include is not None and name not in settings.include:
            barred[name] = T("not in features.include")
        elif settings.include is None and sounds_late(name):
            barred[name] = SOUNDS_LATE
    return barred


def _doubtful(loans: Loans, derived: Sequence[str]) -> dict[str, Text]:
    """Those of the derived columns that their origin rules out, with the reason."""
    data = loans.config.data
    roles = {name: role for name, role in _roles(loans).items() if name not in (data.date, data.exposure)}
    reasons = {name: doubtful_origin(name, loans.derivations, roles) for name in derived}
    return {name: reason for name, reason in reasons.items() if reason}


def _screened_out(loans: Loans, names: Sequence[str], sample: pl.DataFrame) -> dict[str, Text]:
    """The columns that their own cells rule out, with the reason."""
    fields = loans.table.fields
    table_rows = int(loans.counts.sum())
    has_header = any_named(loans.table.raw.schema)

    def reason_for(name: str) -> Text | None:
        if loans.config.features.columns.get(name, ColumnSettings()).order:
            return None
        is_described = name in loans.config.features.columns or name in loans.config.derive
        codes = declared_codes(name, loans.table, loans.config) if fields[name].is_number else ()
        cells = without_codes(sample[name], list(map(plain_number, codes)))
        return screen(cells, fields[name], table_rows=table_rows, is_described=is_described, has_header=has_header)

    reasons = parallel.each(reason_for, names)
    screened = {name: reason for name, reason in zip(names, reasons, strict=True) if reason}
    readable = [name for name in names if name not in screened and name not in loans.table.raw.problems]
    constant_in_sample = [name for name in readable if _is_constant(sample[name])]
    return screened | _constants(loans, constant_in_sample)


def _is_constant(cells: pl.Series) -> bool:
    # Most columns show a second value at once. NaN is the one cell that differs from itself.
    first_values = {cell for cell in cells.head(_GLANCE_ROWS).to_list() if cell is not None and cell == cell}
    return len(first_values) < 2 and len(_distinct(cells)) < 2


def _distinct(cells: pl.Series) -> pl.Series:
    """A blank counts as one value, whether null or NaN."""
    return cells.fill_nan(None).unique() if cells.dtype.is_float() else cells.unique()


def _constants(loans: Loans, suspects: Sequence[str]) -> dict[str, Text]:
    """Those of the suspects that hold one value in all training rows."""
    if not suspects:
        return {}

    def first_two_values(batch: Batch) -> dict[str, list[object]]:
        frame = batch.only(TRAIN).frame
        return {name: _distinct(frame[name]).head(2).to_list() for name in suspects}

    constants = {}
    for name, values in loans.batches(suspects).reduce(first_two_values, add).items():
        if set(values) == {None}:
            constants[name] = T("empty")
        elif len(set(values)) < 2:
            constants[name] = T("constant")
    return constants


def _check_included(loans: Loans, protected: Mapping[str, Text]) -> None:
    """Refuse a column in features.include that cannot be an input. `protected` holds none that is allowed."""
    config = loans.config
    settings = config.features
    roles = _roles(loans)
    for index, name in enumerate(settings.include or ()):
        key = f"features.include.{index}"
        if name in protected and name not in settings.exclude:
            raise SettingError(
                key,
                f"'{name}' is a protected column ({protected[name]}). "
                "Remove it or, if the law lets you use it, list it in features.allow_protected too.",
            )
        if name in roles and name not in (config.data.exposure, *_incumbent_columns(loans)):
            raise SettingError(key, f"'{name}' is {roles[name]}, so it cannot be an input too. Remove it here.")
        if loans.table.fields[name].type in ("date", "other"):
            raise SettingError(key, f"'{name}' holds dates or objects, which no rule can use. Derive a number from it.")


def screen_for_protected(loans: Loans, names: Sequence[str], sample: pl.DataFrame) -> Protection:
    """Among these columns. Raises if a strategy's policy reads one that is not allowed."""
    config = loans.config
    derivations = loans.derivations
    recognised = _protected(loans, names, sample)
    protected = recognised | inherited_grounds(config.derive, derivations, recognised)
    allowed = allowed_columns(config, derivations, recognised)
    check_policy_is_lawful(config, derivations, protected, allowed)
    return Protection(recognised=recognised, protected=protected, allowed=allowed)


def _check_needed(config: Config, left_out: Mapping[str, Text]) -> None:
    """Refuse bins, an override or a requirement for a column that is left out."""
    needed = [(f"scorecard.bins.{name}", name) for name in config.scorecard.bins]
    needed += [(f"scorecard.keep.{index}", name) for index, name in enumerate(config.scorecard.keep)]
    needed += [(f"features.columns.{name}.required", name) for name in config.features.required_columns]
    for index, override in enumerate(config.overrides):
        needed += [(f"overrides.{index}", name) for name in (*override.ban, override.split) if name]
    needed += [(f"hand_tree.{index}", node.split) for index, node in enumerate(config.hand_tree) if node.split]
    for index, rule in enumerate(config.hand_knockouts):
        needed += [(f"knockouts.rules.{index}", condition.column) for condition in rule.when]
    for key, name in needed:
        if name in left_out:
            mend = (
                " Require the column that is derived from it, or refer its blank in the policy."
                if key.endswith(".required") and (config.derive or config.strategy_steps)
                else ""
            )
            raise SettingError(key, f"'{name}' is not an input: {left_out[name]}.{mend}")


def _distinct_label(name: str, table: Table, config: Config) -> str | None:
    """With the column's name, if a rule could not otherwise be told from one on another column."""
    labels = {own: settings.label for own, settings in config.features.columns.items()}
    label = labels.get(name)
    is_shared = label and any((labels.get(other) or other) == label for other in table.fields if other != name)
    return f"{label} ({name})" if is_shared else label


def _column(table: Table, name: str, config: Config) -> Column:
    """An input as the model describes it, from its field and its settings."""
    field = table.require(name)
    settings = config.features.columns.get(name, ColumnSettings())
    holds_numbers = field.is_number or field.type == "empty"
    is_number = settings.declared_type == "number" if settings.declared_type else holds_numbers
    _check_settings(name, settings, is_number=is_number, is_derived=name in config.derive)
    storage = field.type if field.type in ("integer", "text", "boolean") else "float"
    # Many programs load an empty cell as an empty text. A formula has made null of every blank already.
    blank_texts = () if name in config.derive else ("", *config.data.missing)
    return Column(
        name=name,
        kind="number" if is_number else "category",
        storage="integer" if is_number and storage == "boolean" else storage,
        label=_distinct_label(name, table, config),
        special=own_codes(name, table, config),
        words=field.words,
        is_ordered=bool(settings.order),
        blanks=blank_texts if storage == "text" else table.blank_codes.get(name, ()),
        unit=field.unit,
        decimal=field.decimal,
    )


def _check_settings(name: str, settings: ColumnSettings, *, is_number: bool, is_derived: bool) -> None:
    key = f"features.columns.{name}"
    if is_derived and any(isinstance(code, str) for code in settings.special):
        raise SettingError(f"{key}.special", "a formula's numbers hold no words. Give the word to the column it reads.")
    if is_number and settings.order:
        raise SettingError(f"{key}.order", "belongs to categories. Remove it, or remove type: number.")
    if not is_number and settings.special:
        raise SettingError(f"{key}.special", "special codes belong to number columns, not categories.")
    if is_number or settings.order:
        return
    if settings.monotone:
        raise SettingError(f"{key}.monotone", "needs a number column, or a category with an order.")
    if settings.reason and (settings.reason.high or settings.reason.low):
        raise SettingError(f"{key}.reason", "a category is neither high nor low. Use text and missing, or an order.")
