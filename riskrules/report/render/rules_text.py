"""A tree as if-else text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from riskrules.core.rendering import render
from riskrules.core.text import T, Words, joined, say, sentences, shortened, visible
from riskrules.model.tree import TreeModel
from riskrules.report.headings import HOW_TO_READ, required_words
from riskrules.report.render.cells import with_intervals
from riskrules.report.tables import LOW, Col, Table


@dataclass(frozen=True, kw_only=True)
class _Line:
    depth: int
    text: str


def rules_text(model: TreeModel, rules: Table) -> str:
    """The text of rules.txt. `rules` is the tree's table of that name; its figures are written under each rule."""
    language = model.metadata.language
    leaf_words = _leaf_words(model, rules)
    # An override calls it root in any language.
    lines = [_Line(depth=0, text="# " + say(T("node {node}", node="root"), language))]
    footnotes: list[Words] = []
    for trail in model.tree.walk():
        depth = len(trail) - 1
        if depth:
            branch = shortened(_branch_words(model, trail), footnotes)
            lines.append(_Line(depth=depth - 1, text=visible(say(branch, language))))
        for words in leaf_words.get(trail, ()):
            lines.append(_Line(depth=depth, text=visible(say(words, language))))
    has_intervals = any(column.heading == LOW for column in rules.columns)
    intervals = T("Brackets hold 95% intervals.") if has_intervals else None
    note = sentences(HOW_TO_READ, required_words(model), intervals)
    notes = [visible(say(words, language)) for words in (note, *footnotes)]
    return render("rules.txt.j2", name=visible(model.metadata.name), notes=notes, lines=lines)


def _branch_words(model: TreeModel, trail: tuple[int, ...]) -> Words:
    """The line that opens the branch to the last node of a trail."""
    parent, node = trail[-2:]
    siblings = model.tree.nodes[parent].children
    condition = model.node_words(trail)
    address = model.tree.address(trail)
    if node == siblings[-1]:
        return T("else:  # node {node}: {condition}", node=address, condition=condition)
    if node == siblings[0]:
        return T("if {condition}:  # node {node}", condition=condition, node=address)
    return T("else if {condition}:  # node {node}", condition=condition, node=address)


def _leaf_words(model: TreeModel, rules: Table) -> dict[tuple[int, ...], list[Words]]:
    """By each rule's trail: a line with its outputs, then a line per sample."""
    language = model.metadata.language
    outputs = [column for key, column in rules.column.items() if key in model.output_types and key != "rule_id"]
    lines: dict[tuple[int, ...], list[Words]] = {}
    for leaf, figures in zip(model.leaves, _figures(outputs, language), strict=True):
        lines[leaf.trail] = [T("{rule}: {outputs}", rule=T("Rule {rule}", rule=leaf.id), outputs=figures)]
    sample_columns = [column for column in rules.columns if column.group]
    for sample, columns in groupby(sample_columns, key=lambda column: column.group):
        for leaf, figures in zip(model.leaves, _figures(list(columns), language), strict=True):
            lines[leaf.trail].append(T("  {sample}: {figures}", sample=sample, figures=figures))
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
