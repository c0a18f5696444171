"""The audit of the model in use today, against scikit-learn, scipy and sums by hand."""

import json
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rated import GRADES, audited, delong, rated_book, status_of
from scipy import stats
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score, roc_curve
from support import alerts, finding, in_months, need

import riskrules
from riskrules.evaluate.incumbent.edges import band_edges

BOOK = rated_book(4000)
RANKS = BOOK["grade"].replace_strict({grade: rank for rank, grade in enumerate(GRADES)})
RISKS = {"grade": RANKS, "score": -BOOK["score"], "pd": BOOK["pd"]}
HIGHER = {"grade": "riskier", "score": "safer", "pd": "riskier"}


def alone(column, frame=BOOK, *others):
    """Without inputs, no tree is grown."""
    return frame.select("y", column, *others)


def regraded(names):
    return pl.DataFrame({"y": BOOK["y"], "grade": np.take(names, RANKS)})


@pytest.mark.parametrize("kind", RISKS)
def test_the_ranking_is_that_of_independent_code(kind):
    result = audited(alone(kind), kind, higher=HIGHER[kind])
    metrics = result.metrics["incumbent"]
    y = BOOK["y"].to_numpy()
    risk = RISKS[kind].to_numpy()
    auc, covariance = delong(y, risk)
    assert result.summary["incumbent"]["kind"] == kind
    assert metrics["auc"] == pytest.approx(roc_auc_score(y, risk), abs=1e-12)
    assert metrics["auc_high"] == pytest.approx(auc[0] + 1.96 * np.sqrt(covariance[0, 0]), abs=1e-12)
    assert metrics["ks"] == pytest.approx(stats.ks_2samp(risk[y == 1], risk[y == 0]).statistic)
    assert result.table("incumbent")["gini"].to_list() == [2 * metrics["auc"] - 1]
    assert result.table("incumbent_bands").select("n", "bad").sum().row(0) == (len(y), y.sum())
    assert not alerts(result)
    assert "no other column" in finding(result, "explanation", "incumbent")["message"]
    if kind != "pd":
        assert "no PD" in finding(result, "calibration", "incumbent")["message"]


def test_a_weighted_pd_stays_exact_over_many_values():
    frame = rated_book(40_000).with_columns(w=np.random.default_rng(1).uniform(0.1, 5, 40_000))
    metrics = audited(alone("pd", frame, "w"), "pd", data={"weight": "w"}).metrics["incumbent"]
    y, pd, w = frame.select("y", "pd", "w")
    false_rate, true_rate, _ = roc_curve(y, pd, sample_weight=w)
    assert metrics["auc"] == pytest.approx(roc_auc_score(y, pd, sample_weight=w), abs=1e-11)
    assert metrics["ks"] == pytest.approx((true_rate - false_rate).max(), abs=1e-11)
    assert metrics["brier"] == pytest.approx(brier_score_loss(y, pd, sample_weight=w))


def test_lending_clubs_sub_grade_has_the_auc_of_its_ranks():
    path = Path(os.environ.get("RISKRULES_DATA", "")) / "lendingclub.csv.gz"
    need(path.is_file(), "the Lending Club file is missing")
    frame = pl.read_csv(path, columns=["sub_grade", "loan_status"])
    frame = frame.select("sub_grade", y=pl.col("loan_status").str.contains("Charged Off").cast(pl.Int64))
    result = audited(frame, "sub_grade", higher="riskier")
    expected = roc_auc_score(frame["y"], frame["sub_grade"].rank("dense"))
    assert result.metrics["incumbent"]["auc"] == pytest.approx(expected, abs=1e-12)
    assert result.table("incumbent_bands")["band"].to_list() == sorted(set(frame["sub_grade"]))


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        (["AAA", "AA+", "AA", "AA-", "A", "BBB"], {}),
        (["AAA", "AA", "A", "BBB", "BB", "B"], {"higher": "safer"}),
        (["AAA", "AA", "A", "BBB", "BB", "B"], {"higher": "riskier"}),
        (["Aaa", "Aa1", "A3", "Baa2", "Ba1", "B1"], {}),
        (["A1", "A2", "B1", "B2", "B10", "C1"], {}),
        (["R1", "R2", "R3", "R9", "R10", "R11"], {"higher": "riskier"}),
        (["< 500", "500-549", "550-599", "600-649", "650-699", "700+"][::-1], {"higher": "safer"}),
        ([12, 10, 9, 3, 2, 1], {"higher": "safer"}),
        ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], {"higher": "Riskier"}),
    ],
)
def test_grades_are_ranked_as_people_read_them(names, settings):
    result = audited(regraded(names), "grade", **settings)
    assert result.table("incumbent_bands")["band"].to_list() == [str(name).removesuffix(".0") for name in names]
    assert result.metrics["incumbent"]["auc"] == pytest.approx(roc_auc_score(BOOK["y"], RANKS))


