"""The incumbent's evaluation: loans counted by each distinct value, so that its ranking is exact."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.metrics import ratio
from riskrules.core.samples import SAMPLES, Batch
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube, months_of
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.performance import Metrics, ranking_metrics
from riskrules.evaluate.scopes import Scope
from riskrules.model.incumbent import Incumbent

ALL_SAMPLES = "all"
_METRICS = ("n", "bad", "rate", "rate_low", "rate_high", "auc", "auc_low", "auc_high", "auc_variance", "gini", "ks")


@dataclass(frozen=True, kw_only=True)
class IncumbentEvaluation(Evaluation):
    """Its cubes hold the rated loans, by `risk`. It was not fitted here, so every sample can judge it."""

    model: Incumbent
    volumes: Cube  # by month and segment, with the unrated loans in a last segment

    @cached_property
    def scope(self) -> Scope:
        """The loans that have an outcome."""
        return Scope(words=T("the rated loans"), row_statuses=self.samples)

    @cached_property
    def by_band(self) -> Counts:
        """Of the loans that have an outcome. The last group holds the unrated ones."""
        return self.volumes.only(range(len(SAMPLES))).by("segment", size=len(self.model.segments) + 1)

    @cached_property
    def metrics(self) -> Metrics:
        return self.metrics_of(self.scope.of(self.cube))

    def metrics_of(self, cube: Cube) -> Metrics:
        """Of some cells that have an outcome. Only a PD has a mean and a Brier score."""
        if not len(cube):
            return dict.fromkeys(_METRICS, np.nan) | {"n": 0, "bad": 0}
        metrics = ranking_metrics(cube.cells, cube.key("risk"))
        if self.has_pd:
            return metrics | {"mean_pd": cube.cells.total.mean_pd.item()}
        return {key: metrics[key] for key in _METRICS}

    def is_approved(self, cube: Cube) -> Array:
        """By today's cut-off or, where the config gives none, up to the KS point."""
        return cube.key("risk") <= self._riskiest_approved

    @cached_property
    def _riskiest_approved(self) -> float:
        if self.model.cutoff is not None:
            return self.model.riskiest_approved
        cube = self.scope.of(self.cube)
        ranking = cube.cells.ranking(cube.key("risk"))
        return float(ranking.risk[ranking.gaps.argmax()]) if ranking.has_both else np.inf

    @property
    def highest_pds(self) -> Array:
        """By band, where the master scale names the grades."""
        return np.array([self.model.grades[position].highest_pd for position in self.model.grade_of_band])


def evaluate_incumbent(incumbent: Incumbent, loans: Loans, all_groups: Sequence[Groups]) -> IncumbentEvaluation:
    batches = loans.batches([incumbent.source.name, *(groups.column for groups in all_groups)])
    rated_parts, volumes = batches.reduce(partial(_count_batch, incumbent=incumbent, all_groups=all_groups), add)
    cube = stacked(rated_parts)
    # Every AUC sorts by risk, which is several times faster if the cells are in order already.
    cube = Cube(cube.frame.sort("risk"), cube.keys)
    by_group = {
        groups.column: Cube(cube.frame.with_columns(group=f"group_{position}"), (*cube.keys, "group"))
        for position, groups in enumerate(all_groups)
    }
    evaluation = IncumbentEvaluation(
        model=incumbent,
        cube=cube,
        volumes=volumes.unfiltered().with_average_weights(),
        by_rule={},
        by_group=by_group,
        by_input_bin={},
    )
    if not evaluation.samples:
        raise SettingError(
            "incumbent.column", f"no loan that column '{incumbent.source.name}' rates has a good or bad outcome."
        )
    return evaluation


def stacked(parts: Sequence[Cube]) -> Cube:
    """The cubes of all batches as one. The cells of a continuous PD hardly ever coincide, so they are not merged."""
    return Cube(pl.concat([part.frame for part in parts], rechunk=True), parts[0].keys).with_average_weights()


def _count_batch(batch: Batch, *, incumbent: Incumbent, all_groups: Sequence[Groups]) -> tuple[list[Cube], Cube]:
    values = incumbent.values(batch.frame)
    keys = {"month": months_of(batch.roles), "segment": incumbent.bands(values)}
    volumes = Cube.of(keys, batch.roles)
    keys["risk"] = incumbent.sign * values
    if incumbent.kind == "pd":
        keys["pd"] = values
    for position, groups in enumerate(all_groups):
        keys[f"group_{position}"] = groups.index(batch.frame).astype(np.int8)
    cube = Cube.of(keys, batch.roles).unfiltered()
    return [cube.filter(~np.isnan(cube.key("risk")))], volumes


def metrics_by_sample(evaluation: IncumbentEvaluation, *, is_split: bool) -> pl.DataFrame:
    """All samples together and, if the loans were split, each apart."""
    unrated = evaluation.volumes.filter(evaluation.volumes.key("segment") == len(evaluation.model.segments))
    records = [{"sample": ALL_SAMPLES, **evaluation.metrics, "unrated": evaluation.by_band.n[-1]}]
    for sample in evaluation.samples if is_split else ():
        metrics = evaluation.metrics_of(evaluation.cube.only(sample))
        records.append({"sample": SAMPLES[sample], **metrics, "unrated": unrated.only(sample).cells.n.sum()})
    return frame_of_records(records)


def rates_by_band(evaluation: IncumbentEvaluation, *, tests_pds: bool) -> pl.DataFrame:
    """The safest band first. A last row without a name holds the unrated loans, if there are any."""
    counts = evaluation.by_band
    columns: dict[str, Iterable[object]] = {
        "band": [*evaluation.model.segments.names, None],
        "share": ratio(counts.weight, counts.weight.sum()),
        **counts.rates(),
    }
    pds = None
    if evaluation.has_pd:
        pds = evaluation.scope.of(evaluation.cube).by("segment", size=len(counts.n)).mean_pd
        columns |= {"mean_pd": pds, "expected_bad": pds * counts.weight}
    elif evaluation.model.grade_of_band:
        pds = np.append(evaluation.highest_pds, np.nan)
        columns["highest_pd"] = pds
    if pds is not None and tests_pds:
        columns |= counts.tests_against(pds)
    frame = keyed_frame(columns)
    return frame if counts.n[-1] else frame.head(-1)
