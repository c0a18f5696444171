"""The runner-up splits' figures against counts from the rows, and the names of the nodes in rules.txt."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import loans, opened_loans, tiny_config

from riskrules.core.text import say
from riskrules.evaluate.tree_details import runners_up
from riskrules.pipeline.fitting import fit_loans

FRAME = loans(1500, odds=3).drop("job").with_columns(w=1.0 + pl.int_range(pl.len()) % 3)
OVERRIDES = [{"node": "root", "split": "months", "at": [60, 150], "blanks": "first"}]


def as_sql(words):
    """A printed condition on one number, as a validator would retype it."""
    text = say(words, "en")
    name = re.search(r"debt|late|months|noise", text).group()
    text = re.sub(rf"(\S+) < {name} <=", rf"{name} > \1 AND {name} <=", text)
    text = text.replace("has a value", "IS NOT NULL").replace("is missing", "IS NULL")
    return f"({text.replace('or missing', f'OR {name} IS NULL')})"


@pytest.mark.parametrize(
    "settings",
    [
        {"overrides": OVERRIDES},
        {"overrides": OVERRIDES, "data": {"weight": "w"}, "prune": {"method": "reduced_error"}},
        {"tree": {"algorithm": "guided"}, "prune": {"method": "reduced_error"}},
        {"tree": {"algorithm": "c45"}},
        {"target": {"kind": "amount"}, "data": {"weight": "w"}},
        {"target": {"kind": "class"}},
    ],
    ids=str,
)
def test_every_branch_of_every_option_counts_its_training_rows(settings):
    tree = {"max_depth": 2, "min_samples_leaf": 30} | settings.get("tree", {})
    kind = settings.get("target", {}).get("kind", "default")
    frame = FRAME if "data" in settings else FRAME.with_columns(w=1.0)
    with opened_loans(frame, **tiny_config(frame, **settings | {"tree": tree})) as opened:
        table = runners_up(fit_loans(opened))
    assert table["node"].n_unique() > 1
    assert not table["chosen"].all() or tree.get("algorithm") == "c45"

    connection = duckdb.connect()
    connection.register("loans", frame.to_arrow())
    paths = {"root": "true"}
    for row in table.iter_rows(named=True):
        where = f"{paths[row['node']]} AND {as_sql(row['condition'])}"
        if row["chosen"]:
            paths[f"{row['node']}.{row['branch']}".removeprefix("root.")] = where
        y, w = connection.sql(f"SELECT y, w FROM loans WHERE {where}").pl().to_numpy().T
        mean = np.average(y, weights=w)
        effective = w.sum() ** 2 / (w**2).sum()
        assert row["n"] == len(y)
        assert row[{"default": "rate", "amount": "mean", "class": "share_1"}[kind]] == pytest.approx(mean)
        if kind == "default":
            assert row["bad"] == y.sum()
            assert row["high"] == pytest.approx(stats.beta.ppf(0.975, *np.array([mean, 1 - mean]) * effective + 0.5))
        if kind == "amount":
            error = np.sqrt(np.average((y - mean) ** 2, weights=w) / (effective - 1))
            assert row["high"] == pytest.approx(mean + stats.t.ppf(0.975, effective - 1) * error)


def test_rules_txt_names_the_nodes_as_the_tree_sheet_does(run):
    result = run(FRAME.drop("w"), overrides=OVERRIDES, scorecard={"enabled": False})
    text = (result.folder / "rules.txt").read_text()
    assert re.findall(r"# node ([\w.]+)", text) == result.table("nodes")["node"].to_list()
    assert "else if 60 < months <= 150:  # node 2\n" in text
    page = (result.folder / "report.html").read_text()
    assert page.index("node by node") < page.index("Runner-up splits") < page.index("Cost-complexity pruning")
