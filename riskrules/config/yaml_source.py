"""Where the keys, values and comments of a YAML text stand. Places are indices into the text."""

import re

from ruamel.yaml import YAML, nodes, tokens


def is_block(node: nodes.Node) -> bool:
    """Whether it is a mapping or a list that has a line for each entry, and no brackets."""
    return isinstance(node, nodes.CollectionNode) and not node.flow_style


def is_empty(node: nodes.Node) -> bool:
    """As after a key with nothing behind its colon."""
    return bool(node.start_mark.index == node.end_mark.index)


class YamlSource:
    """Each line of `text`, the last too, ends in a line feed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = YAML(typ="safe", pure=True).compose(text)
        # Outside the scalars, a # begins a comment; and outside both, a dash begins an item.
        letters = list(text)
        for token in YAML(typ="safe", pure=True).scan(text):
            if isinstance(token, tokens.ScalarToken):
                span = slice(token.start_mark.index, token.end_mark.index)
                letters[span] = re.sub("[#-]", " ", text[span])
        self._comments = [found.span() for found in re.finditer("#.*", "".join(letters))]
        self._structure = re.sub("#.*", lambda found: " " * len(found.group()), "".join(letters))

    def end(self, node: nodes.Node) -> int:
        """Of its last value. The parser lets a block run on to the next key, through any comments."""
        if not is_block(node):
            return len(self.text[: node.end_mark.index].rstrip())
        if isinstance(node, nodes.SequenceNode):
            return self.end(node.value[-1])
        return self.end_of_entry(*node.value[-1])

    def end_of_entry(self, key: nodes.Node, value: nodes.Node) -> int:
        # An alias has the place of its anchor, which lies before the key.
        return self.end(key) if is_empty(value) else max(self.end(key), self.end(value))

    def line_start(self, place: int) -> int:
        start = self.text.rfind("\n", 0, place) + 1
        return start + self.text.startswith("\ufeff", start)

    def next_line(self, place: int) -> int:
        return self.text.index("\n", place) + 1

    def dash_before(self, item: nodes.Node) -> int:
        return self._structure.rfind("-", 0, item.start_mark.index)

    def comments(self, start: int, stop: int) -> list[str]:
        """Those that begin in this span."""
        return [self.text[first:last] for first, last in self._comments if start <= first < stop]
