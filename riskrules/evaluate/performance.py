"""How well a model ranks and predicts, sample by sample."""

import math

import numpy as np
import polars as pl

from riskrules.core.metrics import class_score, ratio
from riskrules.core.samples import SAMPLES
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.decisions import chosen_cutoff
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.rates import segment_names
from riskrules.model.schema import class_values

Z_95 = 1.96
_CURVE_POINTS = 21

# By key. What cannot be measured is NaN.
Metrics = dict[str, float]

_ROUNDING = 1e-10  # a share that is no more than the error of summing floats


def metrics_by_sample(evaluation: Evaluation) -> pl.DataFrame:
    return frame_of_records(
        [{"sample": SAMPLES[sample], **sample_metrics(evaluation, sample)} for sample in evaluation.samples]
    )


def sample_metrics(evaluation: Evaluation, sample: int) -> Metrics:
    if evaluation.target_kind == "default" and not evaluation.has_pd:
        return _overall_rate(evaluation.by_segment(sample))
    if evaluation.target_kind == "default":
        return ranking_metrics(evaluation.by_pd(sample), evaluation.shift.undone(evaluation.pd_levels))
    if evaluation.target_kind == "amount":
        return _amount_metrics(evaluation.by_segment(sample), np.array(evaluation.model.segments.predictions))
    return _class_metrics(evaluation, sample)


def ranking_in(cube: Cube) -> Metrics:
    """The AUC of these loans, and its variance."""
    pds = cube.key("pd")
    return {"auc": cube.cells.ranking(pds).auc, "auc_variance": cube.cells.auc_variance(pds)}


def _overall_rate(counts: Counts) -> Metrics:
    overall = {key: values.item() for key, values in counts.total.rates().items()}
    return {
        "n": overall["n"],
        "bad": overall["bad"],
        "rate": overall["rate"],
        "rate_low": overall["low"],
        "rate_high": overall["high"],
    }


def ranking_metrics(counts: Counts, pds: Array) -> Metrics:
    ranking = counts.ranking(pds)
    variance = counts.auc_variance(pds)
    margin = Z_95 * math.sqrt(variance)
    good_weight = counts.weight - counts.weighted_outcome
    squared_errors = counts.weighted_outcome * (1 - pds) ** 2 + good_weight * pds**2
    return {
        **_overall_rate(counts),
        "auc": ranking.auc,
        "auc_low": float(np.maximum(ranking.auc - margin, 0)),
        "auc_high": float(np.minimum(ranking.auc + margin, 1)),
        "auc_variance": variance,
        "gini": 2 * ranking.auc - 1,
        "ks": ranking.ks,
        "brier": float(squared_errors.sum() / counts.weight.sum()),
    }


def _amount_metrics(by_segment: Counts, predictions: Array) -> Metrics:
    total = by_segment.total
    assert total.squared_error is not None and total.absolute_error is not None
    means = total.means()
    # From the errors, since the squares of large amounts that lie close together would drown their spread.
    between = np.nansum(by_segment.weight * (by_segment.rate - total.rate) ** 2)
    bias = np.nansum(by_segment.weight * (by_segment.rate - predictions) ** 2)
    spread = total.squared_error - bias + between
    spread = np.where(spread > _ROUNDING * total.squared_error, spread, 0)
    return {
        "n": means["n"].item(),
        "mean": means["mean"].item(),
        "mean_low": means["low"].item(),
        "mean_high": means["high"].item(),
        "rmse": np.sqrt(total.squared_error / total.weight).item(),
        "mae": (total.absolute_error / total.weight).item(),
        "r2": 1 - ratio(total.squared_error, spread).item(),
    }


def _class_metrics(evaluation: Evaluation, sample: int) -> Metrics:
    confusion = _confusion(evaluation, sample)
    shares = np.array(evaluation.model.segments.class_shares)
    weights = evaluation.class_weights(sample)
    f1_by_class = ratio(2 * np.diag(confusion), confusion.sum(axis=0) + confusion.sum(axis=1))
    return {
        "n": evaluation.by_segment(sample).n.sum().item(),
        "accuracy": np.trace(confusion) / confusion.sum(),
        "macro_f1": float(np.nanmean(f1_by_class)),
        "log_loss": class_score("log_loss", shares, weights),
        "brier": class_score("brier", shares, weights),
    }


