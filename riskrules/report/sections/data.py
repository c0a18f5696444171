"""What was read, what was left out and why, and what counts as a default."""

from collections.abc import Mapping, Sequence

from riskrules.config.schema import TargetSettings
from riskrules.core.samples import EXCLUSIONS, ROW_STATUSES, SAMPLES
from riskrules.core.text import T, Words, joined, listed, sentences, visible
from riskrules.data.sample.features import SCREENED_ROWS
from riskrules.data.sample.loans import Loans
from riskrules.evaluate import data_checks, rates
from riskrules.evaluate.blanks import missing_finding
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.learn.binning.column_statistics import SAMPLE_ROWS
from riskrules.learn.tree.fitting import ALGORITHMS
from riskrules.model.base import BaseModel
from riskrules.report.headings import PERIOD, SAMPLE, YES_OR_BLANK, outcome_headings, outcome_measure
from riskrules.report.tables import ChartSpec, Fact, Heading, Section, Table, facts_table

_STEP_WORDS = {
    "read": T("Rows read"),
    "filtered": T("Left out by data.where"),
    "no_date": T("Without a date"),
    "immature": T("In a cohort too young for the outcome window"),
    "no_outcome": T("Without an outcome"),
    "indeterminate": T("With an indeterminate outcome"),
    "no_weight": T("With a weight of 0"),
    "no_sample": T("Without a value in split.column"),
    "oot": T("Held out: out of time"),
    "test": T("Held out: test"),
}
_NAMES_TO_A_ROW = 25


def data_section(fit: FitResult, evaluations: Sequence[Evaluation]) -> Section:
    evaluation = evaluations[0]
    models = {own.model.type_name: own.model for own in evaluations}
    loans = fit.loans
    features = fit.features
    samples = Table(
        key="samples",
        title=T("Samples"),
        frame=rates.outcomes_by_sample(evaluation),
        headings=[SAMPLE, *outcome_headings(loans.target)],
        note=_sampling_note(fit),
    )
    tables = [
        _waterfall_table(loans, title=T("From rows read to rows fitted"), last_step=T("Rows fitted")),
        _definition_table(loans),
        samples,
    ]
    if loans.config.data.date and loans.target.kind != "class":
        tables.append(_periods_table(evaluation))
    tables += [*_derived_tables(loans), _offered_table(fit, models), _left_out_table(features.left_out)]

    summary = _row_summary(loans) | {
        "features": [column.name for column in features.columns],
        "left_out": {name: str(reason) for name, reason in features.left_out.items()},
        "protected": list(features.protected),
    }
    findings = data_checks.data_findings(fit)
    for model in models.values():
        findings += about(model, [missing_finding(fit, model)])
    return Section(key="data", title=T("Data"), tables=tables, findings=findings, summary=summary)


def unfitted_data_section(loans: Loans) -> Section:
    """For a command that fits nothing."""
    title = T("From rows read to rows with an outcome")
    tables = [_waterfall_table(loans, title=title, last_step=T("With an outcome")), _definition_table(loans)]
    tables += _derived_tables(loans)
    return Section(
        key="data",
        title=T("Data"),
        tables=tables,
        findings=[*data_checks.filter_findings(loans), *data_checks.formula_findings(loans)],
        summary=_row_summary(loans),
    )


def rows_words(loans: Loans, left_out: Mapping[str, Words] = {}) -> Words:
    """For a terminal: how the file was read, and which rows and columns were left out."""
    steps = data_checks.row_waterfall(loans)
    exclusions = [
        T("{name} ({reason})", name=_STEP_WORDS[step], reason=f"{abs(rows):,}")
        for step, rows in steps.filter(steps["step"].is_in(EXCLUSIONS)).select("step", "rows").rows()
    ]
    columns = [
        T("{name} ({reason})", name=name, reason=reason)
        for name, reason in left_out.items()
        if name != loans.target.column
    ]
    return sentences(
        T("Rows read: {rows:,}.", rows=int(loans.counts.sum())),
        T("Rows left out: {steps}.", steps=joined(exclusions)) if exclusions else None,
        *data_checks.reading_notes(loans),
        T("Columns left out: {columns}.", columns=listed(columns, limit=8)) if columns else None,
    )


def _row_summary(loans: Loans) -> dict[str, object]:
    rows = {name: loans.rows(status) for status, name in enumerate(ROW_STATUSES)}
    return {
        "rows": {"read": sum(rows.values()), **{name: rows[name] for name in SAMPLES}},
        "exclusions": {name: rows[name] for name in EXCLUSIONS if rows[name]},
        "reading": [str(note) for note in data_checks.reading_notes(loans)],
    }


def _waterfall_table(loans: Loans, *, title: Words, last_step: Words) -> Table:
    return Table(
        key="row_waterfall",
        title=title,
        frame=data_checks.row_waterfall(loans),
        headings=[
            Heading("step", T("Step"), words=_STEP_WORDS | {"left": last_step}),
            Heading("rows", T("Rows"), "count"),
            Heading("rows_left", T("Rows left"), "count"),
        ],
        note=T("Every row read is used, or counted under one named exclusion."),
    )


