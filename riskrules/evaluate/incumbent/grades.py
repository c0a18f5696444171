"""An incumbent that gives grades: their order, which way it runs, and their place on the master scale."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, cast

import numpy as np

from riskrules.config.schema import ColumnSettings, IncumbentSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError, listing, suggest
from riskrules.core.ordering import has_natural_order, natural_order
from riskrules.core.samples import ROW_STATUSES, Batch
from riskrules.core.text import number_spelling, spelling_key
from riskrules.data.sample.levels import MOST_LEVELS, with_levels
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.special import declared_codes
from riskrules.data.types.numbers import BLANK_MARKERS
from riskrules.learn.rating import grades_of
from riskrules.model.incumbent import Incumbent
from riskrules.model.metadata import Metadata
from riskrules.model.schema import Column, Storage, factorize, spell
from riskrules.model.spellings import code_key

# These mean that a loan has no grade, unless the config lists them as one.
_UNRATED_WORDS = BLANK_MARKERS | {"nr", "n/r", "unrated", "not rated", "unknown", "未评级", "无评级"}
# As the rating agencies write grades: AAA, AA+, BBB- and C, or Aaa, Aa1 and Baa3.
_AGENCY_GRADE = re.compile(r"(?P<letters>([a-h])(?:\2{0,2}|a{1,2})) ?(?P<notch>[+\-−]?|[1-3])")
_NOTCHES = {"+": 1, "": 2, "-": 3, "−": 3, "1": 1, "2": 2, "3": 3}
_LETTER_GRADE = re.compile(r"(?:[a-z]{4,} )?[a-z] ?[0-9]{0,2}[级类档]?")  # as B, B2 or Grade B
_MOST_SPELLINGS = 20 * MOST_LEVELS


class _Order(NamedTuple):
    levels: Sequence[str]
    starts_safest: bool  # False where that is not known


def graded_incumbent(loans: Loans, settings: IncumbentSettings) -> Incumbent:
    name = settings.column
    own = loans.config.features.columns.get(name, ColumnSettings())
    master_scale = {code_key(grade): position for position, grade in enumerate(loans.config.grades)}
    listed = () if isinstance(own.order, str) else own.order
    blank_keys = _UNRATED_WORDS.difference(master_scale, map(code_key, listed))
    # Among numbers, a code word is held as the number that stands in for it.
    special = (*own.special, *loans.config.features.special, *declared_codes(name, loans.table, loans.config))
    blank_keys |= {code_key(spell(code)) for code in (*special, *loans.config.data.missing)}

    rows = loans.batches([name]).reduce(partial(_count_spellings, name=name), add)
    blanks = tuple(spelling for spelling in rows if code_key(spelling) in blank_keys)
    # The commonest spelling of a grade stands for it.
    by_key = {code_key(spelling): spelling.strip() for spelling, _ in reversed(Counter(rows).most_common())}
    held = [spelling for key, spelling in by_key.items() if key not in blank_keys]
    if not held:
        raise nothing_rated(name)
    if len(held) > MOST_LEVELS:
        raise _too_many(name)

    order = _Order(listed, starts_safest=False) if listed else _order_of(held, settings, master_scale)
    column = _ordered_column(loans, name, levels=order.levels, blanks=blanks)
    keys = [code_key(category.label) for category in column.categories]
    places = [master_scale[key] for key in keys] if set(keys) <= set(master_scale) else []
    higher = settings.higher or _direction(name, order, own, places)
    return Incumbent(
        metadata=Metadata(spec=loans.spec),
        columns=(column,),
        kind="grade",
        higher=higher,
        edges=tuple(position + 0.5 for position in range(1, len(keys))),
        cutoff=_cutoff(settings.cutoff, column),
        grades=grades_of(loans.config) if places else (),
        grade_of_band=tuple(places if higher == "riskier" else reversed(places)),
    )


def _count_spellings(batch: Batch, name: str) -> dict[str, int]:
    spellings, positions = factorize(batch.frame[name])
    is_kept = batch.roles.row_status != ROW_STATUSES.index("filtered")
    rows = np.bincount(positions[is_kept], minlength=len(spellings))[: len(spellings)]
    if np.count_nonzero(rows) > _MOST_SPELLINGS:
        raise _too_many(name)
    return {spellings[position]: int(rows[position]) for position in np.flatnonzero(rows).tolist()}


def _order_of(held: Sequence[str], settings: IncumbentSettings, master_scale: Mapping[str, int]) -> _Order:
    """The order that the grades themselves show, unless a master scale that names them all has another."""
    shown = _shown_order(held, settings)
    if set(map(code_key, held)) <= set(master_scale):
        safest_first = sorted(held, key=lambda grade: master_scale[code_key(grade)])
        if not shown or shown.levels not in (safest_first, safest_first[::-1]):
            # Such words are neither high nor low, so they stand as `higher` describes them.
            return _Order(safest_first[::-1] if settings.higher == "safer" else safest_first, starts_safest=False)
    if shown:
        return shown
    raise SettingError(
        "incumbent.column",
        f"the grades in column '{settings.column}' do not show their order: {listing(natural_order(held), 12)}. List "
        f"them from the lowest to the highest, as in features.columns: {{'{settings.column}': {{order: [low, medium, "
        "high]}}. Put any words for an unrated loan in data.missing.",
    )


def _shown_order(held: Sequence[str], settings: IncumbentSettings) -> _Order | None:
    keys = list(map(spelling_key, held))
    if all(map(number_spelling, held)):
        return _Order(sorted(held, key=float), starts_safest=False)
    if set(keys) <= {"false", "true"}:
        return _Order(sorted(held, key=spelling_key), starts_safest=False)
    if all(map(_AGENCY_GRADE.fullmatch, keys)):
        # Some call AAA the highest grade and some the first, but to nobody is it the riskiest.
        ends_safest = settings.higher == "safer" and any(key[:2].isalpha() and len(key) > 1 for key in keys)
        return _Order(sorted(held, key=_agency_place, reverse=ends_safest), starts_safest=not ends_safest)
    if has_natural_order(held):
        levels = natural_order(held)
        are_letters = all(map(_LETTER_GRADE.fullmatch, keys))
        return _Order(levels, starts_safest=are_letters and bool(re.search(r"(^| )a", spelling_key(levels[0]))))
    return None


def _agency_place(grade: str) -> tuple[str, int, int]:
    """More letters are safer, so AAA comes before A, and Baa before B."""
    found = _AGENCY_GRADE.fullmatch(spelling_key(grade))
    assert found
    return found["letters"][0], -len(found["letters"]), _NOTCHES[found["notch"]]


def _ordered_column(loans: Loans, name: str, *, levels: Sequence[str], blanks: tuple[str, ...]) -> Column:
    """The column as an input with this order would be read: in any spelling, and with no level outside the order."""
    config = loans.config
    features = config.features.model_copy(update={"columns": {name: ColumnSettings(order=tuple(levels))}})
    field = loans.table.fields[name]
    column = Column(name=name, kind="category", storage=cast(Storage, field.type), is_ordered=True, blanks=blanks)
    (column,) = with_levels([column], replace(loans, config=config.model_copy(update={"features": features})))
    return column


def _direction(name: str, order: _Order, own: ColumnSettings, places: Sequence[int]) -> Literal["riskier", "safer"]:
    """Where the config leaves `higher` out. `places` are those of the levels on the master scale, if it has them."""
    if own.monotone:
        return "riskier" if own.monotone == "increasing" else "safer"
    if places:
        return "riskier" if places[0] <= places[-1] else "safer"
    if order.starts_safest:
        return "riskier"
    first, *_, last = order.levels[0], *order.levels
    raise no_direction(f"the grades in column '{name}' run from '{first}' to '{last}', and either could be the safest")


def _cutoff(written: str | None, column: Column) -> float | None:
    if written is None:
        return None
    labels = [category.label for category in column.categories]
    positions = {code_key(label): position for position, label in enumerate(labels, 1)}
    if code_key(written) not in positions:
        raise SettingError("incumbent.cutoff", f"'{written}' is none of the grades. {suggest(written, labels)}")
    return float(positions[code_key(written)])


def no_direction(cause: str) -> SettingError:
    return SettingError("incumbent", f"{cause}. Add higher: riskier or higher: safer.")


def nothing_rated(name: str) -> SettingError:
    return SettingError("incumbent.column", f"column '{name}' rates no loan: it holds only blanks and special codes.")


def _too_many(name: str) -> SettingError:
    return SettingError(
        "incumbent.column",
        f"column '{name}' has more than {MOST_LEVELS} grades, the limit. If it is a score, give it type: number in "
        "features.columns.",
    )
