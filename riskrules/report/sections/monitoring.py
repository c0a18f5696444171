"""After launch: drift, outcomes, and both by period."""

from dataclasses import asdict

import polars as pl

from riskrules.core.text import NotAssessed, T, sentences
from riskrules.evaluate import drift
from riskrules.evaluate.backtest import AUC_DROP, LEVEL, Backtest, backtest
from riskrules.evaluate.findings import about
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.grades import GRADES
from riskrules.evaluate.latest import LatestFigures, latest_moves
from riskrules.evaluate.monitoring import MonitoringData
from riskrules.evaluate.shifts import Shift
from riskrules.model.schema import titles_of
from riskrules.report.headings import DECISION_RATES, MAX_BARS, PD, PERIOD, SEGMENT, STATUS, rate_headings, status_marks
from riskrules.report.sections.grades import grades_table
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records, records_by

_PSI = (Heading("psi", T("PSI"), "decimal"), Heading("critical", T("Critical value"), "decimal"))
_SHARES = (Heading("train_share", T("Training"), "percent"), Heading("share", T("Now"), "percent"))
_BLANK = Heading("blank_rate", T("Blank"), "percent")
_NEW_CATEGORY = Heading("new_category_rate", T("New category"), "percent")


def _column_heading(data: MonitoringData) -> Heading:
    return Heading("column", T("Column"), words=titles_of(data.model.columns))


def latest_section(data: MonitoringData, figures: LatestFigures) -> Section:
    frame = frame_of_records([asdict(figures)])
    moves = latest_moves(data)
    table = Table(
        key="latest_moves",
        title=T("What moved in {place}", place=data.headline_period.words),
        frame=moves,
        headings=[STATUS, _column_heading(data), Heading("values", T("The values that moved most")), *_SHARES],
        tones=moves["status"].to_list(),
    )
    return Section(
        key="key_figures",
        title=T("Figures of the paper"),
        tables=[Table(key="latest", title=T("Key figures"), frame=frame, headings=()), table],
        summary={"latest": frame.row(0, named=True)},
    )


def drift_section(data: MonitoringData) -> Section:
    overall = drift.segment_shift(data)
    inputs = drift.input_shifts(data)
    bins = Table(
        key="input_bins",
        title=T("The inputs, bin by bin"),
        frame=drift.input_bin_shares(data),
        headings=[_column_heading(data), Heading("bin", T("Bin")), *_SHARES],
    )
    by_input = records_by(inputs, "column", ["psi", "critical", "status", *drift.ODDITY_RATES])
    return Section(
        key="drift",
        title=T("Drift"),
        tables=[_shares_table(data, overall), _inputs_table(data, inputs), bins],
        findings=drift.drift_findings(data),
        summary={"rows": data.rows, "psi": overall.psi, "columns": by_input},
    )


def _shares_table(data: MonitoringData, overall: Shift) -> Table:
    title = T("Share of loans, then and now")
    chart = ChartSpec(
        kind="bars",
        title=title,
        x=data.model.segments.key,
        series=["train_share", "share"],
        y_title=T("Share of loans"),
        limit=MAX_BARS,
    )
    return Table(
        key="drift",
        title=title,
        frame=drift.segment_shares(data),
        headings=[*SEGMENT, Heading("rows", T("Rows now"), "count"), *_SHARES],
        note=T(
            "PSI {psi:.3f}; chance alone stays under {critical:.3f}. "
            "A bin that is empty on one side counts as half a row there.",
            psi=overall.psi,
            critical=overall.critical,
        ),
        chart_specs=[chart],
    )


def _inputs_table(data: MonitoringData, inputs: pl.DataFrame) -> Table:
    return Table(
        key="input_drift",
        title=T("The inputs"),
        frame=inputs,
        headings=[
            STATUS,
            _column_heading(data),
            *_PSI,
            Heading("train_blank_rate", T("Blank in training"), "percent"),
            _BLANK,
            _NEW_CATEGORY,
            Heading("out_of_range_rate", T("Out of range"), "percent"),
            Heading("routed_by_default_rate", T("Routed by default"), "percent"),
        ],
        note=sentences(
            T("The status also judges the latest month alone.") if data.latest else None,
            T("Routed by default: the value was too rare in training to have learnt its branch."),
        ),
        chart_specs=[
            ChartSpec(
                kind="rows",
                title=T("PSI by input"),
                x="column",
                series=["psi"],
                y_title=T("PSI"),
                marks=status_marks(inputs["status"]),
            )
        ],
        tones=inputs["status"].to_list(),
    )


