"""The first half of a run: fit the models, evaluate them, and write and check their SQL."""

from dataclasses import dataclass

import numpy as np

from riskrules.config import Config, LoadedConfig
from riskrules.core.blocks import add
from riskrules.core.errors import InputError, SettingError
from riskrules.core.samples import Batch
from riskrules.core.text import NotAssessed, T
from riskrules.data.sample.ages import latest_year
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.card_details import SCORECARD
from riskrules.evaluate.cube import months_of
from riskrules.evaluate.evaluation import Evaluation, evaluate_together
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.references import with_references
from riskrules.export.formats import SQL_FORMS
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.base import BaseModel
from riskrules.pipeline.fitting import fit_card, fit_loans, with_decisions
from riskrules.pipeline.opening import opened
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.side_stages import Stages
from riskrules.pipeline.sql_check import check_sql
from riskrules.pipeline.summary import Files


@dataclass(frozen=True, kw_only=True)
class RunModels:
    """The dicts are by the model's name in a run: tree and, if there is one, scorecard."""

    fit: FitResult
    card: FittedCard | None
    groups: list[Groups]  # of each protected column, and of the applicant's age
    evaluations: dict[str, Evaluation]
    models: dict[str, BaseModel]  # as they are stored, with the references from their evaluations
    sql: Files
    probes: list[int]  # on which each model's SQL was checked, besides the loans


def fit_and_evaluate(loans: Loans, stages: Stages) -> RunModels:
    fit = fit_loans(loans, stages.progress, is_audited=True)
    models: dict[str, BaseModel] = {"tree": fit.tree}
    card = None
    groups = []
    if loans.target.kind == "default":
        is_on = fit.config.scorecard.enabled
        card = stages.attempt(
            SCORECARD, lambda: _decided_card(fit), step="Fitting the scorecard", is_on=is_on, models=["scorecard"]
        )
        groups = _groups(fit)
    if card:
        models["scorecard"] = card.card

    stages.progress("Counting the samples and checking the SQL")
    evaluations = dict(zip(models, evaluate_together(list(models.values()), loans, groups), strict=True))
    models = {name: with_references(evaluation, loans) for name, evaluation in evaluations.items()}
    sql = _sql_files("tree", models["tree"], fit.config)
    if card:
        try:
            sql |= _sql_files("scorecard", models["scorecard"], fit.config)
        except InputError:
            reason = T("a SQL dialect in export.dialects cannot name the scorecard's columns; see export.columns")
            stages.skip(SCORECARD, reason, models=["scorecard"])
            card = None
            del models["scorecard"], evaluations["scorecard"]
    probes = check_sql(list(models.values()), loans.table)
    return RunModels(fit=fit, card=card, groups=groups, evaluations=evaluations, models=models, sql=sql, probes=probes)


def _groups(fit: FitResult) -> list[Groups]:
    if not fit.features.compared:
        return []
    rows = fit.training_rows.batch
    year = latest_year(fit.loans.batches().reduce(_rows_by_year, add)) if fit.config.data.date else None
    found = [
        Groups.of(rows.frame[name], is_protected=name in fit.features.protected, latest_year=year)
        for name in fit.features.compared
    ]
    return [groups for groups in found if groups]


def _rows_by_year(batch: Batch) -> list[tuple[int, int]]:
    months = months_of(batch.roles)
    years, rows = np.unique(months[months >= 0] // 12, return_counts=True)
    return list(zip(years.tolist(), rows.tolist(), strict=True))


def _decided_card(fit: FitResult) -> FittedCard:
    fitted = fit_card(fit)
    try:
        return with_decisions(fitted, fit)
    except SettingError:
        raise NotAssessed(T("no scorecard cut-off reaches the target in the decisions section")) from None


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
        f"sql/{stem}{dialect}{form.file_ending}": form.write(model, DIALECTS[dialect], naming).encode()
        for dialect in dialect_names(config)
        for form in SQL_FORMS.values()
    }


def refitted_models(loaded: LoadedConfig, progress: Progress) -> dict[str, BaseModel]:
    """The models that a run of this config stores, by their file names."""
    with opened(loaded) as loans:
        models = fit_and_evaluate(loans, Stages(progress=progress, quick=True)).models
    return {file_name(name): model for name, model in models.items()}
