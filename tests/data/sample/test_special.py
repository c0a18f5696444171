"""Special codes for all number columns, and words as special codes."""

import pandas as pd
import polars as pl
import pytest
from code_words import word_answers, word_applicants, word_book, word_strategy
from support import finding, in_duckdb, opened_loans, tiny
from training_rows import training_rows

import riskrules
from riskrules.data.sample.features import choose_features


def inputs_of(cells, special, columns=None, **sections):
    frame = pl.DataFrame(cells).with_columns(y=pl.int_range(pl.len()) % 2)
    features = {"special": special, "columns": columns or {}, "include": [name for name in cells if name != "part"]}
    with opened_loans(frame, features=features, **{"split": {"test": 0}} | sections) as loans:
        return {column.name: column for column in choose_features(loans).columns}


def test_a_shared_code_is_special_where_training_holds_it_and_else_a_blank_or_a_number():
    cells = {
        "holds": [-9, 3, 99, 5, 1],
        "later": [1, 2, 3, 4, -9],
        "amid": [-20.5, 2, 3, 4, -9],
        "kind": [-9, 1, 2, 1, 2],
        "job": ["-9", "a", "b", "a", "b"],
        "part": ["train"] * 4 + ["test"],
    }
    own = {"holds": {"special": [99]}, "kind": {"type": "category"}}
    columns = inputs_of(cells, [-9, -8], own, split={"column": "part"})
    assert {name: column.special for name, column in columns.items() if column.special} == {"holds": (-9, 99)}
    assert columns["holds"].blank_codes == [-8]
    assert columns["later"].blank_codes == [-8, -9]
    assert columns["amid"].blank_codes == []
    assert columns["kind"].kind == columns["job"].kind == "category"


def test_a_code_that_training_lacks_is_no_low_number_and_the_rules_say_so():
    frame = pl.DataFrame({"x": [1, 2, 3, 7, 8, 9], "y": [0, 0, 0, 1, 1, 1]})
    config = {"target": {"column": "y"}, "split": {"test": 0}, "prune": {"method": "none"}}
    model = riskrules.fit(frame, config | {"features": {"include": ["x"], "special": [-9]}})
    assert [rule["rule"] for rule in model.rules] == ["x > 5 or code -9 or missing", "x <= 5 (except code -9)"]
    assert "In x, these codes are blanks, since training did not have them: -9." in str(model)
    later = pl.DataFrame({"x": [-9, -10]})
    assert model.score(later)["rule_id"].to_list() == in_duckdb(model.export(), later)["rule_id"].to_list() == [1, 2]


def test_shared_codes_blank_the_operands_of_derive_but_not_its_results_or_the_outcome():
    frame = pl.DataFrame({"a": [-9, 1, 5, 6], "b": [1, 10, 1, 1], "days": [999, 0, 0, 999]})
    sections = {"derive": {"gap": "a - b", "twice": "2 * gap"}, "target": {"bad_when": "days > 90"}}
    with opened_loans(frame, features={"special": [-9, 999]}, split={"test": 0}, **sections) as loans:
        batch = loans.sample(["twice"], 0, 10)
    assert batch.frame["twice"].to_list() == [None, -18, 8, 10]
    assert batch.roles.y.tolist() == [1, 0, 0, 1]


def test_a_code_does_not_hide_a_date_from_the_screens():
    frame = pl.DataFrame({"open_date": [-9, *range(20240101, 20240120)] * 2, "x": [0.5, 1] * 20, "y": [0, 1] * 20})
    with opened_loans(frame, features={"special": [-9]}, split={"test": 0}) as loans:
        assert str(choose_features(loans).left_out["open_date"]) == "a raw date"


