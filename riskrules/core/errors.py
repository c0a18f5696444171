"""The errors that users meet, and the helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

from riskrules.core.text import Words


class RiskRulesError(Exception):
    """An error whose message says what is wrong and how to put it right."""

    exit_status = 2


class InputError(RiskRulesError, ValueError):
    """Bad data, config or arguments."""


class SettingError(InputError):
    """A setting that does not fit the data. The config loader can add its file and line."""

    place = ""  # such as "config.yaml, line 4: "

    def __init__(self, key: str, problem: Words) -> None:
        """A problem that an edit in the studio can cause is a message of the catalogue, so that it is translated."""
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}{self.key}: {self.problem}"


class CheckFailed(RiskRulesError):
    """The work ran, and one of its checks failed."""

    exit_status = 1


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists the first few."""
    by_key = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_key, n=1, cutoff=0.6)
    if close:
        return f"Did you mean '{by_key[close[0]]}'?"
    return f"Choose from: {listing(by_key.values(), limit=12)}."


def listing(items: Iterable[object], limit: int = 6) -> str:
    """The first few items in quotes, and a count of the rest."""
    texts = [str(item) for item in items]
    shown = ", ".join(f"'{text[:60]}'" for text in texts[:limit]) or "(none)"
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a package that only one of the extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"This needs the package '{module}'. Install riskrules with its '{extra}' extra.") from None
