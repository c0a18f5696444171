"""A model as those who sign it read it. Each kind is set out in its own way."""

from dataclasses import replace

from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.frames import frame_of_records
from riskrules.export.expression_parts import named_columns
from riskrules.model.base import BaseModel
from riskrules.model.flags import Flags
from riskrules.model.scorecard import Scorecard
from riskrules.model.strategy import Strategy
from riskrules.model.tree import TreeModel
from riskrules.report.headings import DECISION, GRADE, RULE, required_words, shift_words
from riskrules.report.paper.blocks import Block
from riskrules.report.paper.short_tables import first_rows, predicted_heading
from riskrules.report.paper.tree_grid import tree_grid
from riskrules.report.paper.words import noun_of, rules_words
from riskrules.report.sections.rules import bare_rules_table
from riskrules.report.tables import Document, Heading, Table
from riskrules.report.views import _table as model_table

# The room for one table of rules: about a page, or two for a card, whose rows are many but short.
_LINES = 66
_CARD_LINES = 135
_LETTERS = 48
_FORMULA_LINES = 15


def model_words(model: BaseModel) -> Words:
    """Its name and size, as in: the decision tree (15 rules)."""
    return T("the {model} ({size})", model=noun_of(model), size=_size_words(model))


def _size_words(model: BaseModel) -> Words:
    if isinstance(model, Scorecard):
        count = len(model.characteristics)
        return T("1 input") if count == 1 else T("{count} inputs", count=count)
    if not isinstance(model, Strategy):
        return rules_words(sum(len(table.rules) for table in model.tables))
    parts = [rules_words(len(model.rules))] if model.rules or not model.scorer else []
    if model.scorer:
        parts.append(T("a {model}", model=noun_of(model.scorer)))
    return joined(parts, T(", then "))


def model_blocks(model: BaseModel, *, document: Document, rules: Table | None = None) -> list[Block]:
    """`rules` is a tree's table of rules with its figures, where there are loans to give them."""
    return [*_rule_blocks(model, document=document, rules=rules), *_formula_tables(model, document)]


def _rule_blocks(model: BaseModel, *, document: Document, rules: Table | None) -> list[Block]:
    def fitted(table: Table, *, sheet: Words, lines: int = _LINES) -> Table:
        return first_rows(table, lines=lines, letters=_LETTERS, document=document, sheet=sheet)

    if isinstance(model, TreeModel):
        grid = tree_grid(model)
        table = rules or replace(bare_rules_table(model), headings=rule_headings(model))
        how_to_read = sentences(
            table.note, T("Every loan meets exactly one rule."), required_words(model), shift_words(model)
        )
        return [*filter(None, [grid]), fitted(replace(table, note=how_to_read), sheet=T("Rules"))]
    if isinstance(model, Strategy):
        steps = fitted(model_table(model), sheet=T("Strategy"))
        if not model.scorer:
            return [steps]
        # The strategy has said which inputs it requires.
        return [steps, *_rule_blocks(replace(model.scorer, required={}), document=document, rules=None)]
    if isinstance(model, Scorecard):
        return [fitted(model_table(model), sheet=T("Scorecard"), lines=_CARD_LINES)]
    return [fitted(model_table(model), sheet=T("Flags") if isinstance(model, Flags) else T("Rules"))]


def rule_headings(tree: TreeModel) -> list[Heading]:
    return [RULE, Heading("rule", T("Condition")), predicted_heading(tree.target), GRADE, DECISION]


def _formula_tables(model: BaseModel, document: Document) -> list[Table]:
    records = [{"column": visible(own.name), "formula": visible(own.text)} for own in named_columns(model)]
    if not records:
        return []
    table = Table(
        key="formulas",
        title=T("Inputs that are worked out"),
        frame=frame_of_records(records),
        headings=[Heading("column", T("Input")), Heading("formula", T("Formula"))],
    )
    return [first_rows(table, lines=_FORMULA_LINES, letters=2 * _LETTERS, document=document, sheet=T("Data"))]