@pytest.mark.parametrize(
    ("special", "own", "message"),
    [
        ([-9, "-9.0"], [], "features.special: repeats a code: '-9'"),
        ([], ["NoHit", "nohit"], "x.special: repeats a code: 'nohit'"),
        (["Unknown"], [], "data.missing makes a blank of 'Unknown'"),
        (["1,000"], [], "a number such as -9, or a word"),
        ([1, 2], list(range(3, 14)), "column 'x' has 13 special codes"),
    ],
)
def test_codes_that_cannot_hold_are_refused(special, own, message):
    with pytest.raises(riskrules.InputError, match=message):
        inputs_of({"x": list(range(20))}, special, {"x": {"special": own}}, data={"missing": ["unknown"]})


def test_only_numbers_beside_a_shared_word_make_a_number_column():
    cells = {
        "score": ["1", "NoHit", "2", "2"],
        "marker": ["None", "1.5", "NA", "2"],
        "job": ["a", "NoHit", "b", "7"],
        "zip": ["01234", "NoHit", "04321", "01234"],
        "alone": ["NoHit", None, "NoHit", None],
    }
    columns = inputs_of(cells, ["NoHit", "None"])
    named = {name: list(map(own.code_name, own.special)) for name, own in columns.items() if own.is_number}
    assert named == {"score": ["NoHit"], "marker": ["None"]}


def test_a_word_has_a_bin_and_a_branch_apart_from_blanks():
    cells = {"x": ["NoHit", None, "1", "9"] * 10, "y": [1, 0, 0, 1] * 10}
    columns = {"x": {"special": [-9, "NoHit"]}}
    model = tiny(cells, columns=columns, decisions={"decline_above": 0.5})
    risky, safe = (rule["rule"] for rule in model.rules)
    assert risky == 'x > 5 or code -9 or code "NoHit"'
    assert safe == "x <= 5 (except code -9) or missing"
    assert model.score(pl.DataFrame({"x": ["NoHit"]}))["reason_1"].item() == "x has the code NoHit"

    training, _ = training_rows(pl.DataFrame(cells), columns=columns)
    (binned,) = training.bins.binned
    assert [binned.code_of(word) for word in ("-9.0", " nohit", "5")] == [1, 2, None]
    assert training.block.codes[:2, 0].tolist() == [2, 0]


def test_a_policy_sees_a_word_only_by_its_name():
    decided = dict(zip(word_applicants().rows(), word_answers()["decided_by"], strict=True))
    by_policy = {row: name for row, name in decided.items() if name in ("Low", "Absent")}
    assert by_policy == {(cell, lines): "Low" for cell in ("-9", "-8", "410") for lines in (2, 10)} | {
        (cell, 10): "Absent" for cell in ("NA", "", None, "unknown")
    }


def test_a_filter_sees_a_word_only_by_its_name():
    frame = pl.DataFrame({"x": ["NoHit", "Thin", "1", "9", None] * 2, "y": [0] * 5 + [1] * 5})
    for where, rows in {"x < 5": 1, "x IN ('nohit', 9)": 2, "x IS NOT NULL": 4, "x <> 'Thin' AND y >= 0": 3}.items():
        with opened_loans(frame, data={"where": where}, features={"special": ["NoHit", "Thin"]}) as loans:
            assert loans.rows(0, 1) == 2 * rows, where


def test_a_file_and_both_kinds_of_frame_score_alike(cli, tmp_path):
    model = word_strategy()
    applicants = word_applicants()
    model.save(tmp_path / "strategy.json")
    applicants.write_csv(tmp_path / "new.csv")
    cli("score", "strategy.json", "new.csv", "--out", "scores.csv")
    expected = word_answers()["pd"].to_list()
    assert pl.read_csv(tmp_path / "scores.csv")["pd"].to_list() == expected
    mixed = [int(cell) if cell and cell.isdigit() else cell for cell in applicants["bureau"]]
    assert model.score(pd.DataFrame({"bureau": mixed, "lines": applicants["lines"]}))["pd"].tolist() == expected
    with pytest.raises(riskrules.InputError, match="should hold numbers, but holds 'Frozen'"):
        model.score(pl.DataFrame({"bureau": ["Frozen"], "lines": [1]}))


