"""The whole run: read, split, fit, prune, evaluate, export, report."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from riskrules.config import LoadedConfig
from riskrules.core.garbage import collecting_seldom
from riskrules.core.text import T
from riskrules.core.types import Frame
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.findings import MODEL_WORDS
from riskrules.evaluate.incumbent.reading import read_incumbent
from riskrules.export.sql.dialects import DIALECTS
from riskrules.model import store
from riskrules.model.base import BaseModel
from riskrules.pipeline.opening import input_files, opened
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.progress import Progress
from riskrules.pipeline.results import Result, is_polars
from riskrules.pipeline.run_models import RunModels, dialect_names, file_name, fit_and_evaluate
from riskrules.pipeline.run_sections import analyse, in_report_order
from riskrules.pipeline.side_stages import Stages
from riskrules.pipeline.sql_check import checking_sql
from riskrules.pipeline.summary import (
    Files,
    build_summary,
    changed_settings,
    file_hashes,
    now,
    resolved,
    sha256,
    shown_hashes,
    summary_file,
    versions,
)
from riskrules.report.console import highlights
from riskrules.report.paper.blocks import Paper
from riskrules.report.paper.run_paper import run_paper
from riskrules.report.render.csv_cells import csv_bytes
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.page import page
from riskrules.report.render.rules_text import rules_text
from riskrules.report.render.workbook import build_workbook
from riskrules.report.render.xlsx import workbook_bytes
from riskrules.report.sections.data import rows_words
from riskrules.report.sections.findings import run_findings_section
from riskrules.report.sections.record import record_section
from riskrules.report.sections.sql import sql_section
from riskrules.report.tables import Document, Section


@dataclass(frozen=True, kw_only=True)
class Run:
    """A finished run, not yet written."""

    result: Result
    models: dict[str, BaseModel]
    files: Files
    inputs: list[Path]


def run(loaded: LoadedConfig, *, frame: Frame | None, destination: Destination, quick: bool, progress: Progress) -> Run:
    folder = destination.folder("run", loaded.config.name)
    done = prepare_run(loaded, frame=frame, folder=folder.path, quick=quick, progress=progress)
    folder.write(done.files, done.inputs)
    return done


@collecting_seldom()
def prepare_run(
    loaded: LoadedConfig,
    *,
    frame: Frame | None,
    folder: Path,
    quick: bool,
    progress: Progress,
    moves_inputs: bool = False,
) -> Run:
    """With `moves_inputs`, the config and its data will lie in the run's folder, and are recorded as lying there."""
    created = now()
    stages = Stages(progress=progress, quick=quick)
    progress(T("Reading the data"))
    with opened(loaded, frame) as loans:
        # Before the fit, so that a slip in its settings shows at once.
        incumbent = read_incumbent(loans)
        fitted = fit_and_evaluate(loans, stages)
        with checking_sql(list(fitted.models.values()), loans.table) as probe_counts:
            signed, challengers = analyse(fitted, stages, incumbent)
            probes = probe_counts()

    progress(T("Writing the reports"))
    files = _model_files(fitted.models) | fitted.sql | _model_files(challengers)
    inputs = input_files(loaded, loans)
    input_hashes = file_hashes(inputs)
    if moves_inputs:
        input_hashes = {str(folder.resolve() / Path(path).name): digest for path, digest in input_hashes.items()}
    stages.add(_sql_section(fitted, probes))
    document = _document(fitted, stages.sections, hashes=_shown_hashes(fitted, input_hashes, files), created=created)
    paper = run_paper(signed, document, file_name=file_name(signed.name), created=created)
    files |= _report_files(fitted, document, paper)

    config = loans.config
    of_tree = fitted.evaluations["tree"]
    head = {
        "command": "run",
        "name": config.name,
        "created": created,
        "rules": len(fitted.fit.tree.leaves),
        "validated": bool(of_tree.held_out),
    }
    config_folder = (folder if moves_inputs else loaded.folder).resolve()
    can_be_read_again = frame is None and not _is_piped(loans)
    tail = {
        "inputs": input_hashes,
        "config": resolved(config),
        "config_folder": str(config_folder) if can_be_read_again else None,
    }
    summary = build_summary(head=head, sections=stages.sections, language=document.language, files=files, tail=tail)
    result = Result(
        folder=folder,
        summary=summary,
        document=document,
        highlights=highlights(paper, notes=[rows_words(loans, fitted.fit.features.left_out)], folder=folder),
        gives_polars=is_polars(frame),
    )
    return Run(result=result, models=fitted.models, files=files | summary_file(summary), inputs=inputs)


def _is_piped(loans: Loans) -> bool:
    raw = loans.table.raw
    return bool(loans.config.data.path) and not raw.files and not raw.is_scattered


def _model_files(models: Mapping[str, BaseModel]) -> Files:
    return {file_name(name): store.dumps(model).encode() for name, model in models.items()}


def _main_dialect(fitted: RunModels) -> str:
    return dialect_names(fitted.fit.config)[0]


def _sql_section(fitted: RunModels, probes: list[int]) -> Section:
    dialect = _main_dialect(fitted)
    return sql_section(
        list(fitted.models.values()),
        dialect=DIALECTS[dialect],
        select=fitted.sql[f"sql/{dialect}.sql"].decode(),
        checked_rows=int(fitted.fit.loans.counts.sum()),
        probes=probes,
    )


def _shown_hashes(fitted: RunModels, input_hashes: Mapping[str, str], files: Files) -> dict[str, str]:
    """Those that the report prints: of the inputs, the models and the main SELECTs."""
    outputs = [*map(file_name, fitted.models), f"sql/{_main_dialect(fitted)}.sql"]
    if fitted.strategy:
        outputs.append(f"sql/strategy.{_main_dialect(fitted)}.sql")
    return shown_hashes(input_hashes) | {name: sha256(files[name]) for name in outputs}


def _document(fitted: RunModels, sections: list[Section], *, hashes: Mapping[str, str], created: str) -> Document:
    config = fitted.fit.config
    first = run_findings_section(fitted.fit, sections)
    last = record_section(
        config, settings=changed_settings(config), hashes=hashes, versions=versions(), created=created
    )
    return Document(
        config.name,
        config.report.language,
        in_report_order([first, *sections, last]),
        is_weighted=bool(config.data.weight),
    )


def _report_files(fitted: RunModels, document: Document, paper: Paper) -> Files:
    tree = fitted.fit.tree
    rules = document.table("rules")
    book = build_workbook(document, paper, to_try=[(MODEL_WORDS[name], model) for name, model in fitted.models.items()])
    return {
        "rules.txt": rules_text(tree, rules).encode(),
        "rules.csv": csv_bytes(rules.plain_frame(document.language)),
        "tree.svg": tree_svg(tree, standalone=True).encode(),
        "report.xlsx": workbook_bytes(book),
        "report.html": page(document, paper, drawings={"tree": tree_svg(tree)}).encode(),
    }
