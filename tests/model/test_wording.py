"""The printed words of a rule, read back by a reader of the tests' own, select exactly the model's rows."""

import math
import random
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from rule_reader import Reader
from support import loans, opened_loans, tiny

import riskrules
from riskrules.core.text import say, shortened
from riskrules.export.sql.contract import expectation
from riskrules.model.condition import Condition, all_hold
from riskrules.model.schema import Category, Column, Term, encode
from riskrules.model.spec import CodeWord
from riskrules.model.wording import bin_words, numbers, range_label, rule_words, rules
from riskrules.pipeline.fitting import fit_loans

BLANK_CODE = -999
NAMES = [
    *("car", "small_business", "自有", "a, b", 'say "no"', "x or y", "x and y", "†", "any other‡", "[a]", "b)", "a\\"),
    *(
        "missing",
        "any other",
        "Other",
        "or",
        "tab\t\x7f\u200b",
        "缺失",
        "其他取值",
        "甲、乙",
        "甲 或 乙",
        "a < b",
        "{name}",
    ),
]
TITLES = [
    *("Late payments", "Income (net)", "负债率", "debt and income", "rent or own", "x > 5", "it is late", "a†", "b)"),
    *("missing", "7", "本金 且 利息", "状态 是 逾期", "line\nbreak", '"a"'),
]
CUTS = [-9, -1, 0, 0.07, 0.5, 0.6615, 1, 2, 3, 98, 54998, 1e-12, 1e21]


def categories(*labels):
    return tuple(Category(label, (label,)) for label in labels)


def number(name="x", **fields):
    return Column(name=name, kind="number", storage="float", **fields)


def category(*labels, name="x", **fields):
    return Column(name=name, kind="category", storage="text", categories=categories(*labels), **fields)


def some(rng, items):
    return tuple(item for item in items if rng.random() < 0.5)


def random_columns(rng):
    words = (CodeWord(("No hit",), stand_in=-9e15), CodeWord(("missing",), stand_in=-8e15))
    unseen = some(rng, [-8.0, 96.0])
    blanks = (str(BLANK_CODE), *(f"{code:g}" for code in unseen))
    codes = {"blanks": blanks, "unseen_codes": unseen}
    titled = [
        number("count", is_count=True, special=some(rng, [-9.0, 98.0]), **codes),
        number("share", unit="%", **codes),
        number("bureau", special=(-9.0, -9e15, -8e15), words=words, **codes),
        category(*rng.sample(NAMES, rng.randint(1, 7)), name="job", blanks=("", "Refused")),
        category(*rng.sample(NAMES, rng.randint(1, 6)), name="grade", is_ordered=True, blanks=("Refused",)),
        Column(name="product", kind="category", storage="integer", categories=categories("-1", "2", "30")),
    ]
    titles = rng.sample(TITLES, len(titled))
    columns = [
        *(replace(column, label=title) for column, title in zip(titled, titles, strict=True)),
        number("a", special=some(rng, [-9.0, 98.0]), **codes),
        number("b", blanks=blanks[:1]),
        number("(a - 0.5 * b)", terms=(Term(1, "a"), Term(-0.5, "b"))),
    ]
    return {column.name: replace(column, never_blank=rng.random() < 0.5) for column in columns}


def random_condition(rng, column):
    listed = some(rng, range(len(column.special or column.categories)))
    if column.is_ordered and listed and rng.random() < 0.7:
        listed = tuple(range(listed[0], listed[-1] + 1))
    condition = Condition(column.name, listed=listed, missing=rng.random() < 0.5, rest=rng.random() < 0.7)
    if not (column.is_number and condition.rest):
        return condition
    low, high = sorted(rng.sample([-1, 0, 0.5, 1, 1.5, 2] if column.is_count else CUTS, 2))
    return replace(condition, low=rng.choice([None, low]), high=rng.choice([None, high, high]))


def cells_to_try(column, conditions):
    """Blanks, codes, unknown categories, and the numbers on and beside each cut."""
    if not column.is_number:
        known = [column.typed(own.label) for own in column.categories]
        return [None, *known, *([77] if column.storage == "integer" else ["new", "missing", "any other", "Refused"])]
    cuts = {cut for own in conditions if own.column == column.name for cut in (own.low, own.high)} - {None}
    beside = [math.nextafter(cut, side) for cut in cuts for side in (-math.inf, math.inf)]
    codes = [code for code in (*column.special, *column.blank_codes) if code not in column.word_of]
    plain = [float(value) for value in (*cuts, *beside, *codes, -1, 0, 0.5, 1, 2, 700)]
    return [None, *column.word_of.values(), *map(str, plain)] if column.words else [None, *plain]


