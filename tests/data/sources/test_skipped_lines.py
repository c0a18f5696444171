"""Titles, units and totals are skipped and counted, and no applicant goes with them."""

import csv
import io
import random
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import loans

import riskrules
from riskrules.config.schema import DataSettings
from riskrules.data.sources import delimited
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.opening import open_file


def read(path, **landmarks):
    raw = open_file(path, DataSettings(), Landmarks(**landmarks))
    frames = raw.frames(raw.schema.names()).reduce(lambda frame: [frame], list.__add__)
    return [[cell or "" for cell in row] for row in pl.concat(frames).rows()], +raw.skipped


def write(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
        return path
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([cell or None for cell in row])
    book.save(path)
    return path


@pytest.fixture
def rated(cli):
    rating = (
        pl.when(pl.col("debt") <= 35)
        .then(pl.lit("Good"))
        .when(pl.col("debt") <= 45)
        .then(pl.lit("Average"))
        .otherwise(pl.lit("Poor"))
    )
    frame = loans(3000).select("late", "y", id=pl.int_range(3000), rating=rating)
    return lambda **data: riskrules.fit(frame, {"target": {"column": "y"}, "data": data}).save("model.json")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("id,late,rating\n1,2,Good\n2,3,Average\n3,4,Average\n", 3),
        ("rating,late\nGood,2\nPoor,4\nGood,3\nAverage,3\n", 4),
        ("rating,late\nAverage,\n", 1),
        ("id,late,rating\n1,2,Good\n2,3,Poor\n3,1,Good\n4,,Total\n", 4),
        ("id,late,rating,size\n1,2,Good,Large\n2,3,Poor,Small\n3,,,Average\n", 3),
        ("id,late,rating\nA1,2,Good\nA2,,\nA3,3,Poor\nA4,,\n", 4),
        ("id,late,rating\nAnn Lee,2,Good\nBo Chan,,\n", 2),
        ("id,late,rating\nShell,2,Good\nTotal,3,Poor\n", 2),
        ("rating,late,note\nGood,2,a\nPoor,,\nGood,2,b\n", 3),
        ("product,rating,late\nFlex 12,Good,2\nFlex 24,Poor,1\nFlex 36,Good,0\nTotal Flex,Poor,1\n", 4),
        ("n,late,rating,size\n1,2,Good,A\n2,3,Good,B\n3,1,Poor,A\n4,,,Average\n", 4),
        ("late,rating,cover\n1,,Total\n", 1),
        ("name,rating,late\nAnn Lee,Good,1\nBo Chan,Poor,2\nCy Day,Good,1\nWong Sum,,2\nTotal Energies,,1\n", 5),
        ("name,rating,late\nAnn Lee,Good,1\nBo Chan,Poor,2\nEd Gray,,\nPage Turner,,\n", 4),
        ("id,late,rating\nA1,2,Good\nAB 2,,\nXYZ,,\n", 3),
    ],
)
def test_a_row_with_an_id_or_a_known_category_is_a_loan(cli, rated, text, rows):
    rated(id="id")
    Path("new.csv").write_text(text)
    assert "skipped" not in cli("score", "model.json", "new.csv", "--out", "scores.csv")
    assert len(pl.read_csv("scores.csv")) == rows


@pytest.mark.parametrize(
    "lines",
    [
        "9,Grand Total,27",
        "9,Total,27",
        "Q1-2024,,",
        ",Branch Leeds,",
        "Average,,3\nMedian,,3\nCount,,9\nMin,,3\nMax,,3",
    ],
)
def test_a_count_or_a_label_in_the_id_column_is_no_id(cli, rated, lines):
    rated(id="id")
    Path("new.csv").write_text("id,rating,late\n" + "".join(f"{n},Good,3\n" for n in range(1, 10)) + lines)
    assert "Scored 9 rows" in cli("score", "model.json", "new.csv", "--out", "scores.csv")


def test_an_applicant_who_gave_no_numbers_is_no_second_header(cli, rated):
    rated()
    Path("new.csv").write_text("rating,late,debt\nGood,refused,none given\nPoor,1,20\nGood,2,30\nGood,0,31\n")
    assert "'refused'" in cli("score", "model.json", "new.csv", "--out", "scores.csv", status=2)
    assert "Scored 4 rows" in cli("score", "model.json", "new.csv", "--out", "scores.csv", "--set", "missing=refused")


def test_an_empty_line_is_no_applicant_but_a_row_of_empty_cells_may_be(cli, rated):
    rated()
    Path("new.csv").write_text("rating,late\nGood,1\n\n,\nPoor,2\n\n")
    printed = cli("score", "model.json", "new.csv", "--out", "scores.csv")
    assert "Scored 3 rows" in printed and "2 empty" in printed


