"""The names that an export reads and writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from riskrules.core.errors import InputError, suggest
from riskrules.core.text import spelling_key
from riskrules.model.base import BaseModel


@dataclass(frozen=True)
class Naming:
    table: str = "applications"
    prefix: str = ""
    production: Mapping[str, str] = field(default_factory=dict)
    lowercase: bool = False
    passed: tuple[str, ...] = ()  # the id and the kept columns

    @staticmethod
    def of(
        model: BaseModel,
        table: str | None = None,
        prefix: str | None = None,
        columns: Mapping[str, str] | None = None,
        lowercase: bool | None = None,
        keep: Sequence[str] = (),
    ) -> "Naming":
        """The model's stored settings, with any that are given here in their place."""
        metadata = model.metadata
        passed = tuple(dict.fromkeys(filter(None, (model.spec.id, *keep))))
        known = {spelling_key(name): name for name in (*metadata.offered, *(c.name for c in model.inputs), *passed)}
        production = dict(metadata.production_names)
        for old, new in (columns or {}).items():
            if spelling_key(old) not in known:
                raise InputError(f"The model has no column '{old}' to rename. {suggest(old, known.values())}")
            production[old if old in known.values() else known[spelling_key(old)]] = new
        lower = metadata.lowercase if lowercase is None else lowercase
        return Naming(table or metadata.table, metadata.prefix if prefix is None else prefix, production, lower, passed)

    def input(self, name: str) -> str:
        return self.production.get(name) or (name.lower() if self.lowercase else name)

    def output(self, name: str) -> str:
        return (self.prefix + name).lower() if self.lowercase else self.prefix + name


def check_no_clash(names: Sequence[str], mend: str) -> None:
    """Most engines ignore case in names, so names must differ in more than that."""
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            raise InputError(f"Two columns would be named '{seen[name.lower()]}' and '{name}'. {mend}")
        seen[name.lower()] = name


def check_outputs(passed: Sequence[str], outputs: Sequence[str]) -> None:
    check_no_clash([*passed, *outputs], "Set export.prefix (--prefix) to rename the model's outputs.")
