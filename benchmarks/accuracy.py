"""Mean test AUC on the public sets: stratified 70/30 splits, more of them for the smaller sets."""

from collections.abc import Iterator, Mapping
from statistics import mean
from typing import Any

from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import learners, public
from benchmarks.measure import show

LEARNERS = {
    **{f"riskrules `{name}`": learners.tree(name) for name in ("cart", "guided", "oblique", "c45")},
    "scikit-learn tree, tuned": learners.sklearn_tree,
    "riskrules scorecard": learners.scorecard,
    "optbinning scorecard": learners.optbinning_scorecard,
    "riskrules forest": learners.forest,
    "scikit-learn forest": learners.sklearn_forest,
    "riskrules boosting": learners.boosting(),
    "LightGBM": learners.lightgbm_boosting(),
}


def mean_auc(learn: learners.Learner, frame: Any) -> float:
    seeds = range(8 if len(frame) < 12_000 else 3 if len(frame) < 100_000 else 2)
    splits = (train_test_split(frame, test_size=0.3, stratify=frame["bad"], random_state=seed) for seed in seeds)
    return mean(roc_auc_score(test["bad"], learn(train)(test)) for train, test in splits)


def results(chosen: Mapping[str, learners.Learner]) -> Iterator[list[str]]:
    frames = [public.load(name) for name in public.NAMES]
    for name, learn in chosen.items():
        aucs = [mean_auc(learn, frame) for frame in frames]
        yield [name, *(f"{auc:.3f}" for auc in aucs), f"{mean(aucs):.4f}"]


def main() -> None:
    show("Mean test AUC", ("", *public.NAMES, "Mean"), results(LEARNERS))
