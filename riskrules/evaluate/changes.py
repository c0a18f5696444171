"""What changed between two models, and who moves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from riskrules.core.text import T, Words, joined, say
from riskrules.core.types import Scalar
from riskrules.evaluate.frames import frame_of_records
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISION_WORDS, REASONS
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column, Values, spell
from riskrules.model.wording import code_words, order_words

_NONE = T("none")
# A tree's and a strategy's outputs. Those of a card and of flags hold points, under names of their own.
_OUTPUT_WORDS: dict[str, Words] = {
    "pd": T("PD"),
    "score": T("score"),
    "grade": T("grade"),
    "prediction": T("prediction"),
    "decision": T("decision"),
    "decided_by": T("name"),
    "position": T("position"),
    "flags": T("flags"),
    **{name: T("reason {number}", number=number) for number, name in enumerate(REASONS, 1)},
}


@dataclass(frozen=True, kw_only=True)
class Changes:
    unchanged_rules: int
    frame: pl.DataFrame  # a row for each rule or setting that differs


@dataclass(frozen=True, kw_only=True)
class _Setting:
    name: Words
    value: Words


@dataclass(frozen=True, kw_only=True)
class _Entry:
    condition: Words
    outputs: dict[str, str]  # what is compared; a rule's number is not, since it follows from the other rules
    shown: Words


def changed_rules(old: BaseModel, new: BaseModel) -> Changes:
    before = _entries(old)
    after = _entries(new)
    records: list[dict[str, Words]] = []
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
    for setting, was in _settings(old).items():
        now = new_settings.get(setting, was)
        if now.value != was.value:
            records.append({"change": "changed", "condition": now.name, "before": was.value, "after": now.value})
    if not _can_share_footnotes(old, new):
        for record in records:
            record["condition"] = say(record["condition"], new.metadata.language)
    frame = frame_of_records(records, keys=["change", "condition", "before", "after"])
    return Changes(unchanged_rules=unchanged, frame=frame)


def _can_share_footnotes(old: BaseModel, new: BaseModel) -> bool:
    """A footnote may list a column's categories or codes. Two lists for one column would contradict each other."""

    def lists_of(column: Column) -> object:
        return [category.label for category in column.categories], column.blank_codes, column.special

    return all(lists_of(own) == lists_of(new.column[own.name]) for own in old.columns if own.name in new.column)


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
    shown: Words = joined(_output_words(name, value) for name, value in values.items())
    if table.id_output:
        shown = joined([T("rule {rule}", rule=rule.values[table.id_output]), shown], T(": "))
    outputs = {name: spell(value) for name, value in values.items()}
    return _Entry(condition=rule.words(table.columns), outputs=outputs, shown=shown)


def _output_words(name: str, value: Scalar) -> Words:
    is_points = name.startswith("points_") or name.endswith("_points")
    label = T("points") if is_points else _OUTPUT_WORDS.get(name, name)
    return T("{name} {value}", name=label, value=DECISION_WORDS[str(value)] if name == "decision" else spell(value))


def _settings(model: BaseModel) -> dict[object, _Setting]:
    """What moves loans although it shows in no condition. A key holds no label, since a label moves nobody."""
    settings: dict[object, _Setting] = {}
    for column in model.inputs:
        for category in column.categories:
            settings["spellings", column.name, category.label] = _Setting(
                name=joined([column.title, category.label], T(": ")), value=joined(map(repr, category.spellings))
            )
        if column.is_number:
            settings["blank codes", column.name] = _Setting(
                name=T("blank codes of {name}", name=column.title), value=_codes(column, sorted(column.blank_codes))
            )
    for column in model.features:
        if column.is_ordered:
            settings["order", column.name] = _Setting(
                name=T("order of {name}", name=column.title), value=order_words(column)
            )
    for derived in model.derivations.derived:
        if not derived.is_policy_test:
            settings["formula", derived.name] = _Setting(
                name=T("formula of {name}", name=derived.name), value=derived.text
            )
    for column in model.derivations.operands:
        settings["special codes", column.name] = _Setting(
            name=T("special codes of {name}", name=column.title), value=_codes(column, column.special)
        )

    general: dict[Words, Words] = {T("required inputs"): joined(sorted(model.required)) if model.required else _NONE}
    if "score" in model.output_types:
        general[T("cut-offs")] = _NONE  # unless a step below has them
    for step in model.steps:
        general |= step.settings()
    return settings | {name: _Setting(name=name, value=value) for name, value in general.items()}


def _codes(column: Column, codes: Sequence[float]) -> Words:
    return code_words(column, codes) if codes else _NONE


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