def rows_to_try(rng, columns, conditions, rows=40):
    cells = {name: cells_to_try(column, conditions) for name, column in columns.items() if not column.terms}
    rows = max(rows, *map(len, cells.values()))
    return pl.DataFrame({name: rng.sample(own * rows, rows - len(own)) + own for name, own in cells.items()})


def as_read(cell, column):
    return float(cell) if column.words and cell and cell not in column.word_of.values() else cell


def assert_words_select_the_rows(rng, rule_list, columns):
    frame = rows_to_try(rng, columns, [condition for rule in rule_list for condition in rule])
    values = encode(columns.values(), frame)
    titles = {name: column.label or name for name, column in columns.items()}
    rows = [{titles[name]: as_read(row[name], columns[name]) for name in row} for row in frame.to_dicts()]
    orders = {titles[own.name]: [level.label for level in own.categories] for own in columns.values() if own.is_ordered}

    blank_words = {"Refused"} & {word for column in columns.values() for word in column.blanks}

    for conditions in rule_list:
        expected = all_hold(conditions, columns, values, len(frame)).tolist()
        whole = rule_words(conditions, columns)
        footnotes = []
        short = shortened(whole, footnotes)
        for language in ("en", "zh"):
            at_table = Reader(language)
            for footnote in footnotes:
                at_table.learn(say(footnote, language))
            alone = Reader(language, orders=orders, called_missing=(BLANK_CODE, *blank_words))
            for reader, words in ((at_table, short), (alone, whole)):
                text = say(words, language)
                assert text.isprintable()
                assert list(map(reader.rule(text), rows)) == expected, text


def check_random_rules():
    rng = random.Random(0)
    for _ in range(30):
        columns = random_columns(rng)
        alone = [(random_condition(rng, column),) for column in [*columns.values(), *[columns["count"]] * 3]]
        together = [tuple(random_condition(rng, own) for own in rng.sample([*columns.values()], 2)) for _ in range(4)]
        assert_words_select_the_rows(rng, alone + together, columns)


def test_the_words_of_random_rules_select_their_rows():
    check_random_rules()


