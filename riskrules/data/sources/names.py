"""Matching the column names that users type to those in the table."""

from collections.abc import Iterable, Sequence

from riskrules.errors import InputError, SettingError, listing, suggest
from riskrules.text import spelling_key


def matches(wanted: str, names: Iterable[str]) -> list[str]:
    """The exact name, or else all that differ from it only in case or outer spaces."""
    names = list(names)
    return [wanted] if wanted in names else [name for name in names if spelling_key(name) == spelling_key(wanted)]


def resolve(key: str, wanted: str, names: Sequence[str], hint: str = "") -> str:
    found = matches(wanted, names)
    if len(found) > 1:
        raise SettingError(key, f"'{wanted}' could be any of the columns {listing(found)}. Spell one exactly.")
    if not found:
        raise SettingError(key, f"there is no column '{wanted}'. {suggest(wanted, names)}{hint}")
    return found[0]


def check_distinct(source: str, names: Sequence[str]) -> None:
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if first.setdefault(name, position) != position:
            raise InputError(
                f"{source}: column {first[name]} and column {position} are both named '{name}'. Rename or remove one."
            )
