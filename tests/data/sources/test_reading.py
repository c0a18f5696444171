"""Files as analysts have them must give the same table as a clean one, or a message that names the cause."""

import csv
import datetime
import gzip
import sqlite3
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pyreadstat
import pytest
from clean_table import CLEAN, as_text, read
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import loans

from riskrules import InputError
from riskrules.config.schema import DataSettings
from riskrules.data.sample import batch_cache
from riskrules.data.sample.expressions import Expression
from riskrules.data.sources import delimited, limits, parquet
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.opening import open_source


@pytest.fixture
def column(tmp_path):
    """Reads cells as the column x of a file."""

    def go(cells, separator=",", wish=None, **settings):
        with (tmp_path / "x.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream, delimiter=separator).writerows([("x", "y"), *((cell, 1) for cell in cells)])
        return read(tmp_path / "x.csv", {"x": wish} if wish else None, **settings)["x"].to_list()

    return go


LAYOUTS = [
    {},
    {"above": [["Loan extract, 2024 Q3"], []]},
    {"above": [["Loans"], ["Created", "2024-01-01"]], "pad": True},
    {"above": [["A", "B", "C", "D", "E"]]},
    {"second": ["number", "date", "text", "EUR", "flag"]},
    {"second": ["", "", "", "$", "-"]},
    {"second": ["", "", "", "-", "-"]},
    {"second": ["---"] * 5},
    {"every": ["", "", "", "-", "-"]},
    {"below": [[], ["Total", "", "", "6007364", "15"]]},
    {"below": [[], [], ["Total amount funded: 460296150"], ["(30 rows affected)"]]},
    {"below": [["", "", "", "6007364.25", "15"]]},
    {"every": []},
    {"every": [""] * 5},
    {"every": CLEAN.columns},
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_every_layout_and_separator_gives_the_clean_table(tmp_path, layout, separator):
    (tmp_path / "loans.txt").write_bytes(as_text(separator, separator == ";", **layout).encode())
    assert_frame_equal(read(tmp_path / "loans.txt").select(CLEAN.columns), CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, ending):
    (tmp_path / "a.csv").write_bytes(as_text(ending=ending).encode(encoding))
    assert_frame_equal(read(tmp_path / "a.csv"), CLEAN)


def test_a_nul_in_a_cell_stays_in_that_cell(column):
    assert column(["Car\0", "Home", "Car"]) == ["Car\0", "Home", "Car"]


def test_a_few_words_decide_the_encoding(tmp_path):
    (tmp_path / "late.csv").write_bytes(("job,y\n" + "Sales,1\n" * 50_000 + "Employé,0\n").encode("cp1252"))
    assert read(tmp_path / "late.csv")["job"][-1] == "Employé"
    (tmp_path / "gbk.csv").write_bytes(("年龄,收入,违约,y\n" + "41,176,1,1\n" * 500).encode("gbk"))
    assert read(tmp_path / "gbk.csv").columns[:3] == ["年龄", "收入", "违约"]
    assert "年龄" in str(open_source(DataSettings(path=str(tmp_path / "gbk.csv")), Path(), Landmarks()).notes[1])
    with pytest.raises(InputError, match="data.encoding"):
        read(tmp_path / "gbk.csv", encoding="utf-8")


def test_other_formats_give_the_clean_table(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
    (tmp_path / "a.gz").write_bytes(gzip.compress(as_text().encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("readme.txt", "About this file")
        archive.writestr("loans.csv", as_text())
    book = openpyxl.Workbook()
    book.active.append(["Notes on the extract"])
    sheet = book.create_sheet("Loans")
    for row in [["Loans"], [], CLEAN.columns, *CLEAN.rows(), ["Total", None, None, 6007364.25, 15]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    CLEAN.write_parquet(tmp_path / "a[1].parquet")
    (tmp_path / "parts").mkdir()
    for n in range(3):
        CLEAN[10 * n : 10 * n + 10].write_parquet(tmp_path / "parts" / f"part-{n}.parquet")
    (tmp_path / "parts" / "_SUCCESS").touch()
    pyreadstat.write_xport(CLEAN.drop("opened").to_pandas(), tmp_path / "a.xpt")
    for name in ("a.gz", "a.zip", "book.xlsx", "a[1].parquet", "parts"):
        assert_frame_equal(read(tmp_path / name), CLEAN)
    assert_frame_equal(read(tmp_path / "a.xpt"), CLEAN.drop("opened"), check_dtypes=False)
    with sqlite3.connect(tmp_path / "a.db") as connection:
        CLEAN.with_columns(pl.col("opened").cast(pl.String)).to_pandas().to_sql("loans", connection, index=False)
    monkeypatch.setenv("FOLDER", str(tmp_path))
    assert_frame_equal(read(None, url="sqlite:///${FOLDER}/a.db", query="SELECT * FROM loans;"), CLEAN)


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
    ("cells", "values"),
    [
        (["0"] * 200 + ["12.5"], [0] * 200 + [12.5]),
        (["1", " 2.5 ", ".", "NA", "n/a", "#N/A", "NULL"], [1, 2.5, *[None] * 5]),
        (["83.70%", "0", "-1.1 %", "1e2%"], [0.837, 0, -0.011, 1]),
        (["$1,200", "($300.50)", "-$5", "$(7)"], [1200, -300.5, -5, -7]),
        (["1.234,5", "1.234", "7", "5-"], [1234.5, 1234, 7, -5]),
        (["1 234,5 €", "1\u202f000 €"], [1234.5, 1000]),
        (["1'234.5", "12,34,567", "−3", "１２"], [1234.5, 1234567, -3, 12]),
        (["1,200", "950"], [1200, 950]),
        (["007", "120", ""], ["007", "120", None]),
        (["110101199003071234", "110101199003071235"], ["110101199003071234", "110101199003071235"]),
        (["None", "NA", "Rent", "Own"], ["None", "NA", "Rent", "Own"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
        (["45000"] * 2999 + ["012000"], [45000] * 2999 + [12000]),
        (["45000"] * 30 + ["9" * 16], [45000] * 30 + [1e16]),
        (["000", "35", "100"], [0, 35, 100]),
        (["000", "35%"], [0, 0.35]),
        (["02134", "90210"] * 20, ["02134", "90210"] * 20),
        (["36000 zł", "1 200,50 PLN"], [36000, 1200.5]),
        (["1.200,- Kč", "-5,5 Kč"], [1200, -5.5]),
        (["Rs. 1,200", "₹950"], [1200, 950]),
        (["R1", "TL2", "RM3"], ["R1", "TL2", "RM3"]),
    ],
)
def test_cells_are_typed_from_the_whole_column(column, cells, values):
    assert column(cells) == values


@given(st.decimals(-(10**9), 10**9, places=2), st.booleans(), st.booleans())
def test_any_written_number_reads_back(tmp_path_factory, number, is_european, is_bracketed):
    text = f"({-number:,})" if is_bracketed and number < 0 else f"{number:,}"
    path = tmp_path_factory.getbasetemp() / "number.csv"
    path.write_text(f"x;y\n{text.translate(str.maketrans('.,', ',.')) if is_european else text};1\n")
    assert read(path)["x"].to_list() == [float(number)]


@pytest.mark.parametrize(
    ("cells", "wish"),
    [
        (["Dec-2011", "May-2018"], None),
        (["Dec-11", "May-18"], None),
        (["2011/12/1", "2018-05-01 10:30:00"], None),
        (["2011年12月1日", "2018年5月1日"], None),
        (["01DEC2011", "May 1, 2018"], None),
        (["20111201", "20180501"], "date"),
        (["111201", "180501"], "date"),
        (["40878", "43221"], "date"),
    ],
)
def test_dates(column, cells, wish):
    assert column(cells, wish=wish) == [datetime.date(2011, 12, 1), datetime.date(2018, 5, 1)]


def test_a_two_digit_year_lies_in_the_past_or_stops(column):
    this_year = datetime.date.today().year
    for year in (this_year, this_year - 60, this_year - 85):
        assert column([f"28-Feb-{year % 100:02}"]) == [datetime.date(year, 2, 28)]
        assert column([f"28/02/{year % 100:02}"], date_format="%d/%m/%y") == [datetime.date(year, 2, 28)]
    with pytest.raises(InputError, match="this century or the last.*four digits"):
        column([f"28-Feb-{(this_year + 5) % 100:02}"])


def test_a_blank_code_has_no_say_in_a_columns_type(column):
    assert column(["-999"] * 9 + ["12.5%"], missing=[-999]) == [None] * 9 + [0.125]
    assert column(["-999"] * 9 + ["Rent"], missing=[-999])[-1] == "Rent"
    assert column(["9.999", "1.200,5"], ";", missing=["9.999"]) == [None, 1200.5]


def test_what_is_ambiguous_stops_with_the_cells_and_the_line_that_settles_it(column):
    with pytest.raises(InputError, match="01/02/2018.*data.date_format: '%d/%m/%Y'"):
        column(["01/02/2018", "03/04/2018"])
    assert column(["01/02/2018"], date_format="%m/%d/%Y") == [datetime.date(2018, 1, 2)]
    assert column(["01.02.2018", "13.02.2018"])[0] == datetime.date(2018, 2, 1)
    numbers = [*map(str, range(50)), "unknown"]
    with pytest.raises(InputError, match=r"'unknown'.*data.missing: \['unknown'\].*type: category"):
        column(numbers)
    assert column(numbers, missing=["Unknown"])[-2:] == [49, None] and column(numbers, wish="category") == numbers
    with pytest.raises(InputError, match="'1.234'.*data.decimal"):
        column(["1.234", "12"], ";")
    assert column(["1.234", "12"], ";", decimal=",") == [1234, 12]
    for cells, cause in (
        (["1.5", "2,5"], "decimal mark"),
        (["5%", "7"], "mixes percentages"),
        (["$5", "€5"], "mixes the units"),
        (["5 SEK", "5 kr", "5 ISK"], "mixes the units"),
    ):
        with pytest.raises(InputError, match=cause):
            column(cells)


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


@pytest.mark.parametrize(
    "sql",
    [
        "y > (SELECT count(*) FROM 'secret.csv')",
        "y = 1; COPY (SELECT 1) TO 'secret.csv'",
        "y = 1) OR (true",
        "y = 1 FROM read_csv('secret.csv')",
        "y = 1 UNION SELECT true",
        "y > avg(y) OVER ()",
        "y > avg(y)",
        "max(y) > 0",
        "current_setting('threads') > 0",
        "income",
        "y >",
    ],
)
def test_a_condition_reads_its_own_row_and_nothing_else(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="data.where"):
        Expression.parse("data.where", sql, CLEAN.columns).evaluate(CLEAN)
    assert not list(tmp_path.iterdir())


def test_a_condition_sees_typed_columns_by_any_case():
    found = Expression.parse("k", "OPENED >= '2018-05-10' AND \"Income\" > 0 -- why", CLEAN.columns).evaluate(CLEAN)
    assert found.to_list()[:4] == [False, None, False, True]
    with pytest.raises(InputError, match="Did you mean 'income'"):
        Expression.parse("k", "incom > 1", CLEAN.columns)


def test_a_query_can_only_read(tmp_path):
    sqlite3.connect(tmp_path / "a.db").execute("CREATE TABLE t (y)")
    for query in (
        "DROP TABLE t",
        "SELECT 1; DROP TABLE t",
        "WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x",
        "WITH x AS (SELECT 1) DELETE FROM t",
    ):
        with pytest.raises(InputError, match="one SELECT|readonly"):
            read(None, url=f"sqlite:///{tmp_path}/a.db", query=query)
