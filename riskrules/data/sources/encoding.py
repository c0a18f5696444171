"""Which encoding a text file has."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl

from riskrules.core.errors import SettingError
from riskrules.core.text import spelling_key, visible
from riskrules.data.sources.content import Content
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.types.numbers import is_number
from riskrules.data.types.units import is_unit

# Unicode, and the code pages in which Windows saves a CSV file.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)
# Older Mac and DOS programs use these. They are rare, so they must fit far better to be chosen.
_RARE_ENCODINGS = ("mac-roman", "cp850", "cp866", "koi8-r")
_RARITY = 3.0
_SEARCHED_PIECES = 4
_SAMPLE_LINES = 2000
# The best reading must be this many times as likely as the next that gives other text.
_CLEAR_LEAD = 2.0
# Western languages have few accents, which the other Latin code pages read almost alike, so they never lead by much.
_WESTERN_LEAD = 1.2


@dataclass(frozen=True)
class Encoding:
    name: str
    # Where other encodings are about as likely: the characters that they read otherwise, and a word under each.
    doubtful: tuple[str, ...] = ()
    readings: str = ""

    def check(self, frame: pl.DataFrame, source: str) -> None:
        """A doubt stops the command only if it touches the columns in use."""
        if not self.doubtful:
            return
        texts = [pl.Series(frame.columns, dtype=pl.String), *frame]
        if any(cells.str.contains_any(list(self.doubtful)).any() for cells in texts):
            raise SettingError(
                "data.encoding",
                f"the text of {source} can be read in several ways: {self.readings}. Name the right one with "
                "--set data.encoding=NAME, or save the file as UTF-8.",
            )


def named_encoding(name: str) -> Encoding:
    try:
        "".encode(name)
    except LookupError:
        raise SettingError("data.encoding", f"'{name}' is unknown. Use utf-8, utf-16, gbk or cp1252.") from None
    return Encoding(codecs.lookup(name).name)


def find_encoding(content: Content, landmarks: Landmarks) -> Encoding:
    sample = _telling_bytes(content)
    texts = _readings(sample, _ENCODINGS + _RARE_ENCODINGS)
    # Statistics say little of a few words, but a known name, category or currency settles it.
    known = {name: _known_words(text, name, landmarks) for name, text in texts.items()}
    candidates = [name for name in texts if known[name] == max(known.values())]
    import chardet  # most files are UTF-8, and need not wait for it

    ranked = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=candidates,
        no_match_encoding=candidates[0],
        empty_input_encoding=candidates[0],
        compat_names=False,
    )
    likelihood = {}
    for found in ranked:
        name = found["encoding"] or candidates[0]
        likelihood[name] = found["confidence"] / (_RARITY if name in _RARE_ENCODINGS else 1)
    best, *others = sorted(likelihood, key=lambda name: -likelihood[name])
    lead = _WESTERN_LEAD if best == "cp1252" else _CLEAR_LEAD
    close = [best, *(name for name in others if likelihood[name] * lead > likelihood[best])]
    # A letter that stands alone gives the statistics nothing to judge.
    if sample and all(len(cell) == 1 for cell in sample.split()):
        close += candidates
    return _with_doubts(_readings(sample, close) or texts)


def _with_doubts(texts: dict[str, str]) -> Encoding:
    """The first of these encodings, and what the others would make of its characters."""
    encoding_of: dict[str, str] = {}
    for name, text in texts.items():
        encoding_of.setdefault(text, name)
    best, *rivals = encoding_of
    doubtful = {character for rival in rivals for character in set(best) - set(rival) if not character.isascii()}
    cells = zip(*(text.split("\n") for text in encoding_of), strict=False)
    words = next((words for words in cells if len(set(words)) > 1), ())
    shown = (f"{name} gives '{visible(word[:30])}'" for name, word in zip(encoding_of.values(), words, strict=False))
    return Encoding(encoding_of[best], tuple(sorted(doubtful)), ", ".join(shown))


def _telling_bytes(content: Content) -> bytes:
    """The distinct cells that are not ASCII, since the digits around them would drown their evidence."""
    start = content.start()
    if start.count(b"\0") > len(start) / 8 or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return start[: 4 * min(1024, len(start) // 4)]  # wide characters have no ASCII to leave out
    lines: list[bytes] = []
    unfinished = b""
    for piece in islice(content.pieces(), _SEARCHED_PIECES):
        if piece.isascii() and unfinished.isascii():
            unfinished = b""
            continue
        *whole, unfinished = (unfinished + piece).splitlines()
        lines += [line for line in whole if not line.isascii()]
        if len(lines) >= _SAMPLE_LINES:
            break
    else:
        lines.append(unfinished)
    # After a high byte, a bar may be the second half of a character.
    cells = re.split(rb'[,;\t"\n]|(?<![\x80-\xff])\|', b"\n".join(lines[:_SAMPLE_LINES]))
    return b"\n".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))


def _readings(sample: bytes, encodings: Iterable[str]) -> dict[str, str]:
    """The text under each encoding that can read the sample, which may end inside a character."""
    texts = {}
    for name in encodings:
        with suppress(UnicodeError):
            texts[name] = codecs.getincrementaldecoder(name)().decode(sample, final=b"\0" not in sample)
    return texts


def _known_words(text: str, encoding: str, landmarks: Landmarks) -> int:
    # A rare code page has its dash or its euro sign where others have a letter, so one character proves nothing.
    shortest = 2 if encoding in _RARE_ENCODINGS else 1
    cells = islice((cell for cell in re.split(r"[\n|]", text) if not cell.isascii() and len(cell) >= shortest), 500)
    return sum(spelling_key(cell) in landmarks.words or is_number(cell) or is_unit(cell) for cell in cells)
