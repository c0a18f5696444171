"""Timing the command line as users call it: a new process, with its bytecode and its kernels cached."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def command(*arguments: object, folder: Path, source: Path | None = None) -> None:
    """With `source`, the riskrules in that folder runs in place of the installed one."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    if source:
        environment["PYTHONPATH"] = str(source)
    line = [sys.executable, "-m", "riskrules", *map(str, arguments)]
    ended = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def write_config(path: Path, config: dict[str, Any]) -> Path:
    path.write_text(json.dumps(config))  # JSON is YAML
    return path
