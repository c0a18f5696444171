"""The model in use today, validated: its ranking, bands, calibration, drift and fairness."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from riskrules.config import Config
from riskrules.config.schema import Thresholds
from riskrules.core.text import NotAssessed, T, Words, sentences, visible
from riskrules.evaluate.fairness import FAIRNESS, GroupOutcomes
from riskrules.evaluate.findings import SAMPLE_WORDS, about
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.incumbent.calibration import calibration_figures, calibration_finding, has_true_rates
from riskrules.evaluate.incumbent.checks import fairness_findings, ranking_findings, unrated_finding
from riskrules.evaluate.incumbent.counts import ALL_SAMPLES, IncumbentEvaluation, metrics_by_sample, rates_by_band
from riskrules.evaluate.incumbent.drift import BAND_DRIFT, RANKING_DRIFT, drift_by_period
from riskrules.evaluate.scopes import Scope
from riskrules.model.incumbent import Incumbent
from riskrules.report.headings import (
    MAX_BARS,
    PERIOD,
    SAMPLE,
    STATUS,
    decision_marks,
    of_model,
    rate_headings,
    status_marks,
)
from riskrules.report.sections.fairness import NO_COLUMN, groups_summary, groups_table
from riskrules.report.tables import HIGH, LOW, ChartSpec, Fact, Heading, Section, Table, records_by

BAND = Heading("band", T("Grade or band"), if_blank=T("Unrated"))

_SAMPLE = replace(SAMPLE, words=SAMPLE_WORDS | {ALL_SAMPLES: T("All samples")})
_KIND_WORDS = {"score": T("score"), "grade": T("grade"), "pd": T("PD")}
_DIRECTION_WORDS = {"riskier": T("higher is riskier"), "safer": T("higher is safer")}
_MEAN_PD = Heading("mean_pd", T("Mean PD"), "percent")
_OUTCOMES = (
    *rate_headings()[:3],
    Heading("rate_low", LOW, "percent"),
    Heading("rate_high", HIGH, "percent"),
    _MEAN_PD,
    Heading("auc", T("AUC"), "decimal"),
    Heading("auc_low", T("AUC, 95% low"), "decimal"),
    Heading("auc_high", T("AUC, 95% high"), "decimal"),
)
_EXPECTED = Heading("expected_bad", T("Expected defaults"), "amount")
_TESTS = (Heading("jeffreys_p", T("Jeffreys p"), "decimal"), Heading("binomial_p", T("Binomial p"), "decimal"))
_HOW_TO_READ_P = T("A small Jeffreys or binomial p says that the PD is too low. The tests assume independent defaults.")


def reading_words(incumbent: Incumbent) -> Words:
    words = T(
        "Column {column}, read as a {kind}: {direction}.",
        column=incumbent.source.title,
        kind=_KIND_WORDS[incumbent.kind],
        direction=_DIRECTION_WORDS[incumbent.higher],
    )
    if incumbent.cutoff is None:
        return words
    return sentences(
        words, T("The riskiest that is approved is {value}.", value=incumbent.value_name(incumbent.cutoff))
    )


def incumbent_section(
    evaluation: IncumbentEvaluation,
    config: Config,
    *,
    all_groups: Sequence[Groups],
    is_split: bool,
    further: Sequence[Section],
) -> Section:
    """The `further` parts stand last. Every part's figures go under one key of summary.json."""
    incumbent = evaluation.model
    limits = config.report.thresholds
    parts = [
        _ranking_part(evaluation, limits, is_split=is_split),
        _bands_part(evaluation, config),
        _drift_part(evaluation, limits),
        _fairness_part(evaluation, all_groups, limits),
    ]
    parts = [replace(own, findings=about(incumbent, own.findings)) for own in parts] + list(further)
    figures = {"column": incumbent.source.name, "kind": incumbent.kind, "higher": incumbent.higher}
    return Section(
        key="incumbent",
        title=T("Incumbent"),
        tables=[table for own in parts for table in own.tables],
        findings=[finding for own in parts for finding in own.findings],
        summary={"incumbent": figures | {key: value for own in parts for key, value in own.summary.items()}},
    )


def part(**content: Any) -> Section:
    """Some of the chapter's tables, findings and figures."""
    return Section(key="incumbent", title=T("Incumbent"), **content)


def metrics_in(section: Section, sample: str) -> dict[str, object]:
    """The incumbent's entry under `metrics` in summary.json."""
    return section.tables[0].frame.row(by_predicate=pl.col("sample") == sample, named=True)


def incumbent_fact(sections: Sequence[Section]) -> Fact:
    """For page one; it has no value unless one of the sections is the incumbent's."""
    summary: Any = next((section.summary for section in sections if section.key == "incumbent"), None)
    if not summary:
        return Fact("incumbent", T("Incumbent"), None)
    metrics = summary["metrics"]["incumbent"]
    column = visible(summary["incumbent"]["column"])
    words: Words = column
    if metrics["auc"] is not None:
        words = T(
            "{column} has an AUC of {auc:.3f} and a KS of {ks:.3f} on: {sample}. See the Incumbent sheet.",
            column=column,
            auc=metrics["auc"],
            ks=metrics["ks"],
            sample=_SAMPLE.words[metrics["sample"]],
        )
    return Fact("incumbent", T("Incumbent"), words)


