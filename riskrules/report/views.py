"""A model on its own, as a terminal or a notebook shows it. Each kind is drawn in its own way."""

from dataclasses import replace

from riskrules.core.text import T
from riskrules.evaluate.findings import SAMPLE_WORDS
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.learn.tree.imported import IMPORTED
from riskrules.model.base import BaseModel
from riskrules.model.flags import Flags
from riskrules.model.scorecard import Scorecard
from riskrules.model.strategy import Strategy
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words
from riskrules.report.headings import rate_headings
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.page import fragment
from riskrules.report.render.plain import table_text
from riskrules.report.render.rules_text import rules_text
from riskrules.report.sections.flags import flags_table
from riskrules.report.sections.rules import bare_rules_table
from riskrules.report.sections.scorecard import points_table
from riskrules.report.sections.strategy import steps_table
from riskrules.report.tables import Heading, Table


def model_text(model: BaseModel) -> str | None:
    """None for a model without rules."""
    if isinstance(model, TreeModel):
        return rules_text(model, _tree_table(model))
    return table_text(model_table(model), model.metadata.language) if model.tables else None


def model_html(model: BaseModel) -> str | None:
    return fragment(model_table(model), model.metadata.language, model_drawing(model)) if model.tables else None


def model_drawing(model: BaseModel) -> str:
    return tree_svg(model) if isinstance(model, TreeModel) else ""


def _tree_table(tree: TreeModel) -> Table:
    """An imported tree has no report, so it shows its counts itself."""
    table = bare_rules_table(tree)
    counts = tree.metadata.table_counts
    if tree.algorithm != IMPORTED or not counts:
        return table
    figures = {"train_n": counts.rows} | ({"train_bad": counts.defaults} if counts.defaults else {})
    headings = [*table.headings, *rate_headings("train_", group=SAMPLE_WORDS["train"])]
    return replace(table, frame=table.frame.hstack(keyed_frame(figures)), headings=headings)


def model_table(model: BaseModel) -> Table:
    if isinstance(model, TreeModel):
        return _tree_table(model)
    if isinstance(model, Scorecard):
        return points_table(model)
    if isinstance(model, Flags):
        return flags_table(model)
    if isinstance(model, Strategy):
        return steps_table(model)
    outputs = [name for table in model.tables for name in table.output_types]
    records = [
        {
            "table": f"{table.name} ({table.hit_policy})",
            "rule": rule_words(rule.conditions, model.column),
            **rule.values,
        }
        for table in model.tables
        for rule in table.rules
    ]
    headings = [Heading("table", "", hides_repeats=True), Heading("rule", T("Condition"))]
    return Table(
        key="rules",
        title=T("Rules"),
        frame=frame_of_records(records, keys=["table", "rule", *outputs]),
        headings=[*headings, *(Heading(name, name) for name in outputs)],
    )
