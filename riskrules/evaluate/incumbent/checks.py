"""Checks on the incumbent: its direction, its ranking, its unrated loans and its fairness."""

import math
from collections.abc import Sequence
from dataclasses import replace

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import normal_tail
from riskrules.core.text import T, listed, plain_number, sentences
from riskrules.evaluate.fairness import FAIRNESS, GroupOutcomes, fairness_finding, rule_behind
from riskrules.evaluate.findings import Check, Finding, level_of
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.evaluate.measures import measure_is, measure_value, weakness_words
from riskrules.evaluate.scopes import latest_months
from riskrules.evaluate.segment_checks import ORDER, near_pairs, reversals_in_words

DIRECTION = Check(
    "direction",
    T("Direction"),
    T("Check incumbent.higher, the order of the grades and target.bad. No figure was turned round."),
)
RANKING = Check("ranking", T("Ranking"), T("Compare it with a new model, and check when its values were recorded."))
UNRATED = Check(
    "unrated", T("Unrated loans"), T("Find out why loans have no rating, and list any codes in features.special.")
)
BAND_ORDER = replace(ORDER, advice=T("Merge these bands, or rebuild the incumbent."))

_ONE_OUTCOME = T("the rated loans hold too few of one outcome")

_NEXT_TO_NONE = 0.01  # an approval rate


def ranking_findings(evaluation: IncumbentEvaluation, limits: Thresholds) -> list[Finding]:
    if math.isnan(evaluation.metrics["auc_variance"]):
        return [check.skipped(_ONE_OUTCOME) for check in (DIRECTION, RANKING, BAND_ORDER)]
    return [_direction(evaluation, limits), _strength(evaluation, limits), _order(evaluation, limits)]


def _direction(evaluation: IncumbentEvaluation, limits: Thresholds) -> Finding:
    auc = evaluation.metrics["auc"]
    error = math.sqrt(evaluation.metrics["auc_variance"])
    names = evaluation.model.segments.names
    columns = [evaluation.model.source.name]
    reading = T(
        "'{safest}' is read as the safest, and '{riskiest}' as the riskiest.", safest=names[0], riskiest=names[-1]
    )
    if auc >= 0.5:
        return DIRECTION.found("pass", sentences(reading, T("The outcomes do not contradict that.")), columns=columns)
    contradiction = T(
        "The outcomes run the other way: {figure}, and would be {turned} if the direction were turned.",
        figure=measure_is("auc", auc),
        turned=measure_value("auc", 1 - auc),
    )
    is_clear = not error or normal_tail((0.5 - auc) / error) < limits.significance
    return DIRECTION.found("act" if is_clear else "review", sentences(contradiction, reading), columns=columns)


def _strength(evaluation: IncumbentEvaluation, limits: Thresholds) -> Finding:
    metrics = evaluation.metrics
    auc = metrics["auc"]
    if auc >= limits.leak_auc:
        too_good = T(
            "{figure}, as high as if loans had been rated again after their outcome.", figure=measure_is("auc", auc)
        )
        return RANKING.found("review", too_good)
    message = weakness_words(auc, limit=limits.weak_auc)
    if auc < limits.weak_auc <= metrics["auc_high"]:
        return RANKING.found("not_assessed", sentences(T("The loans are too few to tell whether it is weak."), message))
    return RANKING.alert_if(auc < limits.weak_auc, message)


def _order(evaluation: IncumbentEvaluation, limits: Thresholds) -> Finding:
    counts = evaluation.by_band
    filled = [band for band in range(len(evaluation.model.segments)) if counts.n[band]]
    if len(filled) < 2:
        return BAND_ORDER.skipped(T("there is only one band"))
    near = [(riskier, safer) for safer, riskier in near_pairs(filled)]  # bands come safest first
    shown = reversals_in_words(evaluation, counts, pairs=near, level=level_of(limits) / (len(filled) - 1))
    if shown:
        message = T("Safer bands clearly default more than riskier ones: {pairs}.", pairs=listed(shown, limit=3))
        return BAND_ORDER.found("review", message)
    rates = counts.rate[filled]
    message = T(
        "The default rate rises in {rises} of {steps} steps from band to band, and nowhere clearly falls.",
        rises=int((rates[1:] > rates[:-1]).sum()),
        steps=len(filled) - 1,
    )
    return BAND_ORDER.found("pass", message)


def unrated_finding(evaluation: IncumbentEvaluation, limits: Thresholds) -> Finding:
    counts = evaluation.by_band
    codes = evaluation.model.suspected_codes
    share = counts.weight[-1] / counts.weight.sum()
    blanks = T("Every loan that has an outcome is rated.")
    if counts.n[-1]:
        blanks = T(
            "{rows:,} loans ({share:.1%}) have a blank or a special code, and are not ranked. They default at "
            "{rate:.1%}, and the rated ones at {rated:.1%}.",
            rows=int(counts.n[-1]),
            share=share,
            rate=counts.rate[-1],
            rated=evaluation.metrics["rate"],
        )
    ranked_codes = T(
        "These look like codes, but are ranked as numbers: {codes}.", codes=listed(map(plain_number, codes))
    )
    return UNRATED.alert_if(
        codes or share >= limits.missing_rate,
        sentences(ranked_codes if codes else None, blanks),
        columns=[evaluation.model.source.name],
    )


def fairness_findings(by_column: Sequence[GroupOutcomes]) -> list[Finding]:
    """Each of `by_column` holds all rated applicants. The latest month is judged too."""
    findings = []
    for whole in by_column:
        evaluation = whole.evaluation
        latest = [GroupOutcomes(evaluation, whole.groups, own, whole.limits) for own in latest_months(evaluation.cube)]
        finding = fairness_finding([whole, *latest], rule_behind)
        if not finding.is_alert and evaluation.is_approved(whole.cube).all():
            finding = FAIRNESS.skipped(T("every rated row counts as approved"), columns=finding.columns)
        elif finding.status == "pass" and whole.impact.approval_rate[whole.impact.reference] < _NEXT_TO_NONE:
            finding = FAIRNESS.skipped(T("next to no rated row counts as approved"), columns=finding.columns)
        findings.append(finding)
    return findings
