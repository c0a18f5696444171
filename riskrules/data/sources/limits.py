"""The stated limits on input, each well above what a loan table needs."""

from riskrules.core.errors import InputError

MAX_COLUMNS = 10_000
MAX_CELL = 100_000  # characters
MAX_LINE = 20_000_000
MAX_WORKBOOK = 2_000_000_000  # bytes, unpacked
# Packed text may unpack to this much, or to MAX_PACKING times its own size if that is more.
FREE_UNPACKING = 200_000_000
MAX_PACKING = 200
MAX_PACKING_DEPTH = 3


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer, or check data.separator."
        )


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACKING, MAX_PACKING * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_PACKING} times its size, the limit. If it really is a loan table, "
            "unpack it first."
        )


def cell_too_long(where: str) -> InputError:
    return InputError(
        f"{where} holds a cell longer than {MAX_CELL:,} characters, the limit. Look for a quote that is never "
        "closed, or remove that column."
    )
