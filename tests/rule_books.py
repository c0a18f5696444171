"""Loan books with a known truth, and helpers, for the tests of the searches for rules."""

from dataclasses import replace

import numpy as np
import polars as pl
from training_rows import training_rows

from riskrules.core.blocks import LocalBlocks
from riskrules.model.wording import rule_words

PLANTED = (
    (pl.col("dti") > 40) & (pl.col("bureau") <= 650),
    (pl.col("late") >= 2) & pl.col("job").is_in(["A", "B"]),
    pl.col("months").is_null(),
    (pl.col("dti") > 25) & (pl.col("late") >= 1),
)
SMOOTH = -2 + 0.03 * (pl.col("dti") - 30) - 0.01 * (pl.col("bureau") - 680) + 0.35 * pl.col("late")


def book(rows, log_odds, seed=0):
    """Applicants whose defaults `y` follow the expression `log_odds`."""
    rng = np.random.default_rng(seed)
    columns = {
        "dti": rng.uniform(0, 60, rows).round(),
        "bureau": rng.normal(680, 60, rows).round(),
        "late": rng.poisson(1, rows),
        "job": rng.choice(list("ABCDEF"), rows),
        "months": np.where(rng.random(rows) < 0.15, np.nan, rng.integers(0, 200, rows)),
        "noise": rng.normal(size=rows).round(2),
        "state": rng.choice([f"S{number}" for number in range(30)], rows),
    }
    frame = pl.DataFrame(columns).fill_nan(None)
    true_pd = 1 / (1 + (-(pl.lit(0.0) + log_odds)).exp())
    return frame.with_columns(y=(pl.lit(pl.Series(rng.random(rows))) < true_pd).cast(pl.Int64))


def binned(frame, **settings):
    """All rows as a `Training`, in their order."""
    return training_rows(frame, **{"tree": {"min_samples_leaf": None}} | settings)[0]


def with_roles(training, **arrays):
    """The same rows with a `month` or a `policy_decision`."""
    return training.with_block(replace(training.block, **arrays))


def scattered(training):
    """The same rows as if other processes held them, in another order."""

    class Remote(LocalBlocks):
        def whole(self):
            return None

    block = training.with_fold_positions().block
    parts = [block.take(rows) for rows in np.array_split(np.arange(training.rows)[::-1], 3)]
    return replace(training, blocks=Remote(lambda: parts), has_fold_positions=True)


def hits(rules, training):
    """[rule, row]"""
    return np.array([rule.holds(training.block) for rule in rules]).reshape(len(rules), training.rows)


def mask(frame, expression):
    return frame.select(expression).to_series().to_numpy()


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def conditions(rules, training):
    return [condition for rule in rules for condition in rule.model_conditions(training.bins)]


def words(rules, training):
    columns = {item.column.name: item.column for item in training.bins.binned}
    in_order = [sorted(rule.model_conditions(training.bins), key=lambda own: own.column) for rule in rules]
    return [str(rule_words(tuple(own), columns)) for own in in_order]
