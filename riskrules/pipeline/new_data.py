"""A file or frame of new rows, opened for one stored model or several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core.blocks import LocalBlocks
from riskrules.core.errors import InputError
from riskrules.core.types import Frame
from riskrules.data.sources.frames import library_of
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.names import locate
from riskrules.data.sources.opening import open_file, open_source
from riskrules.data.sources.raw import Raw
from riskrules.data.types.new_rows import InputReader
from riskrules.model.base import BaseModel


@dataclass(frozen=True, kw_only=True)
class NewData:
    raw: Raw
    settings: DataSettings  # the user's, for this file
    names: dict[str, str]  # each input's name in the file

    @staticmethod
    def open(source: Path | Frame, models: Sequence[BaseModel], settings: DataSettings) -> "NewData":
        raw = _open_raw(source, settings, _landmarks(models, settings))
        inputs = [column.name for model in models for column in model.inputs]
        return NewData(raw=raw, settings=settings, names=locate(inputs, raw.schema.names(), raw.name))

    def reader(self, model: BaseModel) -> InputReader:
        settings = self.settings
        return InputReader(
            model, self.names, decimal=settings.decimal, date_format=settings.date_format, missing=settings.missing
        )

    def frames(self, more_columns: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """The inputs and these further columns, one batch at a time."""
        columns = list(dict.fromkeys([*self.names.values(), *more_columns]))
        self.raw.check_usable(columns)
        blocks = self.raw.frames(columns)
        assert isinstance(blocks, LocalBlocks)
        return iter(blocks.read())

    @property
    def notes(self) -> list[str]:
        """How the file was read, once its frames have been."""
        return [str(note) for note in self.raw.all_notes]


def _open_raw(source: Path | Frame, settings: DataSettings, landmarks: Landmarks) -> Raw:
    if isinstance(source, Path):
        try:
            return open_file(source, settings, landmarks)
        except FileNotFoundError as error:
            message = str(error)
            raise InputError(message[0].upper() + message[1:]) from None
    if library_of(source) == "pyspark":
        raise InputError("This takes a file, or a pandas or polars frame. Write the Spark frame to Parquet first.")
    return open_source(settings, Path(), landmarks, source)


def _landmarks(models: Sequence[BaseModel], settings: DataSettings) -> Landmarks:
    categories: dict[str, list[str]] = {}
    names: list[str] = []
    offered: list[str] = []
    code_words: list[str] = []  # like a blank, such a word among numbers is no sign of a title or a total
    for model in models:
        target = model.target
        outcome_operands = model.metadata.derivations.needed_for([target.column]).operands
        names += [*(column.name for column in model.inputs), *filter(None, [model.spec.id])]
        names += [column.name for column in outcome_operands] or [target.column]
        offered += [*model.metadata.offered, *(column.name for column in model.inputs)]
        categories[target.column] = [*target.bad, *target.good, *target.indeterminate, *target.classes]
        for column in (*model.inputs, *model.derivations.operands, *outcome_operands):
            known = categories.setdefault(column.name, [])
            known += [spelling for category in column.categories for spelling in category.spellings]
            code_words += [spelling for word in column.field.words for spelling in word.spellings]
    return Landmarks(
        names=names,
        id=models[0].spec.id,
        categories=categories,
        missing=[*(word for model in models for word in model.spec.missing), *settings.missing, *code_words],
        inputs=offered,
    )
