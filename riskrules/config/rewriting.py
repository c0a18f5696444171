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

from ruamel.yaml import nodes, reader

from riskrules.config.fields import key_form
from riskrules.config.schema import Config
from riskrules.config.yaml_source import YamlSource, is_block, is_empty
from riskrules.config.yaml_writing import holds_records, item_lines, on_one_line, setting_lines
from riskrules.core.text import spelling_key

Settings = dict[str, Any]
Entry = tuple[nodes.Node, nodes.Node]  # a key and its value

_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True, kw_only=True)
class _Splice:
    start: int
    stop: int
    text: str


def rewritten(content: bytes, old: Config, new: Config) -> bytes:
    """`content` is the file that gave `old`. Where it uses anchors, the result may not give `new`, so check it."""
    before = _settings(old)
    after = _settings(new)
    if before == after:
        return content
    encoding = reader.Reader(content).encoding or "utf-8"
    text = content.decode(encoding)
    line_end = next(iter(_LINE_END.findall(text)), "\n")
    source = YamlSource(_LINE_END.sub("\n", text).removesuffix("\n") + "\n")
    return _Rewriter(source).with_settings(before, after).replace("\n", line_end).encode(encoding)


def written_afresh(config: Config) -> bytes:
    return "".join(setting_lines(key, value, indent=0) for key, value in _settings(config).items()).encode()


def _settings(config: Config) -> Settings:
    """Those that differ from their defaults, with a column's bins as a plain list where that says it all."""
    settings = config.model_dump(mode="json", exclude_defaults=True)
    bins = settings.get("scorecard", {}).get("bins", {})
    for name, own in bins.items():
        if list(own) == ["cuts"] or (list(own) == ["groups"] and own["groups"]):
            bins[name] = own.get("groups") or own["cuts"]
    return settings


