import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import loans

import riskrules
from riskrules.data.types.categories import as_categories


@given(st.lists(st.none() | st.text(max_size=3), min_size=1, max_size=20), st.lists(st.text(max_size=3), max_size=300))
def test_categories_hold_and_sort_as_their_text(words, rare):
    cells = pl.Series("x", words * 3001 + rare, dtype=pl.String)
    coded = as_categories(cells)
    assert isinstance(coded.dtype, pl.Enum)
    assert coded.cast(pl.String).equals(cells, check_names=True)
    assert coded.sort().cast(pl.String).equals(cells.sort())


def test_a_column_that_a_glimpse_finds_blank_keeps_its_few_words():
    cells = pl.Series("x", [None, "a"] + [None] * 5000)
    assert as_categories(cells).cast(pl.String).equals(cells)


def test_many_rare_words_beside_a_few_common_ones_are_kept():
    cells = pl.Series("x", [f"rare {number}" if number % 30 == 1 else "common" for number in range(30_000)])
    assert as_categories(cells).cast(pl.String).equals(cells)


def test_ids_stay_text():
    assert as_categories(pl.Series([f"id{number}" for number in range(2000)])).dtype == pl.String


@pytest.mark.parametrize("late_word", ["other", "12", "n/a"])
def test_a_frame_of_text_gives_the_models_of_its_file(tmp_path, late_word):
    """A frame in memory has its words coded before they are typed, and a Parquet file has not."""
    rng = np.random.default_rng(0)
    words = [*rng.choice(["Own", "own ", "rent", "Mortgage", "?"], 2990), *[late_word] * 10]
    frame = loans(3000).with_columns(home=pl.Series(words), unknown=pl.lit("n/a"))
    frame.write_parquet(tmp_path / "loans.parquet")
    config = {
        "target": {"column": "y"},
        "data": {"where": "home NOT LIKE 'M%' OR debt > 40 OR home = 'boat'", "missing": ["?"]},
        "policy": [{"name": "Home", "when": "home IN ('Own', 'boat') AND months IS NULL"}],
        "strategy": ["policy", "tree"],
        "decisions": {"decline_above": 0.3},
    }
    from_file = config | {"data": config["data"] | {"path": str(tmp_path / "loans.parquet")}}
    results = [
        riskrules.run(config, tmp_path / "frame", data=frame, quick=True),
        riskrules.run(from_file, tmp_path / "file", quick=True),
    ]
    assert results[0].summary["left_out"] == results[1].summary["left_out"]
    for name in ("model.json", "scorecard.json", "strategy.json"):
        assert (tmp_path / "frame" / name).read_text() == (tmp_path / "file" / name).read_text()


@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize("blank", [None, "", "NA", "unknown"])
def test_a_listed_input_that_holds_only_blanks_changes_no_rule(run, rows, blank):
    frame = loans(rows, odds=4).with_columns(band=pl.lit(blank, pl.String))
    settings = {"data": {"missing": ["unknown"]}, "prune": {"method": "none"}}
    with_it = run(frame, settings, features={"include": ["debt", "band"]})
    without = run(frame, settings, features={"include": ["debt"]})
    assert with_it.table("rules")["rule"].to_list() == without.table("rules")["rule"].to_list()
