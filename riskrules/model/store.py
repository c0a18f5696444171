"""Models as JSON files: never a pickle, and the same bytes for the same model."""

import hashlib
import json
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from riskrules.core.errors import InputError
from riskrules.model import ensemble, flags, scorecard, strategy, tree  # noqa: F401  (importing a kind makes its files readable)
from riskrules.model.base import KINDS, BaseModel
from riskrules.model.migrations import Body, migrated

FORMAT_VERSION = 2

_RESTORE = "Restore it from its run folder, or run the config again."


@cache
def _adapter(kind: type[BaseModel]) -> TypeAdapter[BaseModel]:
    return TypeAdapter(kind)


def _checksum(body: Body) -> str:
    # Over the content, so that new line ends or indentation do no harm.
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _file_text(body: Body) -> str:
    # Nobody reads an ensemble's thousands of nodes, so they get no lines of their own.
    indent = None if "trees" in body else 1
    signed = body | {"checksum": _checksum(body)}
    return json.dumps(signed, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def dumps(model: BaseModel) -> str:
    # Kept as a cached property is: each export asks for the hash of this text, and a model never changes.
    if "_file_text" not in vars(model):
        vars(model)["_file_text"] = _written(model)
    return vars(model)["_file_text"]


def _written(model: BaseModel) -> str:
    fields = _adapter(type(model)).dump_python(model, mode="json", exclude_defaults=True, exclude={"stored_hash"})
    head = {"format_version": FORMAT_VERSION, "type": model.type_name, "about": fields.pop("metadata")}
    return _file_text(head | fields)


def model_hash(model: BaseModel) -> str:
    """The SHA-256 of the model's file."""
    return model.stored_hash or _sha256(dumps(model))


def model_file(path: Path) -> Path:
    """A run's folder stands for what it deploys: its strategy, or else its tree."""
    if not path.is_dir():
        return path
    strategy_file = path / "strategy.json"
    return strategy_file if strategy_file.is_file() else path / "model.json"


def read_model(path: Path) -> BaseModel:
    path = model_file(path)
    body = _checked_body(path)
    version = body["format_version"]
    if version < FORMAT_VERSION:
        body = migrated(body, version) | {"stored_hash": _sha256(_file_text(body))}
    kind = KINDS[body["type"]]
    try:
        return _adapter(kind).validate_python(body | {"metadata": body.get("about")})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged at {place}: {first['msg']}. {_RESTORE}") from None


def _checked_body(path: Path) -> Body:
    """The file's content without its checksum, if it is a model that this release can read."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. A run writes model.json into its folder.")
    try:
        body = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is no model: it is not valid JSON ({error}). {_RESTORE}") from None

    version = body.get("format_version") if isinstance(body, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is not a riskrules model: it has no valid format_version. Give a run's model.json.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, newer than the {FORMAT_VERSION} that this release reads. "
            "Upgrade riskrules."
        )
    checksum = body.pop("checksum", None)
    if checksum != _checksum(body):
        raise InputError(f"{path} is damaged or was edited: its content does not match its checksum. {_RESTORE}")
    if str(body.get("type")) not in KINDS:
        raise InputError(
            f"{path} holds a kind of model, '{body.get('type')}', that this release lacks. Upgrade riskrules."
        )
    return body
