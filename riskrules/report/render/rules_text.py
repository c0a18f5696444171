"""A tree as if-else text."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.rendering import render
from riskrules.core.text import T, Words, joined, say, visible
from riskrules.evaluate.rules import HOW_TO_READ, rule_columns
from riskrules.evaluate.tables import LOW, Col, sentences
from riskrules.model.tree import TreeModel
from riskrules.report.render.cells import with_intervals


@dataclass(frozen=True, kw_only=True)
class _Line:
    depth: int
    text: str


def rules_text(model: TreeModel, samples: Sequence[Sequence[Col]] = ()) -> str:
    """The text of rules.txt. Each sample's columns hold one value per rule, which is written under that rule."""
    language = model.metadata.language
    leaf_words = _leaf_words(model, samples)
    lines = []
    for trail in model.tree.walk():
        depth = len(trail) - 1
        if depth:
            lines.append(_Line(depth=depth - 1, text=visible(say(_branch_words(model, trail), language))))
        for words in leaf_words.get(trail, ()):
            lines.append(_Line(depth=depth, text=visible(say(words, language))))
    has_intervals = any(column.heading == LOW for sample in samples for column in sample)
    note = sentences(HOW_TO_READ, T("Brackets hold 95% intervals.") if has_intervals else None)
    return render("rules.txt.j2", name=visible(model.metadata.name), note=say(note, language), lines=lines)


def _branch_words(model: TreeModel, trail: tuple[int, ...]) -> Words:
    """The line that opens the branch to the last node of a trail."""
    parent, node = trail[-2:]
    siblings = model.tree.nodes[parent].children
    condition = model.node_words(trail)
    if node == siblings[-1]:
        return T("else:  # {condition}", condition=condition)
    if node == siblings[0]:
        return T("if {condition}:", condition=condition)
    return T("else if {condition}:", condition=condition)


def _leaf_words(model: TreeModel, samples: Sequence[Sequence[Col]]) -> dict[tuple[int, ...], list[Words]]:
    """By each rule's trail: a line with its outputs, then a line per sample."""
    language = model.metadata.language
    _ids, _conditions, *output_columns = rule_columns(model)
    lines: dict[tuple[int, ...], list[Words]] = {}
    for rule, outputs in zip(model.rules, _figures(output_columns, language), strict=True):
        lines[rule.trail] = [T("{rule}: {outputs}", rule=T("Rule {rule}", rule=rule.id), outputs=outputs)]
    for sample in samples:
        for rule, figures in zip(model.rules, _figures(sample, language), strict=True):
            lines[rule.trail].append(T("  {sample}: {figures}", sample=sample[0].group, figures=figures))
    return lines


def _figures(columns: Sequence[Col], language: str) -> list[Words]:
    """Per row, each heading with its figure and interval, as one phrase. Blanks are left out."""
    rows: list[list[Words]] = [[] for _ in columns[0].values]
    for shown in with_intervals(columns, language):
        for row, text, interval in zip(rows, shown.texts, shown.intervals, strict=True):
            if text:
                value = f"{text} ({interval})" if interval else text
                row.append(T("{name} {value}", name=shown.column.heading, value=value))
    return [joined(row) for row in rows]