SLIPS = {
    "a mark without a blank": (rules, "_marks_blanks", lambda condition, column: column.never_blank),
    "no brackets": (rules, "_closed", lambda phrase, bracketed: phrase.words),
    "a code is not excepted": (numbers, "removed_codes", lambda condition, column: []),
    "no word on blank codes": (numbers, "_blank_code_footnotes", lambda condition, column: []),
    "no word on the codes in a sum": (numbers, "_term_codes", lambda terms, with_missing_codes: []),
    "any range is one count": (numbers, "single_count", lambda own, column: own.high if column.is_count else None),
    "float noise": (numbers, "cut_name", lambda column, cut: f"{cut * 100}%" if column.unit else str(cut)),
    "titles without quotes": (numbers, "column_name", lambda column: column.title),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_the_words_is_noticed(monkeypatch, slip):
    monkeypatch.setattr(*SLIPS[slip])
    monkeypatch.setattr(rules, "_condition_words", rules._condition_words.__wrapped__)  # without its cache
    with pytest.raises((AssertionError, AttributeError)):
        check_random_rules()


@pytest.mark.parametrize("kind", ["tree", "scorecard", "flags", "strategy"])
def test_the_words_of_fitted_rules_select_their_rows(kind):
    row = pl.int_range(pl.len())
    frame = loans(1200, odds=3).with_columns(
        debt=pl.format("{}%", "debt"),
        late=pl.when(row % 9 == 0).then(-9).otherwise("late"),
        job=pl.col("job").replace({"Self": "any other", "Sales": "a, b or c"}),
    )
    config = {
        "target": {"column": "y"},
        "data": {"missing": [BLANK_CODE]},
        "features": {"special": [-8, -9], "exclude": ["noise"]},
        "prune": {"method": "none"},
        "flags": {"max_rules": 5},
    }
    if kind == "strategy":
        config["knockouts"] = {"max_rules": 3, "max_decline": 0.2}
    model = riskrules.fit(frame, config, model=kind).content
    rule_list = [rule.conditions for table in model.tables for rule in table.rules if rule.conditions]
    assert rule_list
    assert_words_select_the_rows(random.Random(0), rule_list, model.column)


def both_forms(column, language="en", words=None, **condition):
    condition = Condition("x", **condition)
    whole = words(condition, column) if words else rule_words((condition,), {"x": column})
    return say(shortened(whole, []), language), say(whole, language)


JOBS = category("a", "b", "c", "Other")


@pytest.mark.parametrize(
    ("column", "condition", "short", "whole"),
    [
        (number(never_blank=True), {"low": 6, "missing": True}, "x > 6†", "x > 6 or missing"),
        (number(), {"low": 6, "missing": True}, "x > 6 or missing", None),
        (number(is_count=True), {"low": 0, "high": 1}, "x = 1", "0 < x <= 1"),
        (number(is_count=True), {"high": 0}, "x = 0", "x <= 0"),
        (number(unit="%"), {"low": 0.07, "high": 0.6615}, "7% < x <= 66.15%", None),
        (number(unit="%"), {"low": 1}, "x > 100%", None),
        (number(special=(-9,)), {"high": 67, "missing": True}, "x <= 67 (except code -9) or missing", None),
        (number(blanks=("-8",), unseen_codes=(-8,)), {"high": 5}, "x <= 5", "x <= 5 (except code -8)"),
        (number(unit="%", special=(98,)), {"low": 1.2, "listed": (0,)}, "x > 120% or code 98", None),
        (number(label="not employed"), {"low": 0}, '"not employed" > 0', None),
        (category("blank", "b"), {"listed": (0,), "rest": False}, 'x is "blank"', None),
        (category("3", "2", "1", is_ordered=True), {"listed": (1, 2), "rest": False}, "x is 2 or 1", None),
        (category("1", "2", "3", is_ordered=True), {"listed": (1, 2), "rest": False}, "x >= 2", None),
        (JOBS, {"listed": (0,)}, "x is a or any other‡", 'x is none of [b, c, "Other"]'),
        (JOBS, {"listed": (1, 2, 3), "missing": True}, "x is missing or is not a", None),
        (JOBS, {"listed": (0, 1), "missing": True, "rest": False}, "x is a, b or missing", None),
    ],
)
def test_the_forms(column, condition, short, whole):
    assert both_forms(column, **{"rest": True} | condition) == (short, whole or short)


def test_the_bin_of_other_values_says_what_else_it_takes():
    assert both_forms(JOBS, words=bin_words, rest=True) == ("any other value",) * 2
    assert both_forms(replace(JOBS, never_blank=True), words=bin_words, rest=True, listed=(0,), missing=True) == (
        "x is a or any other value†",
        "x is a, missing or any other value",
    )


@pytest.mark.parametrize(
    ("column", "condition", "label"),
    [
        (number(never_blank=True), {"rest": True, "high": 5, "missing": True}, "≤ 5"),
        (number(), {"rest": True, "low": 5, "high": 10, "missing": True}, "> 5 to 10, missing"),
        (number(never_blank=True), {"missing": True}, "missing"),
        (number(unit="%"), {"rest": True, "low": 0.5}, "> 50%"),
        (number(is_count=True, special=(98,)), {"rest": True, "low": 0, "high": 1, "listed": (0,)}, "1, code 98"),
        (category("debt_consolidation", "b", "c", "d"), {"listed": (0, 1, 2, 3)}, "debt_consol…, b +2"),
        (category("A", "B", "C", "D", is_ordered=True), {"listed": (1, 2, 3)}, "B to D"),
        (JOBS, {"rest": True}, "any other value"),
    ],
)
def test_labels_for_an_axis(column, condition, label):
    assert str(range_label(Condition("x", **condition), column)) == label


@pytest.mark.parametrize(
    ("training", "test", "never_blank", "is_count"),
    [
        (2.0, None, True, True),
        (2.0, -0.5, True, True),
        (math.nan, 2.0, False, True),
        (BLANK_CODE, 2.0, False, True),
        (-9, 2.0, True, True),
        (0.5, 2.0, True, False),
        (-1, 2.0, True, False),
    ],
)
def test_only_training_rows_say_what_a_column_held(training, test, never_blank, is_count):
    frame = pl.DataFrame(
        {
            "x": [0.0, 1.0] * 20 + [training, test],
            "y": [0, 1] * 21,
            "part": ["train"] * 41 + ["test"],
        },
        strict=False,
    )
    config = {
        "target": {"column": "y"},
        "data": {"missing": [BLANK_CODE]},
        "features": {"special": [-9]},
        "split": {"column": "part"},
        "prune": {"method": "none"},
    }
    with opened_loans(frame, **config) as opened:
        model = fit_loans(opened).tree
    column = model.column["x"]
    assert (column.never_blank, column.is_count) == (never_blank, is_count)
    assert ("Whole numbers from 0" in str(expectation(column, [model]))) == is_count


def test_rules_txt_has_the_marks_with_their_footnotes_and_scoring_tells_of_a_fraction():
    model = tiny({"x": np.repeat([0, 1, 2], 10), "y": np.repeat([0, 1, 0], 10)})
    text = str(model)
    assert "x = 1†" in text and "# † also takes a blank" in text and "a fraction is rounded up" in text
    assert model.rules[0]["rule"] == "0 < x <= 1 or missing"
    assert model.oddities(pl.DataFrame({"x": [0.5, -1, 1]})) == {"x": {"fraction": 1, "out of range": 1}}


def two_inputs(rows=3000):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 100, (2, rows)).round(1)
    return pl.DataFrame({"a": a, "b": b, "y": rng.random(rows) < np.where(a > b, 0.5, 0.05)})


