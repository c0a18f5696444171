"""What a config says about the table's columns: their names, their roles and their types."""

from collections.abc import Sequence
from typing import Any

from riskrules.config import Config
from riskrules.config.schema import ColumnSettings
from riskrules.core.errors import SettingError
from riskrules.core.text import spelling_key
from riskrules.data.derive.formula import config_formulas
from riskrules.data.sample.protected import protected_ground
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import find, matches, resolve
from riskrules.data.types.code_words import SpecialWords
from riskrules.data.types.fields import DeclaredType
from riskrules.data.types.numbers import BLANK_MARKERS

_ROLE_TYPES: dict[str, DeclaredType] = {
    "id": "label",
    "customer": "label",
    "date": "date",
    "exposure": "number",
    "weight": "number",
}
# The settings that name columns, by their section.
_COLUMN_SETTINGS = {
    "target": ("column",),
    "data": tuple(_ROLE_TYPES),
    "split": ("column",),
    "features": ("include", "exclude", "protected", "allow_protected", "columns"),
    "scorecard": ("bins", "keep", "exclude"),
    "incumbent": ("column",),
    "export": ("columns",),
}


def with_table_names(config: Config, names: Sequence[str]) -> Config:
    """The config with each column name replaced by the table's spelling of it."""
    _check_derived_names(config, names)
    names = [*names, *config.derive]
    settings = config.model_dump()
    for section, keys in _COLUMN_SETTINGS.items():
        for key in keys if settings[section] else ():
            settings[section][key] = _respelt(f"{section}.{key}", settings[section][key], names)
    for index, override in enumerate(settings["overrides"]):
        for key in ("split", "ban"):
            override[key] = _respelt(f"overrides.{index}.{key}", override[key], names)
    for index, node in enumerate(settings["hand_tree"]):
        node["split"] = _respelt(f"hand_tree.{index}.split", node["split"], names)
    for index, rule in enumerate(settings["knockouts"]["rules"] if config.hand_knockouts else ()):
        for condition in rule["when"]:
            condition["column"] = _respelt(f"knockouts.rules.{index}.when", condition["column"], names)
    return Config.model_validate(settings)


def _check_derived_names(config: Config, names: Sequence[str]) -> None:
    for name in config.derive:
        if same := matches(name, names):
            raise SettingError(f"derive.{name}", f"the table already has a column '{same[0]}'. Choose another name.")
    roles = {f"data.{role}": getattr(config.data, role) for role in _ROLE_TYPES if role != "exposure"}
    roles |= {"split.column": config.split.column, "target.column": config.target.column}
    for key, name in roles.items():
        if name and matches(name, config.derive):
            mend = "Define the outcome in target.bad_when." if key == "target.column" else "Name one of the table's."
            raise SettingError(key, f"'{name}' is a derived column. {mend}")


def _respelt(key: str, value: str | Sequence[str] | dict[str, Any] | None, names: Sequence[str]) -> object:
    """One setting, which holds a column name, a list of them, or a mapping from them to further settings."""
    if value is None:
        return None
    if isinstance(value, str):
        return resolve(key, value, names)
    if isinstance(value, dict):
        respelt = {resolve(f"{key}.{name}", name, names): item for name, item in value.items()}
        if len(respelt) < len(value):
            raise SettingError(key, "names one column twice, in two spellings. Keep one.")
        return respelt
    return tuple(resolve(f"{key}.{index}", name, names) for index, name in enumerate(value))


def role_columns(config: Config, where: SqlCondition | None) -> list[str]:
    """The columns that settle a row's outcome, weight and sample, each once."""
    data = config.data
    named = (config.target.outcome, data.customer, data.date, data.exposure, data.weight, config.split.column)
    columns = [name for name in named if name]
    if where:
        columns += where.columns.values()
    return list(dict.fromkeys(columns))


def landmarks_of(config: Config) -> Landmarks:
    target = config.target
    names = [*role_columns(config, where=None), *(config.features.include or ())]
    names += [name for formula in config_formulas(config) for name in formula.names]
    derived = [*config.derive, target.outcome] if target.bad_when else config.derive
    own_words = [word for column in config.features.columns.values() for word in _words_among(column.special)]
    return Landmarks(
        names=[name for name in names if not matches(name, derived)],
        id=config.data.id,
        categories={target.outcome: (*target.bad, *target.good, *target.indeterminate)},
        # Like a blank, a code word among numbers is no sign of a title or a total.
        missing=[*config.data.missing, *_words_among(config.features.special), *own_words],
    )


def declared_types(config: Config, names: Sequence[str]) -> dict[str, DeclaredType]:
    """The type of each column for which the config states or implies one. A later line here overrules an earlier."""
    declared: dict[str, DeclaredType] = {}
    for written in (name for formula in config_formulas(config) for name in formula.date_names):
        if name := find(written, names):
            declared[name] = "other date"
    for role, role_type in _ROLE_TYPES.items():
        if name := getattr(config.data, role):
            declared[name] = role_type
    for name, column in config.features.columns.items():
        # The incumbent's grades may have special codes too, so only its cells tell what it holds.
        is_open = config.incumbent and name == config.incumbent.column and not (column.type or column.order)
        if column.declared_type and not is_open:
            declared[name] = column.declared_type
    declared[config.target.outcome] = _outcome_type(config)
    if config.split.column:
        declared[config.split.column] = "label"
    return declared


def special_words(config: Config, names: Sequence[str]) -> dict[str, SpecialWords]:
    """For each of the table's columns that may hold code words. A role such as the weight has no place for a code."""
    with_a_role = {*role_columns(config, where=None), config.data.id}
    shared = _words_among(config.features.special)
    found = {}
    for name in names:
        settings = config.features.columns.get(name, ColumnSettings())
        # The fairness tables name a protected column's groups by its cells, so there a word stays a word.
        is_protected = shared and (name in config.features.protected or protected_ground(name, values=()))
        words = SpecialWords(own=_words_among(settings.special), shared=[] if is_protected else shared)
        if words.all and name not in with_a_role and settings.declared_type != "category":
            found[name] = words
    return found


def special_numbers(config: Config, names: Sequence[str]) -> dict[str, list[float]]:
    """For each of the table's columns, the numbers that may be codes in it."""
    features = config.features
    own = {name: settings.special for name, settings in features.columns.items()}
    listed = {name: (*features.special, *own.get(name, ())) for name in names}
    return {name: [code for code in codes if isinstance(code, float)] for name, codes in listed.items()}


def _words_among(codes: Sequence[float | str]) -> list[str]:
    return [code for code in codes if isinstance(code, str)]


def _outcome_type(config: Config) -> DeclaredType:
    target = config.target
    if target.kind == "amount":
        return "number"
    # Among numbers a word such as None is a blank, unless the config makes it an outcome.
    if any(spelling_key(word) in BLANK_MARKERS for word in (*target.bad, *target.good)):
        return "text"
    return "category"