def test_words_take_their_order_from_the_config():
    names = ["best", "good", "fair", "poor", "bad", "worst"]
    ordered = {"columns": {"grade": {"order": names[::-1]}}}
    scale = dict(zip(names, [0.05, 0.1, 0.2, 0.3, 0.5, 1], strict=True))
    for settings in ({"higher": "safer", "features": ordered}, {"grades": scale}, {"grades": scale, "higher": "safer"}):
        assert audited(regraded(names), "grade", **settings).table("incumbent_bands")["band"].to_list() == names


def test_spellings_are_one_grade_and_unrated_loans_stand_apart():
    cells = BOOK["grade"].to_list()
    cells[:300] = [f" {cell.lower()}" for cell in cells[:300]]
    cells[300:400] = [None, "", "N/A", "nr", "ZZ"] * 20
    result = audited(pl.DataFrame({"y": BOOK["y"], "grade": cells}), "grade", data={"missing": ["ZZ"]})
    is_rated = (np.arange(4000) < 300) | (np.arange(4000) >= 400)
    bands = result.table("incumbent_bands")
    assert bands["band"].to_list() == [*GRADES, None]
    assert bands.select("n", "bad").row(-1) == (100, BOOK["y"][300:400].sum())
    expected = roc_auc_score(BOOK["y"].filter(is_rated), RANKS.filter(is_rated))
    assert result.metrics["incumbent"]["auc"] == pytest.approx(expected)


def test_special_codes_are_never_ranked_and_unlisted_ones_are_an_alert():
    frame = alone("score").with_columns(score=pl.when(pl.int_range(4000) < 200).then(9999).otherwise("score"))
    expected = roc_auc_score(BOOK["y"][200:], -BOOK["score"][200:])
    for features in ({"special": [9999]}, {"columns": {"score": {"special": [9999]}}}):
        result = audited(frame, "score", higher="safer", features=features)
        assert result.metrics["incumbent"]["auc"] == pytest.approx(expected)
        assert result.metrics["incumbent"]["unrated"] == 200
        assert status_of(result, "unrated") == "pass"
    unlisted = finding(audited(frame, "score", higher="safer"), "unrated")
    assert unlisted["status"] == "review" and "9999" in unlisted["message"]


@pytest.mark.parametrize("cells", [BOOK["grade"], RANKS, -BOOK["score"]])
def test_a_word_can_be_a_special_code(cells):
    frame = pl.DataFrame({"y": BOOK["y"], "old": ["NoHit", " nohit"] * 50 + cells.cast(pl.String).to_list()[100:]})
    expected = roc_auc_score(BOOK["y"][100:], cells.rank("dense")[100:])
    for features in ({"special": ["NoHit"]}, {"columns": {"old": {"special": ["NoHit"]}}}):
        metrics = audited(frame, "old", higher="riskier", features=features).metrics["incumbent"]
        assert (metrics["unrated"], metrics["auc"]) == (100, pytest.approx(expected))


@pytest.mark.parametrize(("column", "code"), [("score", 0), ("score", 999), ("pd", -1)])
def test_a_code_just_beyond_the_scale_is_an_alert(column, code):
    frame = alone(column).with_columns(pl.when(pl.int_range(4000) >= 40).then(column).otherwise(code))
    assert f"as numbers: {code}." in finding(audited(frame, column, higher=HIGHER[column]), "unrated")["message"]


def test_a_pd_in_single_precision_keeps_its_side_of_the_cutoff():
    rounded = alone("pd", BOOK, "sex").with_columns(pl.col("pd").round(2))
    double, single = (audited(own, "pd", cutoff="10%") for own in (rounded, rounded.cast({"pd": pl.Float32})))
    assert single.table("incumbent_fairness")["approval_rate"].equals(
        double.table("incumbent_fairness")["approval_rate"]
    )