def fitted_columns(frame, **sections):
    with opened_loans(frame, **sections) as rows:
        return fit_loans(rows).tree.column


def test_a_sum_quotes_each_name_that_could_be_read_as_arithmetic_and_tells_of_percentages(run):
    frame = two_inputs().with_columns(pl.format("{}%", "a"), pl.col("b") / 100)
    labels = {"a": {"label": "Rent or own"}, "b": {"label": "Income - rent"}}
    result = run(frame, features={"columns": labels}, tree={"algorithm": "oblique", "max_leaves": 2}, scorecard=False)
    text = (result.folder / "rules.txt").read_text()
    assert re.search(r'\("(Rent or own|Income - rent)" - ([\d.]+ \* )?"(Rent or own|Income - rent)"\) <= ', text)
    assert 'In a sum, "Rent or own" is a fraction' in text


@pytest.mark.parametrize(
    ("labels", "titles"),
    [
        ({"a": "Income", "b": "Income"}, {"Income (a)", "Income (b)"}),
        ({"a": "b"}, {"b (a)", "b"}),
        ({"a": "b", "b": "a"}, {"a", "b"}),
    ],
)
def test_no_two_columns_have_one_name_in_the_rules(labels, titles):
    columns = {name: {"label": label} for name, label in labels.items()}
    inputs = fitted_columns(two_inputs(), features={"columns": columns})
    assert {column.title for column in inputs.values()} == titles


def test_recurring_cuts_are_in_the_unit_of_the_rules(run):
    frame = two_inputs().with_columns(pl.format("{}%", "a"))
    result = run(frame, quick=False, scorecard=False, report={"bootstraps": 2}, challengers={"enabled": False})
    cuts = result.table("stable_cuts").filter(column="a")
    assert len(cuts) and cuts["cut"].to_list() == [f"a <= {100 * at:.10g}%" for at in cuts["at"]]


@pytest.mark.parametrize(
    ("cell", "wrong", "mended"),
    [
        ("999%", {"features": {"special": [999]}}, {"features": {"columns": {"a": {"special": [9.99]}}}}),
        ("-999%", {"data": {"missing": [-999]}}, {"data": {"missing": [-999, "-999%"]}}),
    ],
)
def test_a_code_that_is_written_as_a_percentage_is_not_fitted_as_a_number(cell, wrong, mended):
    has_code = pl.int_range(pl.len()) % 10 == 0
    frame = two_inputs().with_columns(a=pl.when(has_code).then(pl.lit(cell)).otherwise(pl.format("{}%", "a")))
    with pytest.raises(riskrules.InputError, match=f"'a' holds {cell}, which is read as"):
        fitted_columns(frame, **wrong)
    column = fitted_columns(frame, **mended)["a"]
    assert column.low >= 0 and column.high <= 1


def test_a_percentage_amid_the_others_is_no_code():
    frame = two_inputs().with_columns(pl.format("{}%", (pl.col("a") - 50).round()))
    assert (frame["a"] == "-9.0%").any()
    assert not fitted_columns(frame, features={"special": [-9, 50]})["a"].special
