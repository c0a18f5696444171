"""summary.json: the figures of a command for other programs, and the hashes that vouch for its files."""

import datetime
import hashlib
import json
import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from riskrules.config import Config
from riskrules.config.yaml_writing import on_one_line
from riskrules.core.text import say
from riskrules.data.sources.database_urls import masked
from riskrules.evaluate.findings import Finding
from riskrules.report.tables import Section, findings_of

# The content of each file to write, by its name in the folder.
Files = dict[str, bytes]

_MAX_INPUTS_SHOWN = 10  # a Parquet folder may hold thousands of files


def build_summary(
    *, head: Mapping[str, object], sections: Sequence[Section], language: str, files: Files, tail: Mapping[str, object]
) -> dict[str, Any]:
    """`head` says what was run, and `tail` on what; between them stand the sections' figures and findings."""
    summary = dict(head)
    for section in sections:
        summary |= section.summary
    summary["findings"] = [_finding_record(finding, language) for finding in findings_of(sections)]
    summary["outputs"] = {name: sha256(content) for name, content in files.items()}
    summary |= tail
    summary["versions"] = versions()
    plain = {key: _as_json(value) for key, value in summary.items()}
    return plain | {"checksum": checksum(plain)}


def summary_file(summary: Mapping[str, Any]) -> Files:
    return {"summary.json": (json.dumps(summary, indent=1, ensure_ascii=False) + "\n").encode()}


def checksum(summary: Mapping[str, Any]) -> str:
    content = {key: value for key, value in summary.items() if key != "checksum"}
    return sha256(json.dumps(content, sort_keys=True).encode())


def _finding_record(finding: Finding, language: str) -> dict[str, object]:
    return {
        "check": finding.check,
        "model": finding.model,
        "status": finding.status,
        "columns": finding.columns,
        "message": say(finding.message, language),
        "advice": say(finding.advice, language),
    }


def _as_json(value: object) -> object:
    """Python's own types only. JSON has no NaN, so it becomes null."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def resolved(config: Config) -> dict[str, Any]:
    """Every setting, without the database's password."""
    settings = config.model_dump(mode="json")
    if config.data.url:
        settings["data"]["url"] = masked(config.data.url)
    return settings


def changed_settings(config: Config) -> list[dict[str, str | None]]:
    """Every setting that differs from its default: its key, and both values as a config would write them."""
    defaults = _by_dotted_key(Config.model_validate({"target": {"column": ""}}).model_dump(mode="json"))
    del defaults["target.column"]  # it has none
    changed = _by_dotted_key(config.model_dump(mode="json", exclude_defaults=True))
    if config.data.url:
        changed["data.url"] = masked(config.data.url)
    return [
        {
            "setting": key,
            "value": _as_written(value),
            "default": _as_written(defaults[key]) if key in defaults else None,
        }
        for key, value in changed.items()
    ]


def _by_dotted_key(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            # An override or a policy rule is read whole.
            flat |= {f"{prefix}{key}.{index}": entry for index, entry in enumerate(value)}
        elif isinstance(value, dict):
            flat |= _by_dotted_key(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _as_written(value: object) -> str:
    return value if isinstance(value, str) else on_one_line(value)


def versions() -> dict[str, str]:
    packages = ("riskrules", "numpy", "polars", "numba", "duckdb")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_hashes(paths: Iterable[Path]) -> dict[str, str]:
    """By absolute path."""
    hashes = {}
    for path in paths:
        with path.open("rb") as stream:
            hashes[str(path.resolve())] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def shown_hashes(hashes: Mapping[str, str]) -> dict[str, str]:
    """Those of `file_hashes` that a report prints, by the files' names."""
    return {Path(path).name: hashes[path] for path in list(hashes)[-_MAX_INPUTS_SHOWN:]}
