"""One applicant as a dict gets what a frame of that one row gets: its outputs, its warning or its refusal."""

import copy
import datetime
import enum
import math
import pickle
import random
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from awkward import METADATA, MIXED_MODELS, ROOT, random_card, random_mixed, random_tree
from awkward_strategies import DERIVED_MODELS, HOUSING, as_frame, derived_model, rows_with_operands
from code_words import word_applicants, word_strategy

import riskrules
from riskrules import InputError, Model
from riskrules.model.condition import Condition
from riskrules.model.derived import Derivations, Derived
from riskrules.model.expressions import Expression
from riskrules.model.nodes import Node, Tree
from riskrules.model.schema import Category, Column
from riskrules.model.tree import TreeModel
from riskrules.pipeline import applicant

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

KINDS = Path(__file__).parents[1] / "stored" / "format-1" / "kinds"
STORED = [path for path in sorted(KINDS.glob("*/*.json")) if path.stem != "summary"]
MODELS = {
    "tree": random_tree(0),
    "graded tree": random_tree(1),
    "oblique tree": random_tree(2, oblique=True),
    "large tree": random_tree(5, leaves=400),
    "root": ROOT,
    "card": random_card(0),
    "graded card": random_card(1),
    **MIXED_MODELS,
    "oblique mixed": random_mixed(5, oblique=True),
    **{name: derived_model(name) for name in DERIVED_MODELS},
}
EASTERN = datetime.timezone(datetime.timedelta(hours=10))
ODD_CELLS = [
    *(None, math.nan, pd.NA, pd.NaT, np.float32("nan"), np.datetime64("NaT", "ns"), math.inf, -math.inf),
    *(True, False, np.True_, 0, 1, 2, 10, -999, -8, 45, 0.0, -0.0, 1.0, 1.5, -2.5, 0.1, 1e300),
    *(2**53, 2**53 + 1, -(2**53) - 1, 2**63, 10**30),
    *(np.float32(0.1), np.float64(0.3), np.int8(2), np.int64(10), np.uint64(2**63 + 1), np.str_("Rent")),
    *(Decimal("0.1"), Decimal("45.00"), Decimal(2), Decimal(2**53 + 1)),
    *("", " ", "NA", "?", "1", "02", "10.0", "0.1", "1,234", "12%", "-999", "true", "Yes", "maybe", "inf"),
    *("0", "-0", "7", "45", "45.00", "-2.5", "96", "1.234", "0.30000000000000004", "1e3", " 10", "-998"),
    *("Rent", "rent", "RENT", "car", "Car", "never seen", "NoHit", "nohit", "unknown", b"Rent"),
    *("2011-01-31", "2011-02-30", "31/01/2011", "2011-01-31T23:59:59", "0001-01-01", "1900-01-01"),
    *(datetime.date(2011, 1, 31), datetime.date(1900, 1, 1), datetime.datetime(2011, 1, 31, 23, 59, 59)),
    *(pd.Timestamp("2011-02-01"), np.datetime64("2011-02-01T01:00", "ns"), datetime.timedelta(days=1)),
]


def one_row(cells):
    """Each column in the type that polars or numpy gives its cell."""

    def series(name, cell):
        if cell is pd.NA or cell is pd.NaT or cell is None or cell != cell:
            return pl.Series(name, [None])
        return pl.Series(name, np.array([cell]) if isinstance(cell, np.generic) else [cell])

    return pl.DataFrame([series(name, cell) for name, cell in cells.items()])


def outcome(model, given):
    """The outputs with their types, and the warnings; or that it is refused."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            scores = model.score(given)
        except InputError:
            return "refused"
    scores = scores if isinstance(scores, dict) else scores.row(0, named=True)
    return [(name, value, type(value)) for name, value in scores.items()], [str(own.message) for own in caught]


def assert_as_a_frame(model, cells):
    assert outcome(model, cells) == outcome(model, one_row(cells)), cells


def quiet_rows(model, rows):
    """Those without a near miss or a huge number, which would hide the compiled code behind the frame's."""
    return [row for row in rows if model._applicant_scorer.score(row, keep=(), prefix=None)[1] is None]


