"""Headings and words that several sections share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, Words, joined, visible
from riskrules.core.types import Scalar
from riskrules.evaluate.cube import NO_DATE
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import MODEL_WORDS, SAMPLE_WORDS
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISION_WORDS, REASONS
from riskrules.model.points import PointsModel
from riskrules.model.schema import class_values
from riskrules.model.segments import Segments
from riskrules.model.spec import Target
from riskrules.report.tables import HIGH, LOW, ChartSpec, Heading, Mark, Table

STATUS_WORDS = {"act": T("Act"), "review": T("Review"), "not_assessed": T("Not assessed"), "pass": T("Pass")}
YES_OR_BLANK = {True: T("yes"), False: None}
REASON_WORDS = {name: T("Reason {number}", number=number) for number, name in enumerate(REASONS, 1)}

HOW_TO_READ = T("Every loan meets exactly one rule. A blank meets a condition only where it says 'missing' or has a †.")

MAX_BARS = 40


def sample_words(sample: int) -> Words:
    return SAMPLE_WORDS[SAMPLES[sample]]


def of_model(evaluation: Evaluation, tables: Iterable[Table]) -> list[Table]:
    """The tree's tables have the plain keys and titles. Another model's have its name in front."""
    name = evaluation.model.type_name
    if name == "tree":
        return list(tables)
    return [
        replace(
            table,
            key=key_of(evaluation, table.key),
            title=T("{model}: {title}", model=MODEL_WORDS[name], title=table.title),
        )
        for table in tables
    ]


def key_of(evaluation: Evaluation, key: str) -> str:
    name = evaluation.model.type_name
    return key if name == "tree" else f"{name}_{key}"


def required_words(model: BaseModel) -> Words | None:
    if not model.required:
        return None
    columns = joined(model.column[name].title for name in model.required)
    if model.segments.stopping_rules:
        return T("An application is never approved if it lacks any of: {columns}.", columns=columns)
    return T("Whatever its rule or score, an application is referred if it lacks any of: {columns}.", columns=columns)


def shift_words(model: BaseModel) -> Words | None:
    if not model.shift:
        return None
    return T("PDs and scores are shifted to a long-run default rate of {rate:.2%}.", rate=model.shift.default_rate)


def strong_where(flags: Iterable[bool]) -> list[str | None]:
    """The tones of a table in which these rows are bold."""
    return ["strong" if flag else None for flag in flags]


SAMPLE = Heading("sample", T("Sample"), words=SAMPLE_WORDS)
PERIOD = Heading("period", T("Period"), words={NO_DATE: T("No date")})
STATUS = Heading("status", T("Status"), words=STATUS_WORDS)
MODEL = Heading("model", T("Model"), words=MODEL_WORDS)
DECISION_RATES = (
    Heading("approval_rate", T("Approval rate"), "percent"),
    Heading("referral_rate", T("Referred"), "percent"),
    Heading("decline_rate", T("Declined"), "percent"),
)
DECISION = Heading("decision", T("Decision"), words=DECISION_WORDS, has_tones=True)
RULE = Heading("rule_id", T("Rule"), "whole")
# A frame by segment has the key of one of these.
SEGMENT = (RULE, Heading("score_band", T("Score")), Heading("segment", T("Rule or band")))
NODE = Heading("node", T("Node"), words={"root": T("root")})
CONDITION = Heading("condition", T("Condition"))
PD = Heading("pd", T("PD"), "percent")
FITTED_PD = Heading("fitted_pd", T("PD before the shift"), "percent")
GRADE = Heading("grade", T("Grade"))
LIFT = Heading("lift", T("Lift"), "decimal")
AMOUNT_RATE = Heading("amount_rate", T("Exposure of bad loans ÷ all exposure"), "percent")


def class_names(target: Target) -> dict[Scalar, str]:
    return dict(zip(class_values(target), target.classes, strict=True))


def prediction_heading(target: Target) -> Heading:
    if target.kind == "default":
        return PD
    if target.kind == "class":
        return Heading("prediction", T("Prediction"), words=class_names(target))
    return Heading("prediction", T("Prediction"), "amount")


def rate_headings(prefix: str = "", group: Words | None = None) -> list[Heading]:
    """For the keys of `Counts.rates`."""
    return [
        Heading(f"{prefix}n", T("Loans"), "count", group=group),
        Heading(f"{prefix}bad", T("Defaults"), "count", group=group),
        Heading(f"{prefix}rate", T("Default rate"), "percent", group=group),
        Heading(f"{prefix}low", LOW, "percent", group=group),
        Heading(f"{prefix}high", HIGH, "percent", group=group),
    ]


def outcome_headings(target: Target, prefix: str = "", group: Words | None = None) -> list[Heading]:
    """For the keys of `Counts.outcomes`, and the share of each class."""
    if target.kind == "default":
        return rate_headings(prefix, group)
    loans = Heading(f"{prefix}n", T("Loans"), "count", group=group)
    if target.kind == "class":
        return [loans, *(Heading(f"{prefix}share_{name}", name, "percent", group=group) for name in target.classes)]
    return [
        loans,
        Heading(f"{prefix}mean", T("Mean"), "amount", group=group),
        Heading(f"{prefix}low", LOW, "amount", group=group),
        Heading(f"{prefix}high", HIGH, "amount", group=group),
    ]


def sample_headings(target: Target, samples: Sequence[int]) -> list[Heading]:
    """For keys such as `test_rate`: a group of columns for each sample."""
    return [
        heading
        for sample in samples
        for heading in outcome_headings(target, prefix=f"{SAMPLES[sample]}_", group=sample_words(sample))
    ]


def hit_headings(group: Words | None = None) -> list[Heading]:
    """For the figures of `RuleHits`."""
    hit_rate = Heading("hit_rate", T("Hit rate"), "percent", group=group)
    return [hit_rate, *rate_headings(group=group), replace(LIFT, group=group)]


def cutoff_words(model: PointsModel) -> list[Words | None]:
    """What a score leads to."""
    limits = model.reachable_limits
    decisions = [
        T("Under {score}: {decision}.", score=score, decision=DECISION_WORDS[name]) for name, score in limits.items()
    ]
    return [shift_words(model), _grade_words(model), *decisions]


def _grade_words(model: PointsModel) -> Words | None:
    if not model.grades:
        return None
    step = model.grade_step
    bands = Segments.bands("score", edges=[limit - 1 for limit in step.limits], training_rows=())
    grades = [f"{visible(name)} ({band})" for name, band in zip(step.names, bands.names, strict=True)]
    return T("Grades by score: {grades}.", grades=joined(grades[::-1]))


def outcome_measure(target_kind: str) -> tuple[str, Words]:
    """The key and the name of what a chart of outcomes shows."""
    return ("rate", T("Default rate")) if target_kind == "default" else ("mean", T("Mean"))


def decision_marks(decisions: Sequence[str | None] | pl.Series) -> list[Mark]:
    """For a chart with a row per rule or band: those that lie beyond the cut-off."""
    return [
        Mark(
            rows=[row for row, own in enumerate(decisions) if own == decision],
            label=DECISION_WORDS[decision],
            tone=decision,
        )
        for decision in ("decline", "refer")
    ]


def status_marks(statuses: Sequence[str | None] | pl.Series) -> list[Mark]:
    """For a chart with a row per period or input: those that breach a limit."""
    labels = {"act": T("Large shift"), "review": T("Shift")}
    return [
        Mark(rows=[row for row, own in enumerate(statuses) if own == status], label=label, tone=status)
        for status, label in labels.items()
    ]


def chosen_mark(is_chosen: pl.Series, label: Words) -> Mark:
    return Mark(rows=is_chosen.arg_true().to_list(), label=label)


def sample_bars(
    title: Words, *, x: str, target: Target, samples: Sequence[int], marks: Sequence[Mark] = ()
) -> ChartSpec:
    """For the columns of `sample_headings`: a bar for each sample, with its interval."""
    key, y_title = outcome_measure(target.kind)
    names = [SAMPLES[sample] for sample in samples]
    return ChartSpec(
        kind="bars",
        title=title,
        x=x,
        series=[f"{name}_{key}" for name in names],
        y_title=y_title,
        intervals=[(f"{name}_low", f"{name}_high") for name in names],
        marks=marks,
        limit=MAX_BARS,
    )
