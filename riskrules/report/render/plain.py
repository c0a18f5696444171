"""Plain-text outputs: the if-else rules, and tables for a terminal."""

from collections.abc import Sequence

from riskrules.core.rendering import render
from riskrules.core.text import T, Words, display_width, joined, say, visible
from riskrules.evaluate.rules import HOW_TO_READ, rule_columns
from riskrules.evaluate.tables import LOW, Col, Table, sentences
from riskrules.model.tree import TreeModel
from riskrules.report.render.cells import texts, with_intervals, wrapped

_NARROWEST_TEXT = 36


def rules_text(model: TreeModel, samples: Sequence[Sequence[Col]] = ()) -> str:
    """The tree as if-else. Each sample's columns hold one value per rule."""
    tree, language = model.tree, model.metadata.language

    def figures(columns: Sequence[Col]) -> list[Words]:
        parts = [
            [T("{name} {value}", name=column.heading, value=f"{a} ({b})" if b else a) if a else "" for a, b in cells]
            for column, cells in with_intervals(columns, language)
        ]
        return [joined(filter(None, row)) for row in zip(*parts, strict=True)]

    outputs, by_sample = figures(rule_columns(model)[2:]), [(sample[0].group, figures(sample)) for sample in samples]
    lines: list[tuple[int, Words]] = []
    ids = {rule.trail: rule.id for rule in model.leaves}
    for trail in tree.walk():
        depth = len(trail) - 1
        if depth:
            words, siblings = model.node_words(trail), tree.nodes[trail[-2]].children
            opening = (
                T("if {condition}:", condition=words)
                if trail[-1] == siblings[0]
                else T("else if {condition}:", condition=words)
            )
            lines.append(
                (depth - 1, T("else:  # {condition}", condition=words) if trail[-1] == siblings[-1] else opening)
            )
        if rule := ids.get(trail):
            lines.append((depth, T("{rule}: {outputs}", rule=T("Rule {rule}", rule=rule), outputs=outputs[rule - 1])))
            lines += [
                (depth, T("  {sample}: {figures}", sample=name, figures=own[rule - 1])) for name, own in by_sample
            ]
    said = [(depth, visible(say(words, language))) for depth, words in lines]
    has_intervals = any(column.heading == LOW for sample in samples for column in sample)
    note = sentences(HOW_TO_READ, T("Brackets hold 95% intervals.") if has_intervals else None)
    return render("rules.txt.j2", name=visible(model.metadata.name), note=say(note, language), lines=said)


def table_text(table: Table, language: str = "en", width: int = 120) -> str:
    """Aligned columns. Text wraps, and no figure is ever cut."""
    cells = [texts(column, language) for column in table.columns]
    headings = [visible(say(column.heading, language)) for column in table.columns]
    widths = [
        max(map(display_width, [*own, *heading.split(), " "])) for own, heading in zip(cells, headings, strict=True)
    ]
    while sum(widths) + 2 * len(widths) > width:
        widest = max(range(len(widths)), key=lambda j: widths[j] * table.columns[j].is_text)
        if widths[widest] <= _NARROWEST_TEXT or not table.columns[widest].is_text:
            break
        widths[widest] -= 1
    rows = [headings, ["-" * size for size in widths]] if table.has_headings and table.rows else []
    lines = [visible(say(table.title, language))]
    for row in (*rows, *zip(*cells, strict=True)):
        parts = [wrapped(text, size) for text, size in zip(row, widths, strict=True)]
        for k in range(max(map(len, parts))):
            pieces = ["".join(part[k : k + 1]) for part in parts]
            pads = [" " * (size - display_width(piece)) for piece, size in zip(pieces, widths, strict=True)]
            padded = (
                piece + pad if c.is_text else pad + piece
                for piece, pad, c in zip(pieces, pads, table.columns, strict=True)
            )
            lines.append(("  " + "  ".join(padded)).rstrip())
    notes = wrapped(visible(say(table.note, language)), width - 2) if table.note else []
    return "\n".join([*lines, *(f"  {line}" for line in notes)]) + "\n"
