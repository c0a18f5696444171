"""The share of the test defaults that six knock-outs of three conditions catch, with a budget of 10%."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import learners, public, rule_peers
from benchmarks.measure import chosen, show

BUDGET = 0.1
SETTINGS = {"max_rules": 6, "max_conditions": 3, "max_decline": BUDGET}
LEARNERS = {
    "riskrules knock-outs": partial(learners.knockouts, **SETTINGS),
    "Iguanas": partial(rule_peers.iguanas, **SETTINGS),
}


def caught_at_budget(caught: float, declined: float) -> float:
    """The catch at exactly the budget, if rows were let off or added at random."""
    if declined >= BUDGET:
        return caught * BUDGET / declined
    return caught + (1 - caught) * (BUDGET - declined) / (1 - declined)


def measured(learn: learners.Learner, train: Any, test: Any) -> list[float]:
    declines = learn(train)
    is_declined = declines(test)
    declined = is_declined.mean()
    caught = is_declined[test["bad"].to_numpy(bool)].mean()
    return [caught_at_budget(caught, declined), declined, abs(declined - BUDGET), declines(train).mean()]


def results() -> Iterator[list[str]]:
    frames = [public.load(name) for name in public.NAMES]
    for name, learn in chosen(LEARNERS).items():
        by_set = [np.array([measured(learn, *split) for split in public.splits(frame)]) for frame in frames]
        caught, declined, distance, _ = np.transpose([splits.mean(axis=0) for splits in by_set])
        most = [splits[:, -1].max() for splits in by_set]
        for label, values in {"Caught": caught, "Test rows declined": declined, "Distance from 10%": distance}.items():
            yield [name, label, *(f"{value:.3f}" for value in values), f"{values.mean():.4f}"]
        yield [name, "Training rows declined, at most", *(f"{value:.4f}" for value in most), ""]


def main() -> None:
    show("Knock-outs at 10% declined", ("", "", *public.NAMES, "Mean"), results())
