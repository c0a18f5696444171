"""From a YAML file or a dict to a checked Config, with errors that name file, line and value."""

import copy
import os
import typing
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError, nodes

from riskrules.config.conflicts import conflicts
from riskrules.config.fields import Section, key_form
from riskrules.config.schema import Config, DataSettings
from riskrules.core.errors import InputError, SettingError, suggest

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_NESTING = 20
_READING_KEYS = ("sheet", "header_row", "encoding", "separator", "decimal", "date_format", "missing")

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config


@dataclass(frozen=True)
class LoadedConfig:
    config: Config
    folder: Path
    places: dict[str, str]  # dotted key -> "file, line n"
    path: Path | None = None

    def place(self, key: str) -> str:
        parts = key_form(key).split(".")
        found = (self.places.get(".".join(parts[:length])) for length in range(len(parts), -1, -1))
        return next((f"{place}: " for place in found if place), "")

    @contextmanager
    def blaming_lines(self) -> Iterator[None]:
        """Add the file and line to errors about a setting."""
        try:
            yield
        except SettingError as error:
            error.place = self.place(error.key)
            raise


def load_config(source: ConfigSource, changes: Sequence[str] = ()) -> LoadedConfig:
    """`changes` are `key=value` texts, as given to --set."""
    places: dict[str, str] = {}
    path = None
    if isinstance(source, Config):
        given = source.model_dump(exclude_unset=True)
    elif isinstance(source, Mapping):
        given = copy.deepcopy(dict(source))
    else:
        path = Path(source)
        given = _parse(_read(path), str(path), places)
        places[""] = str(path)
        if not isinstance(given, dict):
            raise InputError(
                f"{path} is not a config. It needs data.path and target.column; `riskrules init` writes one."
            )
    for change in changes:
        _apply(given, change, places)
    loaded = LoadedConfig(Config.model_construct(), path.parent if path else Path(), places, path)
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        problems = dict(_explain(problem) for problem in reversed(error.errors()))
        lines = [f"{loaded.place(key)}{key}: {problem}" for key, problem in reversed(problems.items())]
        raise InputError("\n".join(lines[:10])) from None
    for key, problem in conflicts(config):
        raise InputError(f"{loaded.place(key)}{key}: {problem}")
    return LoadedConfig(config, loaded.folder, places, path)


def reading_settings(changes: Sequence[str], more_keys: Sequence[str] = ()) -> DataSettings:
    """The --set values of a command that reads new data by a stored model."""
    keys = (*_READING_KEYS, *more_keys)
    for change in changes:
        if key_form(change.partition("=")[0]).removeprefix("data.") not in keys:
            raise InputError(f"--set {change}: here only these can be set: {', '.join(f'data.{key}' for key in keys)}.")
    keyed = [change if key_form(change).startswith("data.") else f"data.{change}" for change in changes]
    return load_config({"target": {"column": ""}}, keyed).config.data


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no config file at {path}. Check the path, or write one with `riskrules init`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a config. Is it the data file?")
    return path.read_bytes()


def _parse(content: bytes | str, name: str, places: dict[str, str]) -> Any:
    try:
        root = YAML(typ="safe", pure=True).compose(content)
    except RecursionError:
        raise InputError(f"{name} nests deeper than {MAX_NESTING} levels, the limit for a config.") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if mark is None:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
        raise InputError(
            f"{name}, line {mark.line + 1}: not valid YAML ({getattr(error, 'problem', '')}). "
            "Indent with spaces, put a space after each colon, "
            "and put values that hold : # % or \\ in single quotes."
        ) from None
    return None if root is None else _Unfolder(name, places).value(root, ())