@pytest.fixture
def without_frames(monkeypatch):
    monkeypatch.delattr(applicant, "read_frame")


@pytest.mark.parametrize("name", MODELS)
def test_each_applicant_gets_the_outputs_of_its_row_in_a_frame(name):
    model = Model(MODELS[name])
    usual = {"big `one`": 0, HOUSING: "Rent", "purpose": "car"}
    rows = rows_with_operands(20) + [row | usual for row in rows_with_operands(60, seed=1, infinite=False)]
    assert [model.score(row) for row in rows] == model.score(as_frame(rows)).to_dicts()


@pytest.mark.parametrize("name", ["oblique tree", "card", "strategy with flags", "formulas"])
def test_an_odd_cell_is_scored_warned_of_or_refused_as_in_a_frame(name):
    model = Model(MODELS[name])
    rng = random.Random(name)
    rows = quiet_rows(model, rows_with_operands(60, infinite=False))
    for cell in ODD_CELLS:
        assert_as_a_frame(model, rng.choice(rows) | {rng.choice(model.inputs): cell})


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_model_scores_an_applicant_as_a_frame(path):
    model = riskrules.load(path)
    frame = pl.read_csv(KINDS / "table.csv", try_parse_dates=True).head(25)
    assert [model.score(row) for row in frame.to_dicts()] == model.score(frame).to_dicts()


def test_code_words_are_read_as_in_a_frame():
    for cell in [*word_applicants()["bureau"].unique(maintain_order=True), "nohit", 410, -9, 549.5, "many"]:
        assert_as_a_frame(word_strategy(), {"bureau": cell, "lines": 10})


def test_blank_codes_and_placeholder_dates_are_blanks_to_formulas():
    content = MODELS["formulas"]
    spec = replace(content.spec, missing=("7", "2011-01-31", "car"))
    model = Model(replace(content, metadata=replace(content.metadata, spec=spec)))
    cells = [
        {"amount": 7},
        {"amount": "7.0"},
        {"opened": datetime.date(2011, 1, 31)},
        {"opened": "2011-01-31"},
        {"purpose": "car"},
    ]
    for row in quiet_rows(model, rows_with_operands(30, infinite=False))[:3]:
        for cell in cells:
            assert_as_a_frame(model, row | cell)


def test_a_timestamp_counts_by_the_day_of_its_own_clock():
    model = Model(MODELS["formulas"])
    eastern = datetime.datetime(2011, 1, 1, 5, tzinfo=EASTERN)
    for row in quiet_rows(model, rows_with_operands(30, infinite=False)):
        for time in (eastern, eastern.astimezone(datetime.UTC)):
            assert model.score(row | {"applied at": time}) == model.score(row | {"applied at": time.date()})


def stump(column, left, right):
    nodes = (Node(0.2, children=(1, 2)), Node(0.4, condition=left), Node(0.1, condition=right))
    return Model(TreeModel(METADATA, (column,), Tree(nodes)))


def by_category(name, *labels):
    """The first label has a PD of 0.4, and all else 0.1."""
    column = Column(name, "category", "text", categories=tuple(Category(label, (label,)) for label in labels))
    others = tuple(range(1, len(labels)))
    return stump(column, Condition(name, listed=(0,)), Condition(name, listed=others, missing=True, rest=True))


class Housing(enum.Enum):
    RENT = "Rent"


@pytest.mark.parametrize(
    ("cell", "pd_"),
    [("Rent", 0.4), (np.str_("Rent"), 0.4), (Housing.RENT, 0.4), ("Boat", 0.1), (7, 0.1), (None, 0.1), (pd.NA, 0.1)],
)
def test_usual_categories_need_no_frame(without_frames, cell, pd_):
    assert by_category("home", "Rent", "Own").score({"home": cell})["pd"] == pd_


