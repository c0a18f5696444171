"""The age check: would applicants of 62 and over fare better if, all else equal, they were younger?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.names import sounds_like_age
from riskrules.core.text import T, Words, sentences
from riskrules.data.sample.ages import ELDERLY_FROM, AgeScale
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.row_samples import RowSample
from riskrules.model.schema import Column

AGE = Check(
    "age",
    T("Age"),
    T("Exclude the column, or set monotone on it so that risk cannot rise with age (US Regulation B, 1002.6(b)(2))."),
)

_ROWS = 5_000
_YOUNGER_AGES = 24  # how many are tried
# A penalty matters if it costs so many of the elderly their approval, or raises their PDs by this factor.
_MATERIAL_LOSS = 0.02
_MATERIAL_FACTOR = 1.1


@dataclass(frozen=True, kw_only=True)
class _Penalty:
    """The same applicants as elderly people, and at the younger age that the model favours most."""

    column: Column
    elderly_approval_rate: float
    younger_approval_rate: float
    elderly_pd: float
    younger_pd: float

    @property
    def is_material(self) -> bool:
        loses_approvals = self.younger_approval_rate - self.elderly_approval_rate >= _MATERIAL_LOSS
        return loses_approvals or self.elderly_pd >= _MATERIAL_FACTOR * self.younger_pd

    @property
    def words(self) -> Words:
        if np.isnan(self.elderly_pd):
            return T(
                "By {name}, applicants of 62 and over get {old:.1%} approvals; the same applicants at the most "
                "favoured younger age get {young:.1%}.",
                name=self.column.title,
                old=self.elderly_approval_rate,
                young=self.younger_approval_rate,
            )
        return T(
            "By {name}, applicants of 62 and over get {old:.1%} approvals and a mean PD of {old_pd:.1%}; the same "
            "applicants at the most favoured younger age get {young:.1%} and {young_pd:.1%}.",
            name=self.column.title,
            old=self.elderly_approval_rate,
            young=self.younger_approval_rate,
            old_pd=self.elderly_pd,
            young_pd=self.younger_pd,
        )


def age_finding(evaluation: Evaluation, rows: RowSample, all_groups: Sequence[Groups]) -> Finding:
    """It scores real rows with their ages changed, and so holds for any kind of model."""
    scales = {groups.column: groups.age for groups in all_groups if groups.age}
    inputs = evaluation.model.sources
    penalties = [
        _penalty(evaluation, rows.thinned(_ROWS), column=column, scale=scales[column.name])
        for column in inputs
        if column.name in scales
    ]
    unclear = [column for column in inputs if column.name not in scales and sounds_like_age(column.name)]
    material = [penalty for penalty in penalties if penalty and penalty.is_material]
    if material:
        message = sentences(
            T("Applicants of 62 and over are penalised for their age."), *(own.words for own in material)
        )
        return AGE.found("act", message, columns=[penalty.column.name for penalty in material])
    if unclear or None in penalties:
        names = [column.name for column in inputs if column.name in scales or column in unclear]
        return AGE.skipped(T("the values of the age do not show who is 62 or over, and who is younger"), columns=names)
    if not penalties:
        return AGE.found("pass", T("No input is named as the applicant's age or year of birth."))
    found = [penalty for penalty in penalties if penalty]
    return AGE.found("pass", sentences(*(own.words for own in found)), columns=[own.column.name for own in found])


def _penalty(evaluation: Evaluation, rows: RowSample, *, column: Column, scale: AgeScale) -> _Penalty | None:
    cells = rows.batch.frame[column.name]
    years = scale.years(cells)
    elderly = cells.filter(years >= ELDERLY_FROM)
    if not len(elderly) and column.is_number:
        # Training saw none, but the model will.
        elderly = pl.Series([float(scale.value_at(ELDERLY_FROM))])
    younger = cells.filter(years < ELDERLY_FROM).sort()
    if not len(elderly) or not len(younger):
        return None

    def results(ages: pl.Series) -> tuple[float, float]:
        """The approval rate and the mean PD, with these ages dealt out in turn."""
        aged = rows.with_cells(evaluation.model, column, ages.gather(np.arange(len(rows)) % len(ages)))
        is_approved, pds = evaluation.approves(aged.values, len(rows))
        return rows.mean(is_approved), rows.mean(pds)

    tried = younger.gather(np.linspace(0, len(younger) - 1, _YOUNGER_AGES).astype(int)).unique(maintain_order=True)
    approval_rate, mean_pd = results(elderly)
    approval_rates, mean_pds = zip(*(results(tried.slice(row, 1)) for row in range(len(tried))), strict=True)
    return _Penalty(
        column=column,
        elderly_approval_rate=approval_rate,
        younger_approval_rate=max(approval_rates),
        elderly_pd=mean_pd,
        younger_pd=min(mean_pds),
    )
