"""What changed between two models, and who moves."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from riskrules.core.text import T, Words, joined
from riskrules.evaluate.scorecard import band_names
from riskrules.evaluate.tables import DECISION_WORDS, Heading, Table, facts, from_rows
from riskrules.export.syntax import Exportable
from riskrules.model.schema import Values, spell
from riskrules.model.tree import TreeModel
from riskrules.model.wording import condition_words, rule_words

# Rows by their place and decision before, and their place and decision after.
Moves = Counter[tuple[str, str | None, str, str | None]]


class _Entry(NamedTuple):
    name: Words
    condition: Words
    outputs: str


def _entries(model: Exportable) -> dict[str, _Entry]:
    """Each rule or bin, by what it selects."""
    if not isinstance(model, TreeModel):
        bins = (
            (b, condition_words(b.condition, model.column[c.column])) for c in model.characteristics for b in c.bins
        )
        return {str(words): _Entry(T("Points"), words, str(b.points)) for b, words in bins}
    entries = {}
    for rule, _, *values in zip(model.rules, *model.results.values(), strict=True):
        outputs = (
            f"{name} {spell(value)}"
            for name, value in zip(list(model.results)[1:], values, strict=True)
            if value is not None
        )
        entries[rule.key] = _Entry(
            T("rule {rule}", rule=rule.id), rule_words(rule.conditions, model.column), ", ".join(outputs)
        )
    return entries


def _settings(model: Exportable) -> dict[str, str]:
    """What moves loans although it shows in no condition."""
    settings = {f"{c.title}: {k.label}": ", ".join(map(repr, k.spellings)) for c in model.inputs for k in c.categories}
    if not isinstance(model, TreeModel):
        settings |= {"scaling": str(vars(model.scaling)), "cut-offs": str(model.cutoffs and model.cutoffs.limits)}
    return settings


def changed_rules(old: Exportable, new: Exportable) -> list[Table]:
    before, after = _entries(old), _entries(new)
    rows: list[tuple[Words | None, ...]] = []
    for key, entry in (before | after).items():
        if key not in before or key not in after or before[key].outputs != after[key].outputs:
            sides = (
                joined((side[key].name, side[key].outputs), T(": ")) if key in side else None
                for side in (before, after)
            )
            rows.append(
                (
                    T("removed") if key not in after else T("added") if key not in before else T("changed"),
                    entry.condition,
                    *sides,
                )
            )
    same, first, second = len(before | after) - len(rows), _settings(old), _settings(new)
    rows += [(T("changed"), key, first[key], second[key]) for key in first if second.get(key, first[key]) != first[key]]
    counted = facts(
        T("Rules compared"), [(T("Unchanged"), f"{same:,}"), (T("Changed, added or removed"), f"{len(rows):,}")]
    )
    return (
        [counted, from_rows(T("What changed"), [T("Change"), T("Condition"), T("Before"), T("After")], rows)]
        if rows
        else [counted]
    )


def placed(model: Exportable, values: Values, rows: int) -> tuple[pl.Series, pl.Series]:
    """Each row's rule or score band, and its decision."""
    outputs = model.outputs(values, rows)
    decision = outputs.get("decision", pl.repeat(None, rows, dtype=pl.String, eager=True))
    if isinstance(model, TreeModel):
        return outputs["rule_id"].cast(pl.String), decision
    return pl.Series(band_names(model)).gather(np.searchsorted(model.band_edges, outputs["score"].to_numpy())), decision


def migration(moves: Moves) -> list[Table]:
    total, places, decisions = moves.total(), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for (place, decision, new_place, new_decision), count in sorted(moves.items(), key=str):
        places[place, new_place] += count
        if decision and new_decision:
            decisions[decision, new_decision] += count
    headings: list[Heading] = [T("Before"), T("After"), (T("Rows"), "count"), (T("Share of loans"), "percent")]
    tables = [
        from_rows(T("Migration"), headings, [(*pair, count, count / total) for pair, count in places.most_common()])
    ]
    if decisions:
        flips = [
            (DECISION_WORDS[a], DECISION_WORDS[b], count, count / total)
            for (a, b), count in decisions.items()
            if a != b
        ]
        note = T("{flips:,} of {rows:,} decisions flip.", flips=sum(row[2] for row in flips), rows=total)
        tables.append(from_rows(T("Decisions that flip"), headings, flips, note))
    return tables
