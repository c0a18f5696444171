"""Every table of every report comes out of `result.table`, under the keys that docs/reference/tables.md lists."""

import pickle
import re
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from support import loans

import riskrules

# One worker makes the runs that these tests read.
pytestmark = pytest.mark.xdist_group("tables")

DOCS = Path(__file__).parents[2] / "docs" / "reference" / "tables.md"
RATES = ["n", "bad", "rate", "low", "high"]

FULL = {
    "target": {"column": "y"},
    "data": {"date": "day", "exposure": "amount", "weight": "w"},
    "split": {"out_of_time_from": "2024-10-01"},
    "decisions": {"profit": {"margin": 0.1, "loss_given_default": 0.5}},
    "overrides": [{"node": "root", "split": "debt", "at": 50}],
    "policy": [{"name": "Debt", "when": "debt > 55"}, {"name": "New", "when": "months < 60"}],
    "derive": {"debt_by_month": "debt / months"},
    "scorecard": {"keep": ["months"], "bins": {"noise": [0]}},
    "knockouts": {"max_rules": 2},
    "strategy": ["policy", "knockouts", "flags"],
    "calibration": {"default_rate": 0.08},
    "grades": {"A": 0.05, "B": 0.2, "C": 1},
    "incumbent": {"column": "old_pd", "cutoff": 0.2},
    "challengers": {"forest": {"trees": 3}, "boosting": {"rounds": 3}},
    "why": {"decisions": "The budget for the year"},
    "report": {"bootstraps": 2},
}


def book(seed):
    rng = np.random.default_rng(seed)
    return loans(4000, seed).with_columns(
        day=pl.date(2024, pl.int_range(4000) % 12 + 1, 1),
        amount=rng.integers(1000, 9000, 4000),
        w=rng.integers(1, 3, 4000),
        sex=rng.choice(["F", "M"], 4000),
        old_pd=(0.02 + 0.05 * pl.col("late") + pl.col("debt").abs() / 500).round(3),
    )


def all_results(folder, language):
    config = FULL | {"report": FULL["report"] | {"language": language}}
    full = riskrules.run(config, folder / "full", data=book(0))
    graded = book(0).with_columns(old_grade=pl.col("late").replace_strict({0: "A", 1: "B"}, default="C"))
    results = [
        full,
        riskrules.audit(config, folder / "audit", data=book(0)),
        riskrules.audit(config | {"incumbent": {"column": "old_grade"}}, folder / "graded", data=graded),
        riskrules.monitor(full.model, book(1), folder / "tree"),
        riskrules.monitor(full.scorecard, book(1), folder / "card"),
        riskrules.monitor(full.strategy, book(1), folder / "strategy"),
        riskrules.diff(full.model, full.scorecard, book(1), folder / "diff"),
    ]
    others = {key: config[key] for key in ("challengers", "report")} | {"data": {"date": "day"}}
    for kind, column in (("amount", "debt"), ("class", "job")):
        target = {"target": {"column": column, "kind": kind}}
        results.append(riskrules.run(others | target, folder / kind, data=book(0)))
    guided = {"target": FULL["target"], "scorecard": {"method": "guided"}, "report": config["report"]}
    return [*results, riskrules.run(guided, folder / "guided", data=book(0), quick=True)]


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    return all_results(tmp_path_factory.mktemp("english"), "en")


def documented():
    """Each table's keys. A mark says that other models have such a table too."""
    keys = {}
    for name, mark, columns in re.findall(r"^\| `(\w+)` ?([†‡]?) \|.*\| (.*) \|$", DOCS.read_text("utf-8"), re.M):
        for short, meant in (("*rates*", RATES), ("*hits*", ["hit_rate", *RATES, "lift"])):
            columns = columns.replace(f"SAMPLE_{short}", " ".join(f"`SAMPLE_{key}`" for key in meant))
            columns = columns.replace(short, " ".join(f"`{key}`" for key in meant))
        keys[name] = set(re.findall(r"`(\w+)`", columns))
        if not mark:
            continue
        shared = keys[name] - {f"in_{model}" for model in ("tree", "scorecard", "flags")}
        own_column = "in_tree" in keys[name]
        segments = {"tree": "rule_id", "scorecard": "score_band", "flags": "score_band"}
        for model, segment in (segments | ({"strategy": "segment"} if mark == "‡" else {})).items():
            own = {key.replace("rule_id", segment) for key in shared} | ({f"in_{model}"} if own_column else set())
            keys[name if model == "tree" else f"{model}_{name}"] = own
    return keys


