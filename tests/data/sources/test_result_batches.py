"""DuckDB's results come through Arrow, and must be the frames that its Python rows give."""

import duckdb
import pytest
from polars.testing import assert_frame_equal

from riskrules.data.sources.connections import limit_cache
from riskrules.data.sources.result_batches import batches_of_rows, duckdb_batches

COLUMNS = """
    n::TINYINT AS tiny, n::UINTEGER AS unsigned, (n / 10)::FLOAT AS single, n / 0.3::DOUBLE AS double,
    'nan'::DOUBLE AS nan, (n / 10)::DECIMAL(9, 2) AS amount, (n + 10000000000000000)::DECIMAL(20, 0) AS long_id,
    'é' || n AS text, 'a'::ENUM ('b', 'a') AS level, n > 2 AS truth, 'x'::BLOB AS bytes, nullif(n // 4, 0) AS late,
    DATE '2020-02-28' + n::INT AS day, 'infinity'::DATE AS never, '-infinity'::TIMESTAMP AS ever,
    TIMESTAMP '2020-02-28 23:59:59.000001' AS time
"""


@pytest.mark.parametrize("rows", [0, 3, 8, 10])
@pytest.mark.parametrize("other", ["1", "n::HUGEINT", "[n]"])
def test_the_batches_are_those_of_the_rows(rows, other):
    query = f"SELECT {COLUMNS}, {other} AS other FROM range({rows}) t(n)"
    with duckdb.connect() as connection:
        found = list(duckdb_batches(connection, query, size=4))
        connection.execute(query)
        expected = list(batches_of_rows([column[0] for column in connection.description], connection.fetchmany, 4))
    assert [len(frame) for frame in found] == [4] * (rows // 4) + [rows % 4]
    for own, frame in zip(found, expected, strict=True):
        assert_frame_equal(own, frame, check_exact=True)


@pytest.mark.parametrize(
    ("query", "is_limited"), [("SELECT n + 1 FROM loans WHERE n % 2 = 0", True), ("FROM loans ORDER BY n", False)]
)
def test_only_a_plain_scan_gets_less_memory(query, is_limited):
    setting = "SELECT current_setting('memory_limit')"
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE loans AS SELECT range AS n FROM range(10)")
        before = connection.execute(setting).fetchall()
        limit_cache(connection, query, columns=1)
        assert (connection.execute(setting).fetchall() != before) == is_limited
