"""Mean test AUC on the public sets: stratified 70/30 splits, more of them for the smaller sets."""

from collections.abc import Iterator, Mapping
from statistics import mean
from typing import Any

from sklearn.metrics import roc_auc_score

from benchmarks import learners, public, rule_peers
from benchmarks.measure import chosen, show

LEARNERS = {
    **{f"riskrules `{name}`": learners.tree(name) for name in ("cart", "guided", "oblique", "c45")},
    "scikit-learn tree, tuned": learners.sklearn_tree,
    "riskrules, 16 flags": learners.flags(16),
    "riskrules, 30 flags": learners.flags(30),
    "imodels FIGS, 16 splits": rule_peers.figs,
    "imodels RuleFit, 16 rules": rule_peers.rulefit,
    "riskrules scorecard": learners.scorecard,
    "riskrules scorecard, `guided`": learners.guided_card,
    "optbinning scorecard": learners.optbinning_scorecard,
    "riskrules forest": learners.forest,
    "scikit-learn forest": learners.sklearn_forest,
    "riskrules boosting": learners.boosting(),
    "LightGBM": learners.lightgbm_boosting(),
}


def mean_auc(learn: learners.Learner, frame: Any) -> float:
    return mean(roc_auc_score(test["bad"], learn(train)(test)) for train, test in public.splits(frame))


def results(named: Mapping[str, learners.Learner]) -> Iterator[list[str]]:
    frames = [public.load(name) for name in public.NAMES]
    for name, learn in named.items():
        aucs = [mean_auc(learn, frame) for frame in frames]
        yield [name, *(f"{auc:.3f}" for auc in aucs), f"{mean(aucs):.4f}"]


def main() -> None:
    show("Mean test AUC", ("", *public.NAMES, "Mean"), results(chosen(LEARNERS)))
