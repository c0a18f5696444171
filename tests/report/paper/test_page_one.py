"""Each figure of page one, worked out again from `riskrules score` and `riskrules split`."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from paper_text import chapter, first_sheet_text, page_one_words, table_rows, text_of, tiles
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score
from support import loans

OUT = Path("out")
ROWS = 8000
DECISIONS = {"refer_above": 0.15, "decline_above": 0.25}
LATER = {"split": {"out_of_time_from": "2024-09-01"}, "data": {"date": "day"}}
POLICY = [{"name": "Debt", "when": "debt > 65"}, {"name": "New", "when": "months < 10", "action": "refer"}]


def book():
    """A few of the later applications lack an input that training always had."""
    rng = np.random.default_rng(1)
    month = pl.int_range(ROWS) % 12 + 1
    return loans(ROWS).with_columns(
        day=pl.date(2024, month, 1),
        w=rng.integers(1, 4, ROWS),
        late=pl.when((month < 9) | (pl.int_range(ROWS) % 50 != 9)).then("late"),
        loss=pl.col("debt") * 30 + pl.Series(rng.normal(0, 400, ROWS)).round(),
        size=pl.when(pl.col("debt") + pl.Series(rng.normal(0, 9, ROWS)) > 45).then(pl.lit("large")).otherwise("job"),
    )


class Run:
    """A run through the command line, and what a validator can compute from its model and its split."""

    def __init__(self, cli, *, sample, model="model.json", target=None, **sections):
        frame = book()
        frame.write_csv("loans.csv")
        target = target or {"column": "y"}
        inputs = {"include": ["debt", "late", "months", *(["job"] if target["column"] == "y" else [])]}
        data = {"path": "loans.csv"} | sections.pop("data", {})
        config = {"name": "Book", "data": data, "target": target, "features": inputs, "tree": {"max_leaves": 8}}
        Path("c.yaml").write_text(json.dumps(config | sections))
        cli("run", "c.yaml", "--out", OUT, "--quick")
        self.terminal = cli.stdout
        self.summary = json.loads((OUT / "summary.json").read_text())
        self.page = chapter(OUT)
        cli("split", "c.yaml", "--out", "split.csv")
        self.split = pl.read_csv("split.csv")["sample"]
        frame = frame.with_columns(y=pl.col(target["column"]), w="w" if "weight" in data else 1)
        self.all = frame.select("y", "w")
        self.is_judged = self.split == sample
        self.cli = cli
        self.loans = self.scored(model)

    def scored(self, model):
        self.cli("score", OUT / model, "loans.csv", "--out", "scores.csv", "--overwrite")
        return pl.read_csv("scores.csv", infer_schema_length=None).hstack(self.all).filter(self.is_judged)


def mean(rows):
    return np.average(rows["y"], weights=rows["w"])


def interval(rows):
    """Jeffreys', on Kish's effective number of loans."""
    n = rows["w"].sum() ** 2 / (rows["w"] ** 2).sum()
    bad = mean(rows) * n
    low, high = stats.beta.interval(0.95, bad + 0.5, n - bad + 0.5)
    return low if bad else 0, high if bad < n else 1


def figures(rows):
    """The last four cells of a row of the table."""
    low, high = interval(rows)
    return [f"{len(rows):,}", f"{rows['y'].sum():,}", f"{mean(rows):.1%}", f"{100 * low:.1f} – {high:.1%}"]


def gini(rows):
    return f"{2 * roc_auc_score(rows['y'], rows['pd'], sample_weight=rows['w']) - 1:.2f}"


def mean_of_first(rows, share, *, by, descending=False):
    """Of that share of the weight, in order. Loans that tie at the margin count in part."""
    room = share * rows["w"].sum()
    total = 0
    left = room
    for _, tied in rows.sort(by, descending=descending).group_by(by, maintain_order=True):
        taken = min(tied["w"].sum(), left)
        total += taken * mean(tied)
        left -= taken
    return total / room


def check_the_decisions(run, *, subject, basis, rival):
    rows = run.loans
    approved = rows.filter(decision="approve")
    stopped = rows.filter(pl.col("decision") != "approve")
    share = {name: rows.filter(decision=name)["w"].sum() / rows["w"].sum() for name in ("approve", "refer", "decline")}
    held = (stopped["y"] * stopped["w"]).sum() / (rows["y"] * rows["w"]).sum()
    assert text_of(run.page, "claim") == (
        f"The {subject} declines {share['decline']:.1%} of loans and refers {share['refer']:.1%}, "
        f"which together hold {held:.1%} of defaults."
    )
    assert text_of(run.page, "evidence") == (
        f"The default rate falls from {mean(rows):.1%} to {mean(approved):.1%} among the loans that it approves. "
        f"The figures are of {len(rows):,} {basis}"
    )
    low, high = interval(approved)
    shown = tiles(run.page)
    assert shown["Approved"] == (f"{share['approve']:.1%}", f"{len(approved):,} of {len(rows):,} loans")
    assert shown["Default rate"] == (
        f"{mean(rows):.1%} → {mean(approved):.1%}",
        f"{rows['y'].sum():,} defaults become {approved['y'].sum():,}; 95% interval {low:.1%} to {high:.1%}",
    )
    assert shown["Ranking power (Gini)"][0] == gini(rows)

    by_rival = {}
    for name, model in rival.items():
        own = run.scored(model).with_columns(is_stopped=pl.col("decision") != "approve")
        by_rival[name] = mean_of_first(own, share["approve"], by=["is_stopped", "pd"])
    best = min(by_rival, key=by_rival.get)
    assert text_of(run.page, "exhibit").endswith(f"the best of the others is the {best}, with {by_rival[best]:.1%}.")


def check_the_findings(run, model):
    findings = run.summary["findings"]
    own = Counter(finding["status"] for finding in findings if finding["model"] in (model, None))
    others = sum(f["status"] in ("act", "review") for f in findings if f["model"] not in (model, None))
    expected = (
        f"{own['act']} to act on" if own["act"] else f"{own['review']} to review" if own["review"] else "No alerts"
    )
    assert tiles(run.page)["Findings"][0] == expected
    closing = text_of(run.page, "alerts")
    assert f"Checks passed: {own['pass']}. Not assessed: {own['not_assessed']}." in closing
    assert (f"Alerts on other models: {others}." in closing) == (others > 0)


def check_the_three_forms(run):
    """The first sheet and the terminal hold the page's words, and the figures of its table in the same order."""
    words = page_one_words(OUT)
    for other in (first_sheet_text(OUT), run.terminal.replace("Act:", "Act").replace("Review:", "Review")):
        assert not Counter(words) - Counter(other.split())
        flat = " ".join(other.split())
        landmarks = [text_of(run.page, name) for name in ("subject", "about", "claim", "evidence")]
        landmarks += [value for value, _ in tiles(run.page).values()]
        landmarks += [f" {row[-1]}" for row in table_rows(run.page)] + ["Before you sign"]
        place = 0
        for landmark in landmarks:
            place = flat.index(landmark, place)


