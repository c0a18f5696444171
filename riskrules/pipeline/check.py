"""Has any file changed since the run?"""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from riskrules.config import load_config
from riskrules.core.errors import CheckFailed, InputError, SettingError
from riskrules.model.base import BaseModel
from riskrules.model.store import dumps, read_model
from riskrules.pipeline.outputs import read_summary
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.summary import checksum, file_hashes, versions

_DEPLOYED_ENDINGS = (".sql", ".pmml", ".jdm", ".dmn")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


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
    known = {"summary.json", *outputs, *(Path(name).name for name in inputs)}
    present = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file()]
    added = [name for name in present if name not in known]
    faults += [f"{name}: added, and could be deployed" for name in added if _could_be_deployed(folder, name)]
    if faults:
        raise CheckFailed("These files are not as the run left them:\n  " + "\n  ".join(faults))

    lines = [f"All {len(outputs) + 1} files of the run are unchanged."]
    for name, state in inputs.items():
        lines.append(f"Input {name}: {'not found here, so not checked' if state == 'missing' else state}.")
    return lines + [f"Not written by the run: {name}" for name in added]


def _could_be_deployed(folder: Path, name: str) -> bool:
    """Whether an engineer could take the file for one that was signed: SQL, a model, or any export of one."""
    path = folder / name
    if path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES:
        return False
    if name.startswith("sql/") or path.suffix.lower() in _DEPLOYED_ENDINGS:
        return True
    with path.open("rb") as stream:
        start = stream.read(1000)
    return b"riskrules model sha256" in start or b'"format_version"' in start


def _check_refit(folder: Path, summary: dict[str, Any], progress: Progress) -> str:
    from riskrules.pipeline.run_models import refitted_models

    if summary["command"] != "run" or not summary["config_folder"]:
        raise InputError("Only a run that read its data from a file or a database can be refitted.")
    loaded = replace(load_config(summary["config"]), folder=Path(summary["config_folder"]))
    try:
        refitted = refitted_models(loaded, progress, quick="flags.json" not in summary["outputs"])
    except SettingError as error:
        if not read_model(folder).stored_hash and summary["versions"]["riskrules"] == versions()["riskrules"]:
            raise
        raise CheckFailed(f"The refit stops at {error} {_likely_cause(summary, is_older=True)}") from None
    stored = {name: read_model(folder / name) for name in refitted if name in summary["outputs"]}
    is_older = any(model.stored_hash for model in stored.values())

    differing = [name for name, model in refitted.items() if name not in stored or not _is_same(stored[name], model)]
    if differing:
        then = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
        cause = _likely_cause(summary, is_older=is_older)
        raise CheckFailed(f"The refit gives another {' and '.join(differing)}. {cause} The run used {then}.")
    how = "rule for rule; the files have an older format" if is_older else "byte for byte"
    return f"The refit gives the same {' and '.join(refitted)}, {how}."


def _likely_cause(summary: dict[str, Any], *, is_older: bool) -> str:
    release = summary["versions"]["riskrules"]
    if is_older or release != versions()["riskrules"]:
        which = "An older" if is_older else "Another"
        return f"{which} release ({release}) made the run; the changelog says where this one fits otherwise."
    return "Are the data the same?"


def _is_same(stored: BaseModel, refitted: BaseModel) -> bool:
    if not stored.stored_hash:
        return dumps(stored) == dumps(refitted)
    # An older format said less about reading, so the rules, their outputs and their counts are compared.
    columns = [replace(column, blanks=stored.column.get(column.name, column).blanks) for column in refitted.columns]
    return replace(refitted, metadata=stored.metadata, columns=tuple(columns)) == stored
