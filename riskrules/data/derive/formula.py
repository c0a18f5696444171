"""A formula as it is written: its syntax tree, before any column is known. sqlglot is loaded only to read one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from riskrules.config import Config
from riskrules.core.errors import SettingError
from riskrules.core.text import plain_number, spelling_key
from riskrules.data.types.code_words import stand_in_for
from riskrules.model.spec import CodeWord

if TYPE_CHECKING:
    from sqlglot import exp

MAX_CHARACTERS = 50_000
TOO_DEEP = "is nested too deeply. Split it into several derived columns."
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True, kw_only=True)
class Formula:
    key: str  # the setting that holds it
    text: str
    syntax: "exp.Expression"
    names: tuple[str, ...]  # of the columns that it reads, as written
    date_names: tuple[str, ...]  # those of them that it can only read as dates

    def error(self, problem: str) -> SettingError:
        """`problem` continues a sentence that starts with the formula."""
        return _error(self.key, self.text, problem)

    def syntax_with_stand_ins(self, words: Mapping[str, Sequence[CodeWord]]) -> "exp.Expression":
        """Where =, <> or IN sets a column against one of its code `words`, the word's stand-in takes its place."""
        from sqlglot import exp

        if not any(words.values()):
            return self.syntax
        syntax = self.syntax.copy()
        for test in list(syntax.find_all(exp.EQ, exp.NEQ, exp.In)):
            operands = list(test.iter_expressions())
            own = [word for one in operands if isinstance(one, exp.Column) for word in words.get(written_name(one), ())]
            for text in (operand for operand in operands if operand.is_string):
                if stand_in := stand_in_for(text.name, own):
                    text.replace(exp.Literal.string(plain_number(stand_in)))
        return syntax


@lru_cache(maxsize=256)
def read_formula(key: str, text: str) -> Formula:
    from sqlglot import exp

    syntax = _syntax_tree(key, text)
    columns = [node for node in syntax.walk(bfs=False) if isinstance(node, exp.Column) and node.arg_key != "unit"]
    return Formula(
        key=key,
        text=text,
        syntax=syntax,
        names=tuple(dict.fromkeys(map(written_name, columns))),
        date_names=tuple(written_name(column) for column in columns if _is_read_as_date(column)),
    )


def derive_formulas(config: Config) -> dict[str, Formula]:
    """By the name of the derived column."""
    return {name: read_formula(f"derive.{name}", text) for name, text in config.derive.items()}


def outcome_formulas(config: Config) -> list[Formula]:
    """target.bad_when and then good_when, as far as they are given."""
    given = {"target.bad_when": config.target.bad_when, "target.good_when": config.target.good_when}
    return [read_formula(key, text) for key, text in given.items() if text]


def config_formulas(config: Config) -> list[Formula]:
    return [*derive_formulas(config).values(), *outcome_formulas(config)]


def derived_from(name: str, config: Config) -> list[str]:
    """The derived columns that read this one, directly or not."""
    reads = {own: set(map(spelling_key, formula.names)) for own, formula in derive_formulas(config).items()}
    found = [name]
    for source in found:
        found += [own for own in reads if spelling_key(source) in reads[own] and own not in found]
    return found[1:]


def written_name(column: "exp.Column") -> str:
    """A dot belongs to the name, as in credit.policy, since there is only one table."""
    return ".".join(part.name for part in column.parts)


def _is_read_as_date(column: "exp.Column") -> bool:
    from sqlglot import exp

    user = column.parent
    while isinstance(user, exp.Paren | exp.Coalesce | exp.Least | exp.Greatest):
        user = user.parent
    return isinstance(user, exp.DateDiff)


def _syntax_tree(key: str, text: str) -> "exp.Expression":
    from sqlglot import Dialect, ParseError, TokenError, exp

    if len(text) > MAX_CHARACTERS:
        raise _error(key, text, f"is longer than {MAX_CHARACTERS:,} characters, the limit. Shorten it.")
    advice = "Write one formula, with text in single quotes and odd column names in double quotes."
    try:
        trees = Dialect.get_or_raise("duckdb").parse_into(exp.Condition, text)
    except RecursionError:
        raise _error(key, text, TOO_DEEP) from None
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise _error(key, text, TOO_DEEP) from None
        near = error.errors[0].get("highlight") if error.errors else None
        place = f" near {near!r}" if near else ""
        raise _error(key, text, f"cannot be read{place}. {advice}") from None
    except (TokenError, AttributeError, IndexError, TypeError, ValueError):
        # sqlglot meets an open quote, or a function with too few arguments, with one of these.
        raise _error(key, text, f"cannot be read. {advice}") from None
    if len(trees) != 1 or not isinstance(trees[0], exp.Expression):
        raise _error(key, text, f"is not one formula. {advice}")
    return trees[0]


def _error(key: str, text: str, problem: str) -> SettingError:
    shown = text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
    return SettingError(key, f"{shown!r} {problem}")
