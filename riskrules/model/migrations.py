"""Older model files, rewritten on reading into today's format. Each step raises the format by one."""

from collections.abc import Callable
from typing import Any

from riskrules.core.dates import DAY_FIRST
from riskrules.core.text import number_spelling

Body = dict[str, Any]


def _from_format_1(body: Body) -> Body:
    """Format 1 kept the reading settings loose in `about`, and its columns did not list every blank code."""
    about = dict(body["about"])
    spec = {key: about.pop(key) for key in ("target", "missing", "id", "date", "weight") if key in about}
    date_format = about.pop("date_format", None)
    spec["fields"] = []
    if "date" in spec:
        # Format 1 also wrote day-first where the dates settled nothing.
        known_format = None if date_format == DAY_FIRST else date_format
        spec["fields"].append({"name": spec["date"], "type": "date", "date_format": known_format})
    if "weight" in spec:
        spec["fields"].append({"name": spec["weight"], "type": "float", "decimal": "."})
    columns = [_with_blank_codes(column, spec.get("missing", [])) for column in body["columns"]]
    return body | {"about": about | {"spec": spec}, "columns": columns}


def _with_blank_codes(column: Body, missing: list[str]) -> Body:
    if column.get("terms") or column["storage"] == "boolean":
        return column
    codes = missing if column["storage"] == "text" else filter(None, map(number_spelling, missing))
    return column | {"blanks": sorted({*column.get("blanks", ()), *codes})}


_STEPS: dict[int, Callable[[Body], Body]] = {1: _from_format_1}


def migrated(body: Body, version: int) -> Body:
    """The body of a model file of this format version, in today's format."""
    while version in _STEPS:
        body = _STEPS[version](body)
        version += 1
    return body
