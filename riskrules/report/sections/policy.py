"""The policy in force, back-tested, and its swap set against the new rules."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from riskrules.config.schema import PolicyRule
from riskrules.core.text import T, Words, sentences
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.near_misses import near_misses
from riskrules.evaluate import policy
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.policy_codes import code_findings
from riskrules.evaluate.policy_hits import PolicyHits
from riskrules.evaluate.swaps import swap_sets
from riskrules.model.decisions import DECISION_WORDS
from riskrules.report.headings import LIFT, PERIOD, key_of, of_model, rate_headings, sample_words
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records, records_by

SWAP_KEYS = ("n", "bad", "rate", "without_outcome", "estimated_rate", "break_even_rate")  # for summary.json

_NAME = Heading("name", T("Policy rule"), if_blank=T("No rule hits"))
_HITS = (Heading("hits", T("Hits"), "count"), Heading("hit_rate", T("Hit rate"), "percent"))
_OUTCOMES = (
    *(replace(heading, label=T("With an outcome")) if heading.key == "n" else heading for heading in rate_headings()),
    LIFT,
)
_CELL_WORDS = {
    "both_approve": T("Approved by both"),
    "swap_in": T("Swap-in: only the new model approves"),
    "both_decline": T("Approved by neither"),
}
_BASIS_WORDS = {"observed": T("observed"), "estimate": T("estimate: no observed outcomes"), "empty": T("empty")}


def policy_section(cube: Cube, loans: Loans) -> Section:
    """`cube` has the policy's keys and the month."""
    config = loans.config
    hits = PolicyHits(cube.unfiltered(), config.active_policy)
    alone = _alone_table(hits)
    waterfall = _waterfall_table(hits)
    slips = _slips_table(hits)
    tables = [alone, waterfall, slips, _overlaps_table(hits)]
    if config.data.date:
        by_period = Table(
            key="policy_periods",
            title=T("The policy by period"),
            frame=policy.hits_by_period(hits),
            headings=[_NAME, PERIOD, *_HITS, *_OUTCOMES],
        )
        tables.append(by_period)

    in_order = waterfall.frame.drop_nulls("name").select(waterfall_hits="new_hits", waterfall_bad="bad")
    figures = alone.frame.hstack(in_order).hstack(slips.frame.select("nulls", "null_slips"))
    keys = ["name", "hits", "n", "bad", "rate", "low", "high", "lift"]
    keys += ["waterfall_hits", "waterfall_bad", "only_hits", "nulls", "null_slips"]
    findings = policy.policy_findings(hits, config.report.thresholds, near_misses(loans.table, loans.policy))
    return Section(
        key="policy",
        title=T("Policy"),
        tables=tables,
        findings=findings + code_findings(loans),
        summary={"policy": records(figures, keys)},
    )


def _alone_table(hits: PolicyHits) -> Table:
    chart = ChartSpec(
        kind="rows", title=T("Default rate of each policy rule"), x="name", series=["rate"], y_title=T("Default rate")
    )
    return Table(
        key="policy",
        title=T("Each policy rule alone"),
        frame=policy.each_rule_alone(hits),
        headings=[
            _NAME,
            Heading("when", T("Condition"), "code"),
            Heading("action", T("Action"), words=DECISION_WORDS),
            *_HITS,
            Heading("only_hits", T("Hit by no other rule"), "count"),
            *_OUTCOMES,
        ],
        note=T(
            "Over all {rows:,} rows kept; those with an outcome default at {rate:.2%}.",
            rows=policy.total_rows(hits),
            rate=policy.overall_rate(hits),
        ),
        chart_specs=[chart],
    )


def _waterfall_table(hits: PolicyHits) -> Table:
    return Table(
        key="policy_waterfall",
        title=T("The policy as a waterfall"),
        frame=policy.waterfall(hits),
        headings=[
            _NAME,
            Heading("new_hits", T("New hits"), "count"),
            Heading("rows_left", T("Rows left"), "count"),
            *_OUTCOMES,
        ],
        note=T("In order: the first rule that hits a row decides it."),
    )


def _slips_table(hits: PolicyHits) -> Table:
    return Table(
        key="policy_nulls",
        title=T("Rows that slip through on a NULL"),
        frame=policy.null_slips(hits),
        headings=[
            _NAME,
            Heading("nulls", T("Unknown because of a blank"), "count"),
            Heading("null_slips", T("Of these, approved"), "count"),
            *_OUTCOMES,
        ],
        note=T("A comparison with a blank is neither true nor false, so the rule does not hit."),
    )


def _overlaps_table(hits: PolicyHits) -> Table:
    return Table(
        key="policy_overlaps",
        title=T("Overlaps"),
        frame=policy.overlaps(hits),
        headings=[
            Heading("first", T("First rule")),
            Heading("second", T("Second rule")),
            Heading("both", T("Hit by both"), "count"),
            Heading("share_of_first", T("Share of the first"), "percent"),
            Heading("share_of_second", T("Share of the second"), "percent"),
        ],
        priority=(-pl.col("both"), T("the largest overlaps")),
    )


def swaps_section(evaluations: Sequence[Evaluation], rules: Sequence[PolicyRule]) -> Section:
    matched = T(
        "The new model approves the safest loans until it matches the policy's approval rate; "
        "the PD at the margin is approved in part, so counts are rounded."
    )
    titles = {
        "equal_approval": T("Swap set at equal approval rate"),
        "decisions": T("Swap set against the new decisions"),
    }
    tables = []
    summary = {}
    for evaluation in evaluations:
        frames = swap_sets(evaluation, rules)
        sample = sample_words(evaluation.holdout)
        own = [
            swap_table(
                titles[name],
                frame,
                sample=sample,
                note=matched if name == "equal_approval" else None,
                swap_out=T("Swap-out: only the policy approves"),
            )
            for name, frame in frames.items()
        ]
        tables += of_model(evaluation, own)
        summary[key_of(evaluation, "swap_set")] = {
            name: records_by(frame, "cell", SWAP_KEYS) for name, frame in frames.items()
        }
    return Section(key="swaps", title=T("Swap set"), tables=tables, summary=summary)


def swap_table(title: Words, frame: pl.DataFrame, *, sample: Words, note: Words | None, swap_out: Words) -> Table:
    """`swap_out` names the cell of the loans that are approved only today."""
    headings = [
        Heading("cell", T("Cell"), words=_CELL_WORDS | {"swap_out": swap_out}),
        Heading("share", T("Share of applicants"), "percent"),
        *rate_headings(group=sample),
    ]
    if frame["without_outcome"].sum():
        group = T("Rows without an outcome")
        headings += [
            Heading("without_outcome", T("Rows"), "count", group=group),
            Heading("estimated_rate", T("Estimate: mean PD"), "percent", group=group),
            Heading("break_even_rate", T("The swap stops paying at"), "percent", group=group),
        ]
        caution = T(
            "Rows without an outcome count by the share that would have been held out. Their PDs were learnt on booked "
            "loans, so the estimate is likely too low. The swap stops paying at the default rate of those swap-ins at "
            "which the new book would default as often as today's."
        )
        note = sentences(note, caution)
    headings.append(Heading("basis", T("Basis"), words=_BASIS_WORDS))
    return Table(key="swap_set", title=title, frame=frame, headings=headings, note=note)
