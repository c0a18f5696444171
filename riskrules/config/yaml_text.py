"""YAML as dicts, lists and plain text, with the line of each key.

Scalars stay text, since only the schema can tell whether `no` or `010` is a word or a value of another type.
"""

from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError, nodes

from riskrules.config.fields import key_form
from riskrules.core.errors import InputError

MAX_VALUES = 100_000
MAX_NESTING = 20


class ParsedYaml(NamedTuple):
    value: Any
    places: dict[str, str]  # by dotted key, such as tree.max_depth: "file, line n"


def parse_yaml(content: bytes | str, name: str) -> ParsedYaml:
    """`name` is what places and errors call the content."""
    root = _compose(content, name)
    converter = _Converter(name)
    value = None if root is None else converter.value(root, path=())
    return ParsedYaml(value, converter.places)


def _compose(content: bytes | str, name: str) -> nodes.Node | None:
    try:
        return YAML(typ="safe", pure=True).compose(content)
    except RecursionError:
        raise InputError(f"{name} nests deeper than {MAX_NESTING} levels, the limit for a config.") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if mark is None:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
        raise InputError(
            f"{name}, line {mark.line + 1}: not valid YAML ({getattr(error, 'problem', '')}). "
            "Indent with spaces, put a space after each colon, "
            "and put values that hold : # % or \\ in single quotes."
        ) from None


class _Converter:
    """Turns YAML nodes into values. It counts them, since a few aliases can stand for billions."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.places: dict[str, str] = {}
        self.count = 0

    def value(self, node: nodes.Node, path: tuple[str, ...]) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or len(path) > MAX_NESTING:
            raise InputError(
                f"{self.name} unfolds to more than {MAX_VALUES:,} values or {MAX_NESTING} levels, the limits for a "
                "config. Check its aliases."
            )
        if isinstance(node, nodes.MappingNode):
            return self._mapping(node, path)
        if isinstance(node, nodes.SequenceNode):
            return [self._child(item, (*path, str(index)), _line(item)) for index, item in enumerate(node.value)]
        return None if str(node.tag).endswith(":null") else node.value

    def _child(self, node: nodes.Node, path: tuple[str, ...], line: int) -> Any:
        self.places[key_form(".".join(path))] = f"{self.name}, line {line}"
        return self.value(node, path)

    def _mapping(self, node: nodes.MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        line_of: dict[str, int] = {}
        for key_node, value_node in node.value:
            key = key_node.value
            line = _line(key_node)
            if not isinstance(key, str):
                raise InputError(f"{self.name}, line {line}: a key must be plain text. Put it in quotes.")
            if key in line_of:
                raise InputError(
                    f"{self.name}: '{key}' is given twice, on line {line_of[key]} and line {line}. Keep one."
                )
            line_of[key] = line
            value = self._child(value_node, (*path, key), line)
            if key == "<<" and isinstance(value, dict):  # YAML's merge key
                inherited = value
            else:
                own[key] = value
        return inherited | own


def _line(node: nodes.Node) -> int:
    return node.start_mark.line + 1
