"""A text file as UTF-8, in pieces of whole lines."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from riskrules.core.errors import InputError, SettingError
from riskrules.data.sources import limits
from riskrules.data.sources.content import Content

_HEAD_PIECE_BYTES = 2**17


def whole_lines(content: Content, encoding: str, piece_bytes: int) -> Iterator[bytes]:
    """The file as UTF-8, in pieces that end where a line does."""
    pieces: Iterable[bytes] = content.pieces(piece_bytes)
    if encoding not in ("utf-8", "utf-8-sig"):
        pieces = codecs.iterencode(codecs.iterdecode(pieces, encoding), "utf-8")
    rest = b""
    try:
        for number, piece in enumerate(pieces):
            if number == 0:
                piece = piece.removeprefix(codecs.BOM_UTF8)
            end = _end_of_last_row(piece, open_quotes=rest.count(b'"'))
            if end:
                yield _checked(rest + piece[:end])
                rest = piece[end:]
            else:
                rest += piece
            if len(rest) > limits.MAX_LINE:
                raise InputError(f"{content.name} has a line longer than {limits.MAX_LINE:,} characters, the limit.")
        # Old programs end a file with Ctrl-Z.
        if rest := rest.rstrip(b"\x1a"):
            yield _checked(rest if rest.endswith((b"\n", b"\r")) else rest + b"\n")
    except UnicodeError:
        raise SettingError(
            "data.encoding",
            f"{content.name} is not valid text in {encoding}. Name its encoding, such as gbk or cp1252.",
        ) from None


def _end_of_last_row(text: bytes, open_quotes: int) -> int:
    """Where the last whole row ends, or 0. `open_quotes` counts the quotes of the first row before this text."""
    # The very last byte may be the first half of a Windows line end.
    line_end = b"\n" if b"\n" in text else b"\r"
    searched = len(text) - 1 if line_end == b"\r" else len(text)
    last = text.rfind(line_end, 0, searched) + 1
    if b'"' not in text:
        return last
    # After an odd number of quotes, the line break is likely to be inside a cell. The parser has the last word.
    end = last
    quotes = open_quotes + text.count(b'"', 0, end)
    while quotes % 2 and last - end < limits.MAX_CELL and end:
        earlier = text.rfind(line_end, 0, end - 1) + 1
        quotes -= text.count(b'"', earlier, end)
        end = earlier
    return last if quotes % 2 or not end else end


def _checked(text: bytes) -> bytes:
    if not text.isascii():
        text.decode()  # raises unless it is UTF-8
    return text


def first_lines(content: Content, encoding: str, count: int) -> list[str]:
    lines = chain.from_iterable(map(bytes.splitlines, whole_lines(content, encoding, _HEAD_PIECE_BYTES)))
    if head := [line.decode() for line in islice(lines, count)]:
        return head
    raise InputError(f"{content.name} is empty. Check the path.")
