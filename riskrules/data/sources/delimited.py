"""Delimited text as batches of text cells."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import clevercsv
import polars as pl

from riskrules import parallel
from riskrules.config.schema import Data
from riskrules.data.sources import limits
from riskrules.data.sources.content import PIECE_BYTES, Content
from riskrules.data.sources.csv_parser import Parsed, Parser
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
_PIECES_IN_A_BATCH = 16


def read_delimited(content: Content, data: Data, landmarks: Landmarks) -> Raw:
    encoding = named_encoding(data.encoding) if data.encoding else find_encoding(content, landmarks)
    first_piece = next(_whole_lines(content, encoding.name), b"\n")
    head = first_piece.split(b"\n", HEAD_ROWS + (data.header_row or 0))[:-1]
    lines = [line.decode() for line in head]
    if "\0" in lines[0]:
        raise InputError(f"{content.name} is not a table in any format that riskrules reads. Save it as CSV.")
    separator = data.separator or _find_separator(content.name, lines, landmarks)
    skips_spaces = separator == " " or any(f'{separator} "' in line for line in lines[:2])
    parser = Parser(source=content.name, separator=separator, skips_spaces=skips_spaces)
    head_rows = parser.rows(b"\n".join(head) + b"\n")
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


def _whole_lines(content: Content, encoding: str) -> Iterator[bytes]:
    """The file as UTF-8 with line feeds, in pieces that end where a line does."""
    pieces: Iterable[bytes] = content.pieces(PIECE_BYTES)
    if encoding not in ("utf-8", "utf-8-sig"):
        pieces = codecs.iterencode(codecs.iterdecode(pieces, encoding), "utf-8")
    rest = b""
    try:
        for number, piece in enumerate(pieces):
            text = rest + (piece if number else piece.removeprefix(codecs.BOM_UTF8))
            end = _end_of_last_row(text)
            rest = text[end:]
            if len(rest) > limits.MAX_LINE:
                raise InputError(f"{content.name} has a line longer than {limits.MAX_LINE:,} characters, the limit.")
            if end:
                yield _checked(text[:end])
        # Old programs end a file with Ctrl-Z.
        if rest := rest.rstrip(b"\x1a"):
            yield _checked(rest if rest.endswith((b"\n", b"\r")) else rest + b"\n")
    except UnicodeError:
        raise SettingError(
            "data.encoding",
            f"{content.name} is not valid text in {encoding}. Name its encoding, such as gbk or cp1252.",
        ) from None


def _end_of_last_row(text: bytes) -> int:
    # The very last byte may be the first half of a Windows line end.
    line_end = b"\n" if b"\n" in text else b"\r"
    last = text.rfind(line_end, 0, len(text) - 1) + 1
    if b'"' not in text:
        return last
    # After an odd number of quotes, the line break is likely to be inside a cell. The parser has the last word.
    end = last
    quotes = text.count(b'"', 0, end)
    while quotes % 2 and last - end < limits.MAX_CELL and end:
        earlier = text.rfind(line_end, 0, end - 1) + 1
        quotes -= text.count(b'"', earlier, end)
        end = earlier
    return last if quotes % 2 else end


def _checked(text: bytes) -> bytes:
    if not text.isascii():
        text.decode()  # raises unless it is UTF-8
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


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
    dialect = clevercsv.Sniffer().sniff("\n".join(sample), delimiters=candidates)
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
    text: bytes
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
        while len(ahead := list(islice(pieces, 3))) == 3:
            yield batch
            batch = ahead + list(islice(pieces, _PIECES_IN_A_BATCH - 3))
        yield batch + ahead

    def _pieces(self) -> Iterator[_Piece]:
        texts = _whole_lines(self.content, self.encoding.name)
        names = self.header.names
        first_line = 1
        unfinished: _Piece | None = None  # a piece that ended inside a quoted cell
        while group := list(islice(texts, 4 * parallel.thread_count())):
            for text, parsed in zip(
                group, parallel.each(lambda text: self.parser.parse(text, names), group), strict=True
            ):
                if unfinished:
                    text = unfinished.text + text
                    parsed = self.parser.parse(text, names)
                piece = _Piece(text=text, parsed=parsed, first_line=first_line)
                unfinished = piece if parsed.open_quote is not None else None
                if parsed.open_quote is None:
                    first_line += parsed.lines
                    yield piece
                elif len(text) - parsed.open_quote > 4 * limits.MAX_CELL:
                    raise self._quote_error(piece)
        if unfinished:
            raise self._quote_error(unfinished)

    def _quote_error(self, piece: _Piece) -> InputError:
        return InputError(
            f"{self.content.name}, line {piece.first_line + piece.parsed.lines}, has a quote that is not closed or not "
            "doubled. Mend the cell."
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
        if "empty" in kinds.values() and all(matches(name, self.landmarks.inputs) for name in frame.columns):
            applicants = set(_rows_of_empty_cells(pieces, above)) - ragged.keys()
            kinds = {position: kind for position, kind in kinds.items() if position not in applicants}
        skipped.update(kinds.values())
        return without_rows(frame, kinds)


def _rows_of_empty_cells(pieces: Sequence[_Piece], above: int) -> Iterator[int]:
    """Rows whose cells are all there, and empty. An empty line is one only in a file of one column."""
    start = -above
    for piece in pieces:
        frame = piece.parsed.frame
        lines = piece.text.split(b"\n")
        is_empty = frame.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")).to_series()
        yield from (start + at for at in is_empty.arg_true() if frame.width == 1 or lines[piece.parsed.line_of(at)])
        start += len(frame)


def _notes(encoding: Encoding, separator: str, header: Header, head_rows: Sequence[Sequence[str]]) -> list[Text]:
    shown_separator = _SEPARATOR_NAMES.get(separator, separator) if len(header.names) > 1 else T("none")
    name = encoding.name.removesuffix("-sig")
    notes = [T("Encoding {encoding}, separator '{separator}'.", encoding=name, separator=shown_separator)]
    # A cell that stands only once could be an applicant's name, so it is no sample.
    common = [cell for cell, count in Counter(chain.from_iterable(head_rows)).items() if count >= 5]
    if word := re.search(r"\w*[^\x00-\x7f]+\w*", " ".join([*header.names, *common])):
        notes.append(T("In that encoding a word reads '{word}'.", word=visible(word[0][:20])))
    return notes
