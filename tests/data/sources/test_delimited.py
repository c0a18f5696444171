"""Text files as analysts have them give the same table as a clean one, or a message that names the cause."""

import gzip

import polars as pl
import pytest
from clean_table import CLEAN, as_text, read
from polars.testing import assert_frame_equal
from support import loans

from riskrules import InputError
from riskrules.data.sample import batch_cache
from riskrules.data.sources import delimited, limits

LAYOUTS = [
    {},
    {"above": [["Loan extract, 2024 Q3"], []]},
    {"above": [["Loans"], ["Created", "2024-01-01"]], "pad": True},
    {"above": [["A", "B", "C", "D", "E"]]},
    {"second": ["number", "date", "text", "EUR", "flag"]},
    {"second": ["", "", "", "$", "-"]},
    {"second": ["", "", "", "-", "-"]},
    {"second": ["---"] * 5},
    {"among": ["", "", "", "-", "-"]},
    {"below": [[], ["Total", "", "", "6007364", "15"]]},
    {"below": [[], [], ["Total amount funded: 460296150"], ["(30 rows affected)"]]},
    {"below": [["", "", "", "6007364.25", "15"]]},
    {"among": []},
    {"among": [""] * 5},
    {"among": CLEAN.columns},
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_every_layout_and_separator_gives_the_clean_table(tmp_path, layout, separator):
    (tmp_path / "loans.txt").write_bytes(as_text(separator, separator == ";", **layout).encode())
    assert_frame_equal(read(tmp_path / "loans.txt").select(CLEAN.columns), CLEAN)


def test_a_nul_in_a_cell_stays_in_that_cell(column):
    assert column(["Car\0", "Home", "Car"]) == ["Car\0", "Home", "Car"]


@pytest.mark.parametrize("memory", [0, 10**9])
def test_batches_change_nothing(tmp_path, monkeypatch, memory):
    frame = loans(3000).with_columns(
        note=pl.lit('two\n"lines"'), late=pl.when(pl.int_range(3000) == 2999).then(12.5).otherwise(0)
    )
    (tmp_path / "a.csv").write_text(frame.write_csv().replace(",0.0,", ",0,") + "\nTotal: 3000 loans\n")
    monkeypatch.setattr(delimited, "PIECE_BYTES", 700)
    monkeypatch.setattr(batch_cache, "_MEMORY_BYTES", memory)
    assert_frame_equal(read(tmp_path / "a.csv"), frame)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("amount,y,amount\n1,0,2\n", "column 1 and column 3 are both named 'amount'"),
        ("a,b,y\n1,2,0\n1,2\n3,4,1\n", "line 3, has 2 cells"),
        ("a,b,y\n1,2,0\n1,2,3,1\n3,4,1\n", "line 3, has 4 cells"),
        ('a,b,y\n1,"x,0\n1,z,1\n3,z,1\n', "quote"),
        ("1,2,0\n3,4,1\n5,6,0\n", "data.header_row"),
        ("", "is empty"),
        ("\0\1\2\3" * 50, "not a table"),
        ("PAR1 cut short", "damaged or cut short"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.csv")


def test_stray_quotes_lose_no_row(tmp_path):
    (tmp_path / "a.csv").write_text('item,y\n5" disk,0\nplain,1\n3",0\nlast,1\n')
    assert read(tmp_path / "a.csv")["item"].to_list() == ['5" disk', "plain", '3"', "last"]


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACKING", 1000)
    files = {
        "10,000": ",".join(f"c{j}" for j in range(limits.MAX_COLUMNS + 1)).encode() + b"\n",
        "longer than 100,000": b"a,y\n" + b"x,1\n" * 200 + b"x" * (limits.MAX_CELL + 1) + b",1\n",
        "unpacks to more": gzip.compress(b"a,y\n" + b"0,1\n" * 1_000_000),
        "cut short": gzip.compress(as_text().encode())[:-20],
    }
    for cause, content in files.items():
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read(tmp_path / "a")
