"""A run on the synthetic loan book."""

import tempfile
from pathlib import Path

from riskrules.config import load_config
from riskrules.core.rendering import render
from riskrules.pipeline.demo_book import synthetic_book
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.results import Result
from riskrules.pipeline.run import prepare_run

_DATA = "synthetic_loans.csv"


def demo(destination: Destination, progress: Progress) -> Result:
    """The book and its config are written into the run's folder."""
    folder = destination.folder("run", "demo")
    progress("Generating a synthetic loan book")
    inputs = {_DATA: synthetic_book().write_csv().encode(), "config.yaml": render("demo.yaml.j2", path=_DATA).encode()}
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in inputs.items():
            Path(scratch, name).write_bytes(content)
        loaded = load_config(Path(scratch, "config.yaml"))
        done = prepare_run(loaded, frame=None, folder=folder.path, quick=False, progress=progress, moves_inputs=True)
    folder.write(inputs | done.files)
    return done.result
