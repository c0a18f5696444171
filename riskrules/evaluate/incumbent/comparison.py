"""The new models beside the incumbent, on the held-out loans that it rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.blocks import add
from riskrules.core.metrics import auc_gap, normal_tail
from riskrules.core.samples import SAMPLES, TRAIN, WITHOUT_OUTCOME, Batch
from riskrules.core.text import T, Technical, sentences
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation, count_loans
from riskrules.evaluate.findings import ONE_HELD_OUT_OUTCOME, Alert, Check, Finding, level_of
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation, stacked
from riskrules.evaluate.measures import measure_is, measure_value
from riskrules.evaluate.performance import Z_95
from riskrules.evaluate.scopes import Scope
from riskrules.evaluate.swaps import safest_first, share_in_base, swap_set
from riskrules.model.base import BaseModel
from riskrules.model.incumbent import Incumbent
from riskrules.model.schema import encode

AGAINST_INCUMBENT = Check(
    "against_incumbent",
    T("Against the incumbent"),
    T("Keep the incumbent, or offer it to the models in features.include."),
)
GAP_KEYS = ("model", "sample", "n", "bad", "auc", "incumbent_auc", "gap", "gap_low", "gap_high", "p")

_MATERIAL_GAP = 0.01  # in AUC


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """One model and the incumbent on the same loans."""

    of_model: Evaluation
    of_incumbent: IncumbentEvaluation
    cube: Cube  # the rated loans by the model's result, and by the incumbent's `band` and `risk`

    @property
    def sample(self) -> int:
        """The test rows or, if the incumbent rates none, those out of time."""
        return self.of_incumbent.holdout

    def gaps(self) -> pl.DataFrame:
        """The model's lead in AUC, in each held-out sample that holds good and bad rated loans."""
        records = [self._gap(sample) for sample in self.of_incumbent.held_out]
        return frame_of_records([record for record in records if record], keys=GAP_KEYS)

    def _gap(self, sample: int) -> dict[str, object] | None:
        cube = self.cube.only(sample)
        cells = cube.cells
        pds = cube.key("pd")
        risks = cube.key("risk")
        bad = cells.bad.sum()
        if min(bad, cells.n.sum() - bad) < 2:
            return None
        gap, error = auc_gap(pds, risks, cube.key("is_bad"), cells.weight, cells.square_weight)
        auc = cells.ranking(pds).auc
        return {
            "model": self.of_model.model.type_name,
            "sample": SAMPLES[sample],
            "n": cells.n.sum(),
            "bad": bad,
            "auc": auc,
            "incumbent_auc": cells.ranking(risks).auc,
            "gap": gap,
            "gap_low": gap - Z_95 * error,
            "gap_high": gap + Z_95 * error,
            "p": 2 * normal_tail(abs(gap) / error) if error else math.nan,
        }

    def matrix(self) -> pl.DataFrame:
        """A row for each pair of a band and one of the model's segments that holds loans in `sample`."""
        cube = self.cube.only(self.sample)
        bands = self.of_incumbent.model.segments.names
        segments = self.of_model.model.segments
        pair = cube.key("band").astype(np.int64) * len(segments) + cube.key("segment")
        filled, position = np.unique(pair, return_inverse=True)
        band, segment = np.divmod(filled, len(segments))
        names = {"band": np.take(bands, band), segments.key: np.take(segments.names, segment)}
        return keyed_frame(names | cube.grouped(position, size=len(filled)).rates())

    def swap_sets(self) -> dict[str, pl.DataFrame]:
        """At an equal approval rate and, if both the model and the incumbent have a cut-off, by those."""
        of_model = self.of_model
        if self.sample != of_model.holdout:
            return {}
        by_model = of_model.is_approved(self.cube).astype(float)
        has_cutoff = self.of_incumbent.model.cutoff is not None
        can_match = TRAIN in self.of_incumbent.samples
        # By cell, the shares that are approved today and by the model.
        approvals: dict[str, tuple[Array, Array]] = {}
        if can_match and not has_cutoff:
            approvals["equal_approval"] = (self._incumbent_matching(by_model), by_model)
        if has_cutoff:
            today = self.cube.key("is_approved_today").astype(float)
            # A strategy's rules decide whatever the PD, so no cut-off can match another approval rate.
            if can_match and of_model.has_pd and not of_model.model.segments.stopping_rules:
                approvals["equal_approval"] = (today, self._model_matching(today))
            if of_model.model.has_decisions:
                approvals["decisions"] = (today, by_model)

        # Estimates are added to observed defaults, so they must be at the level of those.
        cube = of_model.unshifted(self.cube)
        in_base = share_in_base(cube, of_model)
        return {
            name: swap_set(name, cube, today=before, by_model=after, in_base=in_base)
            for name, (before, after) in approvals.items()
        }

    def _incumbent_matching(self, by_model: Array) -> Array:
        """By cell, the share that the incumbent approves if it takes as many training rows as the model."""
        is_training = self.cube.key("row_status") == TRAIN
        room = self.cube.cells.weight[is_training] @ by_model[is_training]
        training = self.of_incumbent.cube.only(TRAIN)
        risks = np.concatenate([self.cube.key("risk"), training.key("risk")])
        volumes = np.concatenate([np.zeros(len(self.cube)), training.cells.weight])
        return safest_first(risks, volumes=volumes, room=room)[: len(self.cube)]

    def _model_matching(self, today: Array) -> Array:
        """The same, the other way round.

        Those whom today's cut-off declines often have no outcome. They count by the share that training would have had.
        """
        status = self.cube.key("row_status")
        rows = self.of_model.by_sample().rows
        volumes = self.cube.cells.weight * np.where(
            np.isin(status, WITHOUT_OUTCOME), rows[0] / rows.sum(), status == TRAIN
        )
        is_complete = self.of_model.is_complete(self.cube)
        return safest_first(self.cube.key("pd"), volumes=volumes * is_complete, room=volumes @ today) * is_complete


