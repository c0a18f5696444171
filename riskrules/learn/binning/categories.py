"""Which spellings of a column form a category of their own, and which are too rare for that."""

from collections.abc import Mapping
from dataclasses import replace

from riskrules.core.text import spelling_key
from riskrules.model.schema import BLANK, Category, Column
from riskrules.model.spellings import match_spellings


def with_categories(column: Column, counts: Mapping[str, int], *, min_rows: int, limit: int | None) -> Column:
    """The column with its categories and its spellings of a blank, from each spelling's training rows.

    The `limit` most frequent words with at least `min_rows` rows become categories.
    """
    spellings_of: dict[str, list[str]] = {}  # by word, which is the key that its spellings share
    for spelling in counts:
        spellings_of.setdefault(spelling_key(spelling), []).append(spelling)
    blanks = set(column.blanks)
    for blank in column.blanks:
        blanks.update(spellings_of.pop(spelling_key(blank), ()))

    rows_of = {word: sum(counts[spelling] for spelling in spellings) for word, spellings in spellings_of.items()}
    frequent = [word for word, rows in rows_of.items() if rows >= min_rows]
    frequent = sorted(frequent, key=lambda word: (-rows_of[word], word))[:limit]
    if column.storage in ("integer", "float"):
        frequent.sort(key=lambda word: (float(word), word))
    else:
        frequent.sort()

    labels = []
    members = []
    for word in frequent:
        spellings = spellings_of.pop(word)
        label = min(spellings, key=lambda spelling: (-counts[spelling], spelling)).strip()
        labels.append(label)
        # The label is a spelling too, or a printed rule would miss the very word that it shows.
        members.append({label, *spellings})

    rare = [spelling for spellings in spellings_of.values() for spelling in spellings]
    _add_equivalent_spellings(rare, members, blanks)
    categories = [
        Category(label=label, spellings=tuple(sorted(spellings)))
        for label, spellings in zip(labels, members, strict=True)
    ]
    return replace(column, categories=tuple(categories), blanks=tuple(sorted(blanks)))


def _add_equivalent_spellings(rare: list[str], members: list[set[str]], blanks: set[str]) -> None:
    """Add each rare spelling to the category's `members`, or to the `blanks`, that scoring would read it as.

    Scoring reads a rare 'yes' as a known 'Y', so the exports must list it there.
    """
    meaning_of = dict.fromkeys(blanks, BLANK)
    for position, spellings in enumerate(members):
        meaning_of.update(dict.fromkeys(spellings, position))
    for spelling, meaning in zip(rare, match_spellings(rare, meaning_of), strict=True):
        if meaning == BLANK:
            blanks.add(spelling)
        elif meaning is not None:
            members[meaning].add(spelling)
