"""Which columns matter: by permutation on held-out rows, and by the impurity that their splits remove."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.hashing import mix
from riskrules.core.metrics import better_sign
from riskrules.core.samples import Batch
from riskrules.core.text import NotAssessed, T, Text
from riskrules.core.types import Array
from riskrules.data.sample.loans import sampled
from riskrules.evaluate.study import SAMPLE_ROWS, Study, leaf_score, leaf_sums
from riskrules.evaluate.tables import METRIC_WORDS, Chart, Check, Col, Finding, Section, Table, listed, sentences
from riskrules.learn.tree.estimates import score
from riskrules.model.schema import Values, encode, with_sums
from riskrules.model.tree import TreeModel

REPEATS = 10
_CORRELATION_ROWS = 20_000

IMPORTANCE = Check("importance", T("Permutation importance"))
CORRELATED = Check(
    "correlated_columns",
    T("Correlated columns"),
    T("Read their importance together, or keep the one that is easier to defend."),
)


def _shuffled(size: int, salt: int) -> Array:
    return np.argsort(mix(np.arange(size), salt))


@dataclass(frozen=True)
class _Permuter:
    """Scores a batch's sampled rows with one column taken from other rows of the whole sample."""

    model: TreeModel
    donors: Values
    row_status: int
    share: float
    metric: str

    def __call__(self, whole: Batch) -> dict[tuple[str, int], Array]:
        batch, model = sampled(whole, self.row_status, self.share), self.model
        values, roles, rows = encode(model.columns, batch.frame), batch.roles, len(batch.roles.y)
        size = len(next(iter(self.donors.values())))

        def sums(changed: Values) -> Array:
            rules = model.rule_index(with_sums({**values, **changed}, model.column), rows)
            return leaf_sums(model, rules, roles.y, roles.weights, self.metric)

        def repeat(number: int) -> dict[tuple[str, int], Array]:
            order = _shuffled(size, int(roles.draw[:1].sum()) + number * size)[:rows]
            return {(name, number): sums({name: donor.take(order)}) for name, donor in self.donors.items()}

        return {("", -1): sums({})} | {
            key: value for part in parallel.each(repeat, range(REPEATS)) for key, value in part.items()
        }


def _losses_on_held_out(study: Study) -> tuple[dict[str, list[float]], Text]:
    model, metric, rows = study.model, study.config.metric, study.test_rows
    donors = {column.name: rows.values[column.name] for column in model.inputs}
    permuter = _Permuter(model, donors, rows.row_status, SAMPLE_ROWS / study.loans.rows(rows.row_status), metric)
    scores = {
        key: leaf_score(model, metric, sums)
        for key, sums in study.loans.batches(list(donors)).reduce(permuter, add).items()
    }
    losses = {
        name: [better_sign(metric) * (scores["", -1] - scores[name, k]) for k in range(REPEATS)] for name in donors
    }
    if rows.is_whole:
        return losses, T("It is measured on the {rows:,} held-out rows.", rows=len(rows))
    return losses, T("It is measured on a sample of {rows:,} held-out rows.", rows=len(rows))


def _losses_on_folds(study: Study) -> tuple[dict[str, list[float]], Text]:
    fitted, metric, names = study.fitted, study.config.metric, [column.name for column in study.model.inputs]
    if not fitted.folds:
        raise NotAssessed(T("there are neither held-out rows nor folds"))
    scores = np.zeros((len(fitted.folds), len(names) + 1, REPEATS))
    for k, fold in enumerate(fitted.folds):
        training = fold.grown.training.sample(SAMPLE_ROWS)
        block = training.block.take(fold.grown.held.rows(training.block, held=True))
        rows, bins = np.arange(len(block.y), dtype=np.int32), training.bins
        for i, name in enumerate([*names, None]):
            moved = [
                j for j, b in enumerate(bins.binned) if name in (b.column.name, *(t.column for t in b.column.terms))
            ]
            for number in range(REPEATS):
                codes = block.codes.copy()
                codes[:, moved] = codes[:, moved][_shuffled(len(rows), training.seed + number)]
                judged = fold.grown.binned_tree.count(replace(block, codes=codes), rows, bins.layout, fitted.outcome)
                scores[k, i, number] = score(metric, *fold.at(fitted.alpha, judged=judged))
    means = np.ma.masked_invalid(better_sign(metric) * (scores[:, -1:] - scores[:, :-1])).mean(axis=0).filled(np.nan)
    note = T(
        "With no test sample, it is measured on held-out folds of at most {rows:,} training rows.", rows=SAMPLE_ROWS
    )
    return dict(zip(names, means.tolist(), strict=True)), note


