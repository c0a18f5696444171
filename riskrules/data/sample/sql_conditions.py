"""Users' SQL conditions, run by DuckDB on a batch. A condition can read or write nothing else."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from riskrules.core.errors import SettingError
from riskrules.data.sources.names import resolve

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
# Functions whose result or effect lies outside the row.
_BANNED_FUNCTION = re.compile(
    r"(?i)^(getenv|getvariable|current_\w+|now|today|version|sleep\w*|pg_\w+|random|setseed|\w*uuid\w*|nextval|write_log)$"
)


@dataclass(frozen=True, kw_only=True)
class SqlCondition:
    key: str  # the setting that holds it
    sql: str
    columns: dict[str, str]  # the name as written -> the table's
    texts: dict[str, list[str]]  # by the table's name: what the column is tested to be, or not to be

    @staticmethod
    def parse(key: str, sql: str, names: Sequence[str]) -> "SqlCondition":
        """Check that `sql` is one condition on a row of the columns `names`, and find those that it reads."""
        columns = {}
        nodes = list(_nodes_in(_one_condition(key, sql)))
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

    def evaluate(self, frame: pl.DataFrame) -> pl.Series:
        """True, false or null for each row. NaN is a blank, as everywhere."""
        import duckdb

        # DuckDB turns a long IN list into a join, after which rows come in any order.
        inputs = self.inputs(frame).with_row_index(_ROW)
        try:
            with _sandbox() as connection:
                # Loaded first, since filters pushed into an Arrow scan follow other rules.
                connection.from_arrow(inputs.to_arrow()).create("loans")
                result = (
                    connection.sql(f"SELECT ({self.sql}\n) AS result, {_ROW} FROM loans").pl().sort(_ROW).to_series()
                )
        except duckdb.Error as error:
            raise SettingError(self.key, f"{self.sql!r} cannot be run: {str(error).splitlines()[0]}") from None
        if result.dtype != pl.Boolean or len(result) != len(frame):
            raise SettingError(
                self.key, f"{self.sql!r} is not true or false for each row. Add a comparison, as in > 0."
            )
        return result

    def inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The columns that the condition reads, under the names that it writes."""
        if not self.columns:
            return pl.DataFrame({"row": pl.int_range(len(frame), eager=True)})  # a table needs a column
        inputs = {}
        for written, name in self.columns.items():
            cells = frame[name]
            inputs[written.lower()] = cells.fill_nan(None) if cells.dtype.is_float() else cells
        return pl.DataFrame(inputs).with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))


def _sandbox() -> "duckdb.DuckDBPyConnection":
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
            "lock_configuration": True,
        }
    )


def _syntax_tree(query: str) -> Node:
    with _sandbox() as connection:
        ((tree,),) = connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    return json.loads(tree)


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
    plain = _syntax_tree("SELECT 1")["statements"][0]["node"]
    if any(select.get(clause) != value for clause, value in plain.items() if clause != "select_list"):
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
