import json
from pathlib import Path

import pytest

from riskrules import InputError
from riskrules.config import Config, load_config
from riskrules.config.reference import json_schema, reference_yaml

ROOT = Path(__file__).parents[2]
BASE = "data: {path: a.csv}\ntarget: {column: y}\n"


@pytest.fixture
def load(tmp_path):
    def go(text, *changes, encoding="utf-8"):
        (tmp_path / "c.yaml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "c.yaml", changes).config

    return go


def test_the_published_reference_and_schema_are_true():
    remedy = "run: python -m riskrules.config.reference config"
    assert (ROOT / "config/reference.yaml").read_text() == reference_yaml(), remedy
    assert json.loads((ROOT / "config/schema.json").read_text()) == json.loads(json_schema()), remedy
    defaults = Config.model_validate({"data": {"path": "loans.csv"}, "target": {"column": "overdue"}})
    assert load_config(ROOT / "config/reference.yaml").config == defaults
    assert all(load_config(path).config != defaults for path in (ROOT / "config/presets").iterdir())


def test_values_are_typed_by_the_schema(load):
    config = load(
        "target: {column: 2020, bad: [no, 010, 1.50], good: Yes}\n"
        "tree: {min_gain: 1e-3, max_depth: 010, max_leaves: None}\n"
    )
    assert (config.target.column, config.target.bad, config.target.good) == ("2020", ("no", "010", "1.50"), ("Yes",))
    assert (config.tree.min_gain, config.tree.max_depth, config.tree.max_leaves) == (0.001, 10, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_configs_as_people_type_them(load, encoding):
    typed = (
        "Target:\r\n  Column: 违约\r\nTree:\r\n  Max-Depth: 4\r\n  criterion: GINI\r\n"
        "split: {test: 25%}\r\nprune:\r\nexport: {dialects: PostgreSQL}\r\n"
    )
    clean = {
        "target": {"column": "违约"},
        "tree": {"max_depth": 4, "criterion": "gini"},
        "split": {"test": 0.25},
        "export": {"dialects": ["postgres"]},
    }
    assert load(typed, encoding=encoding) == load_config(clean).config


def test_set_changes_keys(load):
    config = load(
        BASE,
        "tree.max_depth=null",
        "target.bad=[no, 2]",
        "data.where=a > 1 and b = 'x: y'",
        "features.columns.Debt.special=-9",
    )
    assert config.tree.max_depth is None
    assert config.target.bad == ("no", "2")
    assert config.data.where == "a > 1 and b = 'x: y'"
    assert config.features.columns["Debt"].special == (-9,)
    with pytest.raises(InputError, match="--set: tree.depth: unknown key"):
        load(BASE, "tree.depth=3")


def test_a_set_path_starts_from_the_working_folder(load):
    assert load(BASE, "data.path=b.csv").data.path == str(Path.cwd() / "b.csv")
    with pytest.raises(InputError, match="--set: data.path: expected a valid string"):
        load(BASE, "data.path=[b.csv]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "tree:\n  max_dept: 3\n", r"c.yaml, line 4: tree.max_dept: unknown key. Did you mean 'max_depth'\?"),
        (BASE + "max_depth: 3\n", "line 3.*Did you mean 'tree.max_depth'"),
        (BASE + "tree:\n  max_depth: 3\n  max_depth: 4\n", "'max_depth' is given twice, on line 4 and line 5"),
        (BASE + "tree:\n  criterion: gin\n", "line 4.*'gin'.*Did you mean 'gini'"),
        (BASE + "split:\n  test: 30\n", "line 4: split.test.*30"),
        (BASE + "split: {out_of_time_from: 01/02/2020}\n", "year first"),
        (BASE + "tree:\n\tmax_depth: 3\n", "line 4: not valid YAML"),
        ("data: {path: a.csv}\n", "target.column: is required"),
        ("just words", "not a config"),
        (BASE + "tree: {criterion: squared_error}\n", "line 3: tree.criterion.*use entropy or gini"),
        (BASE + "tree: {algorithm: id3, criterion: gini}\n", "defined by entropy"),
        (BASE + "prune: {method: none, alpha: 0.1}\n", "belongs to cost_complexity"),
        (BASE + "split: {out_of_time_from: 2020-01-01}\n", "needs data.date"),
        (BASE + "decisions: {target_bad_rate: 0.1, decline_above: 0.3}\n", "give one of"),
        ("target: {column: y, kind: amount}\ntree: {algorithm: guided}\n", "good-or-bad outcome"),
        ("a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "aliases"),
        ("a: " + "[" * 3000 + "]" * 3000, "levels"),
        ("#" * 1_100_000, "the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_give_file_line_value_and_a_suggestion(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("day", ["2023-01-15", "2023/1/15", "15/01/2023", "1/15/2023", "15.01.2023", "Jan 15, 2023"])
def test_a_date_that_has_one_reading_is_read(day):
    given = {"data": {"date": "d"}, "target": {"column": "y"}, "split": {"out_of_time_from": day}}
    assert load_config(given).config.split.out_of_time_from.isoformat() == "2023-01-15"
