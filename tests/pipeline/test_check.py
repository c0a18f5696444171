"""Has any file changed since the run?"""

import json
import shutil
from pathlib import Path

from riskrules.pipeline.summary import checksum


def test_check_notices_any_change_and_can_refit(cli, demo):
    assert "byte for byte" in cli("check", demo, "--refit")
    for name in ("sql/duckdb.sql", "summary.json"):
        shutil.copytree(demo, "copy", dirs_exist_ok=True)
        Path("copy", name).write_text((demo / name).read_text().replace("45", "46"))
        assert f"{name}: changed" in cli("check", "copy", status=1)
    assert "not a run folder" in cli("check", ".", status=2)


def test_an_added_file_fails_the_check_only_if_it_could_be_deployed(cli, demo):
    shutil.copytree(demo, "copy")
    Path("copy/minutes.txt").write_text("Signed.")
    Path("copy/sql/.DS_Store").write_text("")
    assert "Not written by the run: minutes.txt" in cli("check", "copy")
    exports = {"sql/oracle.sql": ["sql", "--dialect", "oracle"], "rules.py": ["python"], "zen.json": ["jdm"]}
    for name, options in exports.items():
        cli("export", "copy", "--to", *options, "--out", f"copy/{name}")
        assert f"{name}: added" in cli("check", "copy", status=1)
        Path("copy", name).unlink()


def test_a_refit_of_an_older_releases_run_names_the_release(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1" / "kinds", "book")
    path = Path("book/run/summary.json")
    summary = json.loads(path.read_text()) | {"config_folder": str(Path("book").resolve())}
    path.write_text(json.dumps(summary | {"checksum": checksum(summary)}))
    printed = cli("check", "book/run", "--refit", status=1)
    assert "An older release (0.1.0) made the run" in printed and "Are the data the same" not in printed
