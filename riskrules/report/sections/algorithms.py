"""The tree algorithms side by side."""

import polars as pl

from riskrules.config import Config
from riskrules.core.text import T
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
