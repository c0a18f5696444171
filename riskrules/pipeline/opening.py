"""Opening the loans that a config names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from riskrules.config import Config, LoadedConfig
from riskrules.config.conflicts import conflicts
from riskrules.core.errors import SettingError
from riskrules.core.types import Frame
from riskrules.data.derive.formula import derived_from
from riskrules.data.sample.loans import Loans, open_loans
from riskrules.data.sources.frames import library_of


@contextmanager
def opened(loaded: LoadedConfig, frame: Frame | None = None, *, for_fitting: bool = True) -> Iterator[Loans]:
    """A `frame` takes the place of data.path. Inside the block, an error about a setting gets its line."""
    with loaded.blaming_lines():
        if frame is not None and library_of(frame) == "pyspark":
            check_conflicts(loaded.config.model_copy(update={"engine": "spark"}))
        loans = open_loans(loaded.config, loaded.folder, frame, for_fitting=for_fitting)
        try:
            yield loans
        finally:
            loans.table.raw.release()


def check_conflicts(config: Config) -> None:
    """For a config that was changed after loading."""
    for key, problem in conflicts(config):
        raise SettingError(key, problem)


def without_held_out(loaded: LoadedConfig) -> LoadedConfig:
    """The same config, with every row a training row."""
    config = loaded.config
    excluded = config.features.exclude
    if config.split.column:
        excluded = (*excluded, config.split.column)
    if config.split.column and config.features.include is None:
        with loaded.blaming_lines():
            excluded = (*excluded, *derived_from(config.split.column, config))
    changes = {
        "features": config.features.model_copy(update={"exclude": excluded}),
        "split": config.split.model_copy(update={"test": 0, "column": None, "out_of_time_from": None}),
    }
    return replace(loaded, config=config.model_copy(update=changes))


def input_files(loaded: LoadedConfig, loans: Loans) -> list[Path]:
    """The files of the data and of the config, where they came from files."""
    return [*loans.table.raw.files, *([loaded.path] if loaded.path else [])]