def _ranking_part(evaluation: IncumbentEvaluation, limits: Thresholds, *, is_split: bool) -> Section:
    frame = metrics_by_sample(evaluation, is_split=is_split)
    table = Table(
        key="incumbent",
        title=T("How the incumbent ranks"),
        frame=frame,
        headings=[
            _SAMPLE,
            *_OUTCOMES,
            Heading("gini", T("Gini"), "decimal"),
            Heading("ks", T("KS"), "decimal"),
            Heading("brier", T("Brier score"), "decimal"),
            Heading("unrated", T("Unrated"), "count"),
        ],
        note=sentences(
            reading_words(evaluation.model),
            T("The figures are of the rated loans. The AUC's interval is DeLong's."),
        ),
    )
    findings = [*ranking_findings(evaluation, limits), unrated_finding(evaluation, limits)]
    return part(tables=[table], findings=findings, summary={"metrics": records_by(frame, "sample")})


def _bands_part(evaluation: IncumbentEvaluation, config: Config) -> Section:
    frame = rates_by_band(evaluation, tests_pds=has_true_rates(config))
    chart = ChartSpec(
        kind="bars",
        title=T("Default rate by grade or band"),
        x="band",
        series=["rate", "mean_pd"] if evaluation.has_pd else ["rate"],
        y_title=T("Default rate"),
        main=0,
        marks=decision_marks(evaluation.segment_decisions),
        intervals=[("low", "high")],
        limit=MAX_BARS,
    )
    bands = Table(
        key="incumbent_bands",
        title=T("The incumbent by grade or band"),
        frame=frame,
        headings=[
            BAND,
            Heading("share", T("Share of loans"), "percent"),
            *rate_headings(),
            _MEAN_PD,
            _EXPECTED,
            Heading("highest_pd", T("Highest PD"), "percent"),
            *_TESTS,
        ],
        note=sentences(
            T("The safest first, over all loans that have an outcome."),
            _HOW_TO_READ_P if "jeffreys_p" in frame.columns else None,
        ),
        chart_specs=[chart],
    )
    tables = [bands]
    summary: dict[str, object] = {"bands": frame.to_dicts()}
    if evaluation.has_pd and has_true_rates(config):
        summary["calibration"] = figures = calibration_figures(evaluation)
        tables.append(_calibration_table(figures))
    return part(tables=tables, findings=[calibration_finding(evaluation, config)], summary=summary)


def _calibration_table(figures: dict[str, float]) -> Table:
    loans, defaults, rate, *_ = rate_headings()
    return Table(
        key="incumbent_calibration",
        title=T("Actual against expected"),
        frame=frame_of_records([figures]),
        headings=[
            loans,
            defaults,
            _EXPECTED,
            rate,
            _MEAN_PD,
            *_TESTS,
            Heading("hosmer_lemeshow", T("Hosmer–Lemeshow"), "amount"),
            Heading("hosmer_lemeshow_p", T("Hosmer–Lemeshow p"), "decimal"),
        ],
        note=sentences(_HOW_TO_READ_P, T("Hosmer–Lemeshow has a degree of freedom for each band.")),
    )


def _drift_part(evaluation: IncumbentEvaluation, limits: Thresholds) -> Section:
    try:
        drift = drift_by_period(evaluation, limits)
    except NotAssessed as error:
        return part(findings=[check.skipped(error.reason) for check in (BAND_DRIFT, RANKING_DRIFT)])
    charts = [
        ChartSpec(
            kind="line",
            title=T("{measure} by period", measure=name),
            x="period",
            series=[key],
            y_title=name,
            marks=status_marks(drift.frame["status"]),
        )
        for key, name in (("psi", T("PSI")), ("auc", T("AUC")))
        if drift.frame[key].count()
    ]
    table = Table(
        key="incumbent_periods",
        title=T("The incumbent by period"),
        frame=drift.frame,
        headings=[
            PERIOD,
            Heading("rows", T("Rows"), "count"),
            Heading("psi", T("PSI"), "decimal"),
            Heading("critical", T("Critical value"), "decimal"),
            STATUS,
            *_OUTCOMES,
        ],
        note=T(
            "The PSI sets the bands of all rows against {reference}, which get no status. Unrated rows are a band of "
            "their own, and an empty band gets half a row. The other figures are of rated loans with an outcome.",
            reference=drift.reference,
        ),
        chart_specs=charts,
    )
    return part(tables=[table], findings=drift.findings, summary={"periods": records_by(drift.frame, "period")})


def _fairness_part(evaluation: IncumbentEvaluation, all_groups: Sequence[Groups], limits: Thresholds) -> Section:
    scope = Scope(words=T("all rated rows"))
    by_column = [GroupOutcomes(evaluation, groups, scope, limits) for groups in all_groups]
    findings = fairness_findings(by_column)
    if not any(groups.is_protected for groups in all_groups):
        findings.append(FAIRNESS.skipped(NO_COLUMN))
    approval = T("Approval follows today's cut-off.")
    if evaluation.model.cutoff is None:
        approval = T("Approval follows the KS point, since incumbent.cutoff is not set.")
    tables = [groups_table(outcomes, approval=approval) for outcomes in by_column]
    summary = {groups.column: groups_summary(table) for groups, table in zip(all_groups, tables, strict=True)}
    return part(tables=of_model(evaluation, tables), findings=findings, summary={"fairness": summary})