@pytest.mark.parametrize("weights", [{}, {"weight": "w"}])
def test_a_tree_with_decisions_is_judged_on_the_later_loans(cli, weights):
    run = Run(cli, sample="oot", decisions=DECISIONS, **LATER | {"data": LATER["data"] | weights})
    basis = "later loans (September 2024 to December 2024), which played no part in the fit."
    basis += " Rates are weighted by w; counts are rows." if weights else ""
    check_the_decisions(run, subject="decision tree", basis=basis, rival={"scorecard": "scorecard.json"})
    assert (
        text_of(run.page, "about")
        == f"{len(run.split):,} booked loans, January 2024 to December 2024. Default: y is 1."
    )
    assert text_of(run.page, "subject") == f"For signature: the decision tree ({run.loans['rule_id'].n_unique()} rules)"

    adverse = pl.read_csv(OUT / "rules.csv").filter(pl.col("decision") != "approve")
    expected = []
    incomplete = run.loans.filter(pl.col("decision") != "approve")
    for rule, decision in adverse.select("rule_id", "decision").rows():
        expected.append([f"Rule {rule}", decision, *figures(run.loans.filter(rule_id=rule, decision=decision))])
        incomplete = incomplete.filter((pl.col("rule_id") != rule) | (pl.col("decision") != decision))
    expected.append(["Incomplete", "refer", *figures(incomplete)])
    assert [[name, *cells] for name, _, *cells in table_rows(run.page)] == expected
    check_the_findings(run, "tree")
    check_the_three_forms(run)


