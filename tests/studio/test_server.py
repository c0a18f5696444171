import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import polars as pl
import pytest
from studio_edits import config_file, mixed_loans

from riskrules.config import load_config
from riskrules.studio.server import MAX_FORM_BYTES
from riskrules.studio.serving import listening

PRUNE = {"action": "prune", "revision": 0, "fields": {"node": ["root"]}}


def ask(address, path="/", *, query=None, form=None, headers=None):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc)
    body = form if form is None or isinstance(form, str) else json.dumps(form)
    connection.request(
        "GET" if form is None else "POST", f"{path}?{url.query if query is None else query}", body, headers or {}
    )
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


def test_the_token_host_and_origin_are_checked(serve):
    session, address = serve()
    url = urlsplit(address)
    wrong = [
        {"query": ""},
        {"query": "token="},
        {"query": url.query[:-1]},
        {"query": "token=%C3%A9"},
        {"headers": {"Host": f"example.test:{url.port}"}},
        {"headers": {"Host": "127.0.0.1"}},
        {"headers": {"Origin": "http://example.test"}},
        {"headers": {"Origin": f"http://127.0.0.1:{url.port + 1}"}},
        {"headers": {"Origin": "null"}},
    ]
    for path, form in {"/": None, "/run": None, "/studio.js": None, "/studio.css": None, "/act": PRUNE}.items():
        assert {ask(address, path, form=form, **own)[0] for own in wrong} == {403}
        assert session.revision == 0
        assert ask(address, path, form=form, headers={"Origin": f"http://{url.netloc}"})[0] == 200
    assert session.revision == 1


def test_it_listens_on_this_machine_alone():
    with listening(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_what_no_page_would_send_is_refused(serve):
    session, address = serve()
    assert ask(address, "/act", form="{")[0] == 400
    assert ask(address, "/act", form="", headers={"Content-Length": str(MAX_FORM_BYTES + 1)})[0] == 413
    for changes in ({"action": "format"}, {"fields": {}}, {"fields": {"node": ["9.9"]}}, {"action": "set_cutoff"}):
        status, answer = ask(address, "/act", form=PRUNE | changes)
        assert status == 200 and "out of date" in json.loads(answer)["problem"]
    assert session.revision == 0
    status, page = ask(address, query=f"{urlsplit(address).query}&view=x&node=9.x&column=x&language=x")
    assert status == 200 and "Node root" in page


def test_of_edits_that_race_one_is_taken(serve):
    session, address = serve()
    forms = [
        {"action": "take_split", "revision": 0, "fields": {"node": ["root"], "column": [name]}}
        for name in session.draft.bins.column
    ]
    with ThreadPoolExecutor(len(forms)) as pool:
        answers = list(pool.map(lambda form: json.loads(ask(address, "/act", form=form)[1]), forms))
    (taken,) = [form for form, answer in zip(forms, answers, strict=True) if not answer["problem"]]
    assert len(session.done) == 1 and [session.draft.config.hand_tree[0].split] == taken["fields"]["column"]


def test_no_cell_of_a_row_reaches_the_browser(serve):
    rows = pl.int_range(3000).cast(pl.String)
    frame = mixed_loans().select(
        "debt",
        "y",
        ref="SECRET" + rows,
        note="SECRET note " + rows,
        phone=pl.when(pl.int_range(3000) % 1000 == 7).then("SECRET ask " + rows).otherwise(rows),
        job=pl.when(pl.int_range(3000) < 3).then("SECRET" + rows).otherwise("job"),
    )
    _, address = serve(
        frame,
        data={"id": "ref"},
        features={"exclude": ["phone"]},
        policy=[{"name": "Off", "when": "ref::INT > 0", "enabled": False}],
    )
    query = urlsplit(address).query
    answers = [ask(address, query=f"{query}&view={view}&column=job") for view in ("tree", "scorecard", "strategy")]
    for when in (
        "error(ref) = 1",
        "CAST(ref AS INT) > 0",
        "ref > 5",
        "ref = 5",
        "note + 1 > 0",
        "ref",
        "ref IN (1, 2)",
        "date_diff('day', ref, note) > 1",
        "phone IS NULL",
        "job = 'secret1'",
    ):
        form = {"action": "add_rule", "revision": 0, "fields": {"when": [when], "decision": ["refer"]}}
        answers.append(ask(address, "/act", form=form))
    # With the policy no step, DuckDB alone reads a rule.
    for revision, action, fields in (
        (1, "set_steps", {"model": ["tree"]}),
        (2, "change_rule", {"rule": ["0"], "changed": ["enabled"], "enabled": ["on"]}),
    ):
        answers.append(ask(address, "/act", form={"action": action, "revision": revision, "fields": fields}))
    assert "cannot be run" in answers[-1][1]
    assert all(status == 200 and "SECRET" not in text for status, text in answers)


def test_a_failed_run_tells_its_cause_in_the_terminal_alone(serve, capsys):
    session, address = serve()
    mixed_loans().with_columns(y=pl.lit("SECRET")).write_csv("loans.csv")
    assert ask(address, "/act", form={"action": "run", "revision": 0})[0] == 200
    while session.run.is_running:
        time.sleep(0.05)
    _, page = ask(address, "/run")
    assert "has no report" in page and "Reading the data" in page and "SECRET" not in page
    assert "SECRET" in capsys.readouterr().err


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_the_command_prints_its_address_and_keeps_unsaved_edits_when_stopped(tmp_path, ending):
    path = config_file(tmp_path)
    before = path.read_bytes()
    command = [sys.executable, "-m", "riskrules", "studio", str(path), "--no-browser"]
    # These tests may themselves run under nohup.
    heed_hang_ups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_hang_ups
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", address)
            assert ask(address, "/act", form=PRUNE)[0] == 200
        finally:
            process.send_signal(ending)
        printed, told = process.communicate()
    assert not printed and "config.studio-1.yaml" in told and "Traceback" not in told
    assert path.read_bytes() == before and load_config(tmp_path / "config.studio-1.yaml").config.hand_tree


def test_what_the_studio_cannot_hold_is_refused_at_once(cli, tmp_path):
    path = config_file(tmp_path, target={"column": "debt", "kind": "amount"})
    assert "needs a good-or-bad outcome" in cli("studio", path, "--no-browser", status=2)
    path = config_file(tmp_path, engine="spark")
    assert "in memory" in cli("studio", path, "--no-browser", status=2)
    with listening(0) as taken:
        assert "cannot be used" in cli("studio", path, "--port", taken.getsockname()[1], status=2)
