"""A model as those who sign it read it. Each kind is set out in its own way."""

from dataclasses import replace

from riskrules.core.text import T, Words, joined, sentences, visible
from riskrules.evaluate.frames import frame_of_records
from riskrules.export.expression_parts import named_columns
from riskrules.model.base import BaseModel
from riskrules.model.scorecard import Scorecard
from riskrules.model.strategy import Strategy
from riskrules.model.tree import TreeModel
from riskrules.report.headings import DECISION, GRADE, RULE, required_words, shift_words
from riskrules.report.paper.blocks import Block
from riskrules.report.paper.short_tables import fitted_to, predicted_heading
from riskrules.report.paper.tree_grid import tree_grid
from riskrules.report.paper.words import noun_of, rules_words
from riskrules.report.sections.rules import bare_rules_table
from riskrules.report.tables import Document, Heading, Section, Table
from riskrules.report.views import model_table

# The pages that one table may fill. A card's rows are many, but each is short.
_USUAL_PAGES = 0.9
_PAGES = {"scorecard": 2, "derived": 0.25}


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


def model_section(model: BaseModel) -> Section:
    """The whole model, for the appendix of a report that did not fit it."""
    tables = [model_table(model)]
    if isinstance(model, Strategy) and model.scorer:
        tables.append(model_table(model.scorer))
    return Section(key="model", title=T("Model"), tables=[*tables, *_formula_tables(model)])


def model_blocks(model: BaseModel, *, document: Document, rules: Table | None = None) -> list[Block]:
    """`rules` is a tree's table of rules with its figures, where there are loans to give them."""
    whole = [*_whole_blocks(model, rules), *_formula_tables(model)]
    return [_fitted(block, document) if isinstance(block, Table) else block for block in whole]


def _fitted(table: Table, document: Document) -> Table:
    """The reasons that applicants are given stay in the appendix."""
    headings = [heading for heading in table.headings if heading.key != "reason"]
    short = replace(table, headings=headings, sentence=table.note, note=None)
    pages = _PAGES.get(table.key, _USUAL_PAGES)
    return fitted_to(short, pages=pages, document=document)


def _whole_blocks(model: BaseModel, rules: Table | None) -> list[Block]:
    if isinstance(model, TreeModel):
        table = rules or replace(bare_rules_table(model), headings=rule_headings(model))
        how_to_read = sentences(
            T("Every loan meets exactly one rule."), required_words(model), shift_words(model), table.note
        )
        return [*filter(None, [tree_grid(model)]), replace(table, note=how_to_read)]
    if not isinstance(model, Strategy):
        return [model_table(model)]
    # The strategy says which inputs it requires, so its model need not.
    of_scorer = _whole_blocks(replace(model.scorer, required={}), None) if model.scorer else []
    return [_steps_table(model), *of_scorer]


def _steps_table(strategy: Strategy) -> Table:
    table = model_table(strategy)
    names = {strategy.scorer.type_name: T("Cut-off")} if strategy.scorer else {}
    headings = [
        replace(own, words=names | strategy.rule_titles) if own.key == "name" else own for own in table.headings
    ]
    return replace(table, headings=headings)


def rule_headings(tree: TreeModel) -> list[Heading]:
    return [RULE, Heading("rule", T("Condition")), predicted_heading(tree.target), GRADE, DECISION]


def _formula_tables(model: BaseModel) -> list[Table]:
    records = [{"column": visible(own.name), "formula": visible(own.text)} for own in named_columns(model)]
    if not records:
        return []
    table = Table(
        key="derived",
        title=T("Inputs that are worked out"),
        frame=frame_of_records(records),
        headings=[Heading("column", T("Input")), Heading("formula", T("Formula"))],
    )
    return [table]
