"""Writing changed settings into a config's text, so that all else stays as it was typed.

A round trip through ruamel.yaml would indent the file anew, and lose the comments that follow a removed key. So its
parser only says where each value stands, and the new text is put there.
"""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, nodes, reader, tokens

from riskrules.config.fields import key_form
from riskrules.config.schema import Config
from riskrules.core.text import number_spelling, plain_number, spelling_key

_INDENT = 2
_PLAIN_TEXT = re.compile(r"[^\W\d][\w .'<>=+*/()-]*(?<! )")


@dataclass(frozen=True, kw_only=True)
class _Splice:
    start: int
    stop: int
    text: str


def rewritten(content: bytes, old: Config, new: Config) -> bytes:
    """`content` is the file that gave `old`."""
    encoding = reader.Reader(content).encoding or "utf-8"
    text = content.decode(encoding)
    before = _settings(old)
    after = _settings(new)
    if before == after:
        return content
    # One more line break lets every value end in one, and ends a block of text that would run to the file's end.
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    return _Rewriter(text).with_settings(before, after).replace("\n", line_end).encode(encoding)


def _settings(config: Config) -> dict[str, Any]:
    """Those that differ from their defaults, with a column's bins as a plain list where that says it all."""
    settings = config.model_dump(mode="json", exclude_defaults=True)
    bins = settings.get("scorecard", {}).get("bins", {})
    for name, own in bins.items():
        if list(own) == ["cuts"] or (list(own) == ["groups"] and own["groups"]):
            bins[name] = own.get("groups") or own["cuts"]
    return settings


class _Rewriter:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root = YAML(typ="safe", pure=True).compose(text)
        # Whatever lies between the scalars, and begins with #, is a comment.
        self.bare = list(text)
        for token in YAML(typ="safe", pure=True).scan(text):
            if isinstance(token, tokens.ScalarToken):
                start, stop = token.start_mark.index, token.end_mark.index
                self.bare[start:stop] = text[start:stop].replace("#", " ")

    def with_settings(self, old: dict[str, Any], new: dict[str, Any]) -> str:
        splices = list(self._changes(self.root, old, new))
        parts = []
        done = 0
        # Of two additions at one place, the one to the inner section was found first, and the sort keeps that order.
        for splice in sorted(splices, key=lambda splice: (splice.start, splice.stop)):
            parts += [self.text[done : splice.start], splice.text]
            done = splice.stop
        return "".join([*parts, self.text[done:]])

    def _changes(self, node: nodes.Node, old: Any, new: Any) -> Iterator[_Splice]:
        if old == new:
            return
        if _is_block(node) and isinstance(new, dict):
            yield from self._mapping_changes(node, old or {}, new)
        elif _is_block(node):
            yield from self._sequence_changes(node, old, new)
        else:
            start, stop = node.start_mark.index, self._end(node)
            comments = self._comments(start, stop, indent=0)
            yield _Splice(start=start, stop=stop, text=self._in_flow(node, old, new))
            yield _Splice(start=self._line_after(node), stop=self._line_after(node), text=comments)

    def _mapping_changes(self, node: nodes.Node, old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Splice]:
        indent = node.value[0][0].start_mark.column
        added = ""
        for key in old | new:
            if old.get(key) == new.get(key):
                continue
            pair = _pair(node, key)
            if pair is None:
                added += _in_block(key, new[key], indent=indent) if key in new else ""
            elif key in new and _can_change_in_place(pair[1], old.get(key), new[key]):
                yield from self._changes(pair[1], old.get(key), new[key])
            elif (
                key not in new
                and isinstance(pair[1], nodes.MappingNode)
                and _is_block(pair[1])
                and _keeps_a_key(pair[1], old[key])
            ):
                yield from self._changes(pair[1], old[key], {})
            else:
                lines = _in_block(pair[0].value, new[key], indent=indent) if key in new else ""
                yield self._in_place_of(pair[0].start_mark.index, pair, lines, indent=indent)
        end = self._line_after(node)
        yield _Splice(start=end, stop=end, text=added)

    def _sequence_changes(self, node: nodes.Node, old: list[Any], new: list[Any]) -> Iterator[_Splice]:
        items = node.value
        dashes = [self._dash_before(item) for item in items]
        indent = dashes[0] - self._line_start(dashes[0])
        for before, after in _aligned(old, new):
            if len(before) == len(after) and all(
                map(
                    _can_change_in_place,
                    items[before.start :],
                    old[before.start : before.stop],
                    new[after.start : after.stop],
                )
            ):
                for i, j in zip(before, after, strict=True):
                    yield from self._changes(items[i], old[i], new[j])
                continue
            place = self._line_after(items[before.start - 1]) if before.start else self._line_start(dashes[0])
            yield _Splice(start=place, stop=place, text=_items([new[j] for j in after], indent=indent))
            for i in before:
                yield self._in_place_of(dashes[i], (items[i], items[i]), "", indent=indent)

    def _in_place_of(self, start: int, pair: tuple[nodes.Node, nodes.Node], lines: str, *, indent: int) -> _Splice:
        """Replaces the lines from `start` to the end of the pair, and keeps their comments."""
        stop = self._line_after(pair[0] if _is_empty(pair[1]) else pair[1])
        line_start = self._line_start(start)
        comments = self._comments(start, stop, indent=indent)
        # The first key of an item shares its line with the dash, which must stay.
        lead = self.text[line_start:start]
        return _Splice(
            start=line_start, stop=stop, text=(f"{lead.rstrip()}\n" if lead.strip() else "") + comments + lines
        )

    def _in_flow(self, node: nodes.Node, old: Any, new: Any) -> str:
        """On one line, with what has not changed as it was typed."""
        if isinstance(node, nodes.MappingNode) and isinstance(new, dict):
            old = old or {}
            changed = {key: _pair(node, key) for key in old | new if old.get(key) != new.get(key)}
            entries = {pair: self._source(pair[0].start_mark.index, pair[1]) for pair in node.value}
            for key, pair in changed.items():
                if key not in new:
                    entries.pop(pair, None)
                elif pair:
                    entries[pair] = f"{_flow(pair[0].value)}: {self._in_flow(pair[1], old.get(key), new[key])}"
                else:
                    entries[key] = f"{_flow(key)}: {_flow(new[key])}"
            return f"{{{', '.join(entries.values())}}}"
        return _flow(new)

    def _source(self, start: int, node: nodes.Node) -> str:
        return self.text[start : self._end(node)]

    def _comments(self, start: int, stop: int, *, indent: int) -> str:
        """Those in this span, each on a line of its own."""
        found = []
        while "#" in self.bare[start:stop]:
            first = self.bare.index("#", start)
            start = self.text.index("\n", first)
            found.append(f"{' ' * indent}{self.text[first:start]}\n")
        return "".join(found)

    def _end(self, node: nodes.Node) -> int:
        """Of its last value. The parser lets a block run on to the next key, through any comments."""
        if not _is_block(node):
            return len(self.text[: node.end_mark.index].rstrip())
        if isinstance(node, nodes.SequenceNode):
            return self._end(node.value[-1])
        key, value = node.value[-1]
        # An alias has the place of its anchor.
        return self._end(key) if _is_empty(value) else max(self._end(key), self._end(value))

    def _line_after(self, node: nodes.Node) -> int:
        return self.text.index("\n", self._end(node)) + 1

    def _line_start(self, index: int) -> int:
        start = self.text.rfind("\n", 0, index) + 1
        return start + self.text.startswith("\ufeff", start)

    def _dash_before(self, item: nodes.Node) -> int:
        dash = self.text.rfind("-", 0, item.start_mark.index)
        while "#" in self.bare[self._line_start(dash) : dash]:
            dash = self.text.rfind("-", 0, dash)
        return dash


