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
from riskrules.data.sample.sql_conditions import SqlCondition, evaluate_all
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
    for codes, positions in _sharing_codes(policy, codes_by_rule):
        conditions = [policy[position] for position in positions]
        as_numbers = evaluate_all(conditions, frame)
        as_blanks = evaluate_all(conditions, blanked(frame, {name: own for name, own in codes.items() if own}))
        for position, as_number, as_blank in zip(positions, as_numbers, as_blanks, strict=True):
            hits[position] = (as_number.fill_null(False) & as_blank.is_null()).sum()
    return hits


def _sharing_codes(policy: Sequence[SqlCondition], codes_by_rule: Sequence[_Codes]) -> list[tuple[_Codes, list[int]]]:
    """Groups of rules that one query can test, since they agree on the codes of each column that they share."""
    groups: list[tuple[dict[str, Sequence[str]], list[int]]] = []
    for position, (condition, codes) in enumerate(zip(policy, codes_by_rule, strict=True)):
        if not codes:
            continue
        own = {name: sorted(codes.get(name, ())) for name in condition.columns.values()}
        for shared, positions in groups:
            if all(shared.get(name, own[name]) == own[name] for name in own):
                shared.update(own)
                positions.append(position)
                break
        else:
            groups.append((dict(own), [position]))
    return list(groups)
