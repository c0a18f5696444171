"""A profile of every column of the table, whether or not a model uses it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.metrics import psi, psi_critical
from riskrules.core.rounding import rounded_outward
from riskrules.core.samples import OOT, SAMPLES, TEST, TRAIN
from riskrules.core.types import Array
from riskrules.evaluate.findings import level_of
from riskrules.evaluate.fit_result import BinnedLoans
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.implausible import doubted_words
from riskrules.evaluate.variable_bins import InputOutcomes, input_outcomes
from riskrules.evaluate.variable_scan import VariableScan, scan_variables
from riskrules.learn.binning.distributions import distributions
from riskrules.learn.rare import RARE_ROWS
from riskrules.learn.target_statistics import plain_statistics
from riskrules.model.base import BaseModel
from riskrules.model.scorecard import Scorecard
from riskrules.model.wording import bin_words

_TYPE_OF_FIELD = {"float": "number", "integer": "number", "text": "category"}

Record = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class Profile:
    variables: pl.DataFrame  # the inputs, the highest IV first; then the columns left out, in the table's order
    bins: pl.DataFrame  # of the inputs, in that order


def profile(fit: BinnedLoans, models: Mapping[str, BaseModel], card: Scorecard | None) -> Profile:
    """`models` are by their names: the column `in_tree` is for the one named tree."""
    scan = scan_variables(fit)
    outcomes = input_outcomes(fit, card)
    shifts = _shifts(fit, scan)
    kind = fit.training.target.kind
    # Rounded, so that equal IVs keep the order of the columns.
    inputs = sorted(outcomes, key=lambda name: -round(outcomes[name].iv or 0, 9))
    records = [
        {
            "column": name,
            "type": _type_of(fit, name),
            **_cell_figures(scan, name, rows=fit.loans.rows(TRAIN, TEST, OOT)),
            **({"iv": outcomes[name].iv, "direction": outcomes[name].direction} if name in outcomes else {}),
            **shifts.get(name, {}),
            **{f"in_{own}": _reads(model, name) for own, model in models.items()},
            "left_out": fit.features.left_out.get(name),
        }
        for name in [*inputs, *fit.features.left_out]
    ]
    keys = ["column", "type", "missing_rate", "lowest", "highest", "implausible", "implausible_values"]
    keys += {"default": ["iv", "direction"], "amount": ["direction"], "class": []}[kind]
    keys += [*shifts.get(inputs[0], {}), *(f"in_{own}" for own in models), "left_out"]
    return Profile(
        variables=frame_of_records(records, keys), bins=_bins(fit, {name: outcomes[name] for name in inputs})
    )


def _type_of(fit: BinnedLoans, name: str) -> str:
    column = fit.training.bins.column.get(name)
    if column:
        return "ordered" if column.is_ordered else column.kind
    field_type = fit.loans.table.fields[name].type
    return _TYPE_OF_FIELD.get(field_type, field_type)


def _reads(model: BaseModel, name: str) -> bool:
    """In a rule, or through a formula."""
    return name in model.column or any(column.name == name for column in model.inputs)


def _cell_figures(scan: VariableScan, name: str, *, rows: int) -> Record:
    if name not in scan.cells:
        return {}
    cells = scan.cells[name]
    figures: Record = {"missing_rate": cells.blanks / rows}
    if name in scan.doubts:
        figures["implausible"] = int(cells.doubted.sum())
        figures["implausible_values"] = doubted_words(scan.doubts[name], cells.doubted)
    # The range of a few values would give them away.
    if cells.finite >= RARE_ROWS:
        figures["lowest"], figures["highest"] = rounded_outward(cells.lowest, cells.highest)
    return figures


def _shifts(fit: BinnedLoans, scan: VariableScan) -> dict[str, Record]:
    """Per input, its PSI in each held-out sample, in the bins that `monitor` uses. Nothing without such a sample."""
    if not scan.held_out:
        return {}
    bins = fit.training.bins

    def effective_rows(weights: Array, total: float) -> dict[str, Array]:
        references = distributions(bins, fit.histograms, list(bins.column.values()), weights=weights)
        return {own.column: np.array(own.shares) * total for own in references}

    weights = plain_statistics(fit.training).weight(fit.histograms)
    then = effective_rows(weights, total=fit.training.rows * fit.metadata.effective_share)
    level = level_of(fit.limits) / len(then)
    shifts: dict[str, Record] = {name: {} for name in then}
    moved = set()
    for sample, held_out in scan.held_out.items():
        for name, now in effective_rows(held_out.weights, total=held_out.effective_rows).items():
            value = psi(then[name], now)
            critical = psi_critical(int(np.count_nonzero(then[name] + now)), then[name].sum(), now.sum(), 1 - level)
            shifts[name][f"{SAMPLES[sample]}_psi"] = value
            if value > critical and value >= fit.limits.psi_review:
                moved.add(name)
    return {name: own | {"moved": name in moved} for name, own in shifts.items()}


def _bins(fit: BinnedLoans, outcomes: Mapping[str, InputOutcomes]) -> pl.DataFrame:
    columns = fit.training.bins.column
    labels = frame_of_records(
        [
            {"column": name, "bin": number, "condition": bin_words(condition, columns[name])}
            for name, own in outcomes.items()
            for number, condition in enumerate(own.conditions, 1)
        ]
    )
    parts = [own.figures for own in outcomes.values()]
    return labels.hstack(keyed_frame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]}))
