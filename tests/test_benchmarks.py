"""The command of docs/benchmarks.md, on its quickest table."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def benchmarks(*names):
    return subprocess.run([sys.executable, "-m", "benchmarks", *names], cwd=ROOT, capture_output=True, text=True)


def test_the_documented_command_prints_a_table():
    assert "python -m benchmarks applicant\n" in (ROOT / "docs" / "benchmarks.md").read_text()
    ended = benchmarks("applicant")
    assert ended.returncode == 0, ended.stderr
    assert "### One applicant" in ended.stdout


def test_an_unknown_table_is_refused():
    assert "Unknown: quick" in benchmarks("quick").stderr
