"""Delimited text as batches of text cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core.errors import InputError
from riskrules.core.text import T, Text, visible
from riskrules.data.sources.content import PIECE_BYTES, Content
from riskrules.data.sources.csv_parser import OpenQuote, Parsed, Parser
from riskrules.data.sources.encoding import Encoding, find_encoding, named_encoding
from riskrules.data.sources.header import HEAD_ROWS, Header, find_header
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.lines import first_lines, whole_lines
from riskrules.data.sources.names import matches
from riskrules.data.sources.raw import Raw, local, only
from riskrules.data.sources.separator import find_separator
from riskrules.data.sources.skipped_lines import lines_to_skip, without_rows

_SEPARATOR_NAMES = {"\t": T("tab"), " ": T("space")}
_PIECES_IN_A_BATCH = 4


def read_delimited(content: Content, data: DataSettings, landmarks: Landmarks) -> Raw:
    encoding = named_encoding(data.encoding) if data.encoding else find_encoding(content, landmarks)
    lines = first_lines(content, encoding.name, HEAD_ROWS + (data.header_row or 0))
    if "\0" in lines[0]:
        raise InputError(f"{content.name} is not a table in any format that riskrules reads. Save it as CSV.")
    separator = data.separator or find_separator(content.name, lines, landmarks)
    skips_spaces = separator == " " or any(f'{separator} "' in line for line in lines[:2])
    parser = Parser(source=content.name, separator=separator, skips_spaces=skips_spaces)
    head_rows = parser.head("".join(f"{line}\n" for line in lines).encode())
    header = find_header(content.name, head_rows, landmarks, data.header_row)
    file = _File(content=content, encoding=encoding, parser=parser, header=header, landmarks=landmarks)
    skipped: Counter[str] = Counter()
    return Raw(
        name=content.name,
        schema=pl.Schema(dict.fromkeys(header.names, pl.String)),
        frames=local(lambda columns: file.frames(columns, skipped)),
        is_text=True,
        usual_decimal="." if separator == "," else None,
        notes=_notes(encoding, separator, header, head_rows),
        skipped=skipped,
        files=content.files,
    )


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
        ahead = list(islice(pieces, 2))
        while len(ahead) == 2:
            yield batch
            batch = ahead + list(islice(pieces, _PIECES_IN_A_BATCH - 2))
            ahead = list(islice(pieces, 2))
        yield batch + ahead

    def _pieces(self) -> Iterator[_Piece]:
        first_line = 1
        unfinished = b""  # text that ended inside a quoted cell
        open_quote = None
        for text in whole_lines(self.content, self.encoding.name, PIECE_BYTES):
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
        ragged: dict[int, tuple[_Piece, int]] = {}  # position in the batch -> its piece, and its position there
        start = -above
        for piece in pieces:
            ragged |= {start + at: (piece, at) for at in piece.parsed.ragged if start + at >= 0}
            start += len(piece.parsed.frame)
        kinds = lines_to_skip(frame, self.landmarks, ragged=ragged.keys(), is_first=is_first, is_last=is_last)
        ragged_loans = [place for position, place in ragged.items() if position not in kinds]
        if ragged_loans:
            piece, at = ragged_loans[0]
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