def _confusion(evaluation: Evaluation, sample: int) -> Array:
    """[predicted class, actual class]"""
    weights = evaluation.class_weights(sample)
    classes = weights.shape[1]
    confusion = np.zeros((classes, classes))
    np.add.at(confusion, np.array(evaluation.model.segments.predictions, int), weights)
    return confusion


def confusion_matrix(evaluation: Evaluation, sample: int) -> pl.DataFrame:
    confusion = _confusion(evaluation, sample)
    classes = evaluation.model.target.classes
    return keyed_frame(
        {
            "predicted": class_values(evaluation.model.target),
            **{f"actual_{name}": confusion[:, position] for position, name in enumerate(classes)},
            "precision": ratio(np.diag(confusion), confusion.sum(axis=1)),
            "recall": ratio(np.diag(confusion), confusion.sum(axis=0)),
        }
    )


def at_the_cutoff(evaluation: Evaluation) -> pl.DataFrame:
    """A row per sample. A positive is a loan that is stopped: declined or referred."""
    cube = evaluation.cube
    is_approved = evaluation.is_approved(cube)
    in_samples = [cube.key("row_status") == sample for sample in evaluation.samples]
    stopped = cube.where(in_sample & ~is_approved for in_sample in in_samples)
    passed = cube.where(in_sample & is_approved for in_sample in in_samples)
    caught = stopped.weighted_outcome
    all_bad = caught + passed.weighted_outcome
    return keyed_frame(
        {
            "sample": [SAMPLES[sample] for sample in evaluation.samples],
            "true_positives": stopped.bad,
            "false_positives": stopped.n - stopped.bad,
            "false_negatives": passed.bad,
            "true_negatives": passed.n - passed.bad,
            "precision": stopped.rate,
            "recall": ratio(caught, all_bad),
            "f1": ratio(2 * caught, stopped.weight + all_bad),
        }
    )


def curves(evaluation: Evaluation) -> pl.DataFrame:
    """The points of the ROC and KS curves on the hold-out sample. The first row stops nothing."""
    ranking = evaluation.by_pd(evaluation.holdout).ranking(evaluation.pd_levels)
    good = np.cumsum([0, *np.flip(ranking.good)])
    bad = np.cumsum([0, *np.flip(ranking.bad)])
    good_share = ratio(good, good[-1])
    bad_share = ratio(bad, bad[-1])
    # The last row that stops no PD which the decisions approve.
    highest_approved = chosen_cutoff(evaluation)
    cutoff_rows = [] if highest_approved is None else [np.count_nonzero(ranking.risk > highest_approved)]
    frame = keyed_frame(
        {
            "from_pd": [None, *np.flip(ranking.risk)],
            "share": (good + bad) / (good[-1] + bad[-1]),
            "good_share": good_share,
            "bad_share": bad_share,
            "by_chance": good_share,
            "gap": bad_share - good_share,
            "is_cutoff": np.isin(np.arange(len(good)), cutoff_rows),
        }
    )
    if evaluation.model.segments.predictions or len(frame) <= _CURVE_POINTS:
        return frame
    # A score has hundreds of levels. These are spread evenly over the loans, and include the two that are marked.
    spread = np.searchsorted(frame["share"].to_numpy(), np.linspace(0, 1, _CURVE_POINTS)).clip(max=len(frame) - 1)
    return frame[np.unique([*spread, *cutoff_rows, np.nan_to_num(bad_share - good_share).argmax()])]


def calibration(evaluation: Evaluation) -> pl.DataFrame:
    """Each segment's PD beside its default rate in the hold-out sample."""
    counts = evaluation.by_segment(evaluation.holdout)
    pds = evaluation.segment_pds(evaluation.holdout)
    expected = evaluation.expected_rates(evaluation.holdout)
    columns = {**segment_names(evaluation), "pd": pds, **({"fitted_pd": expected} if evaluation.shift else {})}
    columns |= counts.rates()
    if evaluation.model.spec.weight:
        columns["weighted_bad"] = counts.weighted_outcome
    return keyed_frame(columns | {"expected_bad": counts.weight * expected})
