"""The tree node by node, and the evidence for its size."""

from dataclasses import replace

import polars as pl

from riskrules.core.samples import TRAIN
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.evaluate.tree_details import node_outcomes, pruning_path, runners_up
from riskrules.model.tree import TreeModel
from riskrules.report.headings import (
    CONDITION,
    NODE,
    RULE,
    chosen_mark,
    outcome_headings,
    prediction_heading,
    sample_headings,
    sample_words,
    strong_where,
)
from riskrules.report.tables import ChartSpec, Format, Heading, Section, Table, records


def tree_section(tree: TreeModel, evaluation: Evaluation) -> Section:
    frame = node_outcomes(tree, evaluation)
    figures = sample_headings(tree.target, evaluation.samples)
    table = Table(
        key="nodes",
        title=T("The tree, node by node"),
        frame=frame,
        headings=[NODE, CONDITION, RULE, prediction_heading(tree.target), *figures],
        note=T(
            "Each node adds its condition to those above it. A blank, code or category that was too rare at a node to "
            "judge follows the riskier branch (for classes and amounts, the larger), as its condition shows."
        ),
        tones=strong_where(frame["rule_id"].is_not_null()),
        indents=frame["depth"].to_list(),
    )
    return Section(key="tree", title=T("Tree"), tables=[table])


def fitted_tree_section(fit: FitResult, evaluation: Evaluation) -> Section:
    """With the splits that nearly won, which only a fit knows."""
    section = tree_section(fit.tree, evaluation)
    if fit.config.hand_tree:
        return section
    return replace(section, tables=[*section.tables, _runners_up_table(fit)])


def _runners_up_table(fit: FitResult) -> Table:
    frame = runners_up(fit)
    return Table(
        key="runners_up",
        title=T("Runner-up splits"),
        frame=frame,
        headings=[
            replace(NODE, hides_repeats=True),
            CONDITION,
            Heading("branch", T("Branch"), "whole"),
            Heading("chosen", T("Split"), words={True: T("chosen"), False: T("runner-up")}),
            Heading("relative_gain", T("Gain against the chosen"), "percent"),
            *outcome_headings(fit.tree.target, group=sample_words(TRAIN)),
        ],
        note=T(
            "A runner-up near 100% could as well have been chosen. "
            "One above 100% lost to the category penalty, the gain ratio, guided's search or an override."
        ),
        tones=strong_where(frame["chosen"]),
        priority=(pl.col("node").str.count_matches("[0-9]+"), T("the splits nearest the root")),
    )


def pruning_section(fit: FitResult) -> Section:
    fitted = fit.searched_tree
    frame = pruning_path(fitted)
    metric = METRIC_WORDS[fit.config.metric]
    form: Format = "amount" if fit.tree.target.kind == "amount" else "decimal"
    headings = [
        Heading("leaves", T("Leaves"), "whole"),
        Heading("alpha", T("Alpha"), "tiny"),
        Heading("impurity", T("Impurity"), form),
        Heading("train", T("Training"), form),
    ]
    if fitted.folds:
        headings += [Heading("cv", T("Cross-validated"), form), Heading("cv_error", T("Standard error"), form)]
    headings.append(Heading("chosen", T("Note"), words={True: T("chosen"), False: None}))

    chart = ChartSpec(
        kind="line",
        title=T("{metric} by alpha", metric=metric),
        x="alpha",
        series=["train", "cv"] if fitted.folds else ["train"],
        y_title=metric,
        marks=[chosen_mark(frame["chosen"], T("chosen"))],
    )
    table = Table(
        key="pruning",
        title=T("Cost-complexity pruning"),
        frame=frame,
        headings=headings,
        note=_pruning_note(fit),
        chart_specs=[chart],
        tones=strong_where(frame["chosen"]),
    )
    summary = {
        "alpha": fitted.chosen.alpha if fitted.chosen else None,
        "cv": fitted.cv,
        "shrinkage": fitted.shrinkage,
        "path": records(frame, ["alpha", "leaves", "impurity", "train", "cv", "cv_error"]),
    }
    return Section(key="pruning", title=T("Pruning"), tables=[table], summary={"pruning": summary})


def _pruning_note(fit: FitResult) -> Words:
    prune = fit.config.prune
    what = T(
        "Each row is the best tree of its size; alpha is the price of a leaf. The scores are {metric}.",
        metric=METRIC_WORDS[fit.config.metric],
    )
    how = T("The size was set by prune.method {method} and the limits in the config.", method=prune.method)
    if prune.method == "cost_complexity" and prune.alpha is None:
        how = T(
            "The size was chosen by {folds}-fold cross-validation inside the training rows (prune.rule: {rule}).",
            folds=prune.folds,
            rule=prune.rule,
        )
    shrinkage = T("PDs are shrunk with λ = {value:g}.", value=fit.fitted_tree.shrinkage)
    by_hand = (
        T("This is the fitted tree, whose place the one in hand_tree has taken.") if fit.config.hand_tree else None
    )
    return sentences(by_hand, what, how, shrinkage if fit.tree.target.kind == "default" else None)
