"""The time to fit the scorecard and the challengers, binning included."""

from collections.abc import Iterator
from functools import partial

from benchmarks import learners, public
from benchmarks.book import as_pandas, book
from benchmarks.measure import seconds, show

# Neither side stops early, so that both grow the same number of trees.
_ROUNDS = {"rounds": 100, "patience": 100}
PAIRS = {
    "Scorecard against optbinning": (learners.scorecard, learners.optbinning_scorecard),
    "Boosting against LightGBM, 100 trees": (learners.boosting(**_ROUNDS), learners.lightgbm_boosting(**_ROUNDS)),
    "Forest against scikit-learn, 100 trees": (learners.forest, learners.sklearn_forest),
}


def timings() -> Iterator[list[object]]:
    frames = {
        "gmsc, 150,000 × 9": public.load("gmsc"),
        "synthetic, 30,000 × 9": as_pandas(book(30_000, 9)),
        "synthetic, 150,000 × 50": as_pandas(book(150_000)),
    }
    for pair, both in PAIRS.items():
        for name, frame in frames.items():
            own, peer = (seconds(partial(learn, frame)) for learn in both)
            yield [pair, name, own, peer, own / peer]


def main() -> None:
    show("Other models", ("", "Data", "Seconds", "The peer's", "Ours ÷ the peer's"), timings())
