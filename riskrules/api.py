"""The Python API: `run`, `fit`, `load`, and the thin face over a model that they return."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskrules.config import ConfigSource, load_config
from riskrules.core.errors import InputError
from riskrules.core.forks import check_polars_threads
from riskrules.export import formats
from riskrules.export.naming import Naming
from riskrules.model import store
from riskrules.model.base import BaseModel
from riskrules.model.tree import TreeModel
from riskrules.pipeline.outputs import PathLike, write_text
from riskrules.pipeline.results import Result, silent
from riskrules.pipeline.scoring import read_frame, score_frame


def _names(given: str | Sequence[str]) -> Sequence[str]:
    """One name may stand without a list."""
    return [given] if isinstance(given, str) else given


class Model:
    """A tree, a scorecard or a saved challenger."""

    def __init__(self, content: BaseModel) -> None:
        self.content = content

    @property
    def inputs(self) -> list[str]:
        """The columns that `score` needs."""
        return [column.name for column in self.content.inputs]

    def score(self, frame: Any, keep: str | Sequence[str] = (), prefix: str | None = None) -> Any:
        """One row per input row, in order, as the same kind of frame: pandas, polars or Spark.

        Categories are compared exactly, as the SQL compares them; near misses raise a warning.
        """
        check_polars_threads()
        scores, oddities = score_frame(self.content, frame, _names(keep), prefix)
        if misses := [f"{name}: {count:,}" for (name, kind), count in oddities.counts.items() if kind == "near miss"]:
            message = (
                "Rows that differ from a known category only in spelling "
                f"were scored as a new one ({', '.join(misses)})."
            )
            warnings.warn(message, stacklevel=2)
        return scores

    def oddities(self, frame: Any) -> dict[str, dict[str, int]]:
        """Per column, the rows that are blank, a new category, a near miss, out of range or routed by default."""
        check_polars_threads()
        _, oddities = read_frame(self.content, frame, counts=True)
        return oddities.by_column()

    def export(
        self,
        to: str = "sql",
        *,
        dialect: str = "duckdb",
        form: str = "select",
        table: str | None = None,
        prefix: str | None = None,
        columns: Mapping[str, str] | None = None,
        lowercase: bool | None = None,
        keep: str | Sequence[str] = (),
    ) -> str:
        """The text that `riskrules export` prints."""
        check_polars_threads()
        naming = Naming.of(self.content, table, prefix, columns, lowercase, _names(keep))
        return formats.export(self.content, to, naming, dialect, form)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        write_text(Path(path), store.dumps(self.content), overwrite)

    @property
    def rules(self) -> list[dict[str, Any]]:
        """A dict per leaf of a tree: its id, key, condition, training rows and outputs."""
        from riskrules.evaluate.rules import rule_identities

        if not isinstance(self.content, TreeModel):
            raise InputError(f"A {self.content.type_name} has no rules; only a tree has.")
        columns = rule_identities(self.content) | self.content.results
        columns["train_n"] = [rule.node.rows for rule in self.content.rules]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def __repr__(self) -> str:
        return f"<riskrules {self.content.type_name} '{self.content.metadata.name}' on {len(self.inputs)} inputs>"

    def __str__(self) -> str:
        from riskrules.report.views import model_text

        return model_text(self.content) or repr(self)

    def _repr_html_(self) -> str | None:
        from riskrules.report.views import model_html

        return model_html(self.content)


@dataclass(frozen=True, repr=False)
class RunResult(Result):
    model: Model
    scorecard: Model | None

    def _repr_html_(self) -> str | None:
        return self.model._repr_html_()


def run(
    config: ConfigSource, out: PathLike | None = None, *, data: Any = None, overwrite: bool = False, quick: bool = False
) -> RunResult:
    """Do what `riskrules run` does. `config` is a path or a dict; a frame in `data` replaces data.path."""
    from riskrules.pipeline import run as pipeline

    check_polars_threads()
    folder, done = pipeline.run(load_config(config), out, data, overwrite, quick, silent)
    card = done.study.card
    return RunResult(folder, done.summary, done.document, Model(done.study.model), Model(card.card) if card else None)


def fit(frame: Any, config: ConfigSource) -> Model:
    """Grow and prune a tree on all rows of a pandas, polars or Spark frame. Writes no file."""
    from riskrules.pipeline.fitting import fit_model, opened, without_held_out

    check_polars_threads()
    with opened(without_held_out(load_config(config)), frame) as loans:
        return Model(fit_model(loans))


def load(path: PathLike) -> Model:
    """Open model.json, scorecard.json or a saved challenger."""
    return Model(store.read_model(Path(path)))
