"""Has any file changed since the run?"""

from dataclasses import replace
from pathlib import Path

from riskrules.config import load_config
from riskrules.core.errors import CheckFailed, InputError
from riskrules.model.base import BaseModel
from riskrules.model.store import dumps, read_model
from riskrules.pipeline.outputs import read_summary
from riskrules.pipeline.results import Progress, checksum, file_hashes


def _state(path: Path, digest: str) -> str:
    if not path.is_file():
        return "missing"
    return "unchanged" if digest in file_hashes([path]).values() else "changed"


def check_run(folder: Path, refit: bool, progress: Progress) -> list[str]:
    """What was confirmed, in lines. Raises CheckFailed for anything that differs."""
    if not (folder / "summary.json").is_file():
        raise InputError(f"{folder} is not a run folder: it has no summary.json.")
    summary = read_summary(folder)
    if summary.get("checksum") != checksum(summary):
        raise CheckFailed("summary.json: changed, so it cannot vouch for the other files.")
    outputs = {name: _state(folder / name, digest) for name, digest in summary["outputs"].items()}
    inputs = {name: _state(Path(name), digest) for name, digest in summary["inputs"].items()}
    # A run folder travels without its data, so an absent input is no change.
    faults = [f"{name}: {state}" for name, state in outputs.items() if state != "unchanged"]
    faults += [f"input {name}: changed" for name, state in inputs.items() if state == "changed"]
    if faults:
        raise CheckFailed("These files are not as the run left them:\n  " + "\n  ".join(faults))
    lines = [f"All {len(outputs) + 1} files of the run are unchanged."]
    lines += [
        f"Input {name}: {'not found here, so not checked' if state == 'missing' else state}."
        for name, state in inputs.items()
    ]
    known = {"summary.json", *outputs, *(Path(name).name for name in inputs)}
    present = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file())
    lines += [f"Not written by the run: {name}" for name in present if name not in known]
    if not refit:
        return lines
    if summary["command"] != "run" or not summary["config_folder"]:
        raise InputError("Only a run that read its data from a file or a database can be refitted.")
    from riskrules.pipeline.run import refitted_models

    models = refitted_models(replace(load_config(summary["config"]), folder=Path(summary["config_folder"])), progress)
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    stored = {name: read_model(folder / name) for name in models if name in outputs}
    is_older = any(model.stored_hash for model in stored.values())
    if differing := [name for name, model in models.items() if not _is_same(stored.get(name), model)]:
        cause = "Are the data the same?"
        if is_older:
            cause = "An older release made the run; the changelog says where this one fits otherwise."
        raise CheckFailed(f"The refit gives another {' and '.join(differing)}. {cause} The run used {versions}.")
    how = "rule for rule; the files have an older format" if is_older else "byte for byte"
    return [*lines, f"The refit gives the same {' and '.join(models)}, {how}."]


def _is_same(stored: BaseModel | None, refitted: BaseModel) -> bool:
    if stored is None:
        return False
    if not stored.stored_hash:
        return dumps(stored) == dumps(refitted)
    # An older format said less about reading, so the rules, their outputs and their counts are compared.
    columns = tuple(
        replace(column, blanks=stored.column.get(column.name, column).blanks) for column in refitted.columns
    )
    return replace(refitted, metadata=stored.metadata, columns=columns) == stored
