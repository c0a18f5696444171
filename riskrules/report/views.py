"""A model on its own, as a terminal or a notebook shows it."""

from riskrules.audit.rules import rule_columns
from riskrules.audit.scorecard import points_table
from riskrules.audit.tables import Table
from riskrules.model.scorecard import Scorecard
from riskrules.model.store import AnyModel
from riskrules.model.tree import TreeModel
from riskrules.report.diagram import tree_svg
from riskrules.report.page import fragment
from riskrules.report.plain import rules_text, table_text
from riskrules.text import T


def model_text(model: AnyModel) -> str | None:
    if isinstance(model, Scorecard):
        return table_text(points_table(model), model.about.language)
    return rules_text(model) if isinstance(model, TreeModel) else None


def model_html(model: AnyModel) -> str | None:
    if isinstance(model, TreeModel):
        return fragment(Table(T("Rules"), rule_columns(model)), model.about.language, tree_svg(model))
    return fragment(points_table(model), model.about.language) if isinstance(model, Scorecard) else None
