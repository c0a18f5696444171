"""The second half of a run: the analyses, each of which ends in a section of the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import cast

from riskrules.core.samples import SAMPLES
from riskrules.core.text import NotAssessed, T
from riskrules.evaluate.challengers import CHALLENGERS, fit_challengers
from riskrules.evaluate.evaluation import Evaluation, evaluate
from riskrules.evaluate.fairness import FAIRNESS
from riskrules.evaluate.findings import NONE_HELD_OUT, about
from riskrules.evaluate.fit_result import FitResult, FittedStrategy, Refit
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation, evaluate_incumbent
from riskrules.evaluate.performance_checks import Causes
from riskrules.evaluate.shifts import moved_inputs
from riskrules.evaluate.stability import STABILITY, card_stability, flags_stability, knockouts_stability, tree_stability
from riskrules.evaluate.strategy_details import inherited_findings
from riskrules.model.base import BaseModel
from riskrules.model.incumbent import Incumbent
from riskrules.pipeline.run_models import RunModels
from riskrules.pipeline.side_stages import Stages
from riskrules.report.paper.run_paper import SignedModel
from riskrules.report.sections.bins import bins_without_card_section
from riskrules.report.sections.by_hand import by_hand_section, has_changes_by_hand
from riskrules.report.sections.challengers import challengers_section
from riskrules.report.sections.data import data_section
from riskrules.report.sections.decisions import decisions_section
from riskrules.report.sections.fairness import fairness_section
from riskrules.report.sections.flags import flags_section
from riskrules.report.sections.grades import grades_section
from riskrules.report.sections.importance import importance_section
from riskrules.report.sections.incumbent import incumbent_section, metrics_in
from riskrules.report.sections.incumbent_comparison import comparison_parts
from riskrules.report.sections.overrides import overrides_section
from riskrules.report.sections.performance import performance_section
from riskrules.report.sections.policy import policy_section, swaps_section
from riskrules.report.sections.rules import rates_section, rules_section
from riskrules.report.sections.scorecard import scorecard_sections
from riskrules.report.sections.stability import stability_section
from riskrules.report.sections.strategy import strategy_section
from riskrules.report.sections.tree import fitted_tree_section, pruning_section
from riskrules.report.sections.variables import variables_sections
from riskrules.report.tables import Section

# The keys of the sections, in the order of the report.
_CHAPTERS = (
    "findings",
    "key_figures",
    "strategy",
    "rules",
    "tree",
    "pruning",
    "importance",
    "data",
    "variables",
    "variable_bins",
    "rates",
    "performance",
    "grades",
    "decisions",
    "by_hand",
    "overrides",
    "incumbent",
    "incumbent_grid",
    "policy",
    "swaps",
    "scorecard",
    "bands",
    "bins",
    "flags",
    "challengers",
    "stability",
    "fairness",
    "sql",
    "record",
    "skipped",  # findings without a table
)
_REFITTING = {
    "tree": T("Refitting the tree on bootstrap samples"),
    "scorecard": T("Refitting the scorecard on bootstrap samples"),
    "flags": T("Refitting the flags on bootstrap samples"),
}


def in_report_order(sections: Sequence[Section]) -> list[Section]:
    return sorted(sections, key=lambda section: _CHAPTERS.index(section.key))


def analyse(run: RunModels, stages: Stages, incumbent: Incumbent | None) -> tuple[SignedModel, dict[str, BaseModel]]:
    """Adds the sections to `stages`. Returns what the paper is about, and the challengers that are to be saved."""
    stages.progress(T("Measuring rates and importance"))
    stages.add(*_main_sections(run))
    saved = _challenge(run, stages)

    fit = run.fit
    refitters = {"tree": tree_stability, "scorecard": card_stability, "flags": flags_stability}
    stabilities = {
        name: stages.attempt(
            STABILITY,
            partial(refitters[name], fit, evaluation),
            step=_REFITTING[name],
            models=[name],
            is_on=fit.config.report.bootstraps > 0,
            is_slow=True,
        )
        for name, evaluation in run.scoring.items()
    }
    stages.add(stability_section(fit, run.evaluations, stabilities))
    stages.add(stages.attempt(FAIRNESS, lambda: _fairness(run), step=T("Checking fairness"), models=list(run.models)))
    if run.strategy:
        stages.add(_other_strategy_checks(run, run.strategy, stages))
    of_incumbent = None
    if incumbent:
        stages.progress(T("Comparing with the incumbent"))
        of_incumbent = evaluate_incumbent(incumbent, fit.loans, run.groups)
        stages.add(*_beside_the_incumbent(run, of_incumbent, stages.sections))
    strategy = run.strategy.strategy if run.strategy else None
    signed = SignedModel(fit=fit, evaluations=run.evaluations, strategy=strategy, incumbent=of_incumbent)
    stages.add(signed.figures_section(stages.sections))
    return signed, saved


def _beside_the_incumbent(run: RunModels, evaluation: IncumbentEvaluation, earlier: Sequence[Section]) -> list[Section]:
    loans = run.fit.loans
    comparison, grids = comparison_parts(
        evaluation, loans, scoring=list(run.scoring.values()), of_strategy=run.evaluations.get("strategy")
    )
    section = incumbent_section(evaluation, loans.config, all_groups=run.groups, is_split=True, further=comparison)
    # In summary.json, its figures on the hold-out sample join those of the tree.
    of_tree = next(cast(dict[str, object], own.summary["metrics"]) for own in earlier if "metrics" in own.summary)
    metrics = of_tree | {"incumbent": metrics_in(section, SAMPLES[evaluation.holdout])}
    return [replace(section, summary={**section.summary, "metrics": metrics}), grids]


def _other_strategy_checks(run: RunModels, fitted: FittedStrategy, stages: Stages) -> Section:
    """The checks on a PD have judged the strategy's model already, and hold for the strategy as for that."""
    fit = run.fit
    findings = []
    if fitted.knockouts and fitted.knockouts.rules:
        stability = stages.attempt(
            STABILITY,
            partial(knockouts_stability, fit, fitted),
            step=T("Mining the knock-outs on bootstrap samples"),
            models=["strategy"],
            is_on=fit.config.report.bootstraps > 0,
            is_slow=True,
        )
        findings = about(fitted.strategy, filter(None, [stability]))
    earlier = [*findings, *(finding for section in stages.sections for finding in section.findings)]
    findings += inherited_findings(fitted.strategy, earlier)
    return Section(key="skipped", title=T("Strategy"), findings=findings)


