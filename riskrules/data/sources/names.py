"""Matching the column names that users type to those in the table."""

import re
from collections.abc import Iterable, Sequence

from riskrules.core.errors import InputError, SettingError, listing, suggest
from riskrules.core.text import spelling_key


def matches(wanted: str, names: Iterable[str]) -> list[str]:
    """The exact name, or else all that differ from it only in case or outer spaces."""
    names = list(names)
    return [wanted] if wanted in names else [name for name in names if spelling_key(name) == spelling_key(wanted)]


def find(wanted: str, names: Iterable[str]) -> str | None:
    """An optional column's name in the table."""
    found = matches(wanted, names)
    return found[0] if len(found) == 1 else None


def is_unnamed(name: str) -> bool:
    """Whether the reader, or pandas before it, made the name up for a column that had none."""
    return bool(re.fullmatch(r"(?:column_|unnamed: |level_)\d+(?:\.\d+)?|__index_level_\d+__|", spelling_key(name)))


def any_named(names: Iterable[str]) -> bool:
    """Whether the table has a header, so that a column without a name is an exception."""
    return not all(map(is_unnamed, names))


def locate(wanted: Sequence[str], names: Sequence[str], source: str) -> dict[str, str]:
    """Each wanted column's name in this table."""
    found = {name: matches(name, names) for name in wanted}
    for name, options in found.items():
        if len(options) > 1:
            raise InputError(f"{source}: '{name}' could be any of the columns {listing(options)}. Rename one.")
    absent = [name for name, options in found.items() if not options]
    if absent:
        mend = suggest(absent[0], [name for name in names if name not in wanted] or names)
        noun = "columns" if len(absent) > 1 else "column"
        raise InputError(f"{source} lacks the {noun} {listing(absent, 20)}. Add or rename it. {mend}")
    return {name: options[0] for name, options in found.items()}


def resolve(key: str, wanted: str, names: Sequence[str]) -> str:
    """The table's name for a column that the setting `key` names."""
    found = matches(wanted, names)
    if len(found) > 1:
        raise SettingError(key, f"'{wanted}' could be any of the columns {listing(found)}. Spell one exactly.")
    if not found:
        raise SettingError(key, f"there is no column '{wanted}'. {suggest(wanted, names)}")
    return found[0]


def check_distinct(source: str, names: Sequence[str]) -> None:
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if first.setdefault(name, position) != position:
            raise InputError(
                f"{source}: column {first[name]} and column {position} are both named '{name}'. Rename or remove one."
            )
