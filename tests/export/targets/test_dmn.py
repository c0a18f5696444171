"""The DMN file must fit the schema, and feelin must find the model's outputs in it on awkward rows."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from awkward import (
    METADATA,
    MIXED_MODELS,
    ROOT,
    Mixed,
    assert_same,
    awkward_rows,
    expected_rows,
    random_card,
    random_tree,
)
from awkward_strategies import DERIVED_MODELS, as_applications, derived_model, exact_outputs, rows_with_operands
from code_words import word_answers, word_rows_with_ratio, word_strategy
from lxml import etree
from support import need, program

from riskrules import InputError, Model
from riskrules.export.targets.feel_cells import cell
from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule
from riskrules.model.schema import Category, Column
from riskrules.model.steps import AddPoints

pytestmark = [
    pytest.mark.filterwarnings("ignore:Rows that differ from a known category"),
    pytest.mark.xdist_group("dmn"),
]

FEEL = Path(__file__).parent / "feel"
MODELS = {
    **{f"tree {seed}": random_tree(seed) for seed in (0, 1, 4, 5)},
    "root": ROOT,
    **{f"card {seed}": random_card(seed) for seed in (0, 1, 4)},
    **MIXED_MODELS,
}


def installed(package):
    folder = FEEL / "node_modules" / package
    need(folder.is_dir(), f"{package} is not installed: run npm install --no-package-lock in {FEEL}")
    return folder


@pytest.fixture(scope="module")
def schema():
    return etree.XMLSchema(file=str(installed("dmn-moddle") / "resources/dmn/xsd/DMN13.xsd"))


@pytest.fixture(scope="module")
def evaluate():
    installed("feelin")
    command = [program("node"), FEEL / "evaluate.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as node:

        def results(text, rows, by_column=False):
            request = {"xml": text, "rows": rows, "byColumn": by_column}
            print(json.dumps(request, default=float), file=node.stdin, flush=True)
            answer = json.loads(node.stdout.readline())
            if "error" in answer:
                raise RuntimeError(answer["error"])
            return answer["results"]

        yield results


def feel_rows(count):
    """FEEL has no NaN and no infinity, and feelin has no integer wider than a double holds."""
    rows = awkward_rows(count, nan=False, infinite=False)
    return [row | {"big `one`": None} if abs(row["big `one`"] or 0) > 2**53 else row for row in rows]


def outputs_of(model, results, prefix=""):
    assert all(result[f"{prefix}input_error"] is None for result in results)
    return [[result[prefix + name] for name in model.output_types] for result in results]


def parsed(model, **naming):
    return etree.fromstring(Model(model).export("dmn", **naming).encode())


@pytest.mark.parametrize("name", MODELS)
def test_feelin_gives_the_models_outputs(name, evaluate):
    model = MODELS[name]
    rows = feel_rows(1500 if "tree" in name else 500)
    results = evaluate(Model(model).export("dmn"), rows)
    assert_same(outputs_of(model, results), expected_rows(model, rows))


@pytest.mark.parametrize("name", ["tree 0", "card 0", "mixed"])
def test_the_outputs_are_the_same_where_tables_hand_on_each_column(name, evaluate):
    model = MODELS[name]
    rows = feel_rows(200)
    results = evaluate(Model(model).export("dmn"), rows, by_column=True)
    assert_same(outputs_of(model, results), expected_rows(model, rows))


def test_a_card_of_sixty_columns_is_evaluated(wide_card, wide_rows, evaluate):
    text = Model(wide_card).export("dmn")
    assert " + points_" not in text  # Drools stalls on a long chain
    expected = Model(wide_card).score(pl.DataFrame(wide_rows)).drop("id").rows()
    assert_same(outputs_of(wide_card, evaluate(text, wide_rows)), expected)


def test_a_wrong_cell_is_noticed(evaluate):
    text = Model(MODELS["card 0"]).export("dmn")
    with pytest.raises(RuntimeError, match="2 rules of .* hold"):
        evaluate(text.replace("<text>&gt; ", "<text>&gt;= "), feel_rows(500))


@pytest.mark.parametrize("name", MODELS)
def test_the_file_fits_the_schema_and_draws_every_element(name, schema):
    root = parsed(MODELS[name])
    schema.assertValid(root)
    drawn = [shape.get("dmnElementRef") for shape in root.iter("{*}DMNShape", "{*}DMNEdge")]
    elements = root.iter("{*}inputData", "{*}decision", "{*}informationRequirement")
    assert sorted(drawn) == sorted(element.get("id") for element in elements)


def test_the_schema_refuses_a_wrong_file(schema):
    root = parsed(ROOT)
    root.find(".//{*}decisionTable").set("hitPolicy", "SUM")
    assert not schema.validate(root)


def test_a_tree_is_one_table_whose_cells_decide(evaluate):
    tree = replace(random_tree(1, leaves=4), required={}, grades=())
    root = parsed(tree)
    table = root.find("{*}decision[@name='rules_table']/{*}decisionTable")
    assert table.get("hitPolicy") == "UNIQUE"
    assert [output.get("label") for output in table.iter("{*}output")] == ["rule_id", "pd", "score", "decision by rule"]
    shown = [[json.loads(entry[0].text) for entry in row.iter("{*}outputEntry")] for row in table.iter("{*}rule")]
    assert shown == [
        [rule.values[name] for name in ("rule_id", "pd", "score", "decision")] for rule in tree.table.rules
    ]

    for row in table.iter("{*}rule"):
        row[-1][0].text = '"edited"'
    results = evaluate(etree.tostring(root, encoding="unicode"), feel_rows(20))
    assert {result["decision"] for result in results} == {"edited"}


def test_no_row_of_dashes_follows_a_negation_on_one_column(wide_card):
    """Drools' validator fails such a table."""
    tables = [table for card in (MODELS["card 4"], wide_card) for table in parsed(card).iter("{*}decisionTable")]
    on_one_column = [table for table in tables if len(table.findall("{*}input")) == 1]
    cells = [[entry[0].text for entry in table.iter("{*}inputEntry")] for table in on_one_column]
    negating = [own for own in cells if any(text.startswith("not(") for text in own)]
    assert negating
    assert not any("-" in own for own in negating)


