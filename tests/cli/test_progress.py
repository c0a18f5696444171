import io
import sys
import time

import numba
import pytest
from support import loans

import riskrules.learn.compiled  # noqa: F401  (it starts the watch)
from riskrules.cli import progress
from riskrules.core import tallies


class Terminal(io.StringIO):
    def isatty(self):
        return True


def wait_for(text, screen):
    for _ in range(1000):
        if text in screen.getvalue():
            return
        time.sleep(0.01)
    raise AssertionError(f"{text!r} is not in {screen.getvalue()!r}")


@pytest.mark.parametrize("kind", [Terminal, io.StringIO])
def test_a_long_step_shows_how_far_its_outermost_loop_is(monkeypatch, kind):
    screen = kind()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)
    with progress.showing_progress() as show_step:
        show_step("Reading [bold]")
        for done in tallies.counted([0, 1000], unit="rows", total=2000, size=lambda _: 1000):
            with tallies.tally("levels", 6):
                wait_for(f"{done:,} of 2,000 rows", screen)
    assert "Reading [bold]" in screen.getvalue()
    assert "levels" not in screen.getvalue()
    assert ("━" in screen.getvalue()) == (kind is Terminal)


def test_a_run_counts_its_long_loops_to_their_ends(cli, monkeypatch):
    ended = []

    class Watched(list):
        def remove(self, tally):
            ended.append(str(tally))
            super().remove(tally)

    monkeypatch.setattr(tallies, "_open", Watched())
    loans(1500).write_parquet("loans.parquet")
    with open("config.yaml", "w") as file:
        file.write("data: {path: loans.parquet}\ntarget: {column: y}\nreport: {bootstraps: 3}\nflags: {enabled: false}")
    cli("run", "config.yaml", "--out", "out")
    assert {"1,500 of 1,500 rows", "100 of 100 trees of the forest", "3 of 3 refits"} <= set(ended)
    assert tallies.shown() is None


def test_compiled_functions_are_counted():
    before = tallies.COMPILED.done
    numba.njit(lambda: 1)()
    assert tallies.COMPILED.done > before
    assert tallies.shown() is None