def test_subtotals_and_titles_are_counted_in_training_and_in_scoring(cli):
    header, *lines = loans(900).with_row_index("id").write_csv().splitlines()
    dirty = [header, "North region", *lines[:400], "Subtotal,16000,240,,,,55", "South region,,,,,,"]
    dirty += [",%,count,,months,,", *lines[400:]]
    for name, rows in (("clean", [header, *lines]), ("dirty", dirty)):
        Path(f"{name}.csv").write_text("\n".join(rows))
        cli("init", f"{name}.csv", "--target", "y", "--out", f"{name}.yaml")
        trained = cli("run", f"{name}.yaml", "--out", name, "--quick")
        scored = cli("score", "clean", f"{name}.csv", "--out", f"{name}.scores.csv")
    assert all("3 title or second header, 1 subtotal" in " ".join(text.split()) for text in (trained, scored))
    assert Path("dirty/rules.csv").read_text() == Path("clean/rules.csv").read_text()
    assert Path("dirty.scores.csv").read_text() == Path("clean.scores.csv").read_text()


def random_table(rng):
    """Columns in any order, with categories that look like labels, and blanks."""
    makers = {
        "id": rng.choice([str, "L{:05}".format]),
        "grade": lambda _: rng.choice(["Average", "Good", "Total loss", "Mean", "Total"]),
        "debt": lambda _: f"{rng.uniform(1, 60):.1f}",
        "income": lambda _: rng.choice([str(rng.randrange(900, 9000))] * 5 + [""]),
        "y": lambda _: rng.choice("01"),
    }
    names = rng.sample([name for name in makers if name != "id" or rng.random() < 0.5], k=4)
    names += [name for name in ("debt", "y") if name not in names]
    return names, [[makers[name](n + 1) for name in names] for n in range(rng.randrange(60, 200))]


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
@pytest.mark.parametrize("seed", range(40))
def test_lines_that_are_no_loans_are_skipped_wherever_they_stand(tmp_path, seed, ending):
    rng = random.Random(seed)
    names, rows = random_table(rng)
    landmarks = {"names": ["y"], "id": "id" if "id" in names and seed % 2 else None}
    assert read(write(tmp_path / f"clean{ending}", [names, *rows]), **landmarks) == (rows, {})
    sums = {"debt": "1234.5", "income": "99000", "y": "1"}
    others = [
        ["Subtotal", *(sums.get(name, "") for name in names[1:])],
        [rng.choice(["Northern branches", "Branch: North 2"]), *[""] * rng.choice([0, len(names) - 1])],
        [{"debt": "%", "income": "EUR"}.get(name, "") for name in names],
        names,
        [],
    ]
    dirty = list(rows)
    for other in others:
        dirty.insert(rng.randrange(len(dirty)), other)
    dirty.append(["Grand total", *others[0][1:]])
    found, skipped = read(write(tmp_path / f"dirty{ending}", [names, *dirty]), **landmarks)
    assert (found, skipped.total()) == (rows, 6)


@pytest.mark.parametrize(
    ("footer", "is_loan"), [("Average,25,3", False), ("Average,26,3", True), ("Total,100,12", False)]
)
def test_a_label_among_categories_is_a_total_only_if_it_adds_up(tmp_path, footer, is_loan):
    (tmp_path / "a.csv").write_text(f"job,debt,y\nA,10,1\nB,20,2\nA,30,4\nB,40,5\n{footer}\n")
    assert len(read(tmp_path / "a.csv", names=["y"])[0]) == 4 + is_loan


@pytest.mark.parametrize("last", ["L0", "Off"])
def test_a_file_that_was_cut_short_is_not_taken_for_one_with_a_footer(tmp_path, last):
    first = {"L0": "L0{}", "Off": "Office"}[last]
    (tmp_path / "a.csv").write_text("a,b,y\n" + "".join(f"{first.format(n)},1,0\n" for n in range(9)) + last)
    with pytest.raises(riskrules.InputError, match="line 11, has 1 cells"):
        read(tmp_path / "a.csv", names=["y"])


@given(
    st.lists(st.text('ab,;" \n', max_size=6), min_size=1, max_size=40),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(8, 300),
)
def test_any_cells_read_back_as_pythons_csv_module_wrote_them(tmp_path_factory, cells, ending, piece_bytes):
    rows = [[str(n), cell, "1"] for n, cell in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["n", "x", "y"], *rows])
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(text.getvalue().replace("\n", ending).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PIECE_BYTES", piece_bytes)
        assert read(path, names=["y"]) == (rows, {})
