import threading

import pytest
from support import loans

from riskrules.pipeline import run as pipeline
from riskrules.pipeline import sql_check


def test_an_interrupted_run_does_not_wait_for_the_rest_of_its_check(run, monkeypatch):
    has_begun = threading.Event()
    checked = []
    check_sql = sql_check.check_sql

    def held_up(models, table, *, has_ended):
        has_begun.set()
        assert has_ended.wait(timeout=60)
        return check_sql(models, table, has_ended=has_ended)

    def interrupted(*arguments):
        assert has_begun.wait(timeout=60)
        raise KeyboardInterrupt

    monkeypatch.setenv("RISKRULES_THREADS", "2")
    monkeypatch.setattr(sql_check, "check_sql", held_up)
    monkeypatch.setattr(sql_check, "_mismatches", lambda *job, is_exact: checked.append(job) or 0)
    monkeypatch.setattr(pipeline, "analyse", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(loans(1000))
    assert not checked
