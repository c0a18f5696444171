"""The algorithms that apply, side by side on the same folds."""

from dataclasses import replace

from riskrules.config import Config, LoadedConfig
from riskrules.core.errors import SettingError
from riskrules.core.text import T, say
from riskrules.evaluate.frames import frame_of_records
from riskrules.learn.training import Training
from riskrules.learn.tree.fitting import ALGORITHMS, fit_tree
from riskrules.pipeline.fitting import training_of
from riskrules.pipeline.opening import check_conflicts, opened
from riskrules.pipeline.progress import Progress
from riskrules.report.sections.algorithms import algorithms_table, why_not_applicable
from riskrules.report.tables import Table


def compare(loaded: LoadedConfig, progress: Progress) -> Table:
    language = loaded.config.report.language
    progress(say(T("Reading the data"), language))
    with opened(loaded) as loans:
        config = loans.config.model_copy(update={"overrides": (), "hand_tree": ()})
        # The rows are binned once for all algorithms. Those that need the raw numbers do not run on Spark.
        _, training = training_of(replace(loans, config=config), with_numbers=not loans.table.raw.is_scattered)

        records = []
        for name in ALGORITHMS:
            progress(say(T("Fitting {name}", name=name), language))
            records.append({"algorithm": name, **_figures(training, _with_algorithm(config, name))})
    frame = frame_of_records(records, keys=["algorithm", "leaves", "depth", "cv", "cv_error", "note"])
    return algorithms_table(frame, config, rows=training.rows)


def _with_algorithm(config: Config, name: str) -> Config:
    return config.model_copy(update={"tree": config.tree.model_copy(update={"algorithm": name})})


def _figures(training: Training, config: Config) -> dict[str, object]:
    try:
        check_conflicts(config)
        fitted = fit_tree(training, config, with_folds=True)
    except SettingError as error:
        # CART applies to everything, so its error is the config's.
        if config.tree.algorithm == "cart":
            raise
        return {"note": why_not_applicable(config, key=error.key)}
    return {"leaves": fitted.leaf_count, "depth": fitted.depth, "cv": fitted.cv, "cv_error": fitted.cv_error}
