"""Would other loans have given the same rules? Bootstrap refits, and the runner-up splits at each node."""

from collections import Counter
from dataclasses import replace

import numpy as np

from riskrules.config.schema import PruneSettings
from riskrules.core import parallel
from riskrules.core.errors import InputError
from riskrules.core.metrics import crosstab
from riskrules.core.samples import TRAIN
from riskrules.core.text import NotAssessed, T, Words, plain_number
from riskrules.core.types import Array
from riskrules.evaluate.rules import rule_ids
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import METRIC_WORDS, Chart, Check, Col, Heading, Section, Table, from_rows
from riskrules.learn.ensemble.fitting import DISTINCT_SHARE, bootstrapped
from riskrules.learn.tree.to_model import branch_conditions
from riskrules.model.tree import TreeModel
from riskrules.model.wording import condition_words

STABILITY = Check(
    "stability",
    T("Stability"),
    T("Sign the segments, not their exact cuts; or fit a smaller tree, or try tree.algorithm: guided."),
)

_REFIT_ROWS = 50_000
_FEWEST_ROWS = 50
_SLOW_REFITS = 10  # for algorithms that do much more than CART for one tree
_NEAR = 0.05  # two cuts are alike if at most this share of rows lies between them
_FOUND_AGAIN = 0.5


def _refits(study: Study) -> tuple[list[TreeModel], int]:
    config, sample = study.config, study.training.sample(_REFIT_ROWS)
    if sample.customers < _FEWEST_ROWS or len(study.pds) < 2:
        raise NotAssessed(
            T("there are too few training rows or customers") if len(study.pds) > 1 else T("there is only one rule")
        )
    min_leaf = max(1, round(study.fitted.min_leaf * sample.rows / study.training.rows * DISTINCT_SHARE))
    tree = config.tree.model_copy(update={"max_leaves": len(study.pds), "min_samples_leaf": min_leaf})
    same_size = config.model_copy(
        update={"tree": tree, "prune": PruneSettings(method="none"), "overrides": (), "decisions": None}
    )

    def refit(number: int) -> TreeModel | None:
        drawn = bootstrapped(sample, number)
        try:
            return study.refit(
                drawn.with_block(drawn.block.take(np.flatnonzero(drawn.block.weights))), same_size, False
            )
        except InputError:
            return None

    count = (
        config.report.bootstraps if tree.algorithm in ("cart", "id3") else min(config.report.bootstraps, _SLOW_REFITS)
    )
    models = [model for model in parallel.each(refit, range(count)) if model]
    if not models:
        raise NotAssessed(T("no refit was made"))
    return models, sample.rows


def _cuts(model: TreeModel) -> set[tuple[str, float]]:
    conditions = (node.condition for node in model.tree.nodes if node.condition)
    return {(c.column, c.high) for c in conditions if c.high is not None and not model.column[c.column].terms}


def _cut_table(study: Study, models: list[TreeModel]) -> Table:
    rows, refitted = [], [_cuts(refit) for refit in models]
    for name, cut in sorted(_cuts(study.model)):
        ordered = np.sort(study.train_rows.values[name])
        places = [
            np.searchsorted(ordered, [cut, *(other for n, other in cuts if n == name)], "right") for cuts in refitted
        ]
        near = np.mean([(np.abs(own[1:] - own[0]) <= _NEAR * len(ordered)).any() for own in places])
        rows.append(
            (
                f"{study.title_of(name)} <= {plain_number(cut)}",
                np.mean([(name, cut) in cuts for cuts in refitted]),
                near,
            )
        )
    return from_rows(
        T("Cuts that recur"), [T("Cut"), (T("Exactly"), "percent"), (T("Within 5% of the rows"), "percent")], rows
    )


def _best_overlaps(own: Array, other: Array, rules: int) -> Array:
    """For each rule, the largest Jaccard overlap of its rows with those of a refitted rule."""
    both = crosstab(own, other, rules)
    return (both / np.maximum(both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both, 1)).max(axis=1)