def general(key, keys):
    """With the docs' placeholders for a sample and a class."""
    key = re.sub(r"(Office|Other|Sales|Self)$", "CLASS", key)
    key = re.sub(r"^rule_\d+_", "rule_K_", key)
    is_one_figure = (
        key in ("train_mean_pd", "train_share", "train_blank_rate", "train_approval_rate") and "test_share" not in keys
    )
    is_one_figure |= "log_odds" in keys or "band" in keys
    return key if is_one_figure else re.sub(r"^(train|test|oot)_", "SAMPLE_", key)


def test_the_docs_list_exactly_the_tables_and_their_keys(english):
    found = {}
    for result in english:
        for name in result.tables:
            keys = result.table(name).columns
            found.setdefault(name, set()).update(general(key, keys) for key in keys)
    assert found == documented()


def test_every_figure_of_the_workbook_is_in_a_table(english):
    for result in english:
        frames = [result.table(name).select(pl.selectors.numeric()) for name in result.tables]
        figures = np.unique([value for frame in frames for column in frame for value in column.drop_nulls()])
        sheets = openpyxl.load_workbook(result.folder / "report.xlsx")
        shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        cells = [cell.value for sheet in shown for row in sheet for cell in row if cell.data_type == "n"]
        drawn = {value for value in cells if value is not None}
        assert drawn
        assert not [value for value in drawn if not np.isclose(figures, value, rtol=1e-14, atol=0).any()]


def test_keys_and_codes_do_not_change_with_the_language(english, tmp_path):
    codes = {"sample", "status", "check", "decision", "column", "step", "item", "cell", "model", "change", "period"}
    for ours, theirs in zip(english, all_results(tmp_path, "zh"), strict=True):
        assert ours.tables == theirs.tables
        for name in ours.tables:
            assert ours.table(name).schema == theirs.table(name).schema
            for key in codes & set(ours.table(name).columns):
                assert ours.table(name)[key].equals(theirs.table(name)[key])


def test_summary_json_holds_the_figures_of_the_tables(english):
    result = english[0]
    test = result.table("performance").filter(sample="test").row(0, named=True)
    assert result.metrics["test"]["auc"] == pytest.approx(test["auc"], rel=1e-12)
    women = result.table("fairness").filter(protected="sex", group="F")
    assert result.summary["fairness"]["sex"]["groups"]["F"]["approval_rate"] == women["approval_rate"].item()
    assert [item["check"] for item in result.findings] == result.table("findings")["check"].to_list()


def test_a_table_without_rows_keeps_its_keys_and_types(run, english):
    result = run(loans(600), tree={"max_leaves": 1})
    assert result.table("runners_up").is_empty()
    assert result.table("runners_up").schema == english[0].table("runners_up").schema


def test_a_result_survives_pickling(english):
    for result in english:
        copy = pickle.loads(pickle.dumps(result))
        assert str(copy) == str(result)
        assert all(copy.table(name).equals(result.table(name)) for name in result.tables)


def test_classes_have_the_type_of_the_scores_in_every_table(run):
    frame = loans(2000).with_columns(y=pl.col("debt").floor().cast(pl.Int64) // 20).drop("noise")
    result = run(frame, target={"column": "y", "kind": "class"})
    assert result.model.score(frame)["prediction"].dtype == pl.Int64
    for name, key in (("rules", "prediction"), ("nodes", "prediction"), ("confusion", "predicted")):
        assert result.table(name)[key].dtype == pl.Int64
