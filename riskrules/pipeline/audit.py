"""Back-testing the policy in force and validating the incumbent, with no fit of a new model."""

from dataclasses import replace

from riskrules.config import Config, LoadedConfig
from riskrules.core.errors import InputError
from riskrules.core.samples import TRAIN
from riskrules.core.text import T, Words
from riskrules.core.types import Frame
from riskrules.data.sample.features import Features, choose_features
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.groups import compared_groups
from riskrules.evaluate.incumbent.counts import ALL_SAMPLES, IncumbentEvaluation, evaluate_incumbent
from riskrules.evaluate.incumbent.reading import read_incumbent
from riskrules.evaluate.incumbent.tree import lawful_inputs
from riskrules.evaluate.policy_hits import PolicyHits, count_policy
from riskrules.evaluate.row_samples import SAMPLE_ROWS
from riskrules.model.incumbent import Incumbent
from riskrules.pipeline.opening import input_files, opened, without_held_out
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.reporting import write_report
from riskrules.pipeline.results import Result, is_polars
from riskrules.pipeline.summary import changed_settings, file_hashes, now, resolved, shown_hashes
from riskrules.report.console import highlights
from riskrules.report.paper.audit_paper import Audited, audit_paper
from riskrules.report.sections.data import rows_words, unfitted_data_section
from riskrules.report.sections.findings import findings_section
from riskrules.report.sections.incumbent import incumbent_fact, incumbent_section, metrics_in
from riskrules.report.sections.incumbent_tree import explanation_part
from riskrules.report.sections.policy import policy_section
from riskrules.report.sections.record import hashes_table, settings_table
from riskrules.report.tables import Document, Fact, Section


def audit(loaded: LoadedConfig, *, frame: Frame | None, destination: Destination | None) -> Result:
    if not loaded.config.active_policy and not loaded.config.incumbent:
        raise InputError(
            f"{loaded.place('policy')}there is no policy to audit, and no incumbent. List the rules in force, as in "
            "policy: [{name: High debt, when: 'debt_ratio > 45', action: decline}], or name the score, grade or PD in "
            "use, as in incumbent: {column: grade, higher: riskier}."
        )
    folder = destination.folder("audit", loaded.config.name) if destination else None
    created = now()
    sections = []
    of_incumbent = None
    policy = None
    with opened(without_held_out(loaded), frame, for_fitting=False) as loans:
        config = loans.config
        if incumbent := read_incumbent(loans):
            of_incumbent, section = _validated(incumbent, loans)
            sections.append(section)
        if config.active_policy:
            cube = count_policy(loans)
            policy = PolicyHits(cube.unfiltered(), config.active_policy)
            sections.append(policy_section(cube, loans))
        sections.append(unfitted_data_section(loans))
    audited = Audited(config=config, target=loans.target, policy=policy, incumbent=of_incumbent)
    input_hashes = file_hashes(input_files(loaded, loans))
    record = [settings_table(changed_settings(loaded.config)), hashes_table(shown_hashes(input_hashes))]
    sections = [audited.figures_section(), *sections, Section(key="record", title=T("Record"), tables=record)]

    facts = [
        incumbent_fact(sections),
        Fact("policy_rules", T("Policy rules"), str(len(config.active_policy)) if config.active_policy else None),
        Fact("owner", T("Owner"), config.report.owner),
        Fact("created", T("Run at"), created),
    ]
    document = Document(
        _title(config),
        config.report.language,
        [findings_section(facts, sections), *sections],
        is_weighted=bool(config.data.weight),
    )
    head = {"command": "audit", "name": config.name, "created": created}
    paper = audit_paper(audited, document, created=created)
    tail = {"config": resolved(config)}
    path = folder.path if folder else None
    return Result(
        folder=path,
        summary=write_report(document, folder, head=head, paper=paper, input_hashes=input_hashes, tail=tail),
        document=document,
        highlights=highlights(paper, notes=[rows_words(loans)], folder=path),
        gives_polars=is_polars(frame),
    )


def _title(config: Config) -> Words:
    if not config.incumbent:
        return T("{name}: policy audit", name=config.name)
    if not config.active_policy:
        return T("{name}: audit of the incumbent", name=config.name)
    return T("{name}: audit of the incumbent and the policy", name=config.name)


def _validated(incumbent: Incumbent, loans: Loans) -> tuple[IncumbentEvaluation, Section]:
    features = _readable_features(loans)
    inputs = lawful_inputs(incumbent, loans, features)
    names = [incumbent.source.name, *features.compared, *(column.name for column in inputs)]
    rows = loans.sample(names, TRAIN, SAMPLE_ROWS)
    all_groups = compared_groups(loans, features, rows.frame)
    evaluation = evaluate_incumbent(incumbent, loans, all_groups)
    explanation = explanation_part(incumbent, loans, rows=rows, inputs=inputs)
    section = incumbent_section(evaluation, loans.config, all_groups=all_groups, is_split=False, further=[explanation])
    metrics = {"incumbent": metrics_in(section, ALL_SAMPLES)}
    return evaluation, replace(section, summary={"metrics": metrics, **section.summary})


def _readable_features(loans: Loans) -> Features:
    """An audit needs no input, so a column that cannot be read must not stop it."""
    config = loans.config
    unreadable = [name for name, field in loans.table.fields.items() if field.problem]
    settings = config.features.model_copy(update={"exclude": (*config.features.exclude, *unreadable)})
    return choose_features(replace(loans, config=config.model_copy(update={"features": settings})), needs_input=False)
