"""Slips that someone could make in deployed SQL, each as the whole text with that one slip."""

import re
from collections import Counter

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*)
      | (?P<guard>(?:t\.(?:"(?:[^"]|"")*"|`(?:[^`]|``)*`))\ (?:IS\ NULL|IS\ NOT\ NULL|(?:=|<>)\ 'NaN'::float8)
                | (?:NOT\ )?isnan\(t\."(?:[^"]|"")*"\))
      | (?P<exact_text>CAST\(CONVERT\((?P<field>\S+|t\.`[^`]*`)\ USING\ utf8mb4\)\ AS\ BINARY\))
      | (?P<text>E'(?:[^'\\]|\\.)*'|X'\w*'|'(?:[^']|'')*')
      | (?P<name>"(?:[^"]|"")*"|`(?:[^`]|``)*`|[A-Za-z_]\w*)
      | (?P<number>\d+(?:\.\d+)?(?:e[+-]?\d+)?)
      | (?P<operator><=|<>|<|>|=|\+)""",
    re.VERBOSE,
)
_OTHER_OPERATORS = {"<=": ["<"], "<": ["<="], ">": [">="], "=": ["<>"], "<>": ["="], "+": ["-"]}
_OTHER_WORDS = {"AND": ["OR"], "OR": ["AND"], "TRUE": ["FALSE"], "FALSE": ["TRUE"]}


def _replacements(token):
    text = token[0]
    if token["guard"]:
        # Without the guard, which is joined by AND if it is a denial and else by OR.
        return "guard", ["1 = 1" if re.search("NOT |<>", text) else "1 = 0"]
    if token["exact_text"]:
        return "guard", [token["field"]]
    if token["text"] and not text.startswith("X"):
        return "literal", [text[:-1] + "x'", text[0] + text[1:].swapcase()]
    if token["number"] and text.isdigit():
        return "number", [str(int(text) + 1), f"({int(text) - 1})"]
    if token["number"]:
        return "number", [repr(float(text) * 1.001), repr(float(text) * 0.999)]
    if text == "AND" and re.search(r"BETWEEN \d+ $", token.string[: token.start()]):
        return "operator", []
    return "operator", _OTHER_OPERATORS.get(text) or _OTHER_WORDS.get(text) or []


def mutations(sql, *, outputs, id_name):
    """Pairs of a kind of slip and the SQL with it. `outputs` and `id_name` are quoted as the SQL quotes them."""
    for token in _TOKEN.finditer(sql):
        kind, replacements = _replacements(token)
        for replacement in replacements:
            yield kind, sql[: token.start()] + replacement + sql[token.end() :]
    for name in outputs:
        yield "name", sql.replace(name, f"{name[:-1]}2{name[-1]}")
    for other_id in (f"t.{id_name} + 1", f"t.{id_name} + 10", f"-t.{id_name}", "ROW_NUMBER() OVER ()", "NULL + 0"):
        yield "id", sql.replace(f"t.{id_name}", f"{other_id} AS {id_name}", 1)


def answers(engine, sql):
    """With the columns' names."""
    cursor = engine.execute(sql)
    return [column[0] for column in cursor.description], Counter(map(tuple, cursor.fetchall()))


def fails_self_test(engine, script, sql):
    pasted = script[: script.index("-- >>>")] + sql + script[script.index("-- <<<") :]
    try:
        return engine.query(pasted)[0][0] == "FAIL"
    except engine.connection.Error:
        return True  # as when an output is missing
