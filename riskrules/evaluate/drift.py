"""After launch: how far new applicants have moved from the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import psi, psi_critical, ratio
from riskrules.core.samples import ROW_STATUSES, TEST, Roles
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.data.types.new_rows import Oddities
from riskrules.evaluate.counts import Counts, Cube
from riskrules.evaluate.rules import rule_ids
from riskrules.evaluate.scorecard import band_names, bin_name
from riskrules.evaluate.tables import (
    STATUS_WORDS,
    Chart,
    Check,
    Col,
    Finding,
    Section,
    Status,
    Table,
    from_rows,
    listed,
    sentences,
)
from riskrules.export.syntax import Exportable
from riskrules.model.condition import bin_index
from riskrules.model.metadata import TableCounts
from riskrules.model.schema import Values
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

Model = TypeVar("Model", TreeModel, Scorecard)

GRADE_DRIFT = Check(
    "psi_rules", T("Drift of the rules"), T("Find the inputs that moved, and confirm that the cut-offs still serve.")
)
INPUT_DRIFT = Check(
    "psi_inputs",
    T("Drift of the inputs"),
    T("Check each feed against the input contract before blaming the applicants."),
)
SPELLINGS = Check(
    "spellings", T("Unlisted spellings"), T("Mend the feed: the SQL treats an unlisted spelling as a new category.")
)

_ODDITY_WORDS = {
    "blank": T("Blank"),
    "new category": T("New category"),
    "out of range": T("Out of range"),
    "routed by default": T("Routed by default"),
}


def monitor_counts(model: Exportable, values: Values, roles: Roles) -> dict[Any, Cube]:
    """Rows with an outcome have the fate TEST. A tree's grades are its rules, and a card's its score bands."""
    if isinstance(model, TreeModel):
        grade = model.rule_index(values, len(roles.y))
        pd = np.array([rule.node.value for rule in model.rules]).take(grade)
    else:
        score = model.score(values)
        grade, pd = np.searchsorted(model.band_edges, score), model.scaling.pd(score)
    cubes: dict[Any, Cube] = {"grades": Cube.of({"month": roles.month, "bin": grade, "pd": pd}, roles)}
    for d in model.metadata.distributions:
        cubes["input", d.column] = Cube.of(
            {"month": roles.month, "bin": bin_index(d.bins, model.column[d.column], values[d.column])}, roles
        )
    return cubes


def with_table_counts(model: Model, cube: Cube) -> Model:
    """`cube` counts the table that the model was built from, by its key "rule" or, for a card, "score"."""
    kept = cube.only(row_status=[row_status for row_status, name in enumerate(ROW_STATUSES) if name != "filtered"])
    if isinstance(model, TreeModel):
        counts = kept.by("rule", len(model.rules))
    else:
        counts = kept.grouped(np.searchsorted(model.band_edges, kept.key("score")), len(model.band_rows))
    return replace(model, metadata=replace(model.metadata, table_counts=_table_counts(model, counts)))


def _table_counts(model: Exportable, counts: Counts) -> TableCounts:
    rows = tuple(counts.n.tolist())
    if model.target.kind != "default":
        return TableCounts(rows=rows, defaults=())
    # Rounded, since the order of adding moves the last digits.
    weighted_rate = float(f"{np.nan_to_num(counts.total.rate[0]):.3g}") if model.spec.weight else None
    return TableCounts(rows=rows, defaults=tuple(counts.bad.tolist()), weighted_rate=weighted_rate)


class Shift(NamedTuple):
    psi: float
    critical: float
    status: Status


@dataclass(frozen=True)
class Watch:
    """A model, and the counts of the new rows."""

    model: Exportable
    cubes: Mapping[Any, Cube]
    oddities: Oddities

    @cached_property
    def limits(self) -> Thresholds:
        return Thresholds.model_validate(self.model.metadata.thresholds)

    @cached_property
    def grades(self) -> Col:
        return rule_ids(self.model) if isinstance(self.model, TreeModel) else Col(T("Score"), band_names(self.model))

    @cached_property
    def trained(self) -> Array:
        model = self.model
        return np.array([rule.node.rows for rule in model.rules] if isinstance(model, TreeModel) else model.band_rows)

    @cached_property
    def is_own_table(self) -> bool:
        """Whether these are the very loans that the model was built from."""
        now = _table_counts(self.model, self.cubes["grades"].by("bin", len(self.trained)))
        return now == self.model.metadata.table_counts

    def unless_own_table(self, finding: Finding) -> Finding:
        """The model's own table may differ from its training rows, as by later or rejected loans; that is no change."""
        if finding.status not in ("act", "review") or not self.is_own_table:
            return finding
        reason = T("Not assessed: these are the loans that the model was built from, which its own report judges.")
        return replace(finding, status="not_assessed", message=sentences(reason, finding.message), advice="")

    def shift(self, expected: Array, actual: Array) -> Shift:
        """The level of the test is shared out over the grades and all inputs."""
        bins, tests = int(np.count_nonzero(expected + actual)), len(self.model.metadata.distributions) + 1
        value = psi(expected, actual)
        critical = psi_critical(bins, expected.sum(), actual.sum(), 1 - self.limits.significance / tests)
        if value <= critical or value < self.limits.psi_review:
            return Shift(value, critical, "pass")
        return Shift(value, critical, "act" if value >= self.limits.psi_act else "review")


