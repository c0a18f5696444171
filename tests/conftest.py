import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import need

import riskrules
from riskrules.cli import main

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # or scikit-learn skips one of its estimator checks

pytest_plugins = ["engines"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries' objects live to the end, and searching them for garbage again and again takes long."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def public():
    """The path of a public data file; RISKRULES_DATA names their folder."""

    def find(name):
        path = Path(os.environ.get("RISKRULES_DATA", "examples/data"), name).resolve()
        need(path.exists(), f"{name} is not in RISKRULES_DATA")
        return path

    return find


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder; checks its exit status and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        run.stdout, run.stderr = capsys.readouterr()
        assert ending.value.code == status, run.stdout + run.stderr
        return run.stdout + run.stderr

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of a demo run. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo") / "run"
    with pytest.raises(SystemExit) as ending:
        main(["demo", "--out", str(folder)])
    assert ending.value.code == 0
    return folder


@pytest.fixture
def run(tmp_path):
    """A quick run on a frame, in a new folder."""
    numbers = iter(range(1000))

    def go(frame, config=None, quick=True, **sections):
        config = {"target": {"column": "y"}} | (config or {}) | sections
        return riskrules.run(config, tmp_path / f"run{next(numbers)}", data=frame, quick=quick)

    return go
