"""The new models beside the incumbent: their lead in AUC, the swap sets, and its bands against their rules."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.text import T, Words, sentences
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, about
from riskrules.evaluate.incumbent.comparison import (
    AGAINST_INCUMBENT,
    Pairing,
    comparison_finding,
    pair_with_incumbent,
)
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.report.headings import MODEL, SAMPLE, SEGMENT, of_model, rate_headings, sample_words
from riskrules.report.sections.incumbent import BAND, part
from riskrules.report.sections.policy import SWAP_KEYS, swap_table
from riskrules.report.tables import HIGH, LOW, Heading, Section, Table, records_by

_MOST_GRID_COLUMNS = 40


def comparison_parts(
    of_incumbent: IncumbentEvaluation, loans: Loans, *, scoring: Sequence[Evaluation], of_strategy: Evaluation | None
) -> tuple[list[Section], Section]:
    """Parts of the incumbent's section, and a section for the grids, whose width would shrink all else in print.

    The first of `scoring` is the tree's. A strategy's PD is that of its last step, so it has no lead of its own.
    """
    grids = Section(key="incumbent_grid", title=T("Incumbent against rules"))
    if not of_incumbent.held_out:
        reason = T("the incumbent rates none of the held-out rows") if scoring[0].held_out else NONE_HELD_OUT
        return [part(findings=about(own.model, [AGAINST_INCUMBENT.skipped(reason)])) for own in scoring], grids
    pairings = pair_with_incumbent([*scoring, *filter(None, [of_strategy])], of_incumbent, loans)
    with_rules = [pairings[0], *pairings[len(scoring) :]]
    matrices = [table for own in with_rules for table in of_model(own.of_model, _matrix_tables(own))]
    parts = [
        _gaps_part(pairings[: len(scoring)], loans.config.report.thresholds),
        _swaps_part(pairings),
        part(tables=[table for table in matrices if not table.key.endswith(grids.key)]),
    ]
    return parts, replace(grids, tables=[table for table in matrices if table.key.endswith(grids.key)])


def _gaps_part(pairings: Sequence[Pairing], limits: Thresholds) -> Section:
    frames = []
    findings = []
    summary = {}
    for pairing in pairings:
        model = pairing.of_model.model
        gaps = pairing.gaps()
        frames.append(gaps)
        findings += about(model, [comparison_finding(gaps, limits)])
        summary[model.type_name] = records_by(gaps.drop("model"), "sample")
    table = Table(
        key="incumbent_comparison",
        title=T("The new models beside the incumbent"),
        frame=pl.concat(frames, how="vertical_relaxed"),
        headings=[
            MODEL,
            SAMPLE,
            *rate_headings()[:2],
            Heading("auc", T("AUC"), "decimal"),
            Heading("incumbent_auc", T("The incumbent's AUC"), "decimal"),
            Heading("gap", T("Lead over the incumbent"), "decimal"),
            Heading("gap_low", LOW, "decimal"),
            Heading("gap_high", HIGH, "decimal"),
            Heading("p", T("p value"), "decimal"),
        ],
        note=T(
            "Both are judged on the same rated loans; the interval is DeLong's for the paired gap. The incumbent "
            "is at a disadvantage if it chose these loans, and at an advantage if it was fitted on them."
        ),
    )
    return part(tables=[table], findings=findings, summary={"comparison": summary})


def _swaps_part(pairings: Sequence[Pairing]) -> Section:
    titles = {
        "equal_approval": T("Swap set with the incumbent, at equal approval rate"),
        "decisions": T("Swap set with the incumbent, by the new decisions"),
    }
    tables = []
    summary = {}
    for pairing in pairings:
        frames = pairing.swap_sets()
        own = [
            swap_table(
                titles[name],
                frame,
                sample=sample_words(pairing.sample),
                note=sentences(T("Among rated applicants."), _matching(pairing) if name == "equal_approval" else None),
                swap_out=T("Swap-out: only the incumbent approves"),
            )
            for name, frame in frames.items()
        ]
        tables += of_model(pairing.of_model, [replace(table, key="incumbent_swap_set") for table in own])
        summary[pairing.of_model.model.type_name] = {
            name: records_by(frame, "cell", SWAP_KEYS) for name, frame in frames.items()
        }
    return part(tables=tables, summary={"swap_set": summary})


def _matching(pairing: Pairing) -> Words:
    ties = T("Where loans tie at the margin, each is approved in part, as by lot; so counts are rounded.")
    if pairing.of_incumbent.model.cutoff is not None:
        return sentences(T("The new model approves as many training rows as today's cut-off does."), ties)
    if pairing.of_model.model.has_decisions:
        return sentences(T("The incumbent approves as many training rows as the new decisions do."), ties)
    return sentences(T("The incumbent approves as many training rows as the new model does at its KS point."), ties)


def _matrix_tables(pairing: Pairing) -> list[Table]:
    """The matrix as a grid to read, where it fits on a page, and as a list with intervals."""
    frame = pairing.matrix()
    segments = pairing.of_model.model.segments
    sample = sample_words(pairing.sample)
    cells = Table(
        key="incumbent_matrix",
        title=T("The incumbent's bands against the new rules, cell by cell: {sample}", sample=sample),
        frame=frame,
        headings=[replace(BAND, hides_repeats=True), *SEGMENT, *rate_headings()],
    )
    if len(segments) > _MOST_GRID_COLUMNS:
        return [cells]

    grid = frame.select("band").unique(maintain_order=True)
    headings = [BAND]
    for position, name in enumerate(segments.names):
        keys = {key: f"rule_{position + 1}_{key}" for key in ("n", "rate")}
        column = frame.filter(pl.col(segments.key) == name).select("band", "n", "rate").rename(keys)
        grid = grid.join(column, on="band", how="left", maintain_order="left")
        headings += [
            Heading(keys["n"], T("Loans"), "count", group=segments.words(position)),
            Heading(keys["rate"], T("Default rate"), "percent", group=segments.words(position)),
        ]
    table = Table(
        key="incumbent_grid",
        title=T("The incumbent's bands against the new rules: {sample}", sample=sample),
        frame=grid,
        headings=headings,
        note=T("Where the default rate changes along a row, the new rules see risk that the incumbent does not."),
    )
    return [table, cells]
