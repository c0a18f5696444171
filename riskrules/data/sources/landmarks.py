"""What a config or a model says of a table before it is read."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from riskrules.core.text import spelling_key
from riskrules.data.types.numbers import is_number, marker_keys


@dataclass(frozen=True, kw_only=True)
class Landmarks:
    """They show the header, settle a doubtful encoding, and keep a loan from being taken for a title or a total."""

    names: Sequence[str] = ()  # that the header should hold
    id: str | None = None
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)  # per column; outcomes too
    missing: Sequence[str] = ()
    inputs: Sequence[str] = ()  # in a table of these columns alone, a row of empty cells is an applicant

    @cached_property
    def _name_keys(self) -> set[str]:
        return set(map(spelling_key, self.names))

    @cached_property
    def _category_keys(self) -> dict[str, set[str]]:
        return {spelling_key(name): set(map(spelling_key, words)) for name, words in self.categories.items()}

    @cached_property
    def _blank_keys(self) -> set[str]:
        return set(marker_keys(self.missing))

    @cached_property
    def words(self) -> set[str]:
        """Every known name and value, as `spelling_key` writes it."""
        return self._name_keys.union(self._blank_keys, *self._category_keys.values())

    def names_in(self, row: Iterable[str]) -> int:
        return len(set(map(spelling_key, row)) & self._name_keys)

    def are_all_in(self, row: Iterable[str]) -> bool:
        return self.names_in(row) == len(self._name_keys)

    def is_id(self, column: str) -> bool:
        return self.id is not None and spelling_key(column) == spelling_key(self.id)

    def is_blank(self, cell: str) -> bool:
        return spelling_key(cell) in self._blank_keys

    def is_word(self, cell: str) -> bool:
        return not self.is_blank(cell) and not is_number(cell)

    def is_category(self, column: str, cell: str) -> bool:
        """Only words count, since a total can equal a numeric code."""
        return spelling_key(cell) in self._category_keys.get(spelling_key(column), ()) and not is_number(cell)
