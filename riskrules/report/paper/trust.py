"""Why to trust it: for each topic a sentence, a chart, and the status of its checks."""

import polars as pl

from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.findings import MODEL_NAMES, STATUSES, Finding
from riskrules.evaluate.measures import MAIN_METRICS, PLAIN_NAMES
from riskrules.report.paper.blocks import Exhibit
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.effects import fifths_chart
from riskrules.report.paper.headline import Subject
from riskrules.report.paper.short_tables import share_heading
from riskrules.report.paper.words import NOUNS, SAMPLE_NAMES, SAMPLE_PLACES, gini, outcome, percent
from riskrules.report.tables import Chart, ChartSpec, Document, Heading, Table

_MOST_BARS = 8
_INPUTS_NAMED = 3

# By topic, its main check and then the others that bear on it.
_CHECKS = {
    "ranking": ("underfitting", "leak", "rank_order", "validation"),
    "incumbent_ranking": ("ranking", "direction", "rank_order"),
    "calibration": ("calibration", "grades"),
    "later_calibration": ("actual_vs_expected", "grades"),
    "stability": ("overfitting", "stability", "out_of_time", "decisions", "train_vs_test", "out_of_time_rates"),
    "incumbent_stability": ("auc_drop", "psi_bands"),
    "later_stability": ("psi_rules", "psi_inputs", "approval_rate"),
    "fairness": ("fairness", "proxies", "age", "protected_inputs"),
    "policy": ("policy_chance", "policy_dead", "policy_redundant", "policy_nulls", "policy_codes"),
    "challengers": ("challengers", "against_incumbent"),
}


def checked(title: Words, sentence: Words, chart: Chart | None, *, checks: Checks, topic: str) -> Exhibit:
    status, alerts = checks.on_topic(*_CHECKS[topic])
    return Exhibit(title=title, sentence=sentences(sentence, alerts), chart=chart, status=status)


def ranking_exhibit(subject: Subject, document: Document, checks: Checks, *, topic: str = "ranking") -> Exhibit:
    figures = subject.figures
    gains = document.find("gains")
    if not gains or figures.verdict == "one_outcome":
        sentence = T("It takes a score, and both good and bad loans, to judge a ranking.")
        return Exhibit(title=T("Ranking"), sentence=sentence, status="not_assessed")
    fifth = gains.frame.filter((pl.col("share") - 0.2).abs() < 1e-9)["bad_share"].item()
    sentence = T(
        "The riskiest fifth of the loans holds {share} of the defaults. Ranking power (Gini) is {gini}, with a 95% "
        "interval of {low} to {high}.",
        share=percent(fifth),
        gini=gini(figures.gini),
        low=gini(figures.gini_low),
        high=gini(figures.gini_high),
    )
    spec = ChartSpec(
        kind="xy", title=gains.title, x="share", series=["by_chance", "bad_share"], y_title=T("Share of defaults")
    )
    return checked(T("Ranking"), sentence, gains.chart(spec), checks=checks, topic=topic)


def calibration_exhibit(subject: Subject, document: Document, checks: Checks, *, note: Words | None = None) -> Exhibit:
    title = T("Calibration")
    fifths = document.find("risk_fifths")
    if not fifths or "predicted" not in fifths.frame:
        return checked(title, T("There is no predicted rate to compare."), None, checks=checks, topic="calibration")
    actual = "mean" if subject.target_kind == "amount" else "rate"
    # The fifths weigh the same, so their mean is that of all.
    predicted_mean, actual_mean = fifths.frame.select(pl.mean("predicted"), pl.mean(actual)).row(0)
    sentence = T(
        "Predicted {predicted}, actual {actual}. The bars of a pair should be level.",
        predicted=outcome(predicted_mean, subject.target_kind),
        actual=outcome(actual_mean, subject.target_kind),
    )
    chart = fifths_chart(fifths, subject.target_kind, with_predicted=True)
    if subject.target_kind == "amount":
        return Exhibit(title=title, sentence=sentence, chart=chart)
    return checked(title, sentences(sentence, note), chart, checks=checks, topic="calibration")


def in_plain_units(frame: pl.DataFrame, metric: str) -> tuple[pl.DataFrame, Heading]:
    """With the measure under the key `value`; an AUC becomes a Gini."""
    if metric == "auc":
        return frame.with_columns(value=2 * pl.col("auc") - 1), Heading("value", T("Ranking power (Gini)"), "decimal")
    return frame.with_columns(value=pl.col(metric)), share_heading("value", PLAIN_NAMES[metric])


def named_bars(frame: pl.DataFrame, *, names: Heading, values: Heading) -> Chart:
    table = Table(key="bars", title=values.label, frame=frame, headings=[names, values])
    spec = ChartSpec(
        kind="rows",
        title=values.label,
        x=names.key,
        series=[values.key],
        y_title=values.label,
        limit=_MOST_BARS,
    )
    return table.chart(spec)


