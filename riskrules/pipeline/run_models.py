"""The first half of a run: fit the models, evaluate them, and write their SQL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from riskrules.config import Config, LoadedConfig
from riskrules.core.errors import InputError, SettingError
from riskrules.core.text import NotAssessed, T
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.card_details import SCORECARD
from riskrules.evaluate.evaluation import Evaluation, evaluate_together
from riskrules.evaluate.findings import MODEL_NOUNS
from riskrules.evaluate.fit_result import FitResult, FittedStrategy
from riskrules.evaluate.flag_details import FLAGS
from riskrules.evaluate.groups import Groups, compared_groups
from riskrules.evaluate.references import with_references
from riskrules.export.formats import every_sql_form
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.rules.to_model import FittedFlags
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.base import BaseModel
from riskrules.model.flags import Flags
from riskrules.model.scorecard import Scorecard
from riskrules.pipeline.fitting import decided_card, decided_flags, fit_card, fit_flags, fit_loans
from riskrules.pipeline.opening import opened
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.side_stages import Stages
from riskrules.pipeline.strategy import Decider, fit_strategy
from riskrules.pipeline.summary import Files

Model = TypeVar("Model", Scorecard, Flags)

# Those that a run can do without, each with the check that then says why.
_SIDE_MODELS = {"scorecard": SCORECARD, "flags": FLAGS}


@dataclass(frozen=True, kw_only=True)
class RunModels:
    """The dicts are by the model's name in a run: tree and, where it has them, scorecard, flags and strategy."""

    fit: FitResult
    card: FittedCard | None
    flags: FittedFlags | None
    strategy: FittedStrategy | None
    groups: list[Groups]  # of each protected column, and of the applicant's age
    evaluations: dict[str, Evaluation]
    models: dict[str, BaseModel]  # as they are stored, with the references from their evaluations
    sql: Files

    @property
    def scoring(self) -> dict[str, Evaluation]:
        """The evaluations of the models that have a PD of their own. A strategy's is that of its last step."""
        return {name: evaluation for name, evaluation in self.evaluations.items() if name != "strategy"}


def fit_and_evaluate(loans: Loans, stages: Stages) -> RunModels:
    fit = fit_loans(loans, stages.progress, is_audited=True)
    others = _OtherModels(fit, stages)
    groups = []
    if loans.target.kind == "default":
        others.fit_all()
        if fit.features.compared:
            groups = compared_groups(loans, fit.features, fit.training_rows.batch.frame)
    models = {"tree": fit.tree, **others.models}

    stages.progress(T("Counting the samples and checking the SQL"))
    evaluations = dict(zip(models, evaluate_together(list(models.values()), loans, groups), strict=True))
    models = {name: with_references(evaluation, loans) for name, evaluation in evaluations.items()}
    sql: Files = {}
    for name, model in list(models.items()):
        try:
            sql |= _sql_files(name, model, fit.config)
        except InputError:
            if name not in _SIDE_MODELS:
                raise
            reason = T(
                "a SQL dialect in export.dialects cannot name the {model}'s columns; see export.columns",
                model=MODEL_NOUNS[name],
            )
            stages.skip(_SIDE_MODELS[name], reason, models=[name])
            del models[name], evaluations[name]
    return RunModels(
        fit=fit,
        card=others.card if "scorecard" in models else None,
        flags=others.flags if "flags" in models else None,
        strategy=others.strategy,
        groups=groups,
        evaluations=evaluations,
        models=models,
        sql=sql,
    )


class _OtherModels:
    """Fits what stands beside the tree. A run goes on without a card or flags, unless its strategy needs them."""

    def __init__(self, fit: FitResult, stages: Stages) -> None:
        self.fit = fit
        self.stages = stages
        self.card: FittedCard | None = None
        self.flags: FittedFlags | None = None
        self.strategy: FittedStrategy | None = None
        self.models: dict[str, BaseModel] = {}
        self._deciders: dict[str, Decider] = {"tree": fit.decided_again}

    def fit_all(self) -> None:
        config = self.fit.config
        last_step = config.strategy_model
        self.stages.attempt(
            SCORECARD,
            self._fit_card,
            step=T("Fitting the scorecard"),
            is_on=config.scorecard.enabled,
            models=["scorecard"],
        )
        self.stages.attempt(
            FLAGS,
            self._fit_flags,
            step=T("Finding the flags"),
            is_on=config.flags.enabled,
            is_slow=last_step != "flags",
            models=["flags"],
        )
        if not config.strategy_steps:
            return
        if last_step and last_step not in self._deciders:
            raise SettingError("strategy", "ends in a scorecard, but no column is strong enough for one.")
        self.stages.progress(T("Building the strategy"))
        self.strategy = fit_strategy(self.fit, self._deciders.get(last_step or ""), is_audited=True)
        self.models["strategy"] = self.strategy.strategy

    def _fit_card(self) -> None:
        fitted = fit_card(self.fit)
        card = self._decided("scorecard", partial(decided_card, fitted, self.fit))
        self.card = replace(fitted, card=card)

    def _fit_flags(self) -> None:
        fitted = fit_flags(self.fit)
        flags = self._decided("flags", partial(decided_flags, fitted, self.fit))
        self.flags = replace(fitted, flags=flags)

    def _decided(self, name: str, decider: Callable[[RowValues | None], Model]) -> Model:
        self._deciders[name] = decider
        try:
            model = decider(None)
        except SettingError:
            raise NotAssessed(T("no cut-off on its score reaches the target in the decisions section")) from None
        self.models[name] = model
        return model


def file_name(name: str) -> str:
    """Of a model in the run's folder."""
    return "model.json" if name == "tree" else f"{name}.json"


def dialect_names(config: Config) -> tuple[str, ...]:
    """The report shows the first."""
    return config.export.dialects or ("duckdb",)


def _sql_files(name: str, model: BaseModel, config: Config) -> Files:
    """Every form in every dialect."""
    stem = "" if name == "tree" else f"{name}."
    naming = Naming.of(model)
    return {
        f"sql/{stem}{dialect}{ending}": text.encode()
        for dialect in dialect_names(config)
        for ending, text in every_sql_form(model, DIALECTS[dialect], naming).items()
    }


def refitted_models(loaded: LoadedConfig, progress: Progress, *, quick: bool) -> dict[str, BaseModel]:
    """The models that a run of this config stores, by their file names."""
    with opened(loaded) as loans:
        models = fit_and_evaluate(loans, Stages(progress=progress, quick=quick)).models
    return {file_name(name): model for name, model in models.items()}
