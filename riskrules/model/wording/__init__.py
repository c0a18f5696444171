"""Conditions in words. docs/reference/outputs.md lists the forms, and what each selects."""

from riskrules.model.wording.labels import range_label
from riskrules.model.wording.names import code_words, column_name, cut_name, order_words, term_name
from riskrules.model.wording.numbers import single_count
from riskrules.model.wording.rules import bin_words, condition_words, rule_words

__all__ = [
    "bin_words",
    "code_words",
    "column_name",
    "condition_words",
    "cut_name",
    "order_words",
    "range_label",
    "rule_words",
    "single_count",
    "term_name",
]
