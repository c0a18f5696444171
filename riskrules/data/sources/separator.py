"""Which character separates the columns of a text file."""

import re
from collections.abc import Sequence

from riskrules.core.errors import InputError, SettingError
from riskrules.data.sources.landmarks import Landmarks

_SEPARATORS = ",;\t| "
_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 2000  # of each line


def find_separator(source: str, lines: Sequence[str], landmarks: Landmarks) -> str:
    """The separator stands in the header between the names, which also shows where the titles end."""
    known = "|".join(re.escape(name.strip()) for name in sorted(landmarks.names, key=len, reverse=True))
    name_as_cell = re.compile(rf"""(?i)(?<![^{_SEPARATORS}"'])(?:{known or "(?!)"})(?![^{_SEPARATORS}"'])""")
    filled = [line.replace("\0", "").strip(" ") for line in lines if line.strip()]
    if not filled:
        raise InputError(f"{source} is empty. Check the path.")
    candidates = list(_SEPARATORS)
    lines_with_names = [line for line in filled if name_as_cell.search(line)]
    if lines_with_names:
        header = max(lines_with_names, key=lambda line: _header_fit(line, name_as_cell))
        filled = filled[filled.index(header) :]
        candidates = [separator for separator in candidates if separator in name_as_cell.sub("", header)]
        if len(candidates) == 1 and candidates != [" "] and not re.search("[\"']", header):
            return candidates[0]
    import clevercsv  # slow to load, and a plain header needs no more than the above

    # With one candidate there is little to tell apart, and wide lines are slow to judge.
    sample = filled[: 1 if len(candidates) == 1 else _SNIFFED_LINES]
    dialect = clevercsv.Sniffer().sniff("\n".join(line[:_SNIFFED_CHARACTERS] for line in sample), delimiters=candidates)
    if dialect is None:
        raise SettingError("data.separator", f"what separates the columns of {source} is unclear. Name it, as in ';'.")
    # A file of one column has none, and a control character leaves its lines whole.
    return dialect.delimiter or "\x1f"


def _header_fit(line: str, name_as_cell: re.Pattern[str]) -> tuple[int, bool]:
    """A title may mention a column too, but then between words."""
    names = {name.lower() for name in name_as_cell.findall(line)}
    rest = name_as_cell.sub("", line)
    return len(names), not rest.strip('" ') or any(separator in rest for separator in _SEPARATORS.strip(" "))
