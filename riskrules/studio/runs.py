"""`riskrules run` on the saved config, in a process of its own, so that the page goes on answering."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

from riskrules.core.text import Text, catalogue
from riskrules.pipeline.outputs import Destination

_COUNT = re.compile(r"  (?P<done>[0-9]+) of (?P<total>[0-9]+) ")


class BackgroundRun:
    def __init__(self, config: Path, name: str) -> None:
        self.folder = Destination(None).folder("run", name).path.absolute()
        self.steps: list[Text] = []  # so far. The English words of each are its key in the catalogue
        self.share_done: float | None = None  # of the last step, once it has taken long
        # -P keeps the working folder's own modules from hiding ours.
        command = [sys.executable, "-P", "-m", "riskrules", "run", "--out", str(self.folder), "--", str(config)]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self._process as process:
            assert process.stderr
            for line in process.stderr:
                if (step := line.rstrip().removesuffix("...")) in catalogue("zh"):
                    self.steps.append(Text(step))
                    self.share_done = None
                elif count := _COUNT.match(line.replace(",", "")):
                    self.share_done = int(count["done"]) / max(int(count["total"]), 1)
                else:
                    # An error can quote an applicant's row, so it goes to the terminal and not to the browser.
                    sys.stderr.write(line)

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    @property
    def report(self) -> Path | None:
        """None until it has ended well."""
        return self.folder / "report.html" if not self.is_running and self._process.returncode == 0 else None

    def stop(self) -> None:
        self._process.terminate()
        self._reader.join()
