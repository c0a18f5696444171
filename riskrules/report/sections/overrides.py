"""The analyst's overrides, and what each costs."""

import polars as pl

from riskrules.config.schema import Override
from riskrules.core.text import T, Words, joined, visible
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import keyed_frame
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.evaluate.overrides import override_costs, side_effects, trees_by_override
from riskrules.model.decisions import DECISION_WORDS
from riskrules.report.headings import NODE, sample_words
from riskrules.report.tables import Heading, Section, Table

_BLANKS_WORDS = {"first": T("blanks in the first branch"), "last": T("blanks in the last branch")}


def overrides_section(fit: FitResult) -> Section:
    overrides = fit.config.overrides
    rows = fit.holdout_rows if fit.has_held_out_rows else fit.training_rows
    described: dict[str, list[Words | None]] = {
        "override": [None, *map(_described, overrides)],
        "why": [None, *(override.why for override in overrides)],
    }
    if fit.config.hand_tree:
        described["override"].append(T("The tree by hand"))
        described["why"].append(None)
    trees = trees_by_override(fit)
    frame = keyed_frame(described).hstack(override_costs(fit, trees, rows))
    metric = METRIC_WORDS[fit.config.metric]
    table = Table(
        key="overrides",
        title=T("What the overrides cost"),
        frame=frame,
        headings=[
            Heading("override", T("Override"), if_blank=T("The tree as fitted")),
            Heading("why", T("Why")),
            Heading("leaves", T("Leaves"), "whole"),
            Heading("metric", metric, "amount"),
            Heading("cost", T("Loss in {metric}", metric=metric), "amount"),
            Heading("approval_rate", T("Approval rate"), "percent"),
            Heading("approved_bad_rate", T("Default rate of the approved"), "percent"),
        ],
        note=T(
            "Each row adds one override to those above it, refits and recounts. "
            "Measured on {rows:,} rows of: {sample}.",
            rows=len(rows),
            sample=sample_words(rows.sample),
        ),
    )
    summary = table.plain_frame("en").drop_nulls("override").select("override", "cost").to_dicts()
    effects = side_effects(overrides, trees)
    named = keyed_frame({"override": [described["override"][step] for step in effects["step"]]})
    effects_table = Table(
        key="override_effects",
        title=T("What else the overrides changed"),
        frame=pl.DataFrame([*named, *effects.drop("step")]),
        headings=[
            Heading("override", T("Override")),
            Heading("change", T("Change"), words={"removed": T("removed"), "added": T("added")}),
            NODE,
            Heading("split", T("First branch")),
        ],
        note=T(
            "A forced split or a ban regrows the tree below it and, under tree.max_leaves, can take leaves from other "
            "branches. A split that was removed has its node in the tree before the override."
        ),
    )
    return Section(key="overrides", title=T("Overrides"), tables=[table, effects_table], summary={"overrides": summary})


def _described(override: Override) -> Words:
    where = T("rule {rule}", rule=override.rule) if override.rule else T("node {node}", node=override.node)
    if override.split:
        split = override.split
        if len(override.at) == 1:
            split += f" <= {override.at[0]}"
        elif override.at or override.categories:
            split += f": {', '.join(override.at or override.categories)}"
        described = T("Split {where} on {split}", where=where, split=visible(split))
        return joined([described, _BLANKS_WORDS[override.blanks]]) if override.blanks else described
    if override.ban:
        return T("Ban {columns} from {where} down", columns=joined(map(visible, override.ban)), where=where)
    if override.merge:
        return T("Merge the leaves below {where}", where=where)
    return T("Set {where} to {decision}", where=where, decision=DECISION_WORDS[str(override.decision)])
