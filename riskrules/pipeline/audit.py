"""Back-testing the policy in force, with no fitting."""

from riskrules.config import LoadedConfig
from riskrules.core.errors import InputError
from riskrules.core.text import T
from riskrules.core.types import Frame
from riskrules.evaluate.policy_hits import count_policy
from riskrules.pipeline.opening import input_files, opened, without_held_out
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.reporting import write_report
from riskrules.pipeline.results import Result, is_polars
from riskrules.pipeline.summary import changed_settings, now, resolved
from riskrules.report.console import report_highlights
from riskrules.report.sections.data import unfitted_data_section
from riskrules.report.sections.policy import policy_section
from riskrules.report.sections.record import settings_table
from riskrules.report.sections.summary import summary_section
from riskrules.report.tables import Document, Fact, Section


def audit(loaded: LoadedConfig, *, frame: Frame | None, destination: Destination | None) -> Result:
    if not loaded.config.policy:
        raise InputError(
            f"{loaded.place('policy')}there is no policy to audit. List the rules in force, as in "
            "policy: [{name: High debt, when: 'debt_ratio > 45', action: decline}]."
        )
    folder = destination.folder("audit", loaded.config.name) if destination else None
    created = now()
    with opened(without_held_out(loaded), frame, for_fitting=False) as loans:
        sections = [policy_section(count_policy(loans), loans), unfitted_data_section(loans)]
    config = loans.config
    sections.append(Section(key="record", title=T("Record"), tables=[settings_table(changed_settings(loaded.config))]))

    facts = [
        Fact("policy_rules", T("Policy rules"), str(len(config.policy))),
        Fact("owner", T("Owner"), config.report.owner),
        Fact("created", T("Run at"), created),
    ]
    title = T("{name}: policy audit", name=config.name)
    document = Document(
        title,
        config.report.language,
        [summary_section(facts, sections), *sections],
        is_weighted=bool(config.data.weight),
    )
    head = {"command": "audit", "name": config.name, "created": created}
    inputs = input_files(loaded, loans)
    summary = write_report(document, folder, head=head, inputs=inputs, tail={"config": resolved(config)})
    path = folder.path if folder else None
    highlights = report_highlights(document, keys=["policy", "policy_waterfall"], notes=summary["reading"], folder=path)
    return Result(folder=path, summary=summary, document=document, highlights=highlights, gives_polars=is_polars(frame))
