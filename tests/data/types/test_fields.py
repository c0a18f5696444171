"""A column's type and values follow from all its cells, or the doubt is named."""

import datetime

import pytest
from clean_table import read
from hypothesis import given
from hypothesis import strategies as st

from riskrules import InputError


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
    assert column(numbers, missing=["Unknown"])[-2:] == [49, None] and column(numbers, declared="category") == numbers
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
