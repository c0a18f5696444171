"""A model on its own, as a terminal or a notebook shows it."""

from riskrules.core.text import T
from riskrules.evaluate.rules import rule_columns
from riskrules.evaluate.scorecard import points_table
from riskrules.evaluate.tables import Table
from riskrules.model.base import BaseModel
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.page import fragment
from riskrules.report.render.plain import table_text
from riskrules.report.render.rules_text import rules_text


def model_text(model: BaseModel) -> str | None:
    if isinstance(model, Scorecard):
        return table_text(points_table(model), model.metadata.language)
    return rules_text(model) if isinstance(model, TreeModel) else None


def model_html(model: BaseModel) -> str | None:
    if isinstance(model, TreeModel):
        return fragment(Table(T("Rules"), rule_columns(model)), model.metadata.language, tree_svg(model))
    return fragment(points_table(model), model.metadata.language) if isinstance(model, Scorecard) else None
