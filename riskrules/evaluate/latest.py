"""After launch: the latest period against the reference, which is what page one of a monitoring report shows."""

import math
from dataclasses import dataclass, replace

import polars as pl

from riskrules.core.samples import TEST
from riskrules.evaluate.calibration import Calibration
from riskrules.evaluate.decision_checks import DecisionShares
from riskrules.evaluate.findings import STATUSES
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.scopes import Scope
from riskrules.evaluate.shifts import input_shifts_in, largest_move


@dataclass(frozen=True, kw_only=True)
class LatestFigures:
    """What does not apply is NaN."""

    period: str | None  # a month, or None where all rows are taken together
    rows: int
    approval_rate: float = math.nan
    train_approval_rate: float = math.nan
    # Of all loans that have an outcome and whose PD is used, since the latest seldom have one yet:
    n: int = 0
    bad: int = 0
    rate: float = math.nan
    mean_pd: float = math.nan


def latest_figures(data: MonitoringData) -> LatestFigures:
    scope = data.headline_period
    cube = scope.of(data.volumes.cube)
    figures = LatestFigures(period=str(scope.words) if scope.months else None, rows=int(cube.cells.n.sum()))
    if data.model.has_decisions:
        decisions = DecisionShares.of(cube)
        figures = replace(
            figures,
            approval_rate=decisions.shares["approve"] if decisions.n else math.nan,
            train_approval_rate=data.reference_shares.get("approve", math.nan),
        )
    if TEST not in data.evaluation.samples or not data.evaluation.has_pd:
        return figures
    known = Calibration.of(data.evaluation, Scope.sample(TEST), fitted_on=data.training_rows)
    total = known.counts.total
    return replace(figures, n=total.n.item(), bad=total.bad.item(), rate=known.actual, mean_pd=known.expected)


def latest_moves(data: MonitoringData) -> pl.DataFrame:
    """Per input, the values whose share moved most in the latest period. The input that moved most comes first."""
    scope = data.headline_period
    shifts = input_shifts_in(scope, data.volumes, data.limits)
    names = sorted(shifts, key=lambda name: (STATUSES.index(shifts[name].status), -shifts[name].psi))
    is_too_small = scope.of(data.volumes.cube).cells.n.sum() < data.limits.min_group
    records = []
    for name in names:
        move = largest_move(scope, data.volumes, name)
        shares = {"train_share": move.share_then, "share": move.share_now}
        status = "not_assessed" if is_too_small and shifts[name].status == "pass" else shifts[name].status
        records.append({"status": status, "column": name, "values": move.words, **shares})
    return frame_of_records(records, keys=["status", "column", "values", "train_share", "share"])