def pair_with_incumbent(
    evaluations: Sequence[Evaluation], of_incumbent: IncumbentEvaluation, loans: Loans
) -> list[Pairing]:
    """A pairing for each evaluation, from one scan of the loans."""
    incumbent = of_incumbent.model
    models = [evaluation.model for evaluation in evaluations]
    batches = loans.batches([incumbent.source.name, *(column.name for model in models for column in model.features)])
    parts = batches.reduce(partial(_count_batch, models=models, incumbent=incumbent), add)
    return [
        Pairing(of_model=evaluation, of_incumbent=of_incumbent, cube=stacked(own))
        for evaluation, own in zip(evaluations, parts, strict=True)
    ]


def _count_batch(batch: Batch, *, models: Sequence[BaseModel], incumbent: Incumbent) -> tuple[list[Cube], ...]:
    batch = batch.only(*range(len(SAMPLES)), *WITHOUT_OUTCOME)
    batch = batch.take(np.flatnonzero(~np.isnan(incumbent.values(batch.frame))))
    values = incumbent.values(batch.frame)
    keys = {
        "band": incumbent.bands(values),
        # Training rows only set the approval rates. Without their risks, they make few cells.
        "risk": np.where(batch.roles.row_status == TRAIN, 0, incumbent.sign * values),
        "is_bad": batch.roles.y == 1,
    }
    if incumbent.cutoff is not None:
        keys["is_approved_today"] = incumbent.sign * values <= incumbent.riskiest_approved
    return tuple(
        [count_loans(model, values=encode(model.columns, batch.frame), roles=batch.roles, policy_states=keys).cube]
        for model in models
    )


def comparison_finding(gaps: pl.DataFrame, limits: Thresholds) -> Finding:
    """From one model's `Pairing.gaps`. It is an alert to rank clearly worse than the model that it would replace."""
    if gaps.is_empty():
        return AGAINST_INCUMBENT.skipped(ONE_HELD_OUT_OUTCOME)
    evidence = []
    alerts = []
    for row in gaps.iter_rows(named=True):
        both = T(
            "{figure} in {place}, against the incumbent's {incumbent}.",
            figure=measure_is("auc", row["auc"]),
            place=Scope.sample(SAMPLES.index(row["sample"])).words,
            incumbent=measure_value("auc", row["incumbent_auc"]),
        )
        interval = T(
            "The paired 95% interval of the lead is {low:+.3f} to {high:+.3f}.",
            low=row["gap_low"],
            high=row["gap_high"],
        )
        message = sentences(both, Technical(exact=interval, plain=None))
        evidence.append(message)
        if row["gap"] <= -_MATERIAL_GAP and (row["p"] or 0) / 2 < level_of(limits):
            alerts.append(Alert(message=message))
    return AGAINST_INCUMBENT.worst_of(alerts, otherwise=sentences(*evidence))
