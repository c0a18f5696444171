"""Models as JSON files: never a pickle, and the same bytes for the same model."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from riskrules.core.errors import InputError
from riskrules.model.ensemble import Ensemble
from riskrules.model.migrations import migrated
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel

FORMAT_VERSION = 2

AnyModel = TreeModel | Scorecard | Ensemble
_TYPES: dict[str, Any] = {"tree": TreeModel, "scorecard": Scorecard, "ensemble": Ensemble}


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[kind])


def _checksum(body: dict[str, Any]) -> str:
    # Over the content, so that new line ends or indentation do no harm.
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _file_text(body: dict[str, Any]) -> str:
    indent = None if body["type"] == "ensemble" else 1
    return json.dumps(body | {"checksum": _checksum(body)}, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def dumps(model: AnyModel) -> str:
    content = _adapter(model.type).dump_python(model, mode="json", exclude_defaults=True, exclude={"stored_hash"})
    content = {"about": content.pop("metadata"), **content}
    return _file_text({"format_version": FORMAT_VERSION, "type": model.type, **content})


def model_hash(model: AnyModel) -> str:
    """The SHA-256 of the model's file."""
    return model.stored_hash or _sha256(dumps(model))


def model_file(path: Path) -> Path:
    """A run's folder stands for its tree."""
    return path / "model.json" if path.is_dir() else path


def read_model(path: Path) -> AnyModel:
    path = model_file(path)
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. A run writes model.json into its folder.")
    restore = "Restore it from its run folder, or run the config again."
    try:
        body = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is no model: it is not valid JSON ({error}). {restore}") from None
    version = body.get("format_version") if isinstance(body, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is not a riskrules model: it has no valid format_version. Give a run's model.json.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, newer than the {FORMAT_VERSION} that this release reads. "
            "Upgrade riskrules."
        )
    if body.pop("checksum", None) != _checksum(body) or str(body.get("type")) not in _TYPES:
        raise InputError(f"{path} is damaged or was edited: its content does not match its checksum. {restore}")
    if version < FORMAT_VERSION:
        body = migrated(body, version) | {"stored_hash": _sha256(_file_text(body))}
    body["metadata"] = body.pop("about", None)
    try:
        return _adapter(body["type"]).validate_python(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}. {restore}"
        ) from None