def _definition_table(loans: Loans) -> Table:
    def listed_if_any(values: tuple[str, ...]) -> Words | None:
        return joined(values) if values else None

    target = loans.target
    settings = loans.config.target
    data = loans.config.data
    window = T("{months} months, observed as of {day}", months=settings.window_months, day=str(settings.as_of))
    weights = T("Rates are weighted by {column}; counts are rows.", column=data.weight)
    notes = data_checks.reading_notes(loans)
    outcome_facts = [
        Fact("column", T("Outcome column"), target.column),
        Fact("definition", T("Definition"), settings.definition),
        Fact("bad", T("Bad values"), listed_if_any(target.bad)),
        Fact("good", T("Good values"), listed_if_any(target.good)),
        Fact("classes", T("Classes"), listed_if_any(target.classes)),
        Fact("indeterminate", T("Indeterminate values"), listed_if_any(target.indeterminate)),
    ]
    facts = [
        *(_formula_facts(settings) if settings.bad_when else outcome_facts),
        Fact("window", T("Outcome window"), window if settings.window_months else None),
        Fact("missing", T("Values read as blanks"), listed_if_any(tuple(map(visible, data.missing)))),
        Fact("where", T("Rows kept where"), data.where),
        Fact("weight", T("Weights"), weights if data.weight else None),
        Fact("reading", T("How the file was read"), sentences(*notes) if notes else None),
    ]
    note = T("All rates are among booked loans. They say nothing certain about applicants who were declined.")
    return facts_table("definition", T("The outcome and the data"), facts, note)


def _formula_facts(settings: TargetSettings) -> list[Fact]:
    is_false = T("That is false. Where a blank leaves it open, there is no outcome.")
    return [
        Fact("definition", T("Definition"), settings.definition),
        Fact("bad_when", T("Bad when"), settings.bad_when),
        Fact("good_when", T("Good when"), settings.good_when or is_false),
        Fact("indeterminate", T("Indeterminate when"), T("Neither holds.") if settings.good_when else None),
    ]


def _derived_tables(loans: Loans) -> list[Table]:
    """One, or none without `derive`."""
    if not loans.config.derive:
        return []
    types: dict[object, Words] = {"number": T("number"), "text": T("category"), "boolean": T("true or false")}
    table = Table(
        key="derived",
        title=T("Derived columns"),
        frame=data_checks.derived_columns(loans),
        headings=[
            Heading("column", T("Column")),
            Heading("formula", T("Formula")),
            Heading("type", T("Type"), words=types),
        ],
        note=T("A blank, a special code or a zero divisor gives a blank."),
    )
    return [table]


def _sampling_note(fit: FitResult) -> Words | None:
    tree = fit.config.tree
    limits = [
        (T("the screens"), SCREENED_ROWS),
        (T("the candidate cuts"), SAMPLE_ROWS if tree.max_bins else None),
        (T("the teachers"), ALGORITHMS[tree.algorithm].teacher_rows),
    ]
    steps = [T("{step} ({rows:,})", step=step, rows=rows) for step, rows in limits if rows and rows < fit.training.rows]
    if not steps:
        return None
    return T(
        "Splits, counts and rates use every row. These use a sample of training rows: {steps}.", steps=joined(steps)
    )


def _periods_table(evaluation: Evaluation) -> Table:
    target = evaluation.model.target
    key, measure = outcome_measure(target.kind)
    chart = ChartSpec(
        kind="line",
        title=T("{measure} by period", measure=measure),
        x="period",
        series=[key],
        y_title=measure,
        intervals=[("low", "high")],
    )
    return Table(
        key="periods",
        title=T("By period, all samples"),
        frame=rates.outcomes_by_period(evaluation),
        headings=[PERIOD, *outcome_headings(target)],
        chart_specs=[chart],
    )


def _offered_table(fit: FitResult, models: Mapping[str, BaseModel]) -> Table:
    return Table(
        key="features",
        title=T("Columns offered to the models"),
        frame=data_checks.offered_columns(fit, models),
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            Heading("type", T("Type"), words={"number": T("number"), "category": T("category")}),
            Heading("missing_rate", T("Missing rate in training"), "percent"),
            Heading("in_tree", T("In the tree"), words=YES_OR_BLANK),
            Heading("in_scorecard", T("In the scorecard"), words=YES_OR_BLANK),
            Heading("in_flags", T("In the flags"), words=YES_OR_BLANK),
            Heading("in_strategy", T("In the strategy"), words=YES_OR_BLANK),
        ],
    )


def _left_out_table(left_out: Mapping[str, Words]) -> Table:
    """Columns with one reason share rows, since a wide table may have hundreds of them."""
    reasons = {str(reason): reason for reason in left_out.values()}
    names_by_reason: dict[str, list[str]] = {text: [] for text in reasons}
    for name, reason in left_out.items():
        names_by_reason[str(reason)].append(visible(name))
    rows = [
        {"reason": reasons[text], "columns": joined(names[start : start + _NAMES_TO_A_ROW])}
        for text, names in names_by_reason.items()
        for start in range(0, len(names), _NAMES_TO_A_ROW)
    ]
    return Table(
        key="left_out",
        title=T("Columns screened or left out"),
        frame=frame_of_records(rows, keys=["reason", "columns"]),
        headings=[Heading("reason", T("Reason")), Heading("columns", T("Columns"))],
        note=T("The screens look at training rows only."),
    )
