"""Delimited text as batches of text cells."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import clevercsv
import polars as pl

from riskrules.config.schema import Data
from riskrules.data.sources import limits
from riskrules.data.sources.content import PIECE_BYTES, Content
from riskrules.data.sources.csv_parser import OpenQuote, Parsed, Parser
from riskrules.data.sources.encoding import Encoding, find_encoding, named_encoding
from riskrules.data.sources.header import HEAD_ROWS, Header, find_header
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import matches
from riskrules.data.sources.raw import Raw, local, only
from riskrules.data.sources.skipped_lines import lines_to_skip, without_rows
from riskrules.errors import InputError, SettingError
from riskrules.text import T, Text, visible

_SEPARATORS = ",;\t| "
_SEPARATOR_NAMES = {"\t": T("tab"), " ": T("space")}
_SNIFFED_LINES = 30
_HEAD_PIECE_BYTES = 2**17
_PIECES_IN_A_BATCH = 4


def read_delimited(content: Content, data: Data, landmarks: Landmarks) -> Raw:
    encoding = named_encoding(data.encoding) if data.encoding else find_encoding(content, landmarks)
    lines = _first_lines(content, encoding.name, HEAD_ROWS + (data.header_row or 0))
    if "\0" in lines[0]:
        raise InputError(f"{content.name} is not a table in any format that riskrules reads. Save it as CSV.")
    separator = data.separator or _find_separator(content.name, lines, landmarks)
    skips_spaces = separator == " " or any(f'{separator} "' in line for line in lines[:2])
    parser = Parser(source=content.name, separator=separator, skips_spaces=skips_spaces)
    head_rows = parser.head("".join(f"{line}\n" for line in lines).encode())
    header = find_header(content.name, head_rows, landmarks, data.header_row)
    file = _File(content=content, encoding=encoding, parser=parser, header=header, landmarks=landmarks)
    skipped: Counter[str] = Counter()
    return Raw(
        content.name,
        pl.Schema(dict.fromkeys(header.names, pl.String)),
        local(lambda columns: file.frames(columns, skipped)),
        is_text=True,
        usual_decimal="." if separator == "," else None,
        notes=_notes(encoding, separator, header, head_rows),
        skipped=skipped,
        files=content.files,
    )


def _whole_lines(content: Content, encoding: str, piece_bytes: int) -> Iterator[bytes]:
    """The file as UTF-8, in pieces that end where a line does."""
    pieces: Iterable[bytes] = content.pieces(piece_bytes)
    if encoding not in ("utf-8", "utf-8-sig"):
        pieces = codecs.iterencode(codecs.iterdecode(pieces, encoding), "utf-8")
    rest = b""
    try:
        for number, piece in enumerate(pieces):
            piece = piece if number else piece.removeprefix(codecs.BOM_UTF8)
            end = _end_of_last_row(piece, open_quotes=rest.count(b'"'))
            if end:
                yield _checked(b"".join([rest, memoryview(piece)[:end]]))
            rest = piece[end:] if end else rest + piece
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
    # The very last byte may be the first half of a Windows line end.
    line_end = b"\n" if b"\n" in text else b"\r"
    last = text.rfind(line_end, 0, len(text) - (line_end == b"\r")) + 1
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


def _first_lines(content: Content, encoding: str, count: int) -> list[str]:
    lines = chain.from_iterable(map(bytes.splitlines, _whole_lines(content, encoding, _HEAD_PIECE_BYTES)))
    if head := [line.decode() for line in islice(lines, count)]:
        return head
    raise InputError(f"{content.name} is empty. Check the path.")


def _find_separator(source: str, lines: Sequence[str], landmarks: Landmarks) -> str:
    """The separator stands in the header between the names, which also shows where the titles end."""
    known = "|".join(re.escape(name.strip()) for name in sorted(landmarks.names, key=len, reverse=True))
    name_as_cell = re.compile(rf"""(?i)(?<![^{_SEPARATORS}"'])(?:{known or "(?!)"})(?![^{_SEPARATORS}"'])""")
    filled = [line.replace("\0", "").strip(" ") for line in lines if line.strip()]
    sample = [line[:2000] for line in filled[:_SNIFFED_LINES]]
    candidates = list(_SEPARATORS)
    if header := max(filter(name_as_cell.search, filled), key=lambda line: _header_fit(line, name_as_cell), default=""):
        sample = [line[:2000] for line in filled[filled.index(header) :][:_SNIFFED_LINES]]
        candidates = [separator for separator in candidates if separator in name_as_cell.sub("", header)]
    if not sample:
        raise InputError(f"{source} is empty. Check the path.")
    # With one candidate there is little to tell apart, and wide lines are slow to judge.
    dialect = clevercsv.Sniffer().sniff("\n".join(sample[: 1 if len(candidates) == 1 else None]), delimiters=candidates)
    if dialect is None:
        raise SettingError("data.separator", f"what separates the columns of {source} is unclear. Name it, as in ';'.")
    # A file of one column has none, and a control character leaves its lines whole.
    return dialect.delimiter or "\x1f"


def _header_fit(line: str, name_as_cell: re.Pattern[str]) -> tuple[int, bool]:
    """A title may mention a column too, but then between words."""
    names = {name.lower() for name in name_as_cell.findall(line)}
    rest = name_as_cell.sub("", line)
    return len(names), not rest.strip('" ') or any(separator in rest for separator in _SEPARATORS.strip(" "))


@dataclass(frozen=True, kw_only=True)
class _Piece:
    parsed: Parsed
    first_line: int  # counted from 1


@dataclass(frozen=True, kw_only=True)
class _File:
    content: Content
    encoding: Encoding
    parser: Parser
    header: Header
    landmarks: Landmarks

    def frames(self, columns: Sequence[str], skipped: Counter[str]) -> Iterator[pl.DataFrame]:
        """The loans in batches, at least one. `skipped` counts the other lines by kind."""
        skipped.clear()
        skipped["title"] = self.header.titles
        for number, (pieces, following) in enumerate(pairwise(chain(self._batches(), [None]))):
            assert pieces is not None
            frame = only(self._loans(pieces, is_first=number == 0, is_last=following is None, skipped=skipped), columns)
            self.encoding.check(frame, self.content.name)
            yield frame

    def _batches(self) -> Iterator[list[_Piece]]:
        """A short last batch joins the one before, so that a footer is judged beside loans."""
        pieces = self._pieces()
        batch = list(islice(pieces, _PIECES_IN_A_BATCH))
        while len(ahead := list(islice(pieces, 2))) == 2:
            yield batch
            batch = ahead + list(islice(pieces, _PIECES_IN_A_BATCH - 2))
        yield batch + ahead

    def _pieces(self) -> Iterator[_Piece]:
        first_line = 1
        unfinished = b""  # text that ended inside a quoted cell
        open_quote = None
        for text in _whole_lines(self.content, self.encoding.name, PIECE_BYTES):
            try:
                parsed = self.parser.parse(unfinished + text, self.header.names)
            except OpenQuote as error:
                open_quote = error
                unfinished += text
                if error.may_close:
                    continue
                break
            yield _Piece(parsed=parsed, first_line=first_line)
            first_line += parsed.lines
            unfinished = b""
        if open_quote and unfinished:
            raise InputError(
                f"{self.content.name}, line {first_line + open_quote.lines_before}, has a quote that is not closed or "
                "not doubled. Mend the cell."
            )

    def _loans(self, pieces: list[_Piece], *, is_first: bool, is_last: bool, skipped: Counter[str]) -> pl.DataFrame:
        above = self.header.rows if is_first else 0
        frame = pl.concat([piece.parsed.frame for piece in pieces]).slice(above)
        ragged: dict[int, tuple[_Piece, int]] = {}
        start = -above
        for piece in pieces:
            ragged |= {start + at: (piece, at) for at in piece.parsed.ragged if start + at >= 0}
            start += len(piece.parsed.frame)
        kinds = lines_to_skip(frame, self.landmarks, ragged=ragged.keys(), is_first=is_first, is_last=is_last)
        for piece, at in (place for position, place in ragged.items() if position not in kinds):
            raise InputError(
                f"{self.content.name}, line {piece.first_line + piece.parsed.line_of(at)}, has "
                f"{piece.parsed.ragged[at]} cells where the header has {frame.width}. Mend that line (is a separator "
                "unquoted, or the file cut short?), or set data.separator or data.header_row."
            )
        # Where the file holds nothing but inputs, a full row of empty cells is an applicant who gave none.
        if kinds and all(matches(name, self.landmarks.inputs) for name in frame.columns):
            kinds = {position: kind for position, kind in kinds.items() if kind != "empty" or position in ragged}
        skipped.update(kinds.values())
        return without_rows(frame, kinds)


def _notes(encoding: Encoding, separator: str, header: Header, head_rows: Sequence[Sequence[str]]) -> list[Text]:
    shown_separator = _SEPARATOR_NAMES.get(separator, separator) if len(header.names) > 1 else T("none")
    name = encoding.name.removesuffix("-sig")
    notes = [T("Encoding {encoding}, separator '{separator}'.", encoding=name, separator=shown_separator)]
    # A cell that stands only once could be an applicant's name, so it is no sample.
    common = [cell for cell, count in Counter(chain.from_iterable(head_rows)).items() if count >= 5]
    if word := re.search(r"\w*[^\x00-\x7f]+\w*", " ".join([*header.names, *common])):
        notes.append(T("In that encoding a word reads '{word}'.", word=visible(word[0][:20])))
    return notes
