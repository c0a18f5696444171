"""The whole run: read, split, fit, prune, audit, export, report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from riskrules.config import LoadedConfig
from riskrules.core.errors import InputError, SettingError
from riskrules.core.samples import TRAIN
from riskrules.core.text import NotAssessed, T
from riskrules.data.sample.loans import Loans
from riskrules.evaluate import challengers, decisions, fairness, policy, record, rules, scorecard, stability
from riskrules.evaluate.importance import importance_section
from riskrules.evaluate.performance import Metrics, performance_section, sample_metrics
from riskrules.evaluate.pruning import pruning_section
from riskrules.evaluate.sample import data_section
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import Check, Section
from riskrules.export.formats import SQL_FORMS
from riskrules.export.naming import Naming
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import rule_conditions
from riskrules.export.syntax import Exportable
from riskrules.learn.decisions import decided_card
from riskrules.learn.ensemble.to_model import ensemble_model
from riskrules.learn.scorecard.fitting import FittedCard, fit_scorecard
from riskrules.model import store
from riskrules.pipeline.fitting import count_table, fit_loans, opened, plain_statistics, with_distributions
from riskrules.pipeline.outputs import Folder
from riskrules.pipeline.results import Files, Progress, add_summary, file_hashes, now, resolved, sha256, versions
from riskrules.pipeline.sql_check import check_sql
from riskrules.report.render.cells import Document
from riskrules.report.render.csv_cells import csv_bytes
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.page import page
from riskrules.report.render.rules_text import rules_text
from riskrules.report.render.try_it import add_try_it
from riskrules.report.render.workbook import build_workbook, workbook_bytes

Value = TypeVar("Value")
Model = TypeVar("Model", bound=Exportable)

_QUICK = T("this was a quick run")
_SWITCHED_OFF = T("it is switched off in the config")
_ORDER = (
    "rules tree pruning importance data rates performance decisions overrides policy "
    "swaps scorecard bands bins challengers stability fairness sql"
)


@dataclass(frozen=True)
class Run:
    """A finished run, not yet written."""

    study: Study
    files: Files
    summary: dict[str, Any]
    document: Document
    inputs: list[Path]


class _Stages:
    """Collects the sections. A side stage that cannot judge the data ends as not assessed."""

    def __init__(self, progress: Progress, quick: bool) -> None:
        self.sections: list[Section] = []
        self.progress, self.quick = progress, quick

    def side(
        self, check: Check, step: str, work: Callable[[], Value], is_on: bool = True, is_slow: bool = True
    ) -> Value | None:
        try:
            if not is_on or (is_slow and self.quick):
                raise NotAssessed(_QUICK if is_on else _SWITCHED_OFF)
            self.progress(step)
            return work()
        except NotAssessed as reason:
            self.sections.append(Section("", check.title, findings=[check.skipped(reason)]))
            return None

    def add(self, *sections: Section | None) -> None:
        self.sections += filter(None, sections)


def fit_card(study: Study) -> FittedCard:
    config, training = study.config, study.training
    fitted = fit_scorecard(
        training, study.histograms, plain_statistics(training), config, study.model.metadata, study.model.scaling
    )
    try:
        card = decided_card(fitted, config.decisions) if config.decisions else fitted.card
    except SettingError:
        raise NotAssessed(T("no scorecard cut-off reaches the target in the decisions section")) from None
    card = with_distributions(card, training, study.histograms)
    try:
        _sql_files(card, study, "")
    except InputError:
        raise NotAssessed(
            T("a SQL dialect in export.dialects cannot name the scorecard's columns; see export.columns")
        ) from None
    return replace(fitted, card=card)


def _with_test_auc(model: Model, metrics: Metrics, row_status: int) -> Model:
    auc, variance = (metrics[row_status].get(key, math.nan) for key in ("auc", "auc_variance"))
    if row_status == TRAIN or math.isnan(auc + variance):
        return model
    return replace(
        model, metadata=replace(model.metadata, test_auc=round(auc, 9), test_auc_variance=float(f"{variance:.6g}"))
    )


def measured_models(loans: Loans, stages: _Stages) -> tuple[Study, Metrics, Metrics, int]:
    """The study with its final models, the metrics of the tree and of the card, and the number of probes."""
    study = fit_loans(loans, stages.progress, is_audited=True)
    if study.kind == "default":
        is_on = study.config.scorecard.enabled
        study.card = stages.side(
            scorecard.SCORECARD, "Fitting the scorecard", lambda: fit_card(study), is_on, is_slow=False
        )
    stages.progress("Checking the SQL and counting the samples")
    probes = check_sql(list(_models_by_file(study).values()), loans.table)
    count_table(study)
    metrics = {row_status: sample_metrics(study, row_status) for row_status in study.samples}
    study.model = _with_test_auc(study.model, metrics, study.judge)
    card_metrics = scorecard.card_metrics(study, study.card.card) if study.card else {}
    if study.card:
        study.card = replace(study.card, card=_with_test_auc(study.card.card, card_metrics, study.judge))
    return study, metrics, card_metrics, probes


def _models_by_file(study: Study) -> dict[str, Exportable]:
    return {"model.json": study.model} | ({"scorecard.json": study.card.card} if study.card else {})


def model_files(study: Study) -> Files:
    return {name: store.dumps(model).encode() for name, model in _models_by_file(study).items()}


def refitted_models(loaded: LoadedConfig, progress: Progress) -> dict[str, Exportable]:
    with opened(loaded) as loans:
        return _models_by_file(measured_models(loans, _Stages(progress, quick=True))[0])


def _sql_files(model: Exportable, study: Study, stem: str) -> Files:
    naming = Naming.of(model)
    return {
        f"sql/{stem}{name}{form.file_ending}": form.write(model, DIALECTS[name], naming).encode()
        for name in study.config.export.dialects or ("duckdb",)
        for form in SQL_FORMS.values()
    }


def _rules_csv(study: Study) -> bytes:
    model = study.model
    columns = rules.rule_identities(model) | {
        "sql": list(rule_conditions(model, DIALECTS["duckdb"], Naming.of(model)).values())
    }
    return csv_bytes(pl.DataFrame(columns | model.results | rules.rule_records(study), strict=False))


def _audit(study: Study, stages: _Stages, metrics: Metrics, card_metrics: Metrics, files: Files) -> None:
    config, is_default = study.config, study.kind == "default"
    stages.progress("Measuring rates and importance")
    stages.add(performance_section(study, metrics), rules.rules_section(study), rules.tree_section(study))
    stages.add(pruning_section(study), importance_section(study), data_section(study))
    if is_default:
        stages.add(rules.rates_section(study), decisions.decisions_section(study))
    if config.overrides:
        stages.add(decisions.overrides_section(study))
    if config.policy:
        stages.add(policy.policy_section(study.cube, config), policy.swap_section(study))
    if study.card:
        stages.add(*scorecard.scorecard_sections(study, study.card, card_metrics))

    def challenge() -> Section:
        if not config.challengers.save:
            _ = study.test_rows  # without them there is nothing to fit the challengers for
        ensembles, rows = challengers.fit_challengers(study)
        for name, ensemble in ensembles.items() if config.challengers.save else ():
            metadata = replace(
                study.model.metadata, distributions=(), table_counts=None, test_auc=None, test_auc_variance=None
            )
            files[f"{name}.json"] = store.dumps(ensemble_model(ensemble, metadata)).encode()
        return challengers.challengers_section(study, ensembles, rows)

    stages.add(stages.side(challengers.CHALLENGERS, "Fitting the challengers", challenge, config.challengers.enabled))
    refits = stages.side(
        stability.STABILITY,
        "Refitting on bootstrap samples",
        lambda: stability.stability_section(study),
        config.report.bootstraps > 0,
    )
    refits = refits or Section("stability", T("Stability"))
    refits.tables.append(stability.runners_up(study))
    stages.add(refits)

    def by_group() -> Section:
        if not is_default:
            raise NotAssessed(T("approval rates need a good-or-bad outcome"))
        return fairness.fairness_section(study)

    stages.add(stages.side(fairness.FAIRNESS, "Checking fairness", by_group, is_slow=False))


def prepare_run(loaded: LoadedConfig, frame: Any, quick: bool, progress: Progress, home: Path | None = None) -> Run:
    """`home` is the folder in which the config and its data will lie, if not where they are now."""
    stages, created = _Stages(progress, quick), now()
    progress("Reading the data")
    with opened(loaded, frame) as loans:
        study, metrics, card_metrics, probes = measured_models(loans, stages)
        model, card, config = study.model, study.card.card if study.card else None, study.config
        files = (
            model_files(study) | _sql_files(model, study, "") | (_sql_files(card, study, "scorecard.") if card else {})
        )
        _audit(study, stages, metrics, card_metrics, files)
    progress("Writing the reports")
    samples = [rules.outcome_columns(study, row_status) for row_status in study.samples]
    files |= {
        "rules.txt": rules_text(model, samples).encode(),
        "rules.csv": _rules_csv(study),
        "tree.svg": tree_svg(model, True).encode(),
    }
    dialect = DIALECTS[(*config.export.dialects, "duckdb")[0]]
    stages.add(record.sql_section(study, dialect, files[f"sql/{dialect.name}.sql"].decode(), probes))
    inputs = [*loans.table.raw.files, *filter(None, [loaded.path])]
    hashes = {
        str(home.resolve() / Path(name).name) if home else name: digest for name, digest in file_hashes(inputs).items()
    }
    shown = {Path(name).name: digest for name, digest in list(hashes.items())[-10:]}
    shown |= {
        name: sha256(files[name])
        for name in ("model.json", "scorecard.json", f"sql/{dialect.name}.sql")
        if name in files
    }
    chapters = sorted(stages.sections, key=lambda section: ["", *_ORDER.split()].index(section.key))
    chapters = [
        record.run_summary(study, metrics, stages.sections),
        *chapters,
        record.record_section(study, shown, versions(), created),
    ]
    document = Document(config.name, config.report.language, chapters)
    book = build_workbook(document)
    add_try_it(book, document, [(T("The rules"), model), *([(T("Scorecard"), card)] if card else [])])
    files |= {"report.xlsx": workbook_bytes(book), "report.html": page(document, {"tree": tree_svg(model)}).encode()}
    head = {
        "command": "run",
        "name": config.name,
        "created": created,
        "rules": len(model.rules),
        "validated": study.is_validated,
    }
    is_piped = bool(config.data.path) and not loans.table.raw.files and not loans.table.raw.is_scattered
    source = None if frame is not None or is_piped else str((home or loaded.folder).resolve())
    summary = add_summary(
        files,
        head,
        stages.sections,
        config.report.language,
        inputs=hashes,
        config=resolved(config),
        config_folder=source,
    )
    return Run(study, files, summary, document, inputs)


def run(
    loaded: LoadedConfig, out: Any, frame: Any, overwrite: bool, quick: bool, progress: Progress
) -> tuple[Path, Run]:
    folder = Folder(out, "run", loaded.config.name, overwrite)
    done = prepare_run(loaded, frame, quick, progress)
    folder.write(done.files, done.inputs)
    return folder.path, done
