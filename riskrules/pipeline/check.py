"""Has any file changed since the run?"""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from riskrules.config import load_config
from riskrules.core.errors import CheckFailed, InputError
from riskrules.model.base import BaseModel
from riskrules.model.store import dumps, read_model
from riskrules.pipeline.outputs import read_summary
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.summary import checksum, file_hashes


def check_run(folder: Path, *, refit: bool, progress: Progress) -> list[str]:
    """What was confirmed, in lines. Raises CheckFailed for anything that differs."""
    if not (folder / "summary.json").is_file():
        raise InputError(f"{folder} is not a run folder: it has no summary.json.")
    summary = read_summary(folder)
    if summary.get("checksum") != checksum(summary):
        raise CheckFailed("summary.json: changed, so it cannot vouch for the other files.")
    lines = _check_files(folder, summary)
    if refit:
        lines.append(_check_refit(folder, summary, progress))
    return lines


def _state(path: Path, digest: str) -> Literal["missing", "unchanged", "changed"]:
    if not path.is_file():
        return "missing"
    return "unchanged" if digest in file_hashes([path]).values() else "changed"


def _check_files(folder: Path, summary: dict[str, Any]) -> list[str]:
    outputs = {name: _state(folder / name, digest) for name, digest in summary["outputs"].items()}
    inputs = {name: _state(Path(name), digest) for name, digest in summary["inputs"].items()}
    faults = [f"{name}: {state}" for name, state in outputs.items() if state != "unchanged"]
    # A run folder travels without its data, so an absent input is no change.
    faults += [f"input {name}: changed" for name, state in inputs.items() if state == "changed"]
    if faults:
        raise CheckFailed("These files are not as the run left them:\n  " + "\n  ".join(faults))

    lines = [f"All {len(outputs) + 1} files of the run are unchanged."]
    for name, state in inputs.items():
        lines.append(f"Input {name}: {'not found here, so not checked' if state == 'missing' else state}.")
    known = {"summary.json", *outputs, *(Path(name).name for name in inputs)}
    present = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file()]
    return lines + [f"Not written by the run: {name}" for name in present if name not in known]


def _check_refit(folder: Path, summary: dict[str, Any], progress: Progress) -> str:
    from riskrules.pipeline.run_models import refitted_models

    if summary["command"] != "run" or not summary["config_folder"]:
        raise InputError("Only a run that read its data from a file or a database can be refitted.")
    loaded = replace(load_config(summary["config"]), folder=Path(summary["config_folder"]))
    refitted = refitted_models(loaded, progress)
    stored = {name: read_model(folder / name) for name in refitted if name in summary["outputs"]}
    is_older = any(model.stored_hash for model in stored.values())

    differing = [name for name, model in refitted.items() if name not in stored or not _is_same(stored[name], model)]
    if differing:
        cause = "Are the data the same?"
        if is_older:
            cause = "An older release made the run; the changelog says where this one fits otherwise."
        versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
        raise CheckFailed(f"The refit gives another {' and '.join(differing)}. {cause} The run used {versions}.")
    how = "rule for rule; the files have an older format" if is_older else "byte for byte"
    return f"The refit gives the same {' and '.join(refitted)}, {how}."


def _is_same(stored: BaseModel, refitted: BaseModel) -> bool:
    if not stored.stored_hash:
        return dumps(stored) == dumps(refitted)
    # An older format said less about reading, so the rules, their outputs and their counts are compared.
    columns = [replace(column, blanks=stored.column.get(column.name, column).blanks) for column in refitted.columns]
    return replace(refitted, metadata=stored.metadata, columns=tuple(columns)) == stored
