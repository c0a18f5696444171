"""After launch: actual against expected defaults, and the drop in AUC."""

import math
from typing import Any

import numpy as np

from riskrules.core.metrics import binomial_p, holm, hosmer_lemeshow, jeffreys_p, normal_tail, ratio
from riskrules.core.samples import TEST
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.drift import Watch
from riskrules.evaluate.performance import level_test, ranking_metrics
from riskrules.evaluate.tables import Chart, Check, Col, Finding, Heading, Section, Table, from_rows, listed
from riskrules.model.tree import TreeModel

LEVEL = Check(
    "actual_vs_expected", T("Actual against expected"), T("Recalibrate or refit, and review the cut-offs meanwhile.")
)
AUC_DROP = Check("auc_drop", T("Drop in AUC"), T("Refit on recent loans."))

# Three tests share the outcomes, so each gets a third of the level.
_TESTS = 3
_MATERIAL, _GRAVE = 1.1, 1.25


def outcomes_section(watch: Watch) -> Section:
    cube, section, trained = (
        watch.cubes["grades"].only(row_status=TEST),
        Section("outcomes", T("Outcomes")),
        watch.trained,
    )
    if not len(cube.frame):
        reason = T("the data hold no good-or-bad outcomes")
        section.findings = [LEVEL.skipped(reason), AUC_DROP.skipped(reason)]
        return section
    counts = cube.by("bin", len(trained))
    pds = ratio(np.bincount(cube.key("bin"), cube.key("w") * cube.key("pd"), len(trained)), counts.weight)
    pds = np.array(watch.model.results["pd"]) if isinstance(watch.model, TreeModel) else pds
    n, bad = counts.effective, counts.effective_bad
    jeffreys, binomial = (np.where(n > 0, test(bad, n, pds), np.nan) for test in (jeffreys_p, binomial_p))
    # Those two take the PD as known, which it is not; the alert comes from a test that allows for its error.
    either_way = counts.same_rate_p(Counts({"w": trained, "ww": trained, "wy": trained * np.nan_to_num(pds)}))
    adjusted = holm(np.where(counts.rate > pds, either_way / 2, 1 - either_way / 2))
    rates, pd = counts.rate_columns(), Col(T("PD"), pds, "percent")
    tests = [
        Col(T("Jeffreys p"), jeffreys, "decimal"),
        Col(T("Binomial p"), binomial, "decimal"),
        Col(T("Two-sample p (Holm)"), adjusted, "decimal"),
    ]
    statistic, p = hosmer_lemeshow(bad, n, pds)
    note = T(
        "A small p says that the PD is too low. Alerts use the two-sample test, which allows for the PD's own error. "
        "All tests assume independent defaults. Hosmer–Lemeshow: {statistic:.1f}, p {p:.3f}.",
        statistic=statistic,
        p=p,
    )
    chart = Chart(
        "bars",
        T("Actual against expected"),
        watch.grades,
        [rates[2], pd],
        T("Default rate"),
        [(rates[3], rates[4])],
        limit=40,
    )
    metrics, first = ranking_metrics(cube.cells, cube.key("pd")), watch.model.metadata.test_auc
    headings: list[Heading] = [
        (name, "decimal") for name in (T("AUC at the first test"), T("AUC now"), T("AUC, 95% low"), T("AUC, 95% high"))
    ]
    section.tables = [
        Table(T("Actual against expected"), [watch.grades, pd, *rates, *tests], note, [chart]),
        from_rows(T("Ranking"), headings, [(first, metrics["auc"], metrics["auc_low"], metrics["auc_high"])]),
    ]
    findings = [_level(watch, counts, pds, adjusted), _auc_drop(watch, metrics)]
    section.findings = [watch.unless_own_table(finding) for finding in findings]
    keys = ("id", "pd", "n", "bad", "rate", "low", "high", "jeffreys_p", "binomial_p", "holm_p")
    rules = [dict(zip(keys, row, strict=True)) for row in section.tables[0].rows]
    section.summary = {"metrics": metrics | {"first_test_auc": first, "hosmer_lemeshow_p": p}, "rules": rules}
    return section


def _level(watch: Watch, counts: Counts, pds: Array, adjusted: Array) -> Finding:
    level = watch.limits.significance / _TESTS
    actual, expected, z = level_test(counts, pds, watch.trained)
    is_off = normal_tail(abs(z)) < level / 2 and max(actual / expected, expected / max(actual, 1e-12)) >= _MATERIAL
    worse = [watch.grades.values[k] for k in np.flatnonzero((adjusted < level) & (counts.rate >= _MATERIAL * pds))]
    message = T(
        "{actual:.2%} defaulted against {expected:.2%} expected. Clearly worse than their PD: {grades}.",
        actual=actual,
        expected=expected,
        grades=listed(worse),
    )
    return LEVEL.unless(
        not is_off and not worse, message, status="act" if is_off and actual >= _GRAVE * expected else "review"
    )


def _auc_drop(watch: Watch, now: dict[str, Any]) -> Finding:
    first, first_variance = watch.model.metadata.test_auc, watch.model.metadata.test_auc_variance
    if first is None or first_variance is None or not now["auc_variance"] + first_variance > 0:
        return AUC_DROP.skipped(T("an AUC is needed both at the first test and now"))
    p = normal_tail((first - now["auc"]) / math.sqrt(now["auc_variance"] + first_variance))
    message = T(
        "AUC {before:.3f} became {after:.3f} (p {p:.3f}, allowing for the error of both).",
        before=first,
        after=now["auc"],
        p=p,
    )
    is_grave = first - now["auc"] > watch.limits.overfit_gap
    return AUC_DROP.unless(p >= watch.limits.significance / _TESTS, message, status="act" if is_grave else "review")