@pytest.mark.parametrize(
    ("frame", "settings", "cause"),
    [
        (alone("score"), {}, "higher: riskier or higher: safer"),
        (regraded([1, 2, 3, 4, 5, 6]), {}, "either could be the safest"),
        (
            regraded(["low", "low", "medium", "medium", "high", "high"]),
            {"higher": "riskier"},
            "do not show their order",
        ),
        (regraded(["AA", "A", "B", "C", "D", "HR"]), {"higher": "riskier"}, "do not show their order"),
        (alone("grade"), {"features": {"columns": {"grade": {"order": GRADES[:-1]}}}}, "'F', which the order lacks"),
        (alone("grade"), {"cutoff": "Z"}, "none of the grades"),
        (alone("grade"), {"kind": "pd"}, "not numbers"),
        (alone("pd"), {"cutoff": 5}, "write 5%"),
        (alone("pd"), {"cutoff": "B"}, "'B' is none"),
        (alone("pd"), {"kind": "pd", "higher": "safer"}, "a higher PD is riskier"),
        (alone("pd").with_columns(pl.col("pd") * 100), {"kind": "pd"}, "above 1"),
        (regraded([""] * 6), {}, "rates no loan"),
        (BOOK.select("y", ref=pl.format("L{}", pl.int_range(4000))), {}, "more than 250 grades"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(riskrules.InputError, match=re.escape(cause)):
        audited(frame, frame.columns[1], **settings)


def test_a_wrong_direction_is_an_alert_and_is_not_turned():
    result = audited(alone("score"), "score", higher="riskier")
    assert result.metrics["incumbent"]["auc"] == pytest.approx(roc_auc_score(BOOK["y"], BOOK["score"]))
    assert [status_of(result, check) for check in ("direction", "ranking", "rank_order")] == ["act", "review", "review"]
    assert status_of(audited(alone("grade"), "grade", higher="safer"), "direction") == "act"


def test_grades_out_of_order_and_grades_given_in_hindsight_are_alerts():
    swapped = audited(regraded(["A", "E", "C", "D", "B", "F"]), "grade")
    assert (status_of(swapped, "direction"), status_of(swapped, "rank_order")) == ("pass", "review")
    hindsight = BOOK.select("y", grade=pl.when(pl.col("y") == 1).then(pl.lit("G")).otherwise("grade"))
    assert "rated again" in finding(audited(hindsight, "grade"), "ranking")["message"]


def test_a_pd_is_tested_as_scipy_tests_it():
    result = audited(alone("pd"), "pd")
    bands = result.table("incumbent_bands")
    edges = [float(name.rpartition(" ")[2].rstrip("%")) / 100 for name in bands["band"][:-1]]
    by_hand = BOOK.group_by(band=pl.Series(np.searchsorted(edges, BOOK["pd"])))
    n, bad, pd = by_hand.agg(pl.len(), pl.sum("y"), pl.mean("pd")).sort("band").drop("band").to_numpy().T
    assert bands["n"].to_list() == n.tolist()
    assert bands["jeffreys_p"].to_numpy() == pytest.approx(stats.beta.cdf(pd, bad + 0.5, n - bad + 0.5))
    assert bands["binomial_p"].to_numpy() == pytest.approx(stats.binom.sf(bad - 1, n, pd))
    statistic = np.sum((bad - n * pd) ** 2 / (n * pd * (1 - pd)))
    figures = result.summary["incumbent"]["calibration"]
    assert figures["hosmer_lemeshow_p"] == pytest.approx(stats.chi2.sf(statistic, len(n)))
    assert figures["expected_bad"] == pytest.approx(BOOK["pd"].sum())


def test_wrong_pds_are_alerts_unless_the_good_loans_were_sampled():
    halved = alone("pd").with_columns(pl.col("pd") / 2)
    assert status_of(audited(halved, "pd"), "calibration") == "act"
    flattened = alone("pd").with_columns(pl.col("pd") * 0.3 + pl.mean("pd") * 0.7)
    assert "miss their PDs" in finding(audited(flattened, "pd"), "calibration")["message"]
    sampled = audited(halved, "pd", calibration={"default_rate": 0.07, "sampled": True})
    assert status_of(sampled, "calibration") == "not_assessed"


def test_the_master_scale_gives_each_grade_its_highest_pd():
    honest = dict(BOOK.group_by("grade").agg(pl.max("pd")).sort("grade").rows()) | {"F": 1}
    result = audited(alone("grade"), "grade", grades=honest)
    assert result.table("incumbent_bands")["highest_pd"].to_list() == list(honest.values())
    assert status_of(result, "calibration") == "pass"
    flattering = {grade: pd / 4 for grade, pd in honest.items()} | {"F": 1}
    assert status_of(audited(alone("grade"), "grade", grades=flattering), "calibration") == "act"


def test_drift_is_measured_by_period_and_counts_loans_without_an_outcome():
    frame = in_months(alone("score", rated_book(12_000)), 2023, count=5)
    settings = {"higher": "safer", "data": {"date": "day"}}
    steady = audited(frame, "score", **settings)
    assert [status_of(steady, check) for check in ("psi_bands", "auc_drop")] == ["pass", "pass"]

    month = pl.col("day").dt.month()
    changed = frame.with_columns(
        score=pl.when(month == 4)
        .then(pl.col("score").shuffle(1))
        .when(month == 5)
        .then(pl.col("score") - 40)
        .otherwise("score"),
        y=pl.when(month < 5).then("y"),
    )
    result = audited(changed, "score", **settings)
    assert [status_of(result, check) for check in ("psi_bands", "auc_drop")] == ["act", "act"]

    periods = result.table("incumbent_periods")
    months = changed.partition_by("day")
    edges = sorted(float(name.rpartition(" ")[2]) for name in result.table("incumbent_bands")["band"][1:])
    first, last = (np.bincount(np.searchsorted(edges, own["score"])) / len(own) for own in (months[0], months[-1]))
    assert periods["psi"][-1] == pytest.approx(np.sum((last - first) * np.log(last / first)))
    assert periods["auc"][:4].to_list() == pytest.approx([roc_auc_score(own["y"], -own["score"]) for own in months[:4]])
    assert periods.select("rows", "n", "auc").row(-1) == (2400, 0, None)


def test_fairness_goes_by_todays_cutoff_among_all_applicants():
    frame = alone("score", BOOK, "sex")
    assert status_of(audited(frame, "score", higher="safer", cutoff=520), "fairness") == "pass"
    biased = frame.with_columns(score=pl.col("score") - 25 * (pl.col("sex") == "F"))
    booked = biased.with_columns(y=pl.when(pl.col("score") >= 520).then("y"))
    result = audited(booked, "score", higher="safer", cutoff=520)
    assert status_of(result, "fairness") == "act"
    expected = biased.group_by("sex").agg((pl.col("score") >= 520).mean()).sort("sex")["score"]
    assert result.table("incumbent_fairness")["approval_rate"].to_list() == pytest.approx(expected.to_list())
    only_booked = audited(booked.drop_nulls(), "score", higher="safer", cutoff=520)
    assert status_of(only_booked, "fairness") == "not_assessed"


def test_the_tree_finds_the_incumbents_rules_and_uses_nothing_barred():
    rng = np.random.default_rng(3)
    frame = BOOK.select("y", "dti", "bureau", "sex").with_columns(
        score=600 - 50 * (pl.col("dti") > 30) - 20 * (pl.col("sex") == "F") - 30 * pl.col("y"),
        x1=pl.col("y") + rng.normal(0, 0.1, 4000),
    )
    features = {"include": ["dti", "bureau", "sex", "x1", "score", "twice"], "allow_protected": ["sex"]}
    result = audited(frame, "score", higher="safer", features=features, derive={"twice": "2 * score"})
    tree = result.summary["incumbent"]["tree"]
    assert "dti" in tree["columns"] and set(tree["columns"]) <= {"dti", "bureau"}
    assert tree["leaks"] == ["x1"]
    best_possible = r2_score(frame["score"], frame.select(pl.mean("score").over(pl.col("dti") > 30)))
    assert tree["fidelity"]["r2"] == pytest.approx(best_possible, abs=0.04)
    rules = result.table("incumbent_tree")
    assert rules["prediction"].is_sorted() and "dti > 30" in rules["rule"][0]
    assert rules["train_n"].sum() + tree["fidelity"]["n"] == 4000


def test_noise_explains_nothing():
    frame = alone("pd").with_columns(noise=np.random.default_rng(0).normal(size=4000).round(2))
    assert status_of(audited(frame, "pd"), "explanation") == "not_assessed"


@pytest.mark.parametrize("seed", range(25))
def test_no_edge_is_one_applicants_value(seed):
    rng = np.random.default_rng(seed)
    cells = (rng.lognormal(size=rng.choice([5, 40, 300, 5000])) * 10.0 ** rng.integers(-3, 4)).round(rng.integers(0, 6))
    cells[rng.random(len(cells)) < rng.choice([0, 0.6])] = np.median(cells)
    edges = band_edges(*np.unique(cells, return_counts=True))
    assert all(np.sum(cells == edge) not in range(1, 10) for edge in edges)
    assert list(edges) == sorted(set(edges))
    assert not edges or np.bincount(np.searchsorted(edges, cells), minlength=len(edges) + 1).min() >= 10


@pytest.mark.parametrize("decimals", [3, 4, 5, 15])
def test_bands_hold_about_a_tenth_each_however_the_values_are_rounded(decimals):
    for seed in range(8):
        cells = rated_book(3000, seed)["pd"].round(decimals).to_numpy()
        shares = np.bincount(np.searchsorted(band_edges(*np.unique(cells, return_counts=True)), cells)) / 3000
        assert shares == pytest.approx([0.1] * 10, abs=0.04)


def test_the_command_reads_percentages_and_audits_a_policy_too(cli):
    percent = (BOOK["pd"] * 100).round(2)
    written = [f"{value}%".replace(".", ",") for value in percent]
    BOOK.select("y", pl.col("dti").cast(pl.Int64)).with_columns(PD=pl.Series(written)).write_csv(
        "loans.csv", separator=";"
    )
    config = {
        "data": {"path": "loans.csv", "decimal": ","},
        "target": {"column": "y"},
        "incumbent": {"column": "pd"},
        "policy": [{"name": "Debt", "when": "dti > 50"}],
    }
    Path("c.yaml").write_text(json.dumps(config))
    shown = cli("audit", "c.yaml", "--out", "out")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["metrics"]["incumbent"]["mean_pd"] == pytest.approx(percent.mean() / 100)
    assert f"ranking power  {2 * roc_auc_score(BOOK['y'], percent) - 1:.2f}" in shown
    assert summary["policy"][0]["hits"] == (BOOK["dti"] >= 51).sum()
    assert {path.name for path in Path("out").iterdir()} == {"report.html", "report.xlsx", "summary.json"}


def test_a_master_scale_sets_the_order_of_notched_grades():
    names = ["R1+", "R1", "R1-", "R2+", "R2", "R2-", "R3+", "R3", "R3-", "R4"][: len(GRADES)]
    grades = dict(zip(names, np.linspace(0, 1, len(names) + 1)[1:], strict=True))
    result = audited(regraded(names), "grade", grades=grades)
    assert result.metrics["incumbent"]["auc"] == pytest.approx(roc_auc_score(BOOK["y"], RANKS))

    del grades["R1"]
    listed = {"columns": {"grade": {"order": names}}}
    result = audited(regraded(names), "grade", higher="riskier", grades=grades, features=listed)
    assert "the master scale in grades lacks R1" in finding(result, "calibration", "incumbent")["message"]


def test_a_pd_in_per_cent_is_no_input_and_a_cutoff_on_it_approves_it(run):
    frame = pl.DataFrame({"y": BOOK["y"], "percent": np.take([1.1, 2.7, 5.9, 9.0], RANKS * 4 // len(GRADES))})
    frame = frame.with_columns(other=pl.int_range(pl.len()) % 7, sex=pl.int_range(pl.len()) % 2)
    sections = {"derive": {"old": "percent / 100"}, "incumbent": {"column": "old", "cutoff": "1.1%"}}
    result = run(frame, sections, scorecard=False)
    assert result.table("features")["column"].to_list() == ["other"]
    groups = result.table("incumbent_fairness")
    assert groups["n"].dot(groups["approval_rate"]) == pytest.approx((frame["percent"] == 1.1).sum())


def test_drift_is_measured_from_the_first_rated_months():
    month = pl.int_range(pl.len()) % 24
    shuffled = pl.col("score").shuffle(seed=0)
    score = pl.when(month >= 18).then(shuffled).when(month >= 8).then("score")
    frame = in_months(rated_book(20_000), 2020).with_columns(score=score)
    result = audited(alone("score", frame, "day"), "score", higher="safer", data={"date": "day"})
    assert status_of(result, "auc_drop") == "act"
    assert status_of(result, "psi_bands") == "pass"