def test_a_strategy_is_judged_on_the_test_loans(cli):
    steps = {"policy": POLICY, "knockouts": {"max_rules": 2}, "strategy": ["policy", "knockouts", "scorecard"]}
    run = Run(cli, sample="test", model="strategy.json", decisions=DECISIONS, **steps)
    rivals = {"decision tree": "model.json", "scorecard": "scorecard.json"}
    check_the_decisions(run, subject="strategy", basis="test loans, which played no part in the fit.", rival=rivals)
    stopped = run.loans.filter(pl.col("decision") != "approve")
    expected = [
        [name.replace("knockout_", "Knock-out ").replace("scorecard", "Scorecard"), decision, *figures(rows)]
        for (name, decision), rows in stopped.group_by("decided_by", "decision")
    ]
    assert len(expected) >= 5
    assert sorted([name, *cells] for name, _, *cells in table_rows(run.page) if cells[1] != "0") == sorted(expected)
    check_the_findings(run, "strategy")
    check_the_three_forms(run)


def test_without_decisions_the_headline_is_the_riskiest_and_the_safest_fifth(cli):
    run = Run(cli, sample="test")
    rows = run.loans
    riskiest = mean_of_first(rows, 0.2, by="pd", descending=True)
    safest = mean_of_first(rows, 0.2, by="pd")
    assert text_of(run.page, "claim") == (
        f"The riskiest fifth of loans defaults at {riskiest:.1%}, and the safest fifth at {safest:.1%}."
    )
    assert text_of(run.page, "evidence").startswith(f"Of all loans, {mean(rows):.1%} default.")
    shown = tiles(run.page)
    assert shown["Default rate"] == (f"{mean(rows):.1%}", f"{rows['y'].sum():,} defaults in {len(rows):,} loans")
    assert shown["Safest to riskiest fifth"][0] == f"{safest:.1%} → {riskiest:.1%}"
    assert shown["Ranking power (Gini)"][0] == gini(rows)
    by_rule = rows.sort("rule_id").group_by("rule_id", maintain_order=True)
    expected = [[str(rule), f"{own['pd'][0]:.1%}", *figures(own)] for (rule,), own in by_rule]
    assert [[rule, *cells] for rule, _, *cells in table_rows(run.page)] == expected
    check_the_three_forms(run)


def test_an_amount(cli):
    run = Run(cli, sample="test", target={"column": "loss", "kind": "amount"})
    rows = run.loans
    highest = mean_of_first(rows, 0.2, by="prediction", descending=True)
    lowest = mean_of_first(rows, 0.2, by="prediction")
    assert text_of(run.page, "claim").endswith(f"averages {highest:,.0f}, and the lowest fifth {lowest:,.0f}.")
    shown = tiles(run.page)
    assert shown["Mean"] == (f"{mean(rows):,.0f}", f"{len(rows):,} loans")
    assert shown["Variation explained"][0] == f"{r2_score(rows['y'], rows['prediction']):.1%}"
    expected = []
    for _, own in rows.sort("rule_id").group_by("rule_id", maintain_order=True):
        low, high = stats.ttest_1samp(own["y"], 0).confidence_interval()
        expected.append(
            [f"{own['prediction'][0]:,.2f}", f"{len(own):,}", f"{mean(own):,.2f}", f"{low:,.2f} to {high:,.2f}"]
        )
    assert [row[2:] for row in table_rows(run.page)] == expected
    check_the_three_forms(run)


def test_classes(cli):
    run = Run(cli, sample="oot", target={"column": "size", "kind": "class"}, **LATER)
    rows = run.loans.with_columns(is_right=pl.col("prediction") == pl.col("y"))
    guess = run.all.filter(run.split == "train")["y"].mode().item()
    accuracy = rows["is_right"].mean()
    by_guessing = (rows["y"] == guess).mean()
    assert text_of(run.page, "claim") == (
        f"The rules predict {accuracy:.1%} of loans right, where always guessing {guess} gets {by_guessing:.1%}."
    )
    assert tiles(run.page)["Gain"][0] == f"{100 * (accuracy - by_guessing):+.1f}"
    found = rows.group_by("y").agg(pl.mean("is_right"))["is_right"]
    assert f"between {found.min():.1%} and {found.max():.1%}" in text_of(run.page, "exhibit")
    by_rule = rows.sort("rule_id").group_by("rule_id", maintain_order=True)
    expected = [[own["prediction"][0], f"{len(own):,}", f"{own['is_right'].mean():.1%}"] for _, own in by_rule]
    assert [row[2:] for row in table_rows(run.page)] == expected
    check_the_three_forms(run)
