"""The algorithms that apply, side by side on the same folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from riskrules.config import LoadedConfig
from riskrules.config.conflicts import conflicts
from riskrules.core.errors import SettingError
from riskrules.core.text import T
from riskrules.evaluate.tables import METRIC_WORDS, Heading, Table, from_rows
from riskrules.learn.tree.fitting import ALGORITHMS, fit_tree
from riskrules.pipeline.fitting import opened, training_of
from riskrules.pipeline.results import Progress


def compare(loaded: LoadedConfig, frame: Any, progress: Progress) -> Table:
    progress("Reading the data")
    rows: list[tuple[Any, ...]] = []
    with opened(loaded, frame) as loans:
        config = loans.config.model_copy(update={"overrides": ()})
        variants = {
            name: config.model_copy(update={"tree": config.tree.model_copy(update={"algorithm": name})})
            for name in ALGORITHMS
        }
        # Oblique trees need the raw numbers, so the shared rows keep them.
        _, training = training_of(
            replace(loans, config=config if loans.table.raw.is_scattered else variants["oblique"])
        )
        for name, variant in variants.items():
            progress(f"Fitting {name}")
            try:
                for key, problem in conflicts(variant):
                    raise SettingError(key, problem)
                fitted = fit_tree(training, variant, with_folds=True)
            except SettingError as error:
                if name == "cart":
                    raise
                cause = error.problem.split(". ")[0].split("; ")[0]
                rows.append((name, None, None, None, None, f"Does not apply. {error.key}: {cause}"))
                continue
            rows.append(
                (
                    name,
                    np.count_nonzero(fitted.binned_tree.branches == 0),
                    fitted.binned_tree.depth.max(),
                    fitted.cv,
                    fitted.cv_error,
                    None,
                )
            )
    headings: list[Heading] = [T("Algorithm"), (T("Leaves"), "whole"), (T("Depth"), "whole")]
    headings += [
        (T("Cross-validated {metric}", metric=METRIC_WORDS[config.metric]), "amount"),
        (T("Standard error"), "amount"),
        T("Note"),
    ]
    note = T(
        "On the same {folds} folds of {rows:,} training rows, without overrides. "
        "Test rows are left unseen, so that they can still judge the one you choose. "
        "A gap of under two standard errors may be chance.",
        folds=config.prune.folds,
        rows=training.rows,
    )
    return from_rows(T("Algorithms compared"), headings, rows, note)