def runners_up(study: Study) -> Table:
    binned_tree, bins, tree = study.fitted.binned_tree, study.fitted.training.bins, study.model.tree
    rows: list[tuple[Words | None, Words, Words, float]] = []
    for trail in (trail for trail in tree.walk() if tree.nodes[trail[-1]].children):
        node = trail[-1]
        options = [
            (binned_tree.column[node], binned_tree.cut[node], binned_tree.routes[node], binned_tree.gain[node]),
            *(binned_tree.rivals[node] or ()),
        ]
        for rank, (column, cut, routes, gain) in enumerate(options):
            words = condition_words(branch_conditions(bins.binned[column], cut, routes)[0], bins.binned[column].column)
            rows.append(
                (
                    None if rank else tree.node_name(trail),
                    T("runner-up") if rank else T("chosen"),
                    words,
                    gain / (binned_tree.gain[node] or np.nan),
                )
            )
    note = T(
        "A runner-up near 100% could as well have been chosen. "
        "One above 100% lost to the category penalty, the gain ratio, guided's search or an override."
    )
    table = from_rows(
        T("Runner-up splits"),
        [T("Node"), T("Split"), T("First branch"), (T("Gain against the chosen"), "percent")],
        rows,
        note,
    )
    return replace(table, tones=["strong" if row[0] else None for row in rows])


def stability_section(study: Study) -> Section:
    (models, fitted_on), model, train = _refits(study), study.model, study.train_rows
    own, metric = train.rules(model), study.config.metric
    overlaps = np.array(parallel.each(lambda refit: _best_overlaps(own, train.rules(refit), len(model.rules)), models))
    ids, found = rule_ids(model), Col(T("Mean overlap"), overlaps.mean(axis=0), "percent")
    note = T(
        "{count} trees of the same size were refitted, without overrides, "
        "on bootstrap draws from {rows:,} of {training:,} training rows. "
        "Overlap is the loans that a rule shares with its closest refitted rule ÷ the loans in either.",
        count=len(models),
        rows=fitted_on,
        training=study.training.rows,
    )
    again = Col(T("Refits with an overlap of 80% or more"), (overlaps >= 0.8).mean(axis=0), "percent")
    chart = Chart("bars", T("How well each rule is found again"), ids, [found], found.heading, limit=40)
    uses = Counter(column.name for refit in models for column in refit.inputs)
    uses.update(dict.fromkeys((column.name for column in model.inputs), 0))
    columns = [
        (study.title_of(name), T("yes") if name in model.column else None, count / len(models))
        for name, count in uses.most_common(30)
    ]
    tables = [
        Table(T("Rules found again"), [ids, found, again], note, [chart]),
        from_rows(T("Columns that recur"), [T("Column"), T("In the tree"), (T("Share of refits"), "percent")], columns),
        _cut_table(study, models),
    ]
    summary: dict[str, object] = {
        "refits": len(models),
        "rule_overlap": found.values,
        "columns": {n: c / len(models) for n, c in uses.items()},
    }
    if study.is_validated:
        spread = np.quantile([study.test_rows.score(refit, metric) for refit in models], (0.05, 0.5, 0.95))
        headings: list[Heading] = [
            (h, "amount")
            for h in (T("The rules"), T("5% of refits are below"), T("Median refit"), T("95% of refits are below"))
        ]
        row = (METRIC_WORDS[metric], study.test_rows.score(model, metric), *spread)
        tables.append(from_rows(T("Spread on held-out rows"), [T("Measure"), *headings], [row]))
        summary[metric] = spread.tolist()
    mean = float(np.average(overlaps.mean(axis=0), weights=study.by_rule[TRAIN].n))
    finding = STABILITY.unless(
        mean >= _FOUND_AGAIN, T("Refits find a loan's rule again with a mean overlap of {mean:.0%}.", mean=mean)
    )
    return Section("stability", T("Stability"), tables, [finding], {"stability": summary})
