from support import loans

import riskrules
from riskrules.data.sample import batch_cache


def test_a_parquet_file_gives_the_same_models_whether_it_is_kept_or_read_again(tmp_path, monkeypatch):
    loans(25_000).write_parquet(tmp_path / "loans.parquet")
    config = {"data": {"path": str(tmp_path / "loans.parquet")}, "target": {"column": "y"}}
    monkeypatch.setattr("riskrules.data.sources.parquet.BATCH_ROWS", 10_000)
    kept = riskrules.run(config, tmp_path / "kept", quick=True)
    monkeypatch.setattr(batch_cache, "_MEMORY_BYTES", 0)
    read_again = riskrules.run(config, tmp_path / "again", quick=True)

    assert kept.summary["sql_check"] == read_again.summary["sql_check"]
    for name in ("model.json", "scorecard.json", "rules.csv"):
        assert (kept.folder / name).read_text() == (read_again.folder / name).read_text()