NUMBER = Column("x", "number", "float")
CODED = Column("x", "number", "float", special=(7.0, 10.0))
TEXT = Column("x", "category", "text", categories=tuple(Category(label, (label,)) for label in "abc"))


@pytest.mark.parametrize(
    ("column", "condition", "expected"),
    [
        (NUMBER, {"rest": True, "high": 5.0}, "<= 5"),
        (NUMBER, {"rest": True, "low": 5.0, "high": 10.0}, "(5..10]"),
        (NUMBER, {"rest": True, "low": 45.0, "missing": True}, "null, > 45"),
        (NUMBER, {"rest": True, "high": 1e-7}, "<= 0.0000001"),
        (NUMBER, {"rest": True, "missing": True}, "-"),
        (NUMBER, {"rest": True}, "not(null)"),
        (NUMBER, {}, None),
        (replace(NUMBER, blanks=("inf",)), {"rest": True}, "< 0, >= 0"),
        (replace(NUMBER, storage="integer"), {"rest": True, "high": 2.0**62}, f"<= {2**62}"),
        (CODED, {"rest": True, "low": 5.0, "high": 10.0}, "(5..7), (7..10)"),
        (CODED, {"rest": True, "high": 5.0, "listed": (1,)}, "<= 5, 10"),
        (TEXT, {"listed": (0, 1)}, '"a", "b"'),
        (TEXT, {"listed": (2,), "rest": True, "missing": True}, 'not("a", "b")'),
        (TEXT, {"listed": (2,), "rest": True}, 'not(null, "a", "b")'),
    ],
)
def test_cells_are_plain_unary_tests(column, condition, expected):
    assert cell(Condition("x", **condition), column) == expected