def _main_sections(run: RunModels) -> list[Section]:
    fit = run.fit
    config = fit.config
    evaluations = list(run.evaluations.values())
    scoring = list(run.scoring.values())
    of_tree = run.evaluations["tree"]
    causes = {name: _causes(fit, evaluation) for name, evaluation in run.evaluations.items()}
    sections = [
        performance_section(fit, scoring, causes, of_strategy=run.evaluations.get("strategy")),
        rules_section(fit.tree, of_tree, fit.limits),
        fitted_tree_section(fit, of_tree),
        pruning_section(fit),
        importance_section(fit),
        data_section(fit, evaluations),
        *variables_sections(fit, run.models, run.card.card if run.card else None),
    ]
    if of_tree.target_kind == "default":
        sections += [rates_section(scoring, fit.limits), decisions_section(fit, run.evaluations, causes)]
        sections.append(grades_section(scoring, config))
    if config.overrides or config.hand_tree:
        sections.append(overrides_section(fit))
    if has_changes_by_hand(config):
        sections.append(by_hand_section(fit))
    if config.active_policy:
        sections += [policy_section(of_tree.cube, fit.loans), swaps_section(evaluations, config.active_policy)]
    if run.card:
        sections += scorecard_sections(fit, run.card, run.evaluations["scorecard"])
    elif config.scorecard.enabled and config.scorecard.bins:
        sections.append(bins_without_card_section(fit))
    if run.flags:
        sections.append(flags_section(fit, run.flags, run.evaluations["flags"]))
    if run.strategy:
        sections.append(strategy_section(fit, run.strategy, run.evaluations["strategy"]))
    return sections


def _causes(fit: FitResult, evaluation: Evaluation) -> Causes:
    """Counting the inputs takes another scan, so it waits until an alert asks for its cause."""
    by_input = cache(partial(evaluate, evaluation.model, fit.loans, by_input_bin=True))
    return lambda scope: moved_inputs(scope, by_input(), fit.limits)


def _challenge(run: RunModels, stages: Stages) -> dict[str, BaseModel]:
    fit = run.fit
    settings = fit.config.challengers
    saved: dict[str, BaseModel] = {}

    def fit_and_compare() -> Section:
        if not settings.save and not fit.has_held_out_rows:
            raise NotAssessed(NONE_HELD_OUT)
        challengers = fit_challengers(fit)
        # Saved before the comparison, which may yet prove impossible.
        if settings.save:
            saved.update({name: fit.saved_challenger(own) for name, own in challengers.ensembles.items()})
        return challengers_section(fit, {name: run.models[name] for name in run.scoring}, challengers)

    step = T("Fitting the challengers")
    stages.add(
        stages.attempt(
            CHALLENGERS, fit_and_compare, step=step, models=list(run.scoring), is_on=settings.enabled, is_slow=True
        )
    )
    return saved


def _fairness(run: RunModels) -> Section:
    of_tree = run.evaluations["tree"]
    if of_tree.target_kind != "default":
        raise NotAssessed(T("approval rates need a good-or-bad outcome"))
    refits: dict[str, Refit] = {"tree": run.fit.refit_tree, "scorecard": run.fit.refit_card}
    if run.flags:
        refits["flags"] = partial(run.fit.refit_flags, count=len(run.flags.flags.flags))
    return fairness_section(run.fit, list(run.evaluations.values()), all_groups=run.groups, refits=refits)
