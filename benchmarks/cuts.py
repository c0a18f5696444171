"""What rounder cuts cost on the public sets: each model with the default `tree.cut_margin`, and with 0."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

import riskrules
from benchmarks import knockouts, learners, public
from benchmarks.measure import chosen, show

# The kind of each model, and its settings.
MODELS: dict[str, tuple[Any, dict[str, Any]]] = {
    "Tree, `cart`": ("tree", {}),
    "Tree, `guided`": ("tree", {"tree": {"algorithm": "guided"}}),
    "Card, `woe`": ("scorecard", {}),
    "Card, `guided`": ("scorecard", {"scorecard": {"method": "guided"}}),
    "16 flags": ("flags", {}),
    "Knock-outs": ("strategy", {"knockouts": knockouts.SETTINGS}),
}
_TIMES_THE_SPLITS = 2


class Result(NamedTuple):
    accuracy: float  # the test AUC; for knock-outs, the share of the test defaults caught
    cuts: int
    short_cuts: int  # of at most two significant digits
    round_cuts: int  # of one significant digit, or of two that end in 5


def cut_digits(model: riskrules.Model) -> list[tuple[int, ...]]:
    """The significant digits of each distinct cut."""
    conditions = [own for table in model.content.tables for rule in table.rules for own in rule.conditions]
    cuts = {(own.column, cut) for own in conditions for cut in (own.low, own.high) if cut is not None}
    return [Decimal(repr(cut)).normalize().as_tuple().digits for _, cut in cuts]


def measured(name: str, train: Any, test: Any, *, tree: Mapping[str, float]) -> Result:
    kind, settings = MODELS[name]
    config = learners.config_for(train) | settings | {"tree": {**settings.get("tree", {}), **tree}}
    model = riskrules.fit(train, config, model=kind)
    scored = model.score(test)
    if kind == "strategy":
        is_declined = (scored["decision"] == "decline").to_numpy(bool)
        accuracy = knockouts.caught_at_budget(is_declined[test["bad"].to_numpy(bool)].mean(), is_declined.mean())
    else:
        accuracy = roc_auc_score(test["bad"], scored["pd"])
    digits = cut_digits(model)
    return Result(
        accuracy=accuracy,
        cuts=len(digits),
        short_cuts=sum(len(own) <= 2 for own in digits),
        round_cuts=sum(own[1:] in ((), (5,)) for own in digits),
    )


def by_set(name: str, frames: list[Any], *, tree: Mapping[str, float]) -> list[np.ndarray]:
    """For each set: [split, field of Result]."""
    return [
        np.array([measured(name, *split, tree=tree) for split in public.splits(frame, times=_TIMES_THE_SPLITS)])
        for frame in frames
    ]


def compared(before: list[np.ndarray], after: list[np.ndarray]) -> list[str]:
    """Each set counts the same in the accuracy, and each cut in the shares."""
    changes = [new[:, 0] - old[:, 0] for old, new in zip(before, after, strict=True)]
    change = np.mean([own.mean() for own in changes])
    error = np.sqrt(sum(own.var(ddof=1) / len(own) for own in changes)) / len(changes)
    accuracies = [f"{np.mean([own[:, 0].mean() for own in side]):.4f}" for side in (before, after)]
    old, new = (Result(*np.concatenate(side).sum(axis=0)) for side in (before, after))
    return [
        *accuracies,
        f"{change:+.4f} ± {error:.4f}",
        f"{old.short_cuts / old.cuts:.0%} → {new.short_cuts / new.cuts:.0%}",
        f"{old.round_cuts / old.cuts:.0%} → {new.round_cuts / new.cuts:.0%}",
    ]


def results() -> Iterator[list[str]]:
    frames = [public.load(name) for name in public.NAMES]
    for name in chosen(MODELS):
        yield [name, *compared(by_set(name, frames, tree={"cut_margin": 0}), by_set(name, frames, tree={}))]


def main() -> None:
    headings = ("", "Margin 0", "Default", "Change", "At most two digits", "One digit, or two that end in 5")
    show("Rounder cuts", headings, results())