def stability_exhibit(by_sample: pl.DataFrame, target_kind: str, checks: Checks) -> Exhibit:
    """`by_sample` holds the subject's metrics."""
    metric = MAIN_METRICS[target_kind]
    refits = checks.worst("stability")
    chart = None
    figures = None
    if metric in by_sample:
        frame, heading = in_plain_units(by_sample, metric)
        written = gini if metric == "auc" else percent
        places = [
            T("{figure} on {place}", figure=written(value), place=SAMPLE_PLACES[sample])
            for sample, value in frame.select("sample", "value").rows()
        ]
        figures = T("{measure} is {value}.", measure=PLAIN_NAMES[metric], value=joined(places))
        chart = named_bars(frame, names=Heading("sample", T("Sample"), words=SAMPLE_NAMES), values=heading)
    refitted = refits.message if refits and refits.status != "not_assessed" else T("No refits were compared.")
    return checked(T("Stability"), sentences(figures, refitted), chart, checks=checks, topic="stability")


def fairness_exhibit(key: str, document: Document, checks: Checks) -> Exhibit:
    """Of the result tables with this key, that of the protected column with the worst finding and the widest gap."""
    title = T("Fairness")
    tables = {own.frame["protected"][0]: own for own in document.tables if own.key == key and own.chart_specs}
    findings = [finding for finding in checks.own if finding.check == "fairness"]
    charted = [finding for finding in findings if finding.columns and finding.columns[0] in tables]
    if not charted:
        sentence = findings[0].message if findings else T("No groups were compared.")
        return checked(title, sentence, None, checks=checks, topic="fairness")

    def rank(finding: Finding) -> tuple[int, float]:
        ratios = tables[finding.columns[0]].frame["impact_ratio"].drop_nulls()
        return STATUSES.index(finding.status), min(ratios, default=1)

    finding = min(charted, key=rank)
    table = tables[finding.columns[0]]
    groups = table.frame.drop_nulls("approval_rate").sort("approval_rate", maintain_order=True)
    label = T("Approval rate by {column}", column=visible(groups["protected"][0]))
    chart = named_bars(groups, names=Heading("group", T("Group")), values=share_heading("approval_rate", label))
    others = T("Columns checked: {count}; the worst is shown.", count=len(tables)) if len(tables) > 1 else None
    return checked(title, sentences(finding.message, others), chart, checks=checks, topic="fairness")


def importance_exhibit(table: Table, *, key: str, label: Words, sample: str) -> Exhibit:
    """`table` has a row per input, the weightiest first, and the weights under `key`."""
    title = T("What it rests on")
    if table.frame[key].has_nulls():
        return Exhibit(title=title, sentence=T("It could not be measured."), status="not_assessed")
    basis = T("Measured on {place}.", place=SAMPLE_PLACES[sample])
    frame = table.frame.filter(pl.col(key) > 0)
    if frame.is_empty():
        return Exhibit(title=title, sentence=sentences(T("No input makes a measurable difference."), basis))
    names = next(heading for heading in table.headings if heading.key == "column")
    chart = named_bars(frame, names=names, values=share_heading(key, label))
    sentence = T(
        "Shuffling an input shows how much it matters. These matter most: {inputs}.",
        inputs=joined(chart.x.values[:_INPUTS_NAMED]),
    )
    return Exhibit(title=title, sentence=sentences(sentence, basis), chart=chart)


def challengers_exhibit(document: Document, checks: Checks, *, own: str, sample: str) -> Exhibit | None:
    """`own` is the model whose ranking the subject uses."""
    table = document.find("challengers")
    if not table or own not in table.frame["model"]:
        return None
    metric = "auc" if "auc" in table.frame else "r2"
    frame, heading = in_plain_units(table.frame, metric)
    values = dict(frame.select("model", "value").rows())
    best = max(values, key=lambda name: values[name])
    written = gini if metric == "auc" else percent
    sentence = T(
        "On {place}, the {model} reaches {own}, and the best model ({name}) {best}. "
        "A forest or boosting cannot be read as rules.",
        place=SAMPLE_PLACES[sample],
        model=NOUNS[own],
        own=written(values[own]),
        name=MODEL_NAMES[best],
        best=written(values[best]),
    )
    chart = named_bars(frame, names=Heading("model", T("Model"), words=MODEL_NAMES), values=heading)
    return checked(T("Against other models"), sentence, chart, checks=checks, topic="challengers")


def policy_exhibit(checks: Checks) -> Exhibit:
    sentence = T(
        "Each rule was checked: whether it hits any loan, whether it changes any decision, whether its loans default "
        "as intended, and whether blanks slip past it."
    )
    return checked(T("The policy's rules"), sentence, None, checks=checks, topic="policy")
