"""The example notebook, executed by a real kernel."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parent.parent / "examples" / "analyst.ipynb"

# Run after the notebook's own cells, on what they leave behind.
CONCLUSIONS = """
assert 0.55 < audit.table("incumbent")["auc"][0] < result.metrics["test"]["auc"]
assert (result.table("incumbent_comparison")["gap_low"] > 0).all()
assert {"R1", "R5"} <= set(scores["grade"]) and set(scores["decision"]) == {"approve", "refer", "decline"}
assert "income_band" in result.scorecard.inputs and "housing" not in result.scorecard.inputs
assert "All 30,000 rows agree" in str(verdict)
assert watched.table("input_drift").query("status != 'pass'")["column"].tolist() == ["debt_ratio"]
"""


def test_the_notebook_does_the_whole_job_without_reading_a_file_back(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert not re.search(r"read_\w+\(|open\(|\bload\w*\(", code)

    notebook.cells.append(nbformat.v4.new_code_cell(CONCLUSIONS))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("<svg" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert not list(tmp_path.iterdir())
