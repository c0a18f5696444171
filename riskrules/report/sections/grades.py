"""The shift of the PDs to a long-run default rate, and the back-test by grade."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from scipy.special import logit

from riskrules.config.schema import CalibrationSettings, Config
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.calibration import shift_allowance
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.grades import GradeTest, grades_finding
from riskrules.evaluate.scopes import Scope
from riskrules.report.headings import (
    FITTED_PD,
    GRADE,
    MODEL,
    SAMPLE,
    of_model,
    rate_headings,
    sample_words,
)
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

_MATERIAL_FACTOR = 1.05


def grades_section(evaluations: Sequence[Evaluation], config: Config) -> Section:
    """Of the models with a PD of their own. It is empty without `calibration` and `grades`."""
    tables = []
    findings = []
    summary = {}
    if config.calibration:
        tables.append(_shift_table(evaluations, config.calibration))
        summary["calibration"] = records_by(tables[0].frame, "model")
    for evaluation in evaluations:
        if not evaluation.model.grades:
            continue
        tests = {sample: GradeTest.of(evaluation, Scope.sample(sample)) for sample in evaluation.samples}
        # The chart shows the first rows, so the sample that the model is judged on comes first.
        frames = [
            tests[sample].frame.insert_column(0, pl.lit(SAMPLES[sample]).alias("sample"))
            for sample in (*evaluation.held_out, TRAIN)
        ]
        chart_title = T("Default rate by grade: {sample}", sample=sample_words(evaluation.holdout))
        tables += of_model(evaluation, [grades_table(evaluation, pl.concat(frames), chart_title=chart_title)])
        held_out = [tests[sample] for sample in reversed(evaluation.held_out)]
        findings += about(evaluation.model, [grades_finding(held_out, config.report.thresholds)])
    return Section(key="grades", title=T("Calibration and grades"), tables=tables, findings=findings, summary=summary)


def _shift_table(evaluations: Sequence[Evaluation], settings: CalibrationSettings) -> Table:
    records = []
    for evaluation in evaluations:
        cube = evaluation.cube.only(TRAIN)
        record = {
            "model": evaluation.model.type_name,
            "default_rate": settings.default_rate,
            "train_rate": cube.cells.total.rate.item(),
            "fitted_pd": evaluation.unshifted(cube).cells.total.mean_pd.item(),
            "mean_pd": cube.cells.total.mean_pd.item(),
            "log_odds": evaluation.shift.log_odds,
        }
        records.append(record)
    frame = frame_of_records(records)
    training = sample_words(TRAIN)
    return Table(
        key="pd_shift",
        title=T("The shift to the long-run default rate"),
        frame=frame,
        headings=[
            MODEL,
            Heading("default_rate", T("Long-run default rate"), "percent"),
            Heading("train_rate", T("Default rate"), "percent", group=training),
            Heading("fitted_pd", T("Mean PD as fitted"), "percent", group=training),
            Heading("mean_pd", T("Mean PD"), "percent", group=training),
            Heading("log_odds", T("Added to the log odds"), "decimal"),
        ],
        note=sentences(
            T(
                "Every PD, score, grade and decision includes this shift; default rates are as observed. Scores move "
                "by whole points, so each lies within half a point of its PD on the scale."
            ),
            _sampling_words(frame, settings),
        ),
    )


def _sampling_words(shifts: pl.DataFrame, settings: CalibrationSettings) -> Words | None:
    """The table cannot show whether its good loans were sampled, and the right shift depends on that."""
    if settings.sampled:
        return T("The loans were sampled by outcome, so the mean PD of this table differs from that of all loans.")
    if_sampled = logit(settings.default_rate) - logit(shifts["train_rate"].to_numpy())
    factor = math.exp((if_sampled - shifts["log_odds"].to_numpy()).max())
    if factor < _MATERIAL_FACTOR:
        return None
    return T(
        "The table is taken to hold all loans. If its good loans were sampled, the true odds of default are up to "
        "{factor:.2f} times those of these PDs: then set calibration.sampled, or give data.weight.",
        factor=factor,
    )


def grades_table(evaluation: Evaluation, frame: pl.DataFrame, *, chart_title: Words) -> Table:
    """For the frame of a `GradeTest`."""
    chart = ChartSpec(
        kind="bars",
        title=chart_title,
        x="grade",
        series=["rate", "fitted_pd" if evaluation.shift else "mean_pd"],
        y_title=T("Default rate"),
        main=0,
        intervals=[("low", "high")],
        limit=len(evaluation.model.grades),
    )
    stopped = T("Loans that the strategy's rules stop are left out.")
    return Table(
        key="grades",
        title=T("Grades"),
        frame=frame,
        headings=[
            replace(SAMPLE, hides_repeats=True),
            GRADE,
            Heading("highest_pd", T("Highest PD"), "percent"),
            Heading("share", T("Share of loans"), "percent"),
            Heading("mean_pd", T("Mean PD"), "percent"),
            FITTED_PD,
            *rate_headings(),
            Heading("jeffreys_p", T("Jeffreys p"), "decimal"),
            Heading("binomial_p", T("Binomial p"), "decimal"),
        ],
        note=sentences(
            T("A small p says that the grade's mean PD is too low. The tests assume independent defaults."),
            shift_allowance(evaluation),
            stopped if evaluation.model.segments.stopping_rules else None,
        ),
        chart_specs=[chart],
    )
