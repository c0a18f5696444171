"""Users' SQL conditions, run by DuckDB on a batch. A condition can read or write nothing else."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

from riskrules.core.errors import SettingError
from riskrules.core.text import T, plain_number
from riskrules.data.sources.names import resolve
from riskrules.data.types.code_words import stand_in_for
from riskrules.model.schema import without_codes
from riskrules.model.spec import CodeWord, Field

if TYPE_CHECKING:
    import duckdb

# A node of the syntax tree that DuckDB gives as JSON.
Node = dict[str, Any]

_ROW = "riskrules_row"
_NOT_ROW_BY_ROW = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "*", "PARAMETER": "a parameter"}
_EQUALITIES = (
    "COMPARE_EQUAL",
    "COMPARE_NOTEQUAL",
    "COMPARE_IN",
    "COMPARE_NOT_IN",
    "COMPARE_DISTINCT_FROM",
    "COMPARE_NOT_DISTINCT_FROM",
)
_NULL_TESTS = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL")
# Functions whose result or effect lies outside the row.
_BANNED_FUNCTION = re.compile(
    r"(?i)^(getenv|getvariable|current_\w+|now|today|version|sleep\w*|pg_\w+|random|setseed|\w*uuid\w*|nextval|write_log)$"
)


class ConditionFailed(SettingError):
    """DuckDB's own message, which can quote a cell."""


