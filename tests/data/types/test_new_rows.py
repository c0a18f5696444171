"""A scoring file is read as training read its own, or the command stops with the cause."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from support import libreoffice, tiny_config

import riskrules


@pytest.fixture
def model_on(cli):
    """Fits a tree on one column x, written as these cells, with a rule for each."""

    def fit(cells, separator=",", **settings):
        lines = [f"x{separator}y"]
        lines += [f"{cell}{separator}{int(n < 4 * k + 2)}" for k, cell in enumerate(cells) for n in range(20)]
        Path("train.csv").write_text("\n".join(lines))
        config = tiny_config(pl.DataFrame(schema=["x"]), columns={"x": settings}, data={"path": "train.csv"})
        return riskrules.run(config, "run", quick=True, overwrite=True).model

    return fit


@pytest.fixture
def positions(cli):
    """Scores cells, and gives for each the position of the training cell with the same rule."""

    def score(cells, separator=",", *options, status=0):
        Path("new.csv").write_text(f"x{separator}n\n" + "".join(f"{cell}{separator}1\n" for cell in cells))
        printed = cli("score", "run", "new.csv", "--out", "scores.csv", "--overwrite", *options, status=status)
        return (
            printed if status else [len(riskrules.load("run").rules) - n for n in pl.read_csv("scores.csv")["rule_id"]]
        )

    return score


@pytest.mark.parametrize("trained", [("false", "true"), ("N", "Y"), ("0", "1"), ("No", "Yes")])
@pytest.mark.parametrize("scored", [("N", "Y"), ("f", "t"), ("0", "1"), ("0.0", "1.0"), ("FALSE", "TRUE")])
def test_any_words_for_no_and_yes_are_read_as_in_training(model_on, positions, trained, scored):
    model = model_on(trained)
    assert positions(scored) == [0, 1]
    for flags in ([0, 1], [False, True], [0.0, 1.0]):
        assert model.score(pd.DataFrame({"x": flags}))["rule_id"].tolist() == [2, 1]


def test_an_initial_is_no_boolean(cli, model_on, positions):
    model_on(["S", "W", "N"])
    assert positions(["0", "S"])[1] == 0 and "1 new category" in cli.stdout


def test_codes_are_read_as_numbers_under_either_decimal_mark(model_on, positions):
    model = model_on(["1", "2", "3"], type="category")
    assert positions(["2,0", "1,00", "3.0", "03"], ";") == [1, 0, 2, 2]
    assert model.score(pl.DataFrame({"x": ["2,0", "1"]}))["rule_id"].to_list() == [2, 3]
    model_on(["01", "02", "10"], type="category")
    assert positions(["1", "2", "10"]) == [0, 1, 2]


def test_codes_that_differ_in_a_last_zero_are_two_categories(model_on, positions):
    model = model_on(["1.1", "1.10", "1.2"], type="category")
    assert [category.label for category in model.content.inputs[0].categories] == ["1.1", "1.10", "1.2"]
    assert positions(["1.10", "1.1"]) == [1, 0]
    with pytest.raises(riskrules.InputError, match="Load the column as text"):
        model.score(pd.DataFrame({"x": [1.1]}))


def test_text_that_parquet_stores_as_binary_is_text(cli, model_on):
    model = model_on(["Rent", "Propriété"])
    frame = pl.DataFrame({"x": ["Propriété", "Rent"] * 20, "y": [1, 0] * 20}).cast({"x": pl.Binary})
    frame.write_parquet("new.parquet")
    cli("score", "run", "new.parquet", "--out", "scores.csv", "--keep", "x")
    assert pl.read_csv("scores.csv").select("x", "rule_id").rows()[:2] == [("Propriété", 1), ("Rent", 2)]
    assert model.score(frame)["rule_id"].to_list()[:2] == [1, 2]
    assert "x is Rent" in str(riskrules.fit(frame, tiny_config(frame)))
    with pytest.raises(riskrules.InputError, match="no UTF-8 text"):
        model.score(pl.DataFrame({"x": ["Propriété".encode("cp1252")]}))


def test_a_column_in_which_no_cell_of_many_is_known_stops_every_command(cli, model_on, positions):
    model = model_on(["Rent", "Own"])
    printed = positions(["R", "O"] * 15, status=2)
    assert "None of the 30 filled cells in column 'x'" in printed and "'Own', 'Rent'" in printed
    assert not Path("scores.csv").exists()
    assert "None of the 30" in cli("monitor", "run", "new.csv", status=2) + cli(
        "diff", "run", "run", "new.csv", status=2
    )
    with pytest.raises(riskrules.InputError, match="None of the 30"):
        model.score(pl.DataFrame({"x": ["R", "O"] * 15}))
    assert len(positions(["R", "O"])) == 2 and len(positions(["R", "O"] * 15 + ["rent"])) == 31


@pytest.mark.parametrize(
    ("trained", "scored", "cause"),
    [
        (["20.5%", "50.5%"], ["36.1%", "55.4"], "mixes percentages with plain numbers"),
        (["20.5", "50.5"], ["36.1%", "55.4"], "mixes percentages with plain numbers"),
        (["20.5%", "50.5%"], ["55.4"], "too large for the fractions"),
        (["20.5", "50.5"], ["36.1%"], "without the % sign"),
        (["$100", "$900"], ["$100", "€900"], "mixes the units"),
        (["$100", "$900"], ["900 EUR"], "is in EUR"),
        (["100 USD", "900 USD"], ["900 COP"], "is in COP"),
        (["20.5%", "50.5%"], ["0.2", "0.3", "5.4"], "too large for the fractions"),
        (["900", "90000"], ["36.000", "155.000"], "thousands mark"),
        (["900", "90000"], ["155.000"], "thousands mark"),
        (["1.5", "9.5"], ["1.5", "9,5"], "decimal mark"),
        (["900", "90000"], ["36.000"], "thousands mark"),
        (["0.5", "3.25"], ["1,234"], "thousands mark"),
    ],
)
def test_another_unit_or_mark_stops_in_a_batch_and_alone(model_on, positions, trained, scored, cause):
    model = model_on(trained)
    assert cause in positions(scored, ";", status=2)
    with pytest.raises(riskrules.InputError, match=cause):
        model.score(pl.DataFrame({"x": scored}))


@pytest.mark.parametrize(
    ("trained", "scored"),
    [
        (["20.5%", "50.5%"], ["0.205", "0.505"]),
        (["0.205", "0.505"], ["20,5 %", "50,5 %"]),
        (["$100", "$900"], ["100 USD", "$900"]),
        (["1.25", "3.25"], ["1,250", "3,250", "0,5", "0,75", "3,5"]),
        (["900", "90000"], ["900", "90,000"]),
    ],
)
def test_a_clear_other_spelling_of_the_same_numbers_is_read(model_on, positions, trained, scored):
    model_on(trained)
    assert positions(scored, ";")[:2] == [0, 1]


def workbook(path, cells):
    book = openpyxl.Workbook()
    for row in [("n", "x", "y"), *((n, cell, n % 2) for n, cell in enumerate(cells))]:
        book.active.append(row)
    book.save(path)


def test_a_formula_with_no_saved_value_stops_scoring_and_training(cli, model_on, tmp_path):
    model_on(["1", "9"])
    workbook("new.xlsx", [1, "=4+5", '=IF(A4>0,"",1)'])
    assert "2 formulas with no saved value" in cli("score", "run", "new.xlsx", "--out", "scores.csv", status=2)
    # Some programs save a 0 for every formula.
    with zipfile.ZipFile("new.xlsx") as source, zipfile.ZipFile("zeros.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    assert "no saved value" in cli("score", "run", "zeros.xlsx", "--out", "scores.csv", status=2)
    workbook("train.xlsx", [f"={n % 7}+1" for n in range(200)])
    with pytest.raises(riskrules.InputError, match="'x' holds 200 formulas with no saved value"):
        riskrules.run({"data": {"path": "train.xlsx"}, "target": {"column": "y"}}, "other")
    libreoffice(tmp_path / "saved", "xlsx", "new.xlsx")
    cli("score", "run", "saved/new.xlsx", "--out", "scores.csv", "--keep", "x")
    assert pl.read_csv("scores.csv")["x"].to_list() == [1, 9, None]


def test_excel_errors_are_counted_by_name(cli, model_on, positions):
    model_on(["1", "9"])
    cells = [1, "#DIV/0!", "#DIV/0!", "#REF!", 9]
    workbook("new.xlsx", cells)
    assert "2 #DIV/0! in x, 1 #REF! in x" in cli("score", "run", "new.xlsx", "--out", "from_workbook.csv")
    positions(cells)
    assert "x: 2 #DIV/0!, 1 #REF!, 3 blank" in cli.stdout
    assert Path("scores.csv").read_text() == Path("from_workbook.csv").read_text()


def test_kept_columns(cli, model_on):
    model = model_on(["1", "9"])
    assert '"branch"' in model.export(keep="branch") and '"b"' not in model.export(keep="branch")
    pl.DataFrame({"x": [1], "a": [2], "b": [3], "nested": [{"k": np.int64(1)}]}).write_parquet("new.parquet")
    Path("b").touch()
    for arguments in (["--keep", "a", "b", "run", "new.parquet"], ["run", "--keep", "a", "b", "new.parquet"]):
        cli("score", *arguments, "--out", "scores.csv", "--overwrite")
        assert pl.read_csv("scores.csv").columns[:3] == ["a", "b", "rule_id"]
    assert ".parquet" in cli("score", "run", "new.parquet", "--keep", "nested", "--out", "other.csv", status=2)
    cli("score", "run", "new.parquet", "--keep", "nested", "--out", "other.parquet")
    assert pl.read_parquet("other.parquet")["nested"].to_list() == [{"k": 1}]