@pytest.mark.parametrize("name", ["large tree", "card", "flags", "strategy with tree", "formulas"])
def test_usual_numbers_and_dates_need_no_frame(without_frames, name):
    model = Model(MODELS[name])
    blanks = dict.fromkeys(model.inputs)
    cells = {"class": np.float32(0.5), "order": Decimal("1.5"), "score": "96", "select": 2, "opened": "2011-01-31"}
    assert model.score(blanks | cells) == model.score(one_row(blanks | cells)).row(0, named=True)


@pytest.mark.parametrize("settings", [{}, {"unit": "%", "high": 0.5}, {"decimal": ","}, {"low": 0, "high": 1}])
def test_a_number_as_text_is_read_as_training_read_its_own(settings):
    column = Column("rate", "number", "float", **settings)
    model = stump(column, Condition("rate", rest=True, high=2), Condition("rate", rest=True, missing=True, low=2))
    for text in ("1", "36", "36%", "1.5", "1,5", "1.500", "1,500", "2.0000", "yes"):
        assert_as_a_frame(model, {"rate": text})


def test_a_near_miss_that_a_formula_gives_is_warned_of():
    home = by_category("home", "Rent", "Own").content
    derived = Derived(name="home", expression=Expression("column", "text", value="given"), text="given")
    derivations = Derivations(derived=(derived,), operands=(Column("given", "category", "text"),))
    model = Model(replace(home, metadata=replace(METADATA, derivations=derivations)))
    assert "(home: 1)" in outcome(model, {"given": "rent"})[1][0]
    for text in ("Rent", "rent", "Boat", ""):
        assert_as_a_frame(model, {"given": text})


def test_a_near_miss_warns_every_time_at_the_callers_line():
    model = by_category("home", "Rent", "Own")
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"only in spelling .*\(home: 1\)") as caught:
            assert model.score({"home": "rent"})["pd"] == 0.1
        assert caught[0].filename == __file__


def test_text_in_a_model_stays_text(without_frames):
    text = "\"\"\"'''\n{{ 1 / 0 }}{% raw %}'] + 1 / 0 #\\"
    assert by_category(text, text, "Own").score({text: text})["pd"] == 0.4


def test_keys_are_found_as_the_columns_of_a_frame_are():
    model = by_category("home", "Rent", "Own")
    given = MappingProxyType({" HOME": "Rent", "ID": 7, "branch": "North", 3: [1, 2]})
    assert model.score(given, keep="Branch", prefix="new_") == {
        "id": 7,
        "Branch": "North",
        "new_rule_id": 1,
        "new_pd": 0.4,
        "new_score": 499,
    }
    assert list(model.score(given)) == ["id", "rule_id", "pd", "score"]


@pytest.mark.parametrize(
    ("given", "keep", "message"),
    [
        ({"hom": "Rent"}, (), "The applicant lacks the column 'home'.*'hom'"),
        (defaultdict(str), (), "The applicant lacks the column 'home'"),
        ({"home": "Rent"}, "branch", "The applicant lacks the column 'branch'"),
        ({"Home": "Rent", "HOME": "Own"}, (), "could be any of the columns"),
        ({"home": "Rent", "pd": 0.5}, "pd", "Two columns would be named"),
        ({"home": ["Rent", "Own"]}, (), "A dict is one applicant, but its 'home' holds a list"),
        ({"home": pl.Series(["Rent"])}, (), "holds a Series"),
        ({"home": 10**40}, (), "more than 38 digits"),
        ({"home": "\ud800"}, (), "no valid Unicode"),
    ],
)
def test_a_refusal_says_what_is_wrong(given, keep, message):
    with pytest.raises(InputError, match=message):
        by_category("home", "Rent", "Own").score(given, keep=keep)


def test_a_model_that_has_scored_can_be_copied_and_shared_by_threads():
    model = Model(MODELS["strategy with card"])
    rows = quiet_rows(model, rows_with_operands(60, infinite=False)) * 20
    expected = model.score(as_frame(rows)).to_dicts()
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(twin.score, rows)) == expected