@dataclass(frozen=True, kw_only=True)
class SqlCondition:
    key: str  # the setting that holds it
    sql: str
    columns: dict[str, str]  # the name as written -> the table's
    texts: dict[str, list[str]]  # by the table's name: what the column is tested to be, or not to be
    # Where it reads number columns with code words: their stand-ins, by the name as written, and the SQL that is run.
    stand_ins: dict[str, list[float]] = field(default_factory=dict)
    sql_for_words: str | None = None

    @staticmethod
    def parse(key: str, sql: str, names: Sequence[str]) -> "SqlCondition":
        """Check that `sql` is one condition on a row of the columns `names`, and find those that it reads."""
        columns = {}
        try:
            nodes = list(_nodes_in(_one_condition(key, sql)))
        except RecursionError:
            raise SettingError(key, T("the condition is nested too deeply.")) from None
        for node in nodes:
            if banned := _banned_use(node):
                raise SettingError(key, f"{sql!r} uses {banned}. A condition may read only the columns of its own row.")
            if node.get("class") == "COLUMN_REF":
                written = ".".join(node["column_names"])
                columns[written] = resolve(key, written, names)
        used = set(columns.values())
        if len({name.lower() for name in used}) < len(used):
            raise SettingError(key, "uses two columns whose names differ only in case, which SQL cannot tell apart.")
        texts: dict[str, list[str]] = {}
        for written, text in _compared_texts(nodes):
            texts.setdefault(columns[written], []).append(text)
        return SqlCondition(key=key, sql=sql, columns=columns, texts=texts)

    def with_words(self, fields: Mapping[str, Field]) -> "SqlCondition":
        """A code word is no number, so it passes only a test that names it, as x = 'NoHit' does, or IS NOT NULL."""
        words = {written: fields[name].words for written, name in self.columns.items() if name in fields}
        words = {written: own for written, own in words.items() if own}
        if not words:
            return self
        tree = _syntax_tree(f"SELECT {self.sql}\n")
        for node in list(_nodes_in(tree)):
            _read_stand_ins(node, words)
        query = _parser_gives("json_deserialize_sql", json.dumps(tree))
        stand_ins = {written: [word.stand_in for word in own if word.stand_in] for written, own in words.items()}
        return replace(self, stand_ins=stand_ins, sql_for_words=query.removeprefix("SELECT "))

    def evaluate(self, frame: pl.DataFrame) -> pl.Series:
        """True, false or null for each row. NaN is a blank, as everywhere."""
        import duckdb

        try:
            (result,) = _run([self], frame)
        except duckdb.Error as error:
            raise ConditionFailed(self.key, f"{self.sql!r} cannot be run: {str(error).splitlines()[0]}") from None
        if not _is_a_test(result, frame):
            raise SettingError(
                self.key, f"{self.sql!r} is not true or false for each row. Add a comparison, as in > 0."
            )
        return result

    def inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The columns that the condition reads, under the names that it writes."""
        return _inputs(self.columns, frame)


def evaluate_all(conditions: Sequence[SqlCondition], frame: pl.DataFrame) -> list[pl.Series]:
    """What `evaluate` gives for each, from one query where it can: a policy may have hundreds of rules."""
    if len(conditions) > 1 and _agree_on_names(conditions):
        import duckdb

        with suppress(duckdb.Error):
            results = _run(conditions, frame)
            if all(_is_a_test(result, frame) for result in results):
                return results
    # One by one, an error names its rule.
    return [condition.evaluate(frame) for condition in conditions]


def _agree_on_names(conditions: Sequence[SqlCondition]) -> bool:
    """Whether no two read columns whose names differ only in case, which one query could not tell apart."""
    meanings = {(written.lower(), name) for own in conditions for written, name in own.columns.items()}
    return len(dict(meanings)) == len(meanings)


def _is_a_test(result: pl.Series, frame: pl.DataFrame) -> bool:
    return result.dtype == pl.Boolean and len(result) == len(frame)


def _run(conditions: Sequence[SqlCondition], frame: pl.DataFrame) -> list[pl.Series]:
    columns = {written: name for own in conditions for written, name in own.columns.items()}
    with_words = {written.lower(): codes for own in conditions for written, codes in own.stand_ins.items()}
    # DuckDB turns a long IN list into a join, after which rows come in any order.
    inputs = _inputs(columns, frame).with_row_index(_ROW)
    for written, stand_ins in with_words.items():
        cells = inputs[written]
        numbers = without_codes(cells, list(map(plain_number, stand_ins)))
        inputs = inputs.with_columns(numbers, cells.alias(_with_stand_ins(written)))
    items = [f"({own.sql_for_words or own.sql}\n) AS result_{number}" for number, own in enumerate(conditions)]
    with _sandbox() as connection:
        # Loaded first, since filters pushed into an Arrow scan follow other rules.
        connection.from_arrow(inputs.to_arrow()).create("loans")
        results = connection.sql(f"SELECT {', '.join(items)}, {_ROW} FROM loans").pl()
    if not results[_ROW].is_sorted():
        results = results.sort(_ROW)
    return results.drop(_ROW).get_columns()


def _inputs(columns: Mapping[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    if not columns:
        return pl.DataFrame({"row": pl.int_range(len(frame), eager=True)})  # a table needs a column
    inputs = {}
    for written, name in columns.items():
        cells = frame[name]
        inputs[written.lower()] = cells.fill_nan(None) if cells.dtype.is_float() else cells
    return pl.DataFrame(inputs).with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))


def _sandbox(**settings: int) -> "duckdb.DuckDBPyConnection":
    """An empty database that can reach no file, network, extension or Python variable."""
    import duckdb

    return duckdb.connect(
        config={
            "enable_external_access": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "2GB",
            "temp_directory": "",
            **settings,
            "lock_configuration": True,
        }
    )


@cache
def _parser(process: int) -> "duckdb.DuckDBPyConnection":
    """Opening a database takes far longer than parsing a rule. This one runs no user's SQL, and starts no thread."""
    return _sandbox(threads=1)


def _parser_gives(function: str, text: str) -> str:
    # Each thread needs a cursor of its own, and a forked process a database.
    with _parser(os.getpid()).cursor() as cursor:
        ((result,),) = cursor.execute(f"SELECT {function}(?)", [text]).fetchall()
    return str(result)


def _syntax_tree(query: str) -> Node:
    return json.loads(_parser_gives("json_serialize_sql", query))