class _Unfolder:
    """Turns YAML nodes into dicts, lists and text, and notes the line of each key."""

    def __init__(self, name: str, places: dict[str, str]) -> None:
        self.name, self.places, self.count = name, places, 0

    def value(self, node: nodes.Node, path: tuple[str, ...]) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or len(path) > MAX_NESTING:
            raise InputError(
                f"{self.name} unfolds to more than {MAX_VALUES:,} values or {MAX_NESTING} levels, the limits for a "
                "config. Check its aliases."
            )
        if isinstance(node, nodes.MappingNode):
            return self._mapping(node, path)
        if isinstance(node, nodes.SequenceNode):
            return [self._child(item, item, (*path, str(index))) for index, item in enumerate(node.value)]
        return None if str(node.tag).endswith(":null") else node.value

    def _child(self, marked: nodes.Node, node: nodes.Node, path: tuple[str, ...]) -> Any:
        self.places[key_form(".".join(path))] = f"{self.name}, line {marked.start_mark.line + 1}"
        return self.value(node, path)

    def _mapping(self, node: nodes.MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise InputError(f"{self.name}, line {line}: a key must be plain text. Put it in quotes.")
            if key in lines:
                raise InputError(
                    f"{self.name}: '{key}' is given twice, on line {lines[key]} and line {line}. Keep one."
                )
            lines[key] = line
            value = self._child(key_node, value_node, (*path, key))
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                own[key] = value
        return merged | own


def _apply(given: dict[str, Any], change: str, places: dict[str, str]) -> None:
    key, equals, text = change.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {change}: expected key=value, as in --set tree.max_depth=4.")
    section: Any = given
    parts = key.strip().split(".")
    for depth, part in enumerate(parts, 1):
        name = next((known for known in section if key_form(known) == key_form(part)), part)
        if depth == len(parts):
            is_yaml = text.strip().startswith(("[", "{")) or text.strip().lower() in ("", "null", "~")
            quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
            section[name] = _parse(text, f"--set {key}", {}) if is_yaml or quoted else text
        elif isinstance(section.get(name), list):
            raise InputError(f"--set {key}: '{part}' is a list. Set it whole, as in --set '{part}=[...]'.")
        elif not isinstance(section.get(name), dict):
            section[name] = {}
        section = section[name]
    if key_form(key) == "data.path" and section:
        # A path typed in a shell is relative to that shell.
        next(value for name, value in given.items() if key_form(name) == "data")[name] = os.path.abspath(section)
    places[key_form(key)] = "--set"


def section_in(annotation: Any) -> type[Section] | None:
    """The section that a field holds, be it optional, in a list or in a dict."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


def _all_keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_in(field.annotation):
            yield from _all_keys(inner, f"{prefix}{name}.")


def _explain(problem: Any) -> tuple[str, str]:
    # Pydantic names the member of a union that failed; that is no key of the user's.
    path = [str(part) for part in problem["loc"] if not str(part).startswith(("function-", "literal[", "[key]"))]
    key, kind, value = ".".join(path) or "config", problem["type"], problem["input"]
    if kind == "missing":
        return ("target.column" if key == "target" else key), "is required. Add it."
    if kind == "extra_forbidden":
        section: type[Section] = Config
        for part in path[:-1]:
            if part in section.model_fields:
                section = section_in(section.model_fields[part].annotation) or section
        elsewhere = [known for known in _all_keys(Config) if known.rpartition(".")[2] == path[-1]]
        mend = f"Did you mean '{elsewhere[0]}'?" if elsewhere else suggest(path[-1], section.model_fields)
        return key, f"unknown key. {mend}"
    if kind == "literal_error":
        choices = problem["ctx"]["expected"].replace(" or ", ", ").strip("'").split("', '")
        return key, f"'{value}' is not a choice. {suggest(str(value), choices)}"
    if kind in ("model_type", "dict_type"):
        return key, f"expected keys and values below it, as in config/reference.yaml, but got {str(value)[:60]!r}."
    if value is None:
        return key, "has no value. Give one, or remove the line."
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return key, f"{message}." if isinstance(value, dict) else f"{message}, but got {str(value)[:60]!r}."
