"""A fitted model, as users hold it."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import overload

from riskrules.core.forks import check_polars_threads
from riskrules.core.text import Words, say
from riskrules.core.types import Frame, Scalar
from riskrules.data.types.new_rows import Oddities
from riskrules.export import formats
from riskrules.export.naming import Naming
from riskrules.model import store
from riskrules.model.base import BaseModel
from riskrules.pipeline.applicant import Answer, Applicant, ApplicantScorer
from riskrules.pipeline.outputs import PathLike, write_text
from riskrules.pipeline.scoring import read_frame, score_frame, transform_frame


class Model:
    """A tree, a scorecard, flags, a strategy or a saved challenger."""

    def __init__(self, content: BaseModel) -> None:
        self.content = content

    @property
    def inputs(self) -> list[str]:
        """The columns that `score` needs."""
        return [column.name for column in self.content.inputs]

    @property
    def rules(self) -> list[dict[str, Scalar]]:
        """A dict per leaf, bin, flag or rule of a strategy. A challenger has none."""
        language = self.content.metadata.language
        return [
            {key: say(value, language) if isinstance(value, Words) else value for key, value in record.items()}
            for record in self.content.rule_records()
        ]

    @overload
    def score(self, frame: Applicant, keep: str | Sequence[str] = (), prefix: str | None = None) -> Answer: ...

    @overload
    def score(self, frame: Frame, keep: str | Sequence[str] = (), prefix: str | None = None) -> Frame: ...

    def score(
        self, frame: Frame | Applicant, keep: str | Sequence[str] = (), prefix: str | None = None
    ) -> Frame | Answer:
        """One row per input row, in order, as the same kind of frame: pandas, polars or Spark.

        One applicant may come as a dict, and then gets a dict. Categories are compared exactly, as the SQL compares
        them; near misses raise a warning.
        """
        check_polars_threads()
        scores: Frame | Answer
        if isinstance(frame, Mapping):
            scores, oddities = self._applicant_scorer.score(frame, keep=as_names(keep), prefix=prefix)
        else:
            scores, oddities = score_frame(self.content, frame, keep=as_names(keep), prefix=prefix)
        if oddities:
            _warn_of_near_misses(oddities)
        return scores

    @cached_property
    def _applicant_scorer(self) -> ApplicantScorer:
        return ApplicantScorer(self.content)

    def __getstate__(self) -> dict[str, object]:
        """Compiled code cannot be pickled, so a copy compiles its own."""
        return {name: value for name, value in vars(self).items() if name != "_applicant_scorer"}

    def transform(self, frame: Frame) -> Frame:
        """A scorecard's WoE for each of its inputs, under the input's name. Rows are read as `score` reads them."""
        check_polars_threads()
        woe, oddities = transform_frame(self.content, frame)
        _warn_of_near_misses(oddities)
        return woe

    def oddities(self, frame: Frame) -> dict[str, dict[str, int]]:
        """Per column, the odd rows: blank, new category, near miss, out of range, fraction or routed by default."""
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
        hash_column: bool = False,
        view: str | None = None,
        replace: bool = False,
    ) -> str:
        """The text that `riskrules export` prints."""
        check_polars_threads()
        naming = Naming.of(
            self.content,
            table=table,
            prefix=prefix,
            columns=columns,
            lowercase=lowercase,
            keep=as_names(keep),
            hash_column=hash_column,
            view=view,
            replaces_view=replace,
        )
        return formats.export(self.content, to, naming, dialect=dialect, form=form)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        write_text(Path(path), store.dumps(self.content), overwrite)

    def __repr__(self) -> str:
        return f"<riskrules {self.content.type_name} '{self.content.metadata.name}' on {len(self.inputs)} inputs>"

    def __str__(self) -> str:
        from riskrules.report.views import model_text

        return model_text(self.content) or repr(self)

    def _repr_html_(self) -> str | None:
        from riskrules.report.views import model_html

        return model_html(self.content)


def as_names(given: str | Sequence[str]) -> Sequence[str]:
    """One name may stand without a list."""
    return [given] if isinstance(given, str) else given


def _warn_of_near_misses(oddities: Oddities) -> None:
    misses = [f"{name}: {count:,}" for (name, kind), count in oddities.counts.items() if kind == "near miss"]
    if misses:
        message = (
            f"Rows that differ from a known category only in spelling were scored as a new one ({', '.join(misses)})."
        )
        warnings.warn(message, stacklevel=3)
