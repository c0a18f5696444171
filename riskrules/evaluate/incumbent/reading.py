"""What the incumbent's column holds: a score, a grade or a PD, which way it runs, and its bands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl
from pydantic import TypeAdapter, ValidationError

from riskrules.config.fields import Number
from riskrules.config.incumbent_settings import IncumbentKind, IncumbentSettings
from riskrules.config.schema import ColumnSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError, listing
from riskrules.core.samples import ROW_STATUSES, Batch
from riskrules.core.text import plain_number
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.special import declared_codes
from riskrules.data.sample.special_codes import special_codes
from riskrules.evaluate.incumbent.edges import band_edges
from riskrules.evaluate.incumbent.grades import graded_incumbent, no_direction, nothing_rated
from riskrules.learn.rare import RARE_ROWS
from riskrules.model.incumbent import Incumbent, rated_values
from riskrules.model.metadata import Metadata
from riskrules.model.schema import Column

_HIGHEST_NUMBERED_GRADE = 30
_ROWS_FOR_CODES = 100_000
_CODE_GAP = 0.2  # of the range of the other values


def read_incumbent(loans: Loans) -> Incumbent | None:
    """None where the config names none. The outcomes play no part, so they cannot turn it round."""
    settings = loans.config.incumbent
    if not settings:
        return None
    name = settings.column
    if name == loans.target.column:
        raise SettingError("incumbent.column", f"'{name}' is the outcome. Name the score, grade or PD in use today.")
    field = loans.table.require(name)
    if field.type == "empty":
        raise nothing_rated(name)
    if field.type in ("date", "other"):
        raise SettingError("incumbent.column", f"'{name}' holds dates or objects, not a score, a grade or a PD.")

    own = loans.config.features.columns.get(name, ColumnSettings())
    is_graded = not field.is_number or own.declared_type == "category"
    if is_graded and settings.kind in ("score", "pd"):
        raise SettingError(
            "incumbent.kind",
            f"column '{name}' is read as categories, not numbers. Remove kind, or give the column type: number in "
            "features.columns, and put any words for a blank in data.missing.",
        )
    if is_graded or settings.kind == "grade":
        return graded_incumbent(loans, settings)

    column = Column(name=name, kind="number", storage="float", special=declared_codes(name, loans.table, loans.config))
    counted = pl.concat(loans.batches([name]).reduce(partial(_count_values, column=column), add))
    counted = counted.group_by("value").sum().sort("value")
    if counted.is_empty():
        raise nothing_rated(name)
    values = counted["value"].to_numpy()
    rows = counted["count"].to_numpy()
    kind = settings.kind or _kind_of(values, settings)
    if kind == "grade":
        return graded_incumbent(loans, settings)

    codes = () if kind == "pd" else _suspected_codes(values, rows)
    if kind == "pd":
        _check_pds(name, values)
    incumbent = Incumbent(
        metadata=Metadata(spec=loans.spec),
        columns=(column,),
        kind=kind,
        higher=_direction(kind, settings, own, codes),
        edges=band_edges(values, rows),
        suspected_codes=codes,
    )
    return incumbent if settings.cutoff is None else replace(incumbent, cutoff=_cutoff(settings.cutoff, kind))


def _count_values(batch: Batch, column: Column) -> list[pl.DataFrame]:
    values = rated_values(column, batch.frame)
    is_counted = ~np.isnan(values) & (batch.roles.row_status != ROW_STATUSES.index("filtered"))
    return [pl.Series("value", values[is_counted]).value_counts()]


def _kind_of(values: Array, settings: IncumbentSettings) -> IncumbentKind:
    """`values` are distinct and rising."""
    if values[0] >= 0 and values[-1] <= _HIGHEST_NUMBERED_GRADE and (values % 1 == 0).all():
        return "grade"
    are_shares = values[0] >= 0 and values[-1] <= 1
    return "pd" if are_shares and settings.higher != "safer" else "score"


def _suspected_codes(values: Array, rows: Array) -> tuple[float, ...]:
    """Those that any input would be suspected of, and a common value far beyond either end of a fine scale.

    The latter finds 0 or 999 among scores of 300 to 850, and -1 among PDs.
    """
    places = np.linspace(1, rows.sum(), min(rows.sum(), _ROWS_FOR_CODES))
    codes = set(special_codes(pl.Series(values[np.searchsorted(np.cumsum(rows), places)])))
    if len(values) > _HIGHEST_NUMBERED_GRADE:
        spread = values[-2] - values[1]
        for end, neighbour in ((0, 1), (-1, -2)):
            is_apart = abs(values[end] - values[neighbour]) > _CODE_GAP * spread
            if is_apart and rows[end] >= RARE_ROWS and values[end] % 1 == 0:
                codes.add(float(values[end]))
    return tuple(sorted(codes))


def _check_pds(name: str, values: Array) -> None:
    if values[0] < 0 or values[-1] > 1:
        side = "under 0" if values[0] < 0 else "above 1"
        raise SettingError(
            "incumbent.kind",
            f"a PD lies between 0 and 1, but column '{name}' holds values {side}. List any codes in "
            f"features.special. If 3.5 means 3.5%, name a derived column, as in derive: {{old_pd: {name} / 100}}.",
        )


def _direction(
    kind: IncumbentKind, settings: IncumbentSettings, own: ColumnSettings, codes: Sequence[float]
) -> Literal["riskier", "safer"]:
    if settings.higher:
        return settings.higher
    if kind == "pd":
        return "riskier"
    if own.monotone:
        return "riskier" if own.monotone == "increasing" else "safer"
    cause = f"column '{settings.column}' holds scores, which can run either way"
    if codes:
        cause += f" (if {listing(map(plain_number, codes))} is a code, list it in features.special)"
    raise no_direction(cause)


def _cutoff(written: str, kind: IncumbentKind) -> float:
    try:
        cutoff = TypeAdapter(Number).validate_python(written)
    except ValidationError:
        raise SettingError("incumbent.cutoff", f"the column holds numbers, but '{written}' is none.") from None
    if kind == "pd" and not 0 <= cutoff <= 1:
        shown = plain_number(cutoff)
        raise SettingError("incumbent.cutoff", f"a PD lies between 0 and 1. For {shown} per cent, write {shown}%.")
    return cutoff
