"""The tree algorithms side by side."""

import polars as pl

from riskrules.config import Config
from riskrules.config.conflicts import ALGORITHMS
from riskrules.core.text import T, Words
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.report.tables import Heading, Table


def algorithms_table(frame: pl.DataFrame, config: Config, *, rows: int) -> Table:
    return Table(
        key="algorithms",
        title=T("Algorithms compared"),
        frame=frame,
        headings=[
            Heading("algorithm", T("Algorithm")),
            Heading("leaves", T("Leaves"), "whole"),
            Heading("depth", T("Depth"), "whole"),
            Heading("cv", T("Cross-validated {metric}", metric=METRIC_WORDS[config.metric]), "amount"),
            Heading("cv_error", T("Standard error"), "amount"),
            Heading("note", T("Note")),
        ],
        note=T(
            "On the same {folds} folds of {rows:,} training rows, without overrides. "
            "Test rows are left unseen, so that they can still judge the one you choose. "
            "A gap of under two standard errors may be chance.",
            folds=config.prune.folds,
            rows=rows,
        ),
    )


def why_not_applicable(config: Config, *, key: str) -> Words:
    """The note on the config's algorithm, which has refused the setting with this key."""
    algorithm = config.tree.algorithm
    supports = ALGORITHMS[algorithm]
    kind = config.target.kind
    if kind == "amount" and not supports.amounts:
        cause = T("It does not predict amounts.")
    elif kind == "class" and not supports.classes:
        cause = T("It needs a good-or-bad outcome.")
    elif key == "tree.algorithm" and algorithm == "id3":
        cause = T("It splits only on categories, and some inputs are numbers.")
    elif key == "tree.algorithm" and algorithm == "oblique":
        cause = T("It needs two number columns that are not monotone.")
    else:
        cause = T("It cannot work with the setting {key}.", key=key)
    return T("Does not apply. {cause}", cause=cause)
