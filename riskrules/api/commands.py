"""The commands as functions. Each loads its part of the pipeline when called, so that scoring needs no numba."""

import datetime
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from riskrules.api.model import Model
from riskrules.config import ConfigSource, load_config
from riskrules.core.errors import CheckFailed, InputError
from riskrules.core.forks import check_polars_threads
from riskrules.core.types import Frame
from riskrules.export.naming import Naming
from riskrules.model.base import BaseModel
from riskrules.model.store import read_model
from riskrules.pipeline.outputs import Destination, PathLike
from riskrules.pipeline.progress import silent
from riskrules.pipeline.results import Result, is_polars

if TYPE_CHECKING:
    from riskrules.pipeline.verdict import Verdict


@dataclass(frozen=True, kw_only=True, repr=False)
class RunResult(Result):
    folder: Path
    model: Model
    scorecard: Model | None
    flags: Model | None
    strategy: Model | None

    def _repr_html_(self) -> str:
        from riskrules.report.views import model_drawing

        return super()._repr_html_() + model_drawing(self.model.content)


def run(
    config: ConfigSource,
    out: PathLike | None = None,
    *,
    data: Frame | None = None,
    overwrite: bool = False,
    quick: bool = False,
) -> RunResult:
    """Do what `riskrules run` does. `config` is a path or a dict; a frame in `data` replaces data.path.

    Without `out`, it writes a new folder under runs/.
    """
    from riskrules.pipeline.run import run

    check_polars_threads()
    done = run(
        load_config(config), frame=data, destination=Destination(_path(out), overwrite), quick=quick, progress=silent
    )
    models = {name: Model(content) for name, content in done.models.items()}
    return RunResult(
        **vars(done.result),
        model=models["tree"],
        scorecard=models.get("scorecard"),
        flags=models.get("flags"),
        strategy=models.get("strategy"),
    )


def fit(frame: Frame, config: ConfigSource, model: str = "tree") -> Model:
    """Fit a "tree", "scorecard", "flags" or "strategy" on all rows of a pandas, polars or Spark frame."""
    from riskrules.pipeline.fit import fit

    check_polars_threads()
    return Model(fit(load_config(config), frame, model=model))


def split(config: ConfigSource, *, data: Frame | None = None) -> Frame:
    """Each input row's sample or exclusion, in order, as `run` has it: a pandas frame, or polars if the data are."""
    from riskrules.pipeline.split import split

    check_polars_threads()
    rows = split(load_config(config), data)
    return rows if is_polars(data) else rows.to_pandas()


def load(path: PathLike) -> Model:
    """Open model.json, scorecard.json, flags.json, strategy.json or a saved challenger."""
    return Model(read_model(Path(path)))


def audit(
    config: ConfigSource, out: PathLike | None = None, *, data: Frame | None = None, overwrite: bool = False
) -> Result:
    """Validate the incumbent and back-test the policy, with no new model. Without `out`, nothing is written."""
    from riskrules.pipeline.audit import audit

    check_polars_threads()
    return audit(load_config(config), frame=data, destination=_destination(out, overwrite))


def monitor(
    model: Model | PathLike,
    data: Frame | PathLike,
    out: PathLike | None = None,
    *,
    as_of: datetime.date | str | None = None,
    window_months: int | None = None,
    language: str | None = None,
    reading: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> Result:
    """Measure drift and, once outcomes exist, actual against expected. Without `out`, nothing is written.

    `reading` holds the `data` settings that the command takes with --set, as in {"date_format": "%d/%m/%Y"}.
    """
    from riskrules.pipeline.monitor import monitor

    check_polars_threads()
    return monitor(
        _content(model),
        _source(data),
        destination=_destination(out, overwrite),
        as_of=_day_text(as_of),
        window_months=window_months,
        language=language,
        reading=_as_changes(reading),
    )


def diff(
    old: Model | PathLike,
    new: Model | PathLike,
    data: Frame | PathLike | None = None,
    out: PathLike | None = None,
    *,
    reading: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> Result:
    """The rules that changed and, given data, who moves and which decisions flip. Without `out`, nothing is written."""
    from riskrules.pipeline.diff import diff

    check_polars_threads()
    source = None if data is None else _source(data)
    destination = _destination(out, overwrite)
    return diff(_content(old), _content(new), source, destination=destination, reading=_as_changes(reading))


def verify(
    model: Model | PathLike,
    db: str,
    *,
    table: str | None = None,
    sql: PathLike | None = None,
    view: str | None = None,
    columns: Mapping[str, str] | None = None,
    prefix: str | None = None,
    lowercase: bool | None = None,
) -> "Verdict":
    """Run the model's SQL, the deployed SQL in the file `sql`, or a `view`, on a table of the database at `db`.

    Raises CheckFailed, with the likely causes, unless every row agrees with the model.
    """
    from riskrules.pipeline.verify import verify

    check_polars_threads()
    if not isinstance(db, str):
        raise InputError(f"`db` is a URL, such as sqlite:///loans.db, but got {type(db).__name__}.")
    content = _content(model)
    naming = Naming.of(content, table=table, prefix=prefix, columns=columns, lowercase=lowercase, view=view)
    verdict = verify(content, url=db, naming=naming, deployed=None if sql is None else Path(sql))
    if verdict.wrong:
        raise CheckFailed(str(verdict))
    return verdict


def _content(model: Model | PathLike) -> BaseModel:
    if isinstance(model, Model):
        return model.content
    if isinstance(model, str | os.PathLike):
        return read_model(Path(model))
    raise InputError(
        f"Expected a model, such as result.model, or the path of its file, but got {type(model).__name__}."
    )


def _source(data: Frame | PathLike) -> Frame | Path:
    return Path(data) if isinstance(data, str | os.PathLike) else data


def _path(out: PathLike | None) -> PathLike | None:
    if out is None or isinstance(out, str | os.PathLike):
        return out
    raise InputError(f"`out` is the folder to write, but got {type(out).__name__}. Give a frame as data=frame.")


def _destination(out: PathLike | None, overwrite: bool) -> Destination | None:
    return None if out is None else Destination(_path(out), overwrite)


def _day_text(day: datetime.date | str | None) -> str | None:
    if isinstance(day, datetime.datetime):
        return day.isoformat().partition("T")[0]
    return None if day is None else str(day)


def _as_changes(settings: Mapping[str, object] | None) -> list[str]:
    """As --set would take them; JSON is YAML."""
    return [f"{key}={json.dumps(value, ensure_ascii=False, default=str)}" for key, value in (settings or {}).items()]