def drift_section(watch: Watch) -> Section:
    model, rows, counts, grades = watch.model, watch.oddities.rows, watch.oddities.counts, watch.grades
    now, title = watch.cubes["grades"].by("bin", len(watch.trained)).n, T("Share of loans, then and now")
    overall = watch.shift(watch.trained, now)
    shares = [Col(T("Training"), watch.trained / watch.trained.sum(), "percent"), Col(T("Now"), now / rows, "percent")]
    note = T(
        "PSI {psi:.3f}; chance alone stays under {critical:.3f}. "
        "A bin that is empty on one side counts as half a row there.",
        **overall._asdict(),
    )
    references = {d.column: d for d in model.metadata.distributions}
    actual = {name: watch.cubes["input", name].by("bin", len(d.bins)).n for name, d in references.items()}
    shifts = {name: watch.shift(np.array(d.rows), actual[name]) for name, d in references.items()}
    columns = [
        Col(T("Status"), (STATUS_WORDS[shift.status] for shift in shifts.values())),
        Col(T("Column"), (model.column[name].title for name in shifts)),
        Col(T("PSI"), (shift.psi for shift in shifts.values()), "decimal"),
        Col(T("Critical value"), (shift.critical for shift in shifts.values()), "decimal"),
        Col(T("Blank in training"), (d.rows[0] / sum(d.rows) for d in references.values()), "percent"),
        *(
            Col(words, (counts[name, kind] / rows for name in shifts), "percent")
            for kind, words in _ODDITY_WORDS.items()
        ),
    ]
    detail = [
        (model.column[name].title, bin_name(condition, model.column[name]), before / sum(d.rows), after / rows)
        for name, d in references.items()
        for condition, before, after in zip(d.bins, d.rows, actual[name], strict=True)
        if before or after
    ]
    default = T("Routed by default: the value was too rare in training to have learnt its branch.")
    tables = [
        Table(
            title,
            [grades, Col(T("Rows now"), now, "count"), *shares],
            note,
            [Chart("bars", title, grades, shares, T("Share of loans"), limit=40)],
        ),
        Table(
            T("The inputs"),
            columns,
            default,
            [Chart("rows", T("PSI by input"), columns[1], [columns[2]], T("PSI"))],
            [s.status for s in shifts.values()],
        ),
        from_rows(
            T("The inputs, bin by bin"),
            [T("Column"), T("Bin"), (T("Training"), "percent"), (T("Now"), "percent")],
            detail,
        ),
    ]
    moved = {name: shift for name, shift in shifts.items() if shift.status != "pass"}
    shown = listed(f"{model.column[name].title} ({shift.psi:.2f})" for name, shift in moved.items())
    worst: Status = "act" if any(shift.status == "act" for shift in moved.values()) else "review"
    findings = [
        GRADE_DRIFT.found(overall.status, T("The PSI is {psi:.3f}.", psi=overall.psi)),
        INPUT_DRIFT.unless(
            not moved,
            T("Inputs with a PSI that is both large and beyond chance: {columns}.", columns=shown),
            moved,
            worst,
        ),
    ]
    findings = [watch.unless_own_table(finding) for finding in findings]
    if respelled := [name for name in shifts if counts[name, "respelled"]]:
        shown = listed(f"{model.column[name].title} ({counts[name, 'respelled']:,})" for name in respelled)
        findings.append(
            SPELLINGS.found(
                "review",
                T("Rows read as a known category although spelt otherwise: {columns}.", columns=shown),
                respelled,
            )
        )
    inputs = {
        name: s._asdict() | {f"{k.replace(' ', '_')}_rate": counts[name, k] / rows for k in _ODDITY_WORDS}
        for name, s in shifts.items()
    }
    return Section("drift", T("Drift"), tables, findings, {"rows": rows, "psi": overall.psi, "columns": inputs})


def periods_section(watch: Watch) -> Section:
    cube, section = watch.cubes["grades"], Section("periods", T("Periods"))
    if (cube.key("month") < 0).all():
        return section
    names, period = cube.periods()

    def spread(own: Cube, bins: int) -> Array:
        return own.crossed(own.periods()[1], len(names), "bin", bins).n

    when, now = Col(T("Period"), names), spread(cube, len(watch.trained))
    shifts = [watch.shift(watch.trained, row) for row in now]
    drift = Col(T("PSI"), (shift.psi for shift in shifts), "decimal")
    columns = [
        when,
        Col(T("Rows"), now.sum(axis=1), "count"),
        drift,
        Col(T("Critical value"), (s.critical for s in shifts), "decimal"),
    ]
    charts = [Chart("line", T("{measure} by period", measure=T("PSI")), when, [drift], T("PSI"))]
    known = [(period == p) & (cube.key("row_status") == TEST) for p in range(len(names))]
    if np.any(known):
        counts = cube.where(known)
        rates, pd = (
            counts.rate_columns(),
            Col(T("Mean PD"), ratio(cube.where(m * cube.key("pd") for m in known).weight, counts.weight), "percent"),
        )
        columns += [*rates, pd]
        charts.append(
            Chart("line", T("Actual against expected"), when, [rates[2], pd], T("Default rate"), [(rates[3], rates[4])])
        )
    rows = [
        (
            column.title,
            name,
            *watch.shift(np.array(d.rows), n)[:2],
            n[0] / n.sum(),
            None if column.is_number else n[1] / n.sum(),
        )
        for d in watch.model.metadata.distributions
        for column in [watch.model.column[d.column]]
        for name, n in zip(names, spread(watch.cubes["input", d.column], len(d.bins)), strict=True)
    ]
    inputs = from_rows(
        T("The inputs by period"),
        [
            T("Column"),
            T("Period"),
            (T("PSI"), "decimal"),
            (T("Critical value"), "decimal"),
            (T("Blank"), "percent"),
            (T("New category"), "percent"),
        ],
        rows,
    )
    section.tables = [Table(T("By period"), columns, None, charts), inputs]
    section.summary = {
        "periods": {str(name): {"rows": n.sum(), **s._asdict()} for name, n, s in zip(names, now, shifts, strict=True)}
    }
    return section
