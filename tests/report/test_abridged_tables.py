import polars as pl
import pytest
from support import loans

from riskrules.report import tables
from riskrules.report.tables import Heading, Table


@pytest.mark.parametrize(
    ("ranks", "kept"), [([3, 1, 2], [0, 1, 2]), ([4, 1, 3, 2], [1, 2, 3]), ([2, 1, 2, 1], [1, 3]), ([1] * 5, [0, 1, 2])]
)
def test_a_long_table_keeps_its_foremost_rows_in_whole_groups(monkeypatch, ranks, kept):
    monkeypatch.setattr(tables, "MOST_DRAWN_ROWS", 3)
    frame = pl.DataFrame({"rank": ranks}).with_row_index("row")
    table = Table(key="k", title="", frame=frame, headings=[Heading("row", "")], priority=(pl.col("rank"), "some"))
    drawn = table.abridged()
    assert drawn.frame["row"].to_list() == kept
    assert (drawn.note is None) == (len(kept) == len(ranks))


def test_the_report_says_what_it_leaves_out_and_the_frames_hold_it(run, monkeypatch):
    monkeypatch.setattr(tables, "MOST_DRAWN_ROWS", 10)
    policy = [{"name": f"Over {limit}", "when": f"debt > {limit}"} for limit in range(50, 56)]
    result = run(loans(), policy=policy)
    page = (result.folder / "report.html").read_text()
    assert len(result.table("policy_overlaps")) == 15
    assert "Only the largest overlaps are shown: 10 of 15 rows." in page
    assert f"Only the splits nearest the root are shown: 8 of {len(result.table('runners_up'))} rows." in page
    assert "Only the first lines are shown: 10 of" in page
