"""From a YAML file or a dict to a checked Config, with errors that name file, line and value."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from riskrules.config.conflicts import conflicts
from riskrules.config.fields import key_form
from riskrules.config.problems import problems_by_key
from riskrules.config.schema import Config, DataSettings
from riskrules.config.yaml_text import ParsedYaml, parse_yaml
from riskrules.core.errors import InputError, SettingError

MAX_BYTES = 1_000_000
_MAX_PROBLEMS_SHOWN = 10
_READING_KEYS = ("sheet", "header_row", "encoding", "separator", "decimal", "date_format", "missing")

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config


@dataclass(frozen=True, kw_only=True)
class LoadedConfig:
    config: Config
    folder: Path  # that relative paths start from
    places: dict[str, str]  # by dotted key: "file, line n" or "--set". The empty key has the file alone.
    path: Path | None = None

    def place(self, key: str) -> str:
        """Where the key was given, as the start of a message: "file, line n: ". Empty for a config from a dict."""
        return _place(self.places, key)

    @contextmanager
    def blaming_lines(self) -> Iterator[None]:
        """Add the file and line to errors about a setting."""
        try:
            yield
        except SettingError as error:
            error.place = self.place(error.key)
            raise


def load_config(source: ConfigSource, changes: Sequence[str] = ()) -> LoadedConfig:
    """Read and check a config. `changes` are `key=value` texts, as given to --set."""
    places: dict[str, str] = {}
    path = None
    if isinstance(source, Config):
        given = source.model_dump(exclude_unset=True)
    elif isinstance(source, Mapping):
        given = copy.deepcopy(dict(source))
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        given, places = _read_file(path)
        places[""] = str(path)
    else:
        raise InputError(f"A config is a dict or the path of a YAML file, but got {type(source).__name__}.")
    for change in changes:
        key, value = _parse_change(change)
        _set_key(given, key, value)
        places[key_form(key)] = "--set"
    folder = path.parent if path else Path()
    return LoadedConfig(config=_checked(given, places), folder=folder, places=places, path=path)


def reading_settings(changes: Sequence[str], more_keys: Sequence[str] = ()) -> DataSettings:
    """The --set values of a command that reads new data by a stored model. `data.` may be left off their keys."""
    allowed = [f"data.{key}" for key in (*_READING_KEYS, *more_keys)]
    full_changes = []
    for change in changes:
        key = key_form(change.partition("=")[0])
        prefix = "" if key.startswith("data.") else "data."
        if prefix + key not in allowed:
            raise InputError(f"--set {change}: here only these can be set: {', '.join(allowed)}.")
        full_changes.append(prefix + change)
    return load_config({"target": {"column": ""}}, full_changes).config.data


def _read_file(path: Path) -> ParsedYaml:
    if not path.is_file():
        raise InputError(f"There is no config file at {path}. Check the path, or write one with `riskrules init`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a config. Is it the data file?")
    parsed = parse_yaml(path.read_bytes(), name=str(path))
    if not isinstance(parsed.value, dict):
        raise InputError(f"{path} is not a config. It needs data.path and target.column; `riskrules init` writes one.")
    return parsed


def _parse_change(change: str) -> tuple[str, object]:
    """The key and the value of a --set."""
    key, equals, text = change.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {change}: expected key=value, as in --set tree.max_depth=4.")
    value = parse_yaml(text, name=f"--set {key}").value if _is_yaml(text) else text
    if key_form(key) == "data.path" and isinstance(value, str) and value:
        # A path typed in a shell is relative to that shell, not to the config.
        value = os.path.abspath(value)
    return key, value


def _is_yaml(text: str) -> bool:
    """Whether a --set value is a list, a mapping, null or one quoted text. Any other is taken as typed, like SQL."""
    stripped = text.strip()
    if stripped.startswith(("[", "{")) or stripped.lower() in ("", "null", "~"):
        return True
    quote = text[0]
    return quote in "'\"" and text.endswith(quote) and text.count(quote) == 2


def _set_key(given: dict[str, Any], key: str, value: object) -> None:
    """Set a dotted key, adding the sections that are missing on the way."""
    *parents, last = key.strip().split(".")
    section = given
    for parent in parents:
        name = _spelling_in(section, parent)
        if isinstance(section.get(name), list):
            raise InputError(f"--set {key}: '{parent}' is a list. Set it whole, as in --set '{parent}=[...]'.")
        if not isinstance(section.get(name), dict):
            section[name] = {}
        section = section[name]
    section[_spelling_in(section, last)] = value


def _spelling_in(section: Mapping[str, Any], key: str) -> str:
    """The key as the section spells it, if it has it."""
    return next((known for known in section if key_form(known) == key_form(key)), key)


def _checked(given: dict[str, Any], places: Mapping[str, str]) -> Config:
    def message(key: str, problem: str) -> str:
        return f"{_place(places, key)}{key}: {problem}"

    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        lines = [message(key, problem) for key, problem in problems_by_key(error).items()]
        raise InputError("\n".join(lines[:_MAX_PROBLEMS_SHOWN])) from None
    conflict = next(conflicts(config), None)
    if conflict:
        raise InputError(message(conflict.key, conflict.problem))
    return config


def _place(places: Mapping[str, str], key: str) -> str:
    """The place of the key, or else of the nearest section around it that was given."""
    key = key_form(key)
    while key and key not in places:
        key = key.rpartition(".")[0]
    return f"{places[key]}: " if key in places else ""
