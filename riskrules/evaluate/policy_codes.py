"""Policy rules that take a special code for a number, as months < 3 does with -9."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.samples import ROW_STATUSES, Batch
from riskrules.core.text import T, listed, plain_number, visible
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.special import declared_codes
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.data.sample.table import blanked
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.policy_hits import policy_columns

CODES = Check(
    "policy_codes",
    T("Special codes in the policy"),
    T("Say in each rule what a code means, as in: x BETWEEN 0 AND 3, or x <= 3 AND x NOT IN (-8, -9)."),
)

# By column.
_Codes = Mapping[str, Sequence[str]]


def code_findings(loans: Loans) -> list[Finding]:
    """One, if any rule reads a column with codes that the rule does not name."""
    codes_by_rule = [_unnamed_codes(condition, loans) for condition in loans.policy]
    if not any(codes_by_rule):
        return []
    count = partial(_hits_by_codes, policy=loans.policy, codes_by_rule=codes_by_rule)
    hits = loans.batches(policy_columns(loans.policy)).reduce(count, add)
    shown = [
        f"{visible(rule.name)} ({rows:,})" for rule, rows in zip(loans.config.active_policy, hits, strict=True) if rows
    ]
    message = T("Rows that a rule hits only because it reads a special code as a number: {rules}.", rules=listed(shown))
    return [CODES.alert_if(shown, message)]


def _unnamed_codes(condition: SqlCondition, loans: Loans) -> _Codes:
    """Words are left out, since they pass no comparison with a number anyway."""
    named = {float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", condition.sql)}
    codes = {}
    for name in condition.columns.values():
        stand_ins = {word.stand_in for word in loans.table.fields[name].words}
        if unnamed := set(declared_codes(name, loans.table, loans.config)) - named - stand_ins:
            codes[name] = list(map(plain_number, unnamed))
    return codes


def _hits_by_codes(batch: Batch, *, policy: Sequence[SqlCondition], codes_by_rule: Sequence[_Codes]) -> Array:
    """[rule]: the hits that would be none if the codes were blanks."""
    frame = batch.frame.filter(batch.roles.row_status != ROW_STATUSES.index("filtered"))
    hits = np.zeros(len(policy), np.int64)
    for position, (condition, codes) in enumerate(zip(policy, codes_by_rule, strict=True)):
        if codes:
            is_unknown = condition.evaluate(blanked(frame, codes)).is_null()
            hits[position] = (condition.evaluate(frame).fill_null(False) & is_unknown).sum()
    return hits
