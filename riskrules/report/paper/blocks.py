"""What a paper is made of, in no language and no format yet. The page, the workbook and the terminal draw these."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from riskrules.core.text import Words
from riskrules.evaluate.findings import Finding, Status
from riskrules.report.tables import Chart, Table


@dataclass(frozen=True, kw_only=True)
class Masthead:
    title: Words
    subject: Words  # what is to be signed
    facts: Words  # on the loans


@dataclass(frozen=True, kw_only=True)
class Headline:
    claim: Words
    evidence: Words
    warning: Words | None = None  # why the figures must not be taken at face value
    is_bad_news: bool = False


@dataclass(frozen=True, kw_only=True)
class Tile:
    label: Words
    value: Words
    caption: Words
    status: Status | None = None


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Paragraph:
    words: Words


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    """A sentence, and the chart that shows it."""

    title: Words
    sentence: Words
    chart: Chart | None = None
    status: Status | None = None  # of the checks on its topic


@dataclass(frozen=True, kw_only=True)
class Alerts:
    title: Words
    findings: Sequence[Finding]  # in plain words
    closing: Words | None = None


@dataclass(frozen=True)
class Beside:
    """Two blocks that share the width of the page."""

    left: Exhibit
    right: Exhibit | Alerts | Table | None


@dataclass(frozen=True, kw_only=True)
class NodeBox:
    """A node of a tree, in a grid with a row per rule and a column per depth. Both count from 0."""

    words: Words
    colour: str
    row: int
    rows: int
    column: int
    columns: int


@dataclass(frozen=True, kw_only=True)
class TreeGrid:
    """A tree from left to right. Each node is as tall as its rules, which `rules` names and titles."""

    boxes: Sequence[NodeBox]
    depth: int
    rules: Table
    footnotes: Sequence[Words]


Block = Masthead | Headline | Tiles | Paragraph | Exhibit | Alerts | Beside | TreeGrid | Table


@dataclass(frozen=True, kw_only=True)
class Chapter:
    key: str
    title: Words
    blocks: Sequence[Block]


# The first chapter is page one.
Paper = Sequence[Chapter]


def in_pairs(exhibits: Sequence[Exhibit]) -> list[Block]:
    """Two abreast; those with a chart first."""
    ordered = sorted(exhibits, key=lambda exhibit: not exhibit.chart)
    return [Beside(left, right) for left, right in zip_longest(ordered[::2], ordered[1::2])]
