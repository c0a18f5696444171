"""What changed between two models, and who moves."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from riskrules.core.text import T, Words, joined
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.base import BaseModel
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Values, spell
from riskrules.model.wording import order_words


@dataclass(frozen=True, kw_only=True)
class Changes:
    unchanged_rules: int
    frame: pl.DataFrame  # a row for each rule or setting that differs


@dataclass(frozen=True, kw_only=True)
class _Entry:
    condition: Words
    outputs: str  # what is compared; a rule's number is not, since it follows from the other rules
    shown: Words


def changed_rules(old: BaseModel, new: BaseModel) -> Changes:
    before = _entries(old)
    after = _entries(new)
    records: list[dict[str, object]] = []
    unchanged = 0
    for key, entry in (before | after).items():
        if key not in after:
            records.append({"change": "removed", "condition": entry.condition, "before": entry.shown})
        elif key not in before:
            records.append({"change": "added", "condition": entry.condition, "after": entry.shown})
        elif before[key].outputs != entry.outputs:
            records.append(
                {"change": "changed", "condition": entry.condition, "before": before[key].shown, "after": entry.shown}
            )
        else:
            unchanged += 1

    new_settings = _settings(new)
    for name, setting in _settings(old).items():
        if new_settings.get(name, setting) != setting:
            records.append({"change": "changed", "condition": name, "before": setting, "after": new_settings[name]})
    frame = frame_of_records(records, keys=["change", "condition", "before", "after"])
    return Changes(unchanged_rules=unchanged, frame=frame)


def _entries(model: BaseModel) -> dict[tuple[str, str, int], _Entry]:
    """Each rule, by its table, what it selects, and how many earlier rules of the table select the same."""
    entries = {}
    for table in model.tables:
        seen: Counter[str] = Counter()
        for position, rule in enumerate(table.rules, 1):
            if not rule.conditions and list(rule.values) == [table.id_output]:
                continue  # it only says that no rule hits
            key = rule.key(model.column)
            entries[table.key, key, seen[key]] = _entry(table, rule, position)
            seen[key] += 1
    return entries


def _entry(table: RuleTable, rule: Rule, position: int) -> _Entry:
    values = {name: value for name, value in rule.values.items() if name != table.id_output and value is not None}
    if table.hit_policy == "first":
        values["position"] = position  # here the order decides too
    outputs = ", ".join(f"{name} {spell(value)}" for name, value in values.items())
    shown: Words = outputs
    if table.id_output:
        shown = joined([T("rule {rule}", rule=rule.values[table.id_output]), outputs], T(": "))
    return _Entry(condition=rule.words(table.columns), outputs=outputs, shown=shown)


def _settings(model: BaseModel) -> dict[str, str]:
    """What moves loans although it shows in no condition."""
    settings = {
        f"{column.title}: {category.label}": ", ".join(map(repr, category.spellings))
        for column in model.inputs
        for category in column.categories
    }
    settings |= {f"order of {own.title}": str(order_words(own)) for own in model.features if own.is_ordered}
    settings |= {f"formula of {own.name}": own.text for own in model.derivations.derived if not own.is_policy_test}
    for column in model.derivations.operands:
        settings[f"special codes of {column.title}"] = ", ".join(map(column.code_name, column.special)) or "None"
    settings["required inputs"] = ", ".join(sorted(model.column[name].title for name in model.required)) or "None"
    if "score" in model.output_types:
        settings["cut-offs"] = "None"  # unless a step below has them
    for step in model.steps:
        settings |= step.settings()
    return settings


class Move(NamedTuple):
    """Where the old and the new model put a loan. A model without decisions gives None."""

    old_segment: int
    old_decision: str | None
    new_segment: int
    new_decision: str | None


def count_moves(old: BaseModel, new: BaseModel, *, old_values: Values, new_values: Values, rows: int) -> Counter[Move]:
    """Of one batch of loans, which each model has read in its own way."""
    old_segment, old_decision = _placed(old, old_values, rows)
    new_segment, new_decision = _placed(new, new_values, rows)
    places = pl.DataFrame(dict(zip(Move._fields, [old_segment, old_decision, new_segment, new_decision], strict=True)))
    return Counter({Move(*move): count for *move, count in places.group_by(Move._fields).len().rows()})


def _placed(model: BaseModel, values: Values, rows: int) -> tuple[pl.Series, pl.Series]:
    wanted = [model.segments.output, *(["decision"] if model.has_decisions else [])]
    outputs = model.outputs(values, rows, wanted)
    segment = model.segments.index(outputs[model.segments.output].to_numpy())
    return pl.Series(segment), outputs.get("decision", pl.repeat(None, rows, dtype=pl.String, eager=True))


def migration(old: BaseModel, new: BaseModel, moves: Counter[Move]) -> pl.DataFrame:
    """From each segment of the old model to each of the new, the largest move first."""
    pairs: Counter[tuple[str, str]] = Counter()
    for move, count in moves.items():
        pairs[str(old.segments.names[move.old_segment]), str(new.segments.names[move.new_segment])] += count
    return _pairs_frame(sorted(pairs.items(), key=lambda item: (-item[1], item[0])), total=moves.total())


def decision_flips(moves: Counter[Move]) -> pl.DataFrame:
    """For two models with decisions."""
    pairs: Counter[tuple[str, str]] = Counter()
    for move, count in moves.items():
        if move.old_decision and move.new_decision and move.old_decision != move.new_decision:
            pairs[move.old_decision, move.new_decision] += count
    return _pairs_frame(sorted(pairs.items()), total=moves.total())


def _pairs_frame(pairs: list[tuple[tuple[str, str], int]], total: int) -> pl.DataFrame:
    records = [
        {"before": before, "after": after, "rows": rows, "share": rows / total} for (before, after), rows in pairs
    ]
    return frame_of_records(records, keys=["before", "after", "rows", "share"])
