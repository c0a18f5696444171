"""The scorecard's tables: the card, its regression, its score bands and the columns that it dropped."""

from itertools import pairwise

import numpy as np

from riskrules.core.metrics import normal_tail
from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, Words, joined
from riskrules.evaluate.performance import Metrics, metrics_table, overfitting, ranking_metrics
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import (
    DECISION_WORDS,
    SAMPLE_WORDS,
    Check,
    Col,
    Heading,
    Section,
    Table,
    from_rows,
    rate_bars,
    sentences,
)
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.condition import Condition
from riskrules.model.schema import Column
from riskrules.model.scorecard import Characteristic, Scorecard
from riskrules.model.wording import condition_words

SCORECARD = Check("scorecard", T("Scorecard"), T("Use fewer bins or columns (scorecard.max_bins, scorecard.min_iv)."))


def band_names(card: Scorecard) -> list[str]:
    edges = card.band_edges
    middle = [f"{low + 1} – {high}" for low, high in pairwise(edges)]
    return [f"≤ {edges[0]}", *middle, f"≥ {edges[-1] + 1}"] if edges else ["–"]


def bin_name(condition: Condition, column: Column) -> Words:
    """For a list of all of a column's bins, in which the one for other categories need not name the rest."""
    return T("any other value") if condition.rest and not column.is_number else condition_words(condition, column)


def _characteristic(study: Study, card: Scorecard, item: Characteristic) -> Table:
    column, cube = card.column[item.column], study.counted["bins", item.column]
    samples = [
        cube.only(row_status=row_status).by("bin", len(item.bins)).rate_columns(SAMPLE_WORDS[row_status])
        for row_status in study.samples[:2]
    ]
    columns = [
        Col(T("Bin"), range(1, len(item.bins) + 1), "whole"),
        Col(T("Condition"), (bin_name(b.condition, column) for b in item.bins)),
        Col(T("Points"), (b.points for b in item.bins), "whole"),
        Col(T("WoE"), (b.woe for b in item.bins), "decimal"),
        *(column for sample in samples for column in sample),
    ]
    rare = [str(number) for number, b in enumerate(item.bins, 1) if b.unseen]
    note = (
        T("Too rare in training to judge, and so given the fewest points: bin {bins}.", bins=joined(rare))
        if rare
        else None
    )
    chart = rate_bars(T("{column}: default rate by bin", column=column.title), columns[0], samples)
    return Table(T("{column} (IV {iv:.3f})", column=column.title, iv=item.iv), columns, note, [chart])


def points_table(card: Scorecard) -> Table:
    rows = [
        (None if row else card.column[item.column].title, bin_name(b.condition, card.column[item.column]), b.points)
        for item in card.characteristics
        for row, b in enumerate(item.bins)
    ]
    scale = T(
        "The score is the sum of one row per column; higher is safer. {base:g} points mean odds of {odds:g} to 1, "
        "and every {pdo:g} points double the odds.",
        **vars(card.scaling),
    )
    limits = card.cutoffs.limits.items() if card.cutoffs else ()
    note = sentences(
        scale, *(T("Under {score}: {decision}.", score=score, decision=DECISION_WORDS[word]) for word, score in limits)
    )
    return from_rows(T("The points scorecard"), [T("Column"), T("Condition"), (T("Points"), "whole")], rows, note)


def _bands(study: Study, card: Scorecard) -> Table:
    bands, samples = Col(T("Score"), band_names(card)), []
    for row_status in study.samples:
        cube = study.counted["scores"].only(row_status=row_status)
        counts = cube.grouped(np.searchsorted(card.band_edges, cube.key("score")), len(bands.values))
        samples.append(counts.rate_columns(SAMPLE_WORDS[row_status]))
    columns, chart = (
        [bands, *(column for sample in samples for column in sample)],
        rate_bars(T("Default rate by score band"), bands, samples),
    )
    return Table(T("Score bands"), columns, T("Each band holds about a tenth of the training rows."), [chart])


def _regression(study: Study, fitted: FittedCard) -> Table:
    card = fitted.card
    terms: list[tuple[Words, float | None, float, float]] = [
        (T("Intercept"), None, card.intercept, card.intercept_error)
    ]
    terms += [(card.column[c.column].title, c.iv, c.coefficient, c.standard_error) for c in card.characteristics]
    rows = [(*term, 2 * normal_tail(abs(term[2] / term[3]))) for term in terms]
    sampled = T("Bins use all training rows; the regression uses a sample of {rows:,}.", rows=fitted.regression_rows)
    note = sentences(
        T(
            "WoE is ln(share of good loans ÷ share of bad loans), so higher is safer. "
            "The regression is of the log odds of default, so its coefficients are negative."
        ),
        sampled if fitted.regression_rows < study.training.rows else None,
    )
    figures: list[Heading] = [
        (name, "decimal") for name in (T("IV"), T("Coefficient"), T("Standard error"), T("p value"))
    ]
    return from_rows(T("Logistic regression on WoE"), [T("Column"), *figures], rows, note)


def card_metrics(study: Study, card: Scorecard) -> Metrics:
    cubes = {row_status: study.counted["scores"].only(row_status=row_status) for row_status in study.samples}
    return {
        row_status: ranking_metrics(cube.cells, card.scaling.pd(cube.key("score")))
        for row_status, cube in cubes.items()
    }


def scorecard_sections(study: Study, fitted: FittedCard, metrics: Metrics) -> list[Section]:
    card = fitted.card
    dropped = [(study.title_of(name), reason, fitted.iv[name]) for name, reason in fitted.dropped.items()]
    tables = [
        points_table(card),
        metrics_table(study, T("Performance of the scorecard"), metrics),
        _regression(study, fitted),
        from_rows(T("Columns left off the card"), [T("Column"), T("Reason"), (T("IV"), "decimal")], dropped),
    ]
    summary = {
        "metrics": {SAMPLES[row_status]: values for row_status, values in metrics.items()},
        "columns": [item.column for item in card.characteristics],
        "dropped": {name: str(reason) for name, reason in fitted.dropped.items()},
    }
    return [
        Section(
            "scorecard", T("Scorecard"), tables, [overfitting(SCORECARD, study, metrics, "auc")], {"scorecard": summary}
        ),
        Section("bands", T("Score bands"), [_bands(study, card)]),
        Section("bins", T("Bins"), [_characteristic(study, card, item) for item in card.characteristics]),
    ]
