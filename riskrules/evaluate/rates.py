"""What the loans of each segment, rule, sample and period did."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import concentration, pluto_tasche, ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records, keyed_frame, prefixed
from riskrules.model.rule_table import RuleTable


def segment_names(evaluation: Evaluation) -> dict[str, Array]:
    """The first column of a frame with a row per segment."""
    segments = evaluation.model.segments
    return {segments.key: np.array(segments.names)}


def outcomes_by_sample(evaluation: Evaluation) -> pl.DataFrame:
    names = [SAMPLES[sample] for sample in evaluation.samples]
    return keyed_frame({"sample": names, **evaluation.by_sample().outcomes(evaluation.target_kind)})


def outcomes_by_period(evaluation: Evaluation) -> pl.DataFrame:
    """Over all samples."""
    cube = evaluation.cube.only(evaluation.samples)
    names, period = cube.periods()
    counts = cube.grouped(period, size=len(names))
    return keyed_frame({"period": names, **counts.outcomes(evaluation.target_kind)})


def outcomes_by_segment(evaluation: Evaluation) -> pl.DataFrame:
    """A row per segment, with columns such as `test_rate` for all three samples, even an empty one."""
    columns = segment_names(evaluation)
    for sample, name in enumerate(SAMPLES):
        counts = evaluation.by_segment(sample)
        figures = counts.outcomes(evaluation.target_kind)
        if evaluation.target_kind == "default":
            figures |= {"lift": _lift(counts), "bad_share": _shares(counts.weighted_outcome), **counts.amount_rate()}
        elif evaluation.target_kind == "class":
            figures |= _class_shares(evaluation, evaluation.class_weights(sample))
        columns |= prefixed(name, figures)
    return keyed_frame(columns)


def outcomes_by_union(evaluation: Evaluation, members: Sequence[Sequence[int]]) -> pl.DataFrame:
    """For sets of segments, in the training and the hold-out sample. Each of `members` lists one or more."""
    positions = np.concatenate(members)
    starts = np.cumsum([0, *map(len, members[:-1])])

    def by_set(by_segment: Array) -> Array:
        return np.add.reduceat(by_segment[positions].astype(float), starts)

    columns: dict[str, Array] = {}
    for sample in evaluation.samples[:2]:
        figures = evaluation.by_segment(sample).mapped(by_set).outcomes(evaluation.target_kind)
        if evaluation.target_kind == "class":
            figures |= _class_shares(evaluation, by_set(evaluation.class_weights(sample)))
        columns |= prefixed(SAMPLES[sample], figures)
    return keyed_frame(columns)


def rates_by_rule(evaluation: Evaluation, table: RuleTable) -> pl.DataFrame:
    """For a table whose rules are not the model's segments, in the training and the hold-out sample."""
    columns: dict[str, Array] = {}
    for sample in evaluation.samples[:2]:
        counts = evaluation.by_rule[table.key].only(sample).by("rule", size=len(table.rules))
        columns |= prefixed(SAMPLES[sample], counts.rates())
    return keyed_frame(columns)


def rates_by_sample_and_segment(evaluation: Evaluation, limits: Thresholds) -> pl.DataFrame:
    """With lift, shares and amounts. Segments must come riskiest first, for the cumulated shares and the bound."""
    frames = []
    for sample in evaluation.samples:
        counts = evaluation.by_segment(sample)
        loan_share = _shares(counts.weight)
        bad_share = _shares(counts.weighted_outcome)
        columns = {
            "sample": np.full(len(loan_share), SAMPLES[sample]),
            **segment_names(evaluation),
            **counts.rates(),
            "lift": _lift(counts),
            "share": loan_share,
            "bad_share": bad_share,
            "cumulated_share": np.cumsum(loan_share),
            "cumulated_bad_share": np.cumsum(bad_share),
        }
        if counts.exposure is not None:
            columns |= {"exposure": counts.exposure, **counts.amount_rate()}
        is_thin = (counts.bad < limits.thin_defaults) & (counts.n > 0)
        columns["upper_bound"] = np.where(is_thin, pluto_tasche(counts.effective_bad, counts.effective_n), np.nan)
        frames.append(keyed_frame(columns))
    return pl.concat(frames)


def concentrations(evaluations: Iterable[Evaluation], limits: Thresholds) -> pl.DataFrame:
    """A row per model, on the training rows."""
    records = []
    for evaluation in evaluations:
        volumes = evaluation.by_segment(TRAIN).weight
        record = {
            "model": evaluation.model.type_name,
            "index": concentration(volumes),
            "above_limit": concentration(volumes) > limits.concentration,
            "largest": evaluation.segment_words(int(volumes.argmax())),
            "share": volumes.max() / volumes.sum(),
        }
        records.append(record)
    return frame_of_records(records)


def _lift(counts: Counts) -> Array:
    return ratio(counts.rate, counts.total.rate)


def _shares(values: Array) -> Array:
    return ratio(values, values.sum())


def _class_shares(evaluation: Evaluation, class_weights: Array) -> dict[str, Array]:
    """`class_weights` is [group, class]."""
    shares = ratio(class_weights, class_weights.sum(axis=1, keepdims=True))
    return {f"share_{name}": shares[:, position] for position, name in enumerate(evaluation.model.target.classes)}
