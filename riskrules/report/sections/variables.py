"""The profile of every column, and the bins of every input."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, Words, joined, plain_number, sentences
from riskrules.evaluate.findings import MODEL_NOUNS, SAMPLE_WORDS
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.variables import Profile, profile
from riskrules.model.base import BaseModel
from riskrules.model.scorecard import Scorecard
from riskrules.report.headings import CONDITION, YES_OR_BLANK, outcome_headings
from riskrules.report.tables import Heading, Section, Table

_MOST_BINS_DRAWN = 300  # about seven printed pages

_TYPE_WORDS = {
    "number": T("number"),
    "category": T("category"),
    "ordered": T("ordered category"),
    "boolean": T("true or false"),
    "date": T("date"),
    "empty": T("empty"),
    "other": T("other"),
}
_DIRECTION_WORDS = {"rising": T("rising"), "falling": T("falling"), "neither": T("neither")}


def variables_sections(fit: FitResult, models: Mapping[str, BaseModel], card: Scorecard | None) -> list[Section]:
    """A sheet for each table, so that its headings stay in view and stand on every printed page."""
    found = profile(fit, models, card)
    return [
        Section(key="variables", title=T("Variables"), tables=_variables_tables(fit, found, list(models))),
        Section(key="variable_bins", title=T("Variables by bin"), tables=_bins_tables(fit, found, list(models))),
    ]


def _variables_tables(fit: FitResult, found: Profile, models: Sequence[str]) -> list[Table]:
    rows = found.variables.to_dicts()
    ranges = [_range_words(row) for row in rows]
    uses = [_use_words(row, models) for row in rows]
    frame = found.variables.hstack(keyed_frame({"range": ranges, "use": uses}))
    is_empty = (frame["missing_rate"] == 1).fill_null(False) & frame["left_out"].is_not_null()
    note = sentences(
        T(
            "Blanks, ranges and implausible values count the rows of all samples. Ranges are rounded outward. "
            "The models take an implausible value as it is, unless the config declares it blank or special."
        ),
        T("A direction is that of the outcome in training as the input grows, where that is beyond chance.")
        if "direction" in frame.columns
        else None,
        T("An input has moved if its PSI is both large and beyond chance.") if "moved" in frame.columns else None,
        T("Empty columns are not shown: {count:,}.", count=int(is_empty.sum())) if is_empty.any() else None,
    )
    table = Table(
        key="variables",
        title=T("Variables"),
        frame=frame,
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            Heading("type", T("Type"), words=_TYPE_WORDS),
            Heading("missing_rate", T("Blank"), "percent"),
            Heading("range", T("Range")),
            Heading("iv", T("IV"), "decimal"),
            Heading("direction", T("Direction"), words=_DIRECTION_WORDS),
            *(Heading(f"{name}_psi", SAMPLE_WORDS[name], "decimal", group=T("PSI")) for name in SAMPLES),
            Heading("moved", T("Moved"), words=YES_OR_BLANK, group=T("PSI")),
            Heading("implausible_values", T("Implausible values")),
            Heading("use", T("Used by, or why left out")),
        ],
        note=note,
    )
    return _drawn_where(table, ~is_empty)


def _range_words(row: Mapping[str, float | None]) -> Words | None:
    if row["lowest"] is None or row["highest"] is None:
        return None
    return T("{low} to {high}", low=plain_number(row["lowest"]), high=plain_number(row["highest"]))


def _use_words(row: Mapping[str, Words | None], models: Sequence[str]) -> Words:
    """A column that is left out can still be read by a formula."""
    users = [MODEL_NOUNS[name] for name in models if row[f"in_{name}"]]
    parts = [words for words in (joined(users) if users else None, row["left_out"]) if words]
    return joined(parts, T("; ")) if parts else T("no model")


def _bins_tables(fit: FitResult, found: Profile, models: Sequence[str]) -> list[Table]:
    target = fit.training.target
    drawn = _inputs_to_draw(found, models)
    is_drawn = found.bins["column"].is_in(drawn)
    note = sentences(
        T("Training rows, in a scorecard's bins. A bin with too little evidence has a WoE of 0, or the lowest.")
        if target.kind == "default"
        else T("Training rows, in about ten even ranges or by category."),
        T(
            "Shown are {shown:,} of {inputs:,} inputs; the result table variable_bins holds all.",
            shown=len(drawn),
            inputs=len(fit.training.bins.binned),
        )
        if not is_drawn.all()
        else None,
    )
    table = Table(
        key="variable_bins",
        title=T("Variables by bin"),
        frame=found.bins,
        headings=[
            Heading("column", T("Column"), words=fit.titles, hides_repeats=True),
            CONDITION,
            Heading("share", T("Share of loans"), "percent"),
            *outcome_headings(target),
            Heading("woe", T("WoE"), "decimal"),
        ],
        note=note,
    )
    return _drawn_where(table, is_drawn)


def _inputs_to_draw(found: Profile, models: Sequence[str]) -> list[str]:
    """As many as there is room for: those that a model uses, then the others. Within each, the highest IV first."""
    sizes = found.bins.group_by("column").len()
    is_used = pl.any_horizontal(f"in_{name}" for name in models)
    inputs = found.variables.select("column", is_used=is_used).join(sizes, on="column", maintain_order="left")
    inputs = inputs.sort("is_used", descending=True, maintain_order=True)
    bins_before = pl.col("len").cum_sum() - pl.col("len")
    return inputs.filter(bins_before < _MOST_BINS_DRAWN)["column"].to_list()


def _drawn_where(table: Table, is_drawn: pl.Series) -> list[Table]:
    """The other rows form a part without headings, which only `result.table` gives."""
    parts = [replace(table, frame=table.frame.filter(is_drawn))]
    if not is_drawn.all():
        parts.append(replace(table, frame=table.frame.filter(~is_drawn), headings=()))
    return parts
