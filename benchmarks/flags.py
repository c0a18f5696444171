"""The time to fit flags, binning and the teacher included: against RuleFit, and as the rows grow."""

from collections.abc import Iterator
from functools import partial

from benchmarks import learners, public, rule_peers
from benchmarks.book import as_pandas, book
from benchmarks.measure import seconds, show

_FLAGS = learners.flags(16)
_GROWING = (_FLAGS, partial(learners.knockouts, max_decline=0.05), learners.guided_card)


def against_rulefit() -> Iterator[list[object]]:
    frame = public.load("gmsc")
    own, peer = (seconds(partial(learn, frame)) for learn in (_FLAGS, rule_peers.rulefit))
    yield ["gmsc, 9 columns", own, peer, own / peer]


def growth() -> Iterator[list[object]]:
    for rows in (1000, 10_000, 100_000, 1_000_000):
        frame = as_pandas(book(rows))
        yield [f"{rows:,}", *(seconds(partial(learn, frame)) for learn in _GROWING)]


def main() -> None:
    show("16 flags on 150,000 rows", ("Data", "Seconds", "RuleFit's", "Ours ÷ RuleFit's"), against_rulefit())
    show("Seconds to fit, on 50 mixed columns", ("Rows", "16 flags", "8 knock-outs", "Guided card"), growth())