class _Rewriter:
    """Goes down the text's nodes beside the old and the new settings, to the smallest parts that differ."""

    def __init__(self, source: YamlSource) -> None:
        self.source = source

    def with_settings(self, old: Settings, new: Settings) -> str:
        text = self.source.text
        parts = []
        done = 0
        # Of two additions at one place, the one to the inner section is found first, and the sort keeps that order.
        for splice in sorted(self._changes(self.source.root, old, new), key=lambda own: (own.start, own.stop)):
            parts += [text[done : splice.start], splice.text]
            done = splice.stop
        return "".join([*parts, text[done:]])

    def _changes(self, node: nodes.Node, old: Any, new: Any) -> Iterator[_Splice]:
        if old == new:
            return
        if is_block(node) and isinstance(new, dict):
            yield from self._section_changes(node, old or {}, new)
        elif is_block(node):
            yield from self._list_changes(node, old, new)
        else:
            start = node.start_mark.index
            stop = self.source.end(node)
            yield _Splice(start=start, stop=stop, text=self._on_one_line(node, old, new))
            yield self._after(node, self._comment_lines(start, stop, indent=0))

    def _section_changes(self, section: nodes.Node, old: Settings, new: Settings) -> Iterator[_Splice]:
        indent = section.value[0][0].start_mark.column
        added = ""
        for key in _changed_keys(old, new):
            entry = _entry(section, key)
            if entry is None:
                added += setting_lines(key, new[key], indent=indent) if key in new else ""
                continue
            key_node, value = entry
            if key in new and _can_change_in_place(value, old.get(key), new[key]):
                yield from self._changes(value, old.get(key), new[key])
            elif key not in new and _states_a_default(value, old[key]):
                yield from self._changes(value, old[key], {})
            else:
                lines = setting_lines(key_node.value, new[key], indent=indent) if key in new else ""
                yield self._in_place_of(key_node.start_mark.index, self.source.end_of_entry(*entry), lines)
        yield self._after(section, added)

    def _list_changes(self, sequence: nodes.Node, old: list[Any], new: list[Any]) -> Iterator[_Splice]:
        items = sequence.value
        first_dash = self.source.dash_before(items[0])
        top = self.source.line_start(first_dash)
        for before, after in _aligned(old, new):
            pairs = [(items[i], old[i], new[j]) for i, j in zip(before, after, strict=False)]
            if len(before) == len(after) and all(_can_change_in_place(*pair) for pair in pairs):
                for pair in pairs:
                    yield from self._changes(*pair)
                continue
            lines = item_lines((new[j] for j in after), indent=first_dash - top)
            yield (
                self._after(items[before.start - 1], lines)
                if before.start
                else _Splice(start=top, stop=top, text=lines)
            )
            for i in before:
                yield self._in_place_of(self.source.dash_before(items[i]), self.source.end(items[i]), "")

    def _after(self, node: nodes.Node, lines: str) -> _Splice:
        place = self.source.next_line(self.source.end(node))
        return _Splice(start=place, stop=place, text=lines)

    def _in_place_of(self, start: int, end: int, lines: str) -> _Splice:
        """Replaces the lines of this span, and keeps their comments."""
        line_start = self.source.line_start(start)
        stop = self.source.next_line(end)
        # The first key of an item shares its line with the dash, which must stay.
        dash = self.source.text[line_start:start].rstrip()
        comments = self._comment_lines(start, stop, indent=start - line_start)
        return _Splice(start=line_start, stop=stop, text=(dash and f"{dash}\n") + comments + lines)

    def _comment_lines(self, start: int, stop: int, *, indent: int) -> str:
        return "".join(f"{' ' * indent}{comment}\n" for comment in self.source.comments(start, stop))

    def _on_one_line(self, node: nodes.Node, old: Any, new: Any) -> str:
        """In a mapping, what has not changed stays as it was typed."""
        if not (isinstance(node, nodes.MappingNode) and isinstance(new, dict)):
            return on_one_line(new)
        old = old or {}
        text = self.source.text
        typed = {entry: text[entry[0].start_mark.index : self.source.end(entry[1])] for entry in node.value}
        added = []
        for key in _changed_keys(old, new):
            entry = _entry(node, key)
            if key not in new:
                typed.pop(entry, None)
            elif entry:
                key_node, value = entry
                typed[entry] = f"{on_one_line(key_node.value)}: {self._on_one_line(value, old.get(key), new[key])}"
            else:
                added.append(f"{on_one_line(key)}: {on_one_line(new[key])}")
        return "{" + ", ".join([*typed.values(), *added]) + "}"


def _changed_keys(old: Settings, new: Settings) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _states_a_default(node: nodes.Node, old: Mapping[str, Any]) -> bool:
    """Whether it is a section with more keys than its settings. Those stay when the settings go."""
    if not isinstance(node, nodes.MappingNode):
        return False
    return len(node.value) > sum(_entry(node, key) is not None for key in old)


def _can_change_in_place(node: nodes.Node, old: Any, new: Any) -> bool:
    """Not where the file has a short form, such as one value for a list, nor where a list of records needs lines."""
    if isinstance(new, dict):
        return isinstance(node, nodes.MappingNode) and (bool(new) or not is_block(node))
    if isinstance(new, list) and is_block(node):
        return isinstance(node, nodes.SequenceNode) and bool(new) and len(old or ()) == len(node.value)
    return not (is_block(node) or is_empty(node) or holds_records(new))


def _entry(mapping: nodes.Node, key: str) -> Entry | None:
    """However the file spells the key."""
    for form in (str, spelling_key, key_form):
        for entry in mapping.value:
            if form(entry[0].value) == form(key):
                return entry
    return None


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[range, range]]:
    """Runs of old items, each with the new ones in their place. A record is known by its first value."""

    def identity(item: Any) -> str:
        return json.dumps(next(iter(item.values()), None) if isinstance(item, dict) else item)

    matcher = difflib.SequenceMatcher(a=list(map(identity, old)), b=list(map(identity, new)), autojunk=False)
    for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        yield range(old_start, old_stop), range(new_start, new_stop)
