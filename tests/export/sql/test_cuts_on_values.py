"""A learned cut may equal a value of the data. Each engine must then keep that value below it, however it is stored."""

import numpy as np
import polars as pl
from engines import on_every_engine
from support import tiny


@on_every_engine
def test_a_value_on_a_learned_cut_keeps_its_side(engine):
    x = np.append(np.arange(-20, 101, 5) / 100, [0.07, 0.13, 0.661, 0.662, 17.23, 17.24, 37.3, 37.4])
    model = tiny({"x": x, "y": x.argsort().argsort() * 1.0}, tree={"max_leaves": None}, target={"kind": "amount"})
    table = pl.DataFrame({"x": x}).with_row_index("id").cast({"id": pl.Int64})
    expected = model.score(table)["rule_id"].to_list()
    assert len(set(expected)) == len(x)

    query = model.export(dialect=engine.name, keep="id")
    for storage in (pl.Float64, pl.Float32, pl.Decimal(18, 4)):
        engine.load("applications", table.cast({"x": storage}))
        assert [row[1] for row in sorted(engine.query(query))] == expected, storage