def outcomes_section(data: MonitoringData) -> Section:
    try:
        tested = backtest(data)
    except NotAssessed as error:
        checks = [LEVEL, AUC_DROP, GRADES] if data.model.grades else [LEVEL, AUC_DROP]
        findings = [check.skipped(error.reason) for check in checks]
        return Section(key="outcomes", title=T("Outcomes"), findings=about(data.model, findings))

    ranking = Table(
        key="ranking",
        title=T("Ranking"),
        frame=tested.metrics,
        headings=[
            Heading("first_test_auc", T("AUC at the first test"), "decimal"),
            Heading("auc", T("AUC now"), "decimal"),
            Heading("auc_low", T("AUC, 95% low"), "decimal"),
            Heading("auc_high", T("AUC, 95% high"), "decimal"),
        ],
    )
    by_segment = tested.segments.rename({data.model.segments.key: "id"})
    tables = [_backtest_table(data, tested), ranking]
    if tested.grades is not None:
        tables.append(grades_table(data.evaluation, tested.grades, chart_title=T("Default rate by grade")))
    return Section(
        key="outcomes",
        title=T("Outcomes"),
        tables=tables,
        findings=about(data.model, tested.findings),
        summary={"metrics": tested.metrics.row(0, named=True), "rules": records(by_segment, by_segment.columns)},
    )


def _backtest_table(data: MonitoringData, tested: Backtest) -> Table:
    title = T("Actual against expected")
    chart = ChartSpec(
        kind="bars",
        title=title,
        x=data.model.segments.key,
        series=["rate", "pd"],
        y_title=T("Default rate"),
        main=0,
        intervals=[("low", "high")],
        limit=MAX_BARS,
    )
    return Table(
        key="backtest",
        title=title,
        frame=tested.segments,
        headings=[
            *SEGMENT,
            PD,
            *rate_headings(),
            Heading("jeffreys_p", T("Jeffreys p"), "decimal"),
            Heading("binomial_p", T("Binomial p"), "decimal"),
            Heading("holm_p", T("Two-sample p (Holm)"), "decimal"),
        ],
        note=T(
            "A small p says that the PD is too low. Alerts use the two-sample test, which allows for the PD's own "
            "error. All tests assume independent defaults. Hosmer–Lemeshow: {statistic:.1f}, p {p:.3f}.",
            statistic=tested.hosmer_lemeshow,
            p=tested.metrics["hosmer_lemeshow_p"].item(),
        ),
        chart_specs=[chart],
    )


def periods_section(data: MonitoringData) -> Section:
    if not drift.has_dates(data):
        return Section(key="periods", title=T("Periods"))
    frame = drift.drift_by_period(data)
    psi_title = T("{measure} by period", measure=T("PSI"))
    marks = status_marks(frame["status"])
    charts = [ChartSpec(kind="line", title=psi_title, x="period", series=["psi"], y_title=T("PSI"), marks=marks)]
    if "approval_rate" in frame.columns:
        title = T("{measure} by period", measure=T("Approval rate"))
        charts.append(
            ChartSpec(
                kind="line", title=title, x="period", series=["approval_rate"], y_title=T("Approval rate"), marks=marks
            )
        )
    if "rate" in frame.columns:
        outcomes = ChartSpec(
            kind="line",
            title=T("Actual against expected"),
            x="period",
            series=["rate", "mean_pd"] if data.evaluation.has_pd else ["rate"],
            y_title=T("Default rate"),
            main=0,
            intervals=[("low", "high")],
        )
        charts.append(outcomes)
    overall = Table(
        key="drift_periods",
        title=T("By period"),
        frame=frame,
        headings=[
            STATUS,
            PERIOD,
            Heading("rows", T("Rows"), "count"),
            *_PSI,
            *DECISION_RATES,
            *rate_headings(),
            Heading("mean_pd", T("Mean PD"), "percent"),
        ],
        chart_specs=charts,
        note=T("The status is that of the PSI of the rules or bands."),
        tones=frame["status"].to_list(),
    )
    by_input = drift.input_drift_by_period(data)
    inputs = Table(
        key="input_periods",
        title=T("The inputs by period"),
        frame=by_input,
        headings=[STATUS, _column_heading(data), PERIOD, *_PSI, _BLANK, _NEW_CATEGORY],
        tones=by_input["status"].to_list(),
    )
    by_period = records_by(frame, "period", ["rows", "psi", "critical", "status"])
    summary = {str(PERIOD.words.get(period, period)): figures for period, figures in by_period.items()}
    return Section(key="periods", title=T("Periods"), tables=[overall, inputs], summary={"periods": summary})
