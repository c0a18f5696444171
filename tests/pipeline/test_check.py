"""Has any file changed since the run?"""

import shutil
from pathlib import Path


def test_check_notices_any_change_and_can_refit(cli, demo):
    assert "byte for byte" in cli("check", demo, "--refit")
    for name in ("sql/duckdb.sql", "summary.json"):
        shutil.copytree(demo, "copy", dirs_exist_ok=True)
        Path("copy", name).write_text((demo / name).read_text().replace("45", "46"))
        assert f"{name}: changed" in cli("check", "copy", status=1)
    assert "not a run folder" in cli("check", ".", status=2)
