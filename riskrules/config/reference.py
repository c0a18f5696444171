"""Writes config/reference.yaml and config/schema.json: `python -m riskrules.config.reference config`."""

import json
import sys
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic.fields import FieldInfo

from riskrules.config.fields import Section, section_in
from riskrules.config.schema import Config

_INDENT = "  "
# The line that opens one entry in a dict or a list of sections.
_ENTRY_OPENINGS: dict[object, str] = {dict: "NAME:", tuple: "-"}
# Shown in place of a default, so that the reference is a config that loads.
_EXAMPLES = {"data.path": "loans.csv", "target.column": "overdue"}


def json_schema() -> str:
    return json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False) + "\n"


def reference_yaml() -> str:
    lines = [
        "# yaml-language-server: $schema=schema.json",
        "# Every key, with its default. Only data.path and target.column are required.",
    ]
    for name, field in Config.model_fields.items():
        lines.append("")
        lines.extend(_key_lines(name, field))
    return "\n".join(lines) + "\n"


def _key_lines(key: str, field: FieldInfo) -> Iterator[str]:
    """The description and default of a dotted key, and the keys below it."""
    name = key.rpartition(".")[2]
    section = section_in(field.annotation)
    yield f"# {field.description}"
    if section is None:
        yield f"{name}: {_shown_value(key, field)}"
    elif field.is_required() or isinstance(field.default, Section):
        yield f"{name}:"
        yield from _section_lines(key, section)
    else:
        # By default there is no such section, so its keys are shown as a comment.
        yield f"{name}: {_shown_value(key, field)}"
        lines = _section_lines(key, section)
        opening = _ENTRY_OPENINGS.get(typing.get_origin(field.annotation))
        if opening:
            lines = [_INDENT + line for line in (opening, *lines)]
        yield from (f"#{line}" for line in lines)


def _section_lines(key: str, section: type[Section]) -> list[str]:
    lines = []
    for name, field in section.model_fields.items():
        lines += [_INDENT + line for line in _key_lines(f"{key}.{name}", field)]
    return lines


def _shown_value(key: str, field: FieldInfo) -> str:
    if key in _EXAMPLES:
        return _EXAMPLES[key]
    return "..." if field.is_required() else json.dumps(field.default)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "reference.yaml").write_text(reference_yaml(), encoding="utf-8")
    (folder / "schema.json").write_text(json_schema(), encoding="utf-8")
