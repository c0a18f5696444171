"""The flags themselves: what each hits, what each adds, and whether that lasts."""

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import Ranking
from riskrules.core.samples import SAMPLES
from riskrules.core.text import T
from riskrules.evaluate.cube import MAX_PERIODS
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.lifts import RuleHits
from riskrules.evaluate.row_samples import RowSample
from riskrules.model.flags import Flags

FLAGS = Check("flags", T("Flags"), T("See the Flags sheet. Exclude the columns of these flags, or fit fewer."))
NO_FLAGS = T("no flag was found")


def flag_hits(flags: Flags, evaluation: Evaluation) -> RuleHits:
    names = [T("flag {number}", number=number) for number in range(1, len(flags.flags) + 1)]
    return RuleHits(hits=evaluation.by_rule[flags.table.key], among=evaluation.cube, names=names)


def flags_alone(flags: Flags) -> pl.DataFrame:
    keys = ["flag", "rule_key", "rule", "points", *(["reason"] if flags.has_decisions else [])]
    return frame_of_records(flags.rule_records(), keys=keys)


def outcomes_by_flag(flags: Flags, evaluation: Evaluation, sample: int) -> pl.DataFrame:
    figures = flag_hits(flags, evaluation).in_sample(sample)
    return flags_alone(flags).select("flag", "points").hstack(keyed_frame(figures))


def flags_by_period(flags: Flags, evaluation: Evaluation) -> pl.DataFrame:
    columns = flag_hits(flags, evaluation).by_period(evaluation.samples, max_periods=MAX_PERIODS)
    return keyed_frame({"flag": columns.pop("rule") + 1, **columns})


def auc_growth(flags: Flags, fit: FitResult) -> pl.DataFrame:
    """The AUC of the first so many flags, at the points that they have among all."""
    samples = [fit.training_rows, *([fit.holdout_rows] if fit.has_held_out_rows else [])]
    aucs = {f"{SAMPLES[rows.sample]}_auc": _aucs(flags, rows) for rows in samples}
    return keyed_frame({"flags": range(len(flags.flags) + 1), **aucs})


def _aucs(flags: Flags, rows: RowSample) -> list[float]:
    bad = rows.roles.weights * rows.roles.y
    good = rows.roles.weights - bad
    lost = np.zeros(len(rows), np.int64)

    def auc() -> float:
        bad_by_points = np.bincount(lost, bad)
        return Ranking.of(np.arange(len(bad_by_points)), good=np.bincount(lost, good), bad=bad_by_points).auc

    aucs = [auc()]
    for flag, holds in zip(flags.flags, flags.table.masks(rows.values, len(rows)), strict=True):
        lost += flag.cost * holds
        aucs.append(auc())
    return aucs


def flags_finding(flags: Flags, evaluation: Evaluation, limits: Thresholds) -> Finding:
    if not flags.flags:
        return FLAGS.skipped(NO_FLAGS)
    if not evaluation.held_out:
        return FLAGS.skipped(NONE_HELD_OUT)
    hits = flag_hits(flags, evaluation)
    lasting = T("On held-out rows, no flag has clearly lost more than half of its lift.")
    return FLAGS.worst_of((hits.faded(sample, limits) for sample in evaluation.held_out), otherwise=lasting)
