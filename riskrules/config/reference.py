"""Writes config/reference.yaml and config/schema.json: `python -m riskrules.config.reference config`."""

import json
import sys
import typing
from collections.abc import Iterator
from pathlib import Path

from riskrules.config.fields import Section
from riskrules.config.loading import section_in
from riskrules.config.schema import Config

_OPENINGS: dict[object, str] = {dict: "NAME:", tuple: "-"}
_EXAMPLES = {"path": "loans.csv", "column": "overdue"}


def json_schema() -> str:
    return json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False) + "\n"


def reference_yaml() -> str:
    head = [
        "# yaml-language-server: $schema=schema.json",
        "# Every key, with its default. Only data.path and target.column are required.",
    ]
    return "\n".join([*head, *_lines(Config, "")]) + "\n"


def _lines(section: type[Section], indent: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        inner = section_in(field.annotation)
        if not indent:
            yield ""
        yield f"{indent}# {field.description}"
        if inner and (field.is_required() or isinstance(field.default, Section)):
            yield f"{indent}{name}:"
            yield from _lines(inner, indent + "  ")
            continue
        shown = _EXAMPLES.get(name, "...") if field.is_required() or name == "path" else json.dumps(field.default)
        yield f"{indent}{name}: {shown}"
        if inner:
            opening = _OPENINGS.get(typing.get_origin(field.annotation))
            body = [f"  {opening}", *_lines(inner, "    ")] if opening else _lines(inner, "  ")
            yield from (f"{indent}#{line}" for line in body)


if __name__ == "__main__":
    Path(sys.argv[1], "reference.yaml").write_text(reference_yaml(), encoding="utf-8")
    Path(sys.argv[1], "schema.json").write_text(json_schema(), encoding="utf-8")