def test_monitoring_counts_a_word_in_its_own_bin():
    book = word_book()
    bins = riskrules.monitor(word_strategy(), book).table("input_bins")
    share = bins.filter(pl.col("bin") == 'bureau is code "NoHit"')["share"].item()
    assert share == pytest.approx(book["bureau"].is_in(["NoHit", "NOHIT "]).mean())


def test_init_names_codes_once_unless_one_is_a_number_somewhere(cli, tmp_path):
    counts = pl.int_range(400, eager=True)
    coded = {name: (counts * step % 23).scatter(range(step, 400, 9), -9) for step, name in enumerate("abc", 1)}
    frame = pl.DataFrame(coded | {"y": counts % 2})
    frame.write_csv(tmp_path / "shared.csv")
    frame.with_columns(change=counts % 41 - 20).write_csv(tmp_path / "own.csv")
    for name, lines in {"shared": 1, "own": 3}.items():
        cli("init", f"{name}.csv", "--target", "y", "--out", f"{name}.yaml")
        assert (tmp_path / f"{name}.yaml").read_text().count("special: [-9]") == lines


def test_a_code_among_percentages_needs_no_percent_sign():
    cells = ["10%", "20%", "-9", "80%", "90%", " -9"]
    model = tiny({"use": cells, "y": [0, 0, 1, 1, 1, 1]}, columns={"use": {"special": [-9]}})
    as_numbers = model.score(pl.DataFrame({"use": [0.1, 0.2, -9, 0.8, 0.9, -9]}))
    assert model.score(pl.DataFrame({"use": cells})).equals(as_numbers)
    assert as_numbers["rule_id"].to_list() == [2, 2, 1, 1, 1, 1]
    with pytest.raises(riskrules.InputError, match="mixes percentages with plain numbers such as '30'"):
        model.score(pl.DataFrame({"use": [*cells, "30"]}))


def scored_book(words):
    cells = [*words, "500", "700"] * 40
    return pl.DataFrame(
        {"bureau": cells, "y": [int(cell in ("Fraud", "500")) ^ (row % 11 == 0) for row, cell in enumerate(cells)]}
    )


def test_neither_the_order_of_the_words_nor_another_word_changes_a_rule_or_its_key():
    def rules(special):
        frame = scored_book(["NoHit", "Fraud", "Thin"])
        config = {"target": {"column": "y"}, "features": {"special": special}, "scorecard": {"min_bin_share": 0.1}}
        return riskrules.fit(frame, config, model="scorecard").rules

    *filled, blank = rules(["NoHit", "Fraud", "Thin"])
    assert rules(["Thin", "Fraud", "NoHit"]) == [*filled, blank]
    also_absent = blank | {"rule": 'bureau is code "Absent" or missing'}
    assert rules(["Absent", "Thin", "NoHit", "Fraud"]) == [*filled, also_absent]


def test_a_shared_word_makes_numbers_of_a_pandas_categorical_too():
    frame = scored_book(["NoHit"]).with_columns(job=pl.lit("a") + (pl.int_range(pl.len()) % 2).cast(pl.String))
    frame = frame.to_pandas().astype({"bureau": "category", "job": "category"})
    with opened_loans(frame, features={"special": ["NoHit"]}) as loans:
        assert [column.kind for column in choose_features(loans).columns] == ["number", "category"]


@pytest.mark.parametrize(
    ("when", "status"),
    [
        ("months < 3", "review"),
        ("months BETWEEN 0 AND 2", "pass"),
        ("months < 3 AND months <> -9", "pass"),
        ("months = -9", "pass"),
    ],
)
def test_the_audit_names_a_policy_rule_that_takes_a_code_for_a_number(when, status):
    frame = pl.DataFrame({"months": [-9, -9, 1, 5, 9], "y": [0, 0, 1, 0, 1]})
    config = {
        "target": {"column": "y"},
        "features": {"special": [-9, -8]},
        "policy": [{"name": "Recent", "when": when}],
    }
    found = finding(riskrules.audit(config, data=frame), "policy_codes")
    assert found["status"] == status
    assert ("Recent (2)" in found["message"]) == (status == "review")
