"""Users' SQL conditions."""

import pytest
from clean_table import CLEAN

from riskrules import InputError
from riskrules.data.sample.expressions import Expression


@pytest.mark.parametrize(
    "sql",
    [
        "y > (SELECT count(*) FROM 'secret.csv')",
        "y = 1; COPY (SELECT 1) TO 'secret.csv'",
        "y = 1) OR (true",
        "y = 1 FROM read_csv('secret.csv')",
        "y = 1 UNION SELECT true",
        "y > avg(y) OVER ()",
        "y > avg(y)",
        "max(y) > 0",
        "current_setting('threads') > 0",
        "income",
        "y >",
    ],
)
def test_a_condition_reads_its_own_row_and_nothing_else(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="data.where"):
        Expression.parse("data.where", sql, CLEAN.columns).evaluate(CLEAN)
    assert not list(tmp_path.iterdir())


def test_a_condition_sees_typed_columns_by_any_case():
    found = Expression.parse("k", "OPENED >= '2018-05-10' AND \"Income\" > 0 -- why", CLEAN.columns).evaluate(CLEAN)
    assert found.to_list()[:4] == [False, None, False, True]
    with pytest.raises(InputError, match="Did you mean 'income'"):
        Expression.parse("k", "incom > 1", CLEAN.columns)