def test_production_names_and_the_prefix_are_used(evaluate, schema):
    card = MODELS["card 0"]
    production = {"class": "if", "debt/income": "dti", "order": "application", "score": "a.b <&>"}
    naming = {"prefix": "rr 1.", "columns": production}
    schema.assertValid(parsed(card, **naming))
    rows = feel_rows(100)
    renamed = [{production.get(name, name): value for name, value in row.items()} for row in rows]
    results = evaluate(Model(card).export("dmn", **naming), renamed)
    assert_same(outputs_of(card, results, prefix="rr 1."), expected_rows(card, rows))


def test_any_text_stays_text(evaluate, schema):
    texts = ["\x85", "a\r\nb", "\\n", "\\u0041", "]]>", "// /*", '" + "', "\u2028", "😀"]
    column = Column("a\n<b>", "category", "text", categories=tuple(Category(text, (text,)) for text in texts))
    conditions = [(Condition(column.name, listed=(position,)),) for position in range(len(texts))]
    rules = [
        Rule(title="A rule", conditions=own, values={"rate": None, "note": text, "is_manual": False})
        for own, text in zip([*conditions, ()], [*texts, None], strict=True)
    ]
    model = Mixed(METADATA, (column,), {"limits": tuple(rules)})
    schema.assertValid(parsed(model))
    results = evaluate(Model(model).export("dmn"), [{column.name: text} for text in texts])
    assert [result["note"] for result in results] == texts


@pytest.mark.parametrize("name", ["tree 0", "card 0"])
def test_an_absent_input_or_a_wrong_type_gives_only_an_error_that_names_it(name, evaluate):
    (row,) = feel_rows(1)
    wrong = [("class", "50"), ("order", ""), ("score", "high"), ("score", True), ("select", "1"), ("flag", "true")]
    wrong += [('住房 "type"', 1), ("flag", 1)]
    absent = [column.name for column in MODELS[name].inputs]
    rows = [row | {column: value} for column, value in wrong]
    rows += [{key: value for key, value in row.items() if key != column} for column in absent]
    messages = [f"Input '{column}' must be a " for column, _ in wrong] + [f"'{column}' is absent" for column in absent]

    results = evaluate(Model(MODELS[name]).export("dmn"), [*rows, None])
    for result, message in zip(results, [*messages, "is absent"], strict=True):
        assert list(result) == ["input_error"]
        assert message in result["input_error"]


def test_a_control_character_is_refused():
    with pytest.raises(InputError, match="cannot hold"):
        Model(replace(MODELS["card 0"], required={"order": "a\0"})).export("dmn")


def test_an_oblique_cut_is_refused():
    with pytest.raises(InputError, match="DMN adds in decimals.*oblique"):
        Model(random_tree(0, oblique=True)).export("dmn")


def test_a_step_on_a_sum_of_floats_is_refused(monkeypatch):
    monkeypatch.setattr(Mixed, "steps", (AddPoints(points=("loading",)),))
    with pytest.raises(InputError, match="adds in decimals.*'loading'"):
        Model(replace(MIXED_MODELS["sum"])).export("dmn")  # a copy, since a model keeps its output types


@pytest.mark.parametrize("name", DERIVED_MODELS)
def test_feelin_takes_derived_columns_as_inputs(name, evaluate, schema):
    model = derived_model(name)
    schema.assertValid(parsed(model))
    rows = rows_with_operands(40, nan=False, infinite=False)
    results = evaluate(Model(model).export("dmn"), as_applications(model, rows))
    assert_same(outputs_of(model, results), exact_outputs(model, rows))


def test_code_words_are_read_among_numbers(evaluate):
    model = word_strategy().content
    rows = word_rows_with_ratio()[1::2]  # each cell once, since feelin is slow
    *results, refused = evaluate(Model(model).export("dmn"), [*rows, rows[0] | {"bureau": "Frozen"}])
    assert_same(outputs_of(model, results), word_answers().rows()[1::2])
    assert "a word that the contract lists" in refused["input_error"]