@cache
def _plainest_select() -> Node:
    return _syntax_tree("SELECT 1")["statements"][0]["node"]


def _one_condition(key: str, sql: str) -> Node:
    """The syntax tree of `sql`, which must be one expression and no more."""
    # The line break ends any comment in the user's text.
    tree = _syntax_tree(f"SELECT {sql}\n")
    if tree["error"] and "Only SELECT" not in tree["error_message"]:
        raise SettingError(
            key,
            f"{sql!r} is not valid SQL: {tree['error_message']}. Write one condition, with text in single quotes "
            "and odd column names in double quotes.",
        )
    statements = tree.get("statements", ())
    is_one_expression = len(statements) == 1 and _selects_one_expression(statements[0]["node"])
    # It will be run in brackets, so it must parse in them too.
    if not is_one_expression or _syntax_tree(f"SELECT ({sql}\n)")["error"]:
        raise SettingError(key, f"{sql!r} must be one condition on the table's columns, such as amount > 1000.")
    return statements[0]["node"]["select_list"][0]


def _selects_one_expression(select: Node) -> bool:
    """Whether it differs from SELECT 1 only in its expression: no alias, FROM, UNION or other clause."""
    if any(select.get(clause) != value for clause, value in _plainest_select().items() if clause != "select_list"):
        return False
    expressions = select.get("select_list", ())
    return len(expressions) == 1 and not expressions[0]["alias"]


def _nodes_in(value: object) -> Iterator[Node]:
    """Every node of a syntax tree, parents first."""
    if isinstance(value, dict):
        yield value
        for child in value.values():
            yield from _nodes_in(child)
    elif isinstance(value, list):
        for child in value:
            yield from _nodes_in(child)


def _compared_texts(nodes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """Each column, as it is written, with each text that = or IN sets it against."""
    for node in nodes:
        if node.get("type") not in _EQUALITIES:
            continue
        operands = node.get("children") or [node["left"], node["right"]]
        columns = [".".join(operand["column_names"]) for operand in operands if operand["class"] == "COLUMN_REF"]
        values = [_constant(operand) for operand in operands if operand["class"] == "CONSTANT"]
        yield from ((column, value) for column in columns[:1] for value in values if isinstance(value, str))


def _with_stand_ins(written: str) -> str:
    """The name of a column's copy that holds the stand-ins. The column itself has NULL in their place."""
    return f"riskrules_coded_{written.lower()}"


def _read_stand_ins(node: Node, words: Mapping[str, Sequence[CodeWord]]) -> None:
    """If the node tests a column for NULL or for one of its `words`, change it to test the copy with stand-ins."""
    if node.get("type") not in (*_EQUALITIES, *_NULL_TESTS):
        return
    operands = node.get("children") or [node["left"], node["right"]]
    column = next((operand for operand in operands if operand["class"] == "COLUMN_REF"), None)
    written = ".".join(column["column_names"]) if column else ""
    if not column or written not in words:
        return
    reads_copy = node["type"] in _NULL_TESTS
    for operand in operands:
        text = _constant(operand) if operand["class"] == "CONSTANT" else None
        if isinstance(text, str) and (stand_in := stand_in_for(text, words[written])):
            operand.clear()
            operand.update(_one_condition("", f"'{plain_number(stand_in)}'"))
            reads_copy = True
    if reads_copy:
        column["column_names"] = [_with_stand_ins(written)]


def _constant(node: Node) -> object:
    """DuckDB 2 describes a literal by its text, where DuckDB 1 gave its value."""
    if "literal" in node:
        return node["literal"]["text"] if node["literal"]["kind"] == "STRING" else None
    return node["value"].get("value")


def _banned_use(node: Node) -> str | None:
    """How to name this node to the user, if it reaches beyond its row."""
    if node.get("class") in _NOT_ROW_BY_ROW:
        return _NOT_ROW_BY_ROW[node["class"]]
    function = node.get("function_name", "")
    return f"{function}()" if _BANNED_FUNCTION.match(function) else None