def _is_block(node: nodes.Node) -> bool:
    return isinstance(node, nodes.CollectionNode) and not node.flow_style


def _is_empty(node: nodes.Node) -> bool:
    return bool(node.start_mark.index == node.end_mark.index)


def _keeps_a_key(section: nodes.Node, old: Mapping[str, Any]) -> bool:
    """Whether the section also states a default, which stays when its other settings go."""
    return len(section.value) > sum(_pair(section, key) is not None for key in old)


def _can_change_in_place(node: nodes.Node, old: Any, new: Any) -> bool:
    """Not where the file has a short form, such as one value for a list, nor where a list of records needs lines."""
    if isinstance(new, dict):
        return isinstance(node, nodes.MappingNode) and (bool(new) or not _is_block(node))
    if isinstance(new, list) and _is_block(node):
        return isinstance(node, nodes.SequenceNode) and bool(new) and len(old or ()) == len(node.value)
    return not (_is_block(node) or _is_empty(node) or _holds_records(new))


def _pair(mapping: nodes.Node, key: str) -> tuple[nodes.Node, nodes.Node] | None:
    """The key and its value, however the file spells the key."""
    for form in (str, spelling_key, key_form):
        for pair in mapping.value:
            if form(pair[0].value) == form(key):
                return pair
    return None


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[range, range]]:
    """The runs of old items that differ, each with the new ones in their place. A record goes by its first value."""

    def identity(item: Any) -> str:
        return json.dumps(next(iter(item.values()), None) if isinstance(item, dict) else item)

    matcher = difflib.SequenceMatcher(a=list(map(identity, old)), b=list(map(identity, new)), autojunk=False)
    for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        yield range(old_start, old_stop), range(new_start, new_stop)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _in_block(key: str, value: Any, *, indent: int) -> str:
    """A line for each setting of a section, and for each record of a list."""
    head = f"{' ' * indent}{_flow(key)}:"
    if isinstance(value, dict) and value:
        return f"{head}\n" + "".join(_in_block(own, item, indent=indent + _INDENT) for own, item in value.items())
    if _holds_records(value):
        return f"{head}\n{_items(value, indent=indent + _INDENT)}"
    return f"{head} {_flow(value)}\n"


def _items(values: list[Any], *, indent: int) -> str:
    return "".join(f"{' ' * indent}- {_flow(value)}\n" for value in values)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        return plain_number(value)
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _text(text: str) -> str:
    """In quotes only where it needs them. A config reads every scalar as text, so a cut needs none."""
    is_plain = _PLAIN_TEXT.fullmatch(text) and text.lower() not in ("null", "true", "false")
    if is_plain or number_spelling(text) == text:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else ascii(letter).strip("'") for letter in quoted)
