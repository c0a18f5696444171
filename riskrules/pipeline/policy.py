"""Back-testing the policy in force, with no fitting."""

from riskrules.config import LoadedConfig
from riskrules.core.blocks import add
from riskrules.core.errors import InputError
from riskrules.core.text import T
from riskrules.evaluate.counts import Cube
from riskrules.evaluate.policy import policy_section
from riskrules.evaluate.sample import definition, row_summary, waterfall
from riskrules.evaluate.study import common_keys
from riskrules.evaluate.tables import Section, summary_section
from riskrules.pipeline.fitting import opened, without_held_out
from riskrules.pipeline.outputs import Folder, PathLike
from riskrules.pipeline.results import Result, add_summary, file_hashes, now, report_files, resolved
from riskrules.report.render.cells import Document


def audit_policy(loaded: LoadedConfig, out: PathLike | None, frame: object, overwrite: bool) -> Result:
    if not loaded.config.policy:
        raise InputError(
            f"{loaded.place('policy')}there is no policy to audit. List the rules in force, as in "
            "policy: [{name: High debt, when: 'debt_ratio > 45', action: decline}]."
        )
    folder, created = Folder(out, "audit", loaded.config.name, overwrite), now()
    with opened(without_held_out(loaded), frame) as loans:
        config, rules = loans.config, loans.policy
        batches = loans.batches([name for rule in rules for name in rule.columns.values()])
        cube = batches.reduce(lambda batch: Cube.of(common_keys(batch, rules), batch.roles), add)
    story = [waterfall(loans, T("From rows read to rows with an outcome"), T("With an outcome")), definition(loans)]
    sections = [policy_section(cube, config), Section("data", T("Data"), story, summary=row_summary(loans))]
    pairs = [(T("Policy rules"), str(len(rules))), (T("Owner"), config.report.owner), (T("Run at"), created)]
    document = Document(
        T("{name}: policy audit", name=config.name),
        config.report.language,
        [summary_section(pairs, sections), *sections],
    )
    files, inputs = report_files(document), [*loans.table.raw.files, *filter(None, [loaded.path])]
    head = {"command": "audit", "name": config.name, "created": created}
    summary = add_summary(
        files, head, sections, config.report.language, inputs=file_hashes(inputs), config=resolved(config)
    )
    folder.write(files, inputs)
    return Result(folder.path, summary, document)