def _partners(study: Study) -> dict[str, tuple[str, float]]:
    """For each number column that the tree uses, the other that is most like it in rank."""
    numbers, used = [c.name for c in study.features.columns if c.is_number], study.model.column
    if len(numbers) < 2 or not used.keys() & set(numbers):
        return {}
    step = len(study.train_rows) // _CORRELATION_ROWS + 1
    ranks = (pl.Series(study.train_rows.values[name][::step], nan_to_null=True).rank().to_numpy() for name in numbers)
    x = np.column_stack(list(ranks)) * step / len(study.train_rows)
    filled, x = ~np.isnan(x) * 1.0, np.nan_to_num(x)
    partners, squares = {}, x**2
    for j in (j for j, name in enumerate(numbers) if name in used):
        # Over the rows where both are filled.
        n, sum_a, sum_b = filled[:, j] @ filled, x[:, j] @ filled, filled[:, j] @ x
        spread_a, spread_b = n * (squares[:, j] @ filled) - sum_a**2, n * (filled[:, j] @ squares) - sum_b**2
        varies = (n >= 20) & (np.minimum(spread_a, spread_b) > 1e-9 * n**2)
        likeness = varies * (n * (x[:, j] @ x) - sum_a * sum_b) / np.sqrt(np.where(varies, spread_a * spread_b, 1))
        likeness[j] = 0
        best = int(np.abs(likeness).argmax())
        partners[numbers[j]] = numbers[best], float(likeness[best])
    return {name: partner for name, partner in partners.items() if partner[1]}


def _correlated(study: Study, partners: dict[str, tuple[str, float]]) -> Finding:
    pairs = {
        tuple(sorted((a, b))): value for a, (b, value) in partners.items() if abs(value) >= study.limits.correlation
    }
    shown = listed(f"{study.title_of(a)} ~ {study.title_of(b)} ({value:.2f})" for (a, b), value in pairs.items())
    message = T(
        "Inputs with a rank correlation of {limit:.2f} or more: {pairs}.", limit=study.limits.correlation, pairs=shown
    )
    return CORRELATED.unless(not pairs, message, (name for pair in pairs for name in pair))


def impurity_shares(model: TreeModel) -> dict[str, float]:
    gains: Counter[str] = Counter()
    for node in (node for node in model.tree.nodes if node.children):
        column = model.column[model.tree.condition(node.children[0]).column]
        names = [term.column for term in column.terms] or [column.name]
        gains.update(dict.fromkeys(names, node.gain / len(names)))
    return {name: gain / (gains.total() or 1) for name, gain in gains.most_common()}


def importance_section(study: Study) -> Section:
    shares, partners, metric = impurity_shares(study.model), _partners(study), METRIC_WORDS[study.config.metric]
    findings, names = [_correlated(study, partners)], [column.name for column in study.features.columns]
    losses, basis = {name: [np.nan] for name in shares}, None
    try:
        if shares:
            losses, basis = (_losses_on_held_out if study.is_validated else _losses_on_folds)(study)
    except NotAssessed as reason:
        findings.append(IMPORTANCE.skipped(reason))
    note = sentences(
        T(
            "Permutation: the loss in {metric} when one column is shuffled, over {repeats} repeats.",
            metric=metric,
            repeats=REPEATS,
        ),
        basis,
        T(
            "Unused columns are exactly 0. Correlated columns hide each other; "
            "correlations use at most {rows:,} training rows.",
            rows=_CORRELATION_ROWS,
        ),
    )
    mean = {name: float(np.mean(losses.get(name, [0]))) for name in names}
    spread = {name: float(np.std(losses.get(name, [0]))) for name in names}
    names.sort(key=lambda name: (name not in shares, -np.nan_to_num(mean[name]), -shares.get(name, 0)))
    columns = [
        Col(T("Column"), map(study.title_of, names)),
        Col(T("Permutation importance"), map(mean.get, names), "amount"),
        Col(T("Standard deviation"), map(spread.get, names), "amount"),
        Col(T("Share of impurity removed"), (shares.get(name, 0) for name in names), "percent"),
        Col(T("Most correlated with"), (study.title_of(partners[n][0]) if n in partners else None for n in names)),
        Col(T("Rank correlation"), (partners[n][1] if n in partners else None for n in names), "decimal"),
    ]
    drawn, axis = (columns[1], T("Loss in {metric}", metric=metric)) if basis else (columns[3], columns[3].heading)
    chart = Chart("rows", drawn.heading, columns[0], [drawn], axis, limit=min(len(shares), 15))
    table = Table(T("Importance of the columns"), columns, note, [chart] if shares else [])
    summary = {
        name: {"permutation": mean[name], "spread": spread[name], "impurity": shares.get(name, 0.0)} for name in names
    }
    return Section("importance", T("Importance"), [table], findings, {"importance": summary})
