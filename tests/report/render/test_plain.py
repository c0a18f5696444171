"""Tables as plain text."""

from collections import Counter

import numpy as np
import pytest
from support import table_of

from riskrules.core.text import display_width
from riskrules.report.render.plain import table_text


def test_the_look():
    steps = table_of(("Step", ["Read", "Held out"], "text"), ("Rows left", [30000, None], "count"), note="A note.")
    assert table_text(steps).split("\n") == [
        "Title",
        "  Step        Rows",
        "              left",
        "  --------  ------",
        "  Read      30,000",
        "  Held out",
        "  A note.",
        "",
    ]


def test_a_table_without_rows_or_without_headings():
    assert table_text(table_of(("Step", [], "text"), note="None.")) == "Title\n  None.\n"
    assert table_text(table_of(("", ["a", "b\nc"], "text"), has_headings=False)) == "Title\n  a\n  b\n  c\n"


@pytest.mark.parametrize("width", [20, 60, 100, 140, 400])
def test_no_figure_or_word_is_cut_at_any_width(width):
    rng = np.random.default_rng(width)
    words = ["debt", "<=", "12,345.678", "a_very_long_column_name_" * 2]
    conditions = [" ".join(rng.choice(words, 12)) for _ in range(5)]
    notes = [" ".join(rng.choice(words[:3], 20)) for _ in range(5)]
    counts = rng.integers(0, 10**12, 5).tolist()
    text = table_text(
        table_of(("If", conditions, "text"), ("Loans", counts, "count"), ("So", notes, "text")), width=width
    )
    expected = " ".join(["Title If Loans So", *conditions, *notes, *(f"{count:,}" for count in counts)])
    assert Counter(word for word in text.split() if word.strip("-")) == Counter(expected.split())
    assert all(line == line.rstrip() for line in text.splitlines())
    if width >= 140:
        assert max(map(len, text.splitlines())) <= width


def test_chinese_aligns_and_wraps():
    long = "负债比率很高" * 10
    text = table_text(table_of(("条件", ["负债", "debt", long], "text"), ("笔数", [1, 22, 333], "count")), "zh", 50)
    with_figures = [line for line in text.splitlines() if line[-1] in "123数"]
    assert len(with_figures) == 4
    assert {display_width(line) for line in with_figures} == {50}
    assert long in "".join(text.replace("333", "").split())


@pytest.mark.parametrize("text", ["[bold]x[/bold]", ":smile:", "[/]", "back\\[slash]", "https://example.com 12"])
def test_a_users_text_stays_text(text):
    assert table_text(table_of((text, [text], "text"))).splitlines()[-1] == f"  {text}"


def test_the_terminal_changes_nothing(monkeypatch):
    wide = table_of(("Name", ["\x1b[31mred " * 10], "text"), ("Loans", [1], "count"))
    before = table_text(wide)
    for name, value in {"FORCE_COLOR": "1", "TERM": "dumb", "COLUMNS": "20", "LINES": "1"}.items():
        monkeypatch.setenv(name, value)
    assert table_text(wide) == before
    assert before.isascii() and "\x1b" not in before
