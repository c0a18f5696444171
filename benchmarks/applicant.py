"""Scoring one applicant, who comes as a dict."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import TARGET, as_matrix, book
from benchmarks.measure import seconds, show

_APPLICANTS = 500
_DECISIONS = {"decisions": {"target_approval_rate": 0.85}}
_STRATEGY = {
    "derive": {"ratio": "x2 / x7"},
    "policy": [
        {"name": "High ratio", "when": "ratio > 20"},
        {"name": "Many lines", "when": "x3 > 12 AND x4 = 'level 0'", "action": "refer"},
    ],
    "knockouts": True,
    "strategy": ["policy", "knockouts", "scorecard"],
}


def one_applicant() -> Iterator[list[object]]:
    """Each kind of model, with decisions and reasons, beside a tree of scikit-learn's on a row of a numpy array."""
    table = book(30_000)
    matrix, y = as_matrix(table)
    peer = DecisionTreeClassifier(max_leaf_nodes=16).fit(matrix, y)
    applicants = table.head(_APPLICANTS).to_dicts()
    rows = [matrix[[position]] for position in range(_APPLICANTS)]

    def microseconds(score: Callable[[Any], object], cases: Sequence[object]) -> float:
        return seconds(lambda: [score(case) for case in cases]) / len(cases) * 1e6

    for kind in ("tree", "scorecard", "flags", "strategy"):
        model = riskrules.fit(table, TARGET | _DECISIONS | (_STRATEGY if kind == "strategy" else {}), model=kind)
        own = microseconds(model.score, applicants)
        other = microseconds(peer.predict_proba, rows)
        yield [kind.capitalize(), len(model.inputs), own, other, own / other]


def main() -> None:
    headings = ("Model", "Inputs", "`Model.score`, µs", "`predict_proba`", "Ours ÷ scikit-learn's")
    show("One applicant", headings, one_applicant())
