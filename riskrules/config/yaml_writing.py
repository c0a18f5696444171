"""Settings as a person would type them in a config."""

import json
import re
from collections.abc import Iterable
from typing import Any

from riskrules.core.text import number_spelling, plain_number

_INDENT = 2
_PLAIN_TEXT = re.compile(r"[^\W\d][\w .'<>=+*/()-]*(?<! )")


def holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def setting_lines(key: str, value: Any, *, indent: int) -> str:
    """A line for each setting of a section, and for each record of a list."""
    head = f"{' ' * indent}{on_one_line(key)}:"
    if isinstance(value, dict) and value:
        return f"{head}\n" + "".join(setting_lines(own, item, indent=indent + _INDENT) for own, item in value.items())
    if holds_records(value):
        return f"{head}\n{item_lines(value, indent=indent + _INDENT)}"
    return f"{head} {on_one_line(value)}\n"


def item_lines(items: Iterable[Any], *, indent: int) -> str:
    return "".join(f"{' ' * indent}- {on_one_line(item)}\n" for item in items)


def on_one_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{on_one_line(key)}: {on_one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(on_one_line, value))}]"
    if isinstance(value, float):
        return plain_number(value)
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _text(text: str) -> str:
    """In quotes only where it needs them. A config reads every scalar as text, so a cut needs none."""
    is_plain = _PLAIN_TEXT.fullmatch(text) and text.lower() not in ("null", "true", "false")
    if is_plain or number_spelling(text) == text:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else ascii(letter).strip("'") for letter in quoted)
