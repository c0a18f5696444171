"""What the page sends for an edit, and what an edit gives back."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from riskrules.config import Config, load_config
from riskrules.core.errors import SettingError
from riskrules.core.text import T, Words

Option = TypeVar("Option", bound=str)


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    action: str
    revision: int  # of the page on which it was filled in
    fields: dict[str, list[str]] = {}

    def texts(self, name: str) -> list[str]:
        """Without the empty ones."""
        return [text.strip() for text in self.fields.get(name, ()) if text.strip()]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def choice(self, name: str, options: Collection[Option]) -> Option:
        """Exactly as it was sent, since a column's name can end in a space."""
        given = next(iter(self.fields.get(name, ())), "")
        for option in options:
            if option == given:
                return option
        raise SettingError(name, T("the page is out of date. Reload it."))

    def position(self, name: str, count: int) -> int:
        """One of range(count)."""
        return int(self.choice(name, [str(position) for position in range(count)]))


@dataclass(frozen=True, kw_only=True)
class Edit:
    config: Config
    words: Words  # what was done
    remark: Words | None = None  # on what else that did


def with_settings(config: Config, **sections: object) -> Config:
    """The config with these sections, checked as one from a file is."""
    return load_config(config.model_dump() | sections).config


def with_reason(config: Config, setting: str, why: str) -> Config:
    """For a setting that has no `why` of its own. An empty reason removes it."""
    reasons = config.why | {setting: why}
    return with_settings(config, why={key: text for key, text in reasons.items() if text})
