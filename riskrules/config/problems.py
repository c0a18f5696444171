"""Pydantic's errors, in words for whoever wrote the config."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from riskrules.config.fields import Section, section_in
from riskrules.config.schema import Config
from riskrules.core.errors import suggest

# Among the keys that lead to an error, pydantic names the member of a union that failed. That is no key of the user's.
_NOT_KEYS = ("function-", "literal[", "[key]")


def problems_by_key(error: ValidationError) -> dict[str, str]:
    """The first problem of each dotted key."""
    problems: dict[str, str] = {}
    for details in error.errors():
        path = [str(part) for part in details["loc"] if not str(part).startswith(_NOT_KEYS)]
        if path == ["target"] and details["type"] == "missing":
            path.append("column")
        key = ".".join(path) or "config"
        if key not in problems:
            problems[key] = _problem(details, path)
    return problems


def _problem(details: ErrorDetails, path: Sequence[str]) -> str:
    kind = details["type"]
    value = details["input"]
    if kind == "missing":
        return "is required. Add it."
    if kind == "extra_forbidden":
        return f"unknown key. {_suggest_key(path)}"
    if kind == "literal_error":
        expected = details["ctx"]["expected"]  # as in: 'a', 'b' or 'c'
        choices = expected.replace(" or ", ", ").strip("'").split("', '")
        return f"'{value}' is not a choice. {suggest(str(value), choices)}"
    shown = repr(str(value)[:60])
    if kind in ("model_type", "dict_type"):
        return f"expected keys and values below it, as in config/reference.yaml, but got {shown}."
    if value is None:
        return "has no value. Give one, or remove the line."
    message = details["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if isinstance(value, dict):  # the problem is with a whole section
        return f"{message}."
    return f"{message}, but got {shown}."


def _suggest_key(path: Sequence[str]) -> str:
    """Offer the same key in another section, or else the nearest key of its own section."""
    *parents, unknown = path
    for known in _all_keys(Config):
        if known.rpartition(".")[2] == unknown:
            return f"Did you mean '{known}'?"
    section: type[Section] = Config
    for parent in parents:
        if parent in section.model_fields:  # and not a column's name or a position in a list
            section = section_in(section.model_fields[parent].annotation) or section
    return suggest(unknown, section.model_fields)


def _all_keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        inner = section_in(field.annotation)
        if inner:
            yield from _all_keys(inner, prefix=f"{prefix}{name}.")
