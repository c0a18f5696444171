"""The names that an export reads and writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from riskrules.core.errors import InputError, suggest
from riskrules.core.text import spelling_key
from riskrules.export.expression_parts import worked_out
from riskrules.model.base import BaseModel

HASH_OUTPUT = "model_sha256"


@dataclass(frozen=True, kw_only=True)
class Naming:
    table: str = "applications"
    prefix: str = ""  # of every output
    production: Mapping[str, str] = field(default_factory=dict)  # by the name in training
    lowercase: bool = False
    passed: tuple[str, ...] = ()  # the id and the kept columns
    hash_column: bool = False  # whether the SELECT also returns the model's hash
    view: str | None = None  # by default the table's name, with an ending for the kind of model
    replaces_view: bool = False

    @staticmethod
    def of(
        model: BaseModel,
        table: str | None = None,
        prefix: str | None = None,
        columns: Mapping[str, str] | None = None,
        lowercase: bool | None = None,
        keep: Sequence[str] = (),
        *,
        hash_column: bool = False,
        view: str | None = None,
        replaces_view: bool = False,
    ) -> "Naming":
        """The model's stored settings, with any that are given here in their place."""
        stored = model.metadata
        passed = tuple(dict.fromkeys(name for name in (model.spec.id, *keep) if name))
        known = [*stored.offered, *(column.name for column in model.inputs), *model.derivations.by_name, *passed]
        renamed = {_known_name(old, known): new for old, new in (columns or {}).items()}
        return Naming(
            table=table or stored.table,
            prefix=stored.prefix if prefix is None else prefix,
            production=stored.production_names | renamed,
            lowercase=stored.lowercase if lowercase is None else lowercase,
            passed=passed,
            hash_column=hash_column,
            view=view,
            replaces_view=replaces_view,
        )

    def input(self, name: str) -> str:
        return self.production.get(name) or self._cased(name)

    def output(self, name: str) -> str:
        return self._cased(self.prefix + name)

    def columns(self, model: BaseModel, *, beside: Iterable[str] = ()) -> dict[str, str]:
        """The name of each input and derived column, for a language in which any name will do."""
        inputs = {column.name: self.input(column.name) for column in model.inputs}
        wishes = {name: self.input(name) for name in worked_out(model)}
        return inputs | free_names(wishes, taken=[*inputs.values(), *beside], stem="derived")

    def returned(self, model: BaseModel) -> dict[str, type]:
        """The outputs of the SELECT, each with the type of its values."""
        return model.output_types | ({HASH_OUTPUT: str} if self.hash_column else {})

    def _cased(self, name: str) -> str:
        return name.lower() if self.lowercase else name


def _known_name(given: str, known: Sequence[str]) -> str:
    """The column that the user means, who may have spelt it in another case."""
    if given in known:
        return given
    by_key = {spelling_key(name): name for name in known}
    if spelling_key(given) not in by_key:
        raise InputError(f"The model has no column '{given}' to rename. {suggest(given, by_key.values())}")
    return by_key[spelling_key(given)]


def free_names(
    wishes: Mapping[str, str], *, taken: Iterable[str], stem: str, is_allowed: Callable[[str], bool] = bool
) -> dict[str, str]:
    """For values that only the export sees. Each gets its wish or, where it cannot, a numbered name."""
    taken = {name.lower() for name in taken}
    names = {}
    for number, (name, wish) in enumerate(wishes.items(), 1):
        is_free = is_allowed(wish) and wish.lower() not in taken
        names[name] = wish if is_free else f"riskrules_{stem}_{number}"
        taken.add(names[name].lower())
    return names


def check_no_clash(names: Iterable[str], *, mend: str) -> None:
    """Most engines ignore case in names, so names must differ in more than that."""
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            raise InputError(f"Two columns would be named '{seen[name.lower()]}' and '{name}'. {mend}")
        seen[name.lower()] = name


def check_outputs(passed: Iterable[str], outputs: Iterable[str]) -> None:
    """Raise if an output would take the name of a column that stands beside it."""
    check_no_clash([*passed, *outputs], mend="Set export.prefix (--prefix) to rename the model's outputs.")
