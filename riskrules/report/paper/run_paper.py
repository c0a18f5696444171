"""The paper of a run. It is about the strategy or, where there is none, the tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from riskrules.core.samples import OOT, SAMPLES, TRAIN
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate import performance
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Status
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.incumbent.counts import IncumbentEvaluation
from riskrules.evaluate.judged_loans import JudgedLoans, judging_sample
from riskrules.evaluate.key_figures import KeyFigures, model_figures, most_common_class
from riskrules.evaluate.shifts import Mix, Shift
from riskrules.evaluate.stopped import stopped_by_strategy, stopped_by_tree
from riskrules.model.strategy import Strategy
from riskrules.report.headings import class_names, key_of
from riskrules.report.paper import effects, trust
from riskrules.report.paper.blocks import Block, Chapter, Exhibit, Masthead, Paper, Paragraph, in_pairs
from riskrules.report.paper.checks import Checks
from riskrules.report.paper.headline import Subject, figure_tiles, headline
from riskrules.report.paper.model_blocks import model_blocks, model_words, rule_headings
from riskrules.report.paper.page_one import (
    TITLE_LETTERS,
    PageOne,
    Shortened,
    book_words,
    page_one,
    weights_words,
    who_is_stopped,
    with_sampling_warning,
)
from riskrules.report.paper.short_tables import fitted_to, outcomes_table, with_first_rows
from riskrules.report.paper.sign_off import sign_off_chapter, stated_facts
from riskrules.report.paper.words import SAMPLE_PLACES, clipped, gini, noun_of, period_words
from riskrules.report.sections.key_figures import classes_table, key_figures_section
from riskrules.report.tables import Document, Fact, Section, Table

_CLASS_LETTERS = 30


@dataclass(frozen=True, kw_only=True)
class SignedModel:
    """The model that a run puts up for signature, among the run's others."""

    fit: FitResult
    evaluations: Mapping[str, Evaluation]
    strategy: Strategy | None
    incumbent: IncumbentEvaluation | None

    @property
    def name(self) -> str:
        return "strategy" if self.strategy else "tree"

    @property
    def evaluation(self) -> Evaluation:
        return self.evaluations[self.name]

    @cached_property
    def sample(self) -> int:
        return judging_sample(self.evaluation)

    @cached_property
    def figures(self) -> KeyFigures:
        return model_figures(self.evaluation, self.sample, self.fit.limits)

    @cached_property
    def rated_loans(self) -> JudgedLoans | None:
        """Those of the sample that an incumbent rates."""
        if not self.incumbent or self.sample not in self.incumbent.samples:
            return None
        return JudgedLoans.of_incumbent(self.incumbent, self.sample)

    def figures_section(self, sections: Sequence[Section]) -> Section:
        evaluation = self.evaluation
        model = evaluation.model
        loans = JudgedLoans.of_model(evaluation, self.sample)
        by_model = {self.name: loans}
        for name, other in self.evaluations.items():
            by_model.setdefault(name, JudgedLoans.of_model(other, self.sample))
        if self.rated_loans:
            by_model["incumbent"] = self.rated_loans
        stopped = None
        if self.strategy:
            parts = [table.frame for own in sections for table in own.tables if table.key == "strategy_waterfall"]
            waterfall = next(frame for frame in parts if frame["sample"][0] == SAMPLES[self.sample])
            stopped = stopped_by_strategy(self.strategy, waterfall)
        elif model.has_decisions:
            stopped = stopped_by_tree(self.fit.tree, loans)
        section = key_figures_section(
            self.figures,
            by_model,
            stopped=stopped,
            ranked=loans if evaluation.has_pd else None,
            # No prediction is used where a strategy's rule decides.
            predicted=loans.filter(loans.cube.key("segment") >= model.segments.stopping_rules),
            dated=JudgedLoans.of_model(evaluation, evaluation.samples) if self.fit.config.data.date else None,
        )
        if evaluation.target_kind == "class":
            return replace(section, tables=[*section.tables, classes_table(evaluation, self.sample)])
        return section


def run_paper(signed: SignedModel, document: Document, *, file_name: str, created: str) -> Paper:
    writer = _Writer(signed, document)
    first = writer.page_one()
    config = signed.fit.config
    signature = T("{model}, stored as {file}", model=model_words(signed.evaluation.model), file=file_name)
    facts = [Fact("model", T("For signature"), signature), *stated_facts(config.report, created=created)]
    return [
        first.chapter,
        Chapter(key="signed", title=T("What is signed"), blocks=writer.signed_blocks()),
        Chapter(key="effects", title=T("What it does"), blocks=writer.effect_blocks()),
        Chapter(key="trust", title=T("Why to trust it"), blocks=[*writer.trust_blocks(), *first.later_alerts]),
        sign_off_chapter(document, facts),
    ]


class _Writer:
    def __init__(self, signed: SignedModel, document: Document) -> None:
        self.signed = signed
        self.document = document
        self.config = signed.fit.config
        self.evaluation = signed.evaluation
        self.model = signed.evaluation.model
        self.kind = self.model.target.kind
        self.is_tree = not signed.strategy
        self.scorer = signed.strategy.scorer if signed.strategy else signed.fit.tree  # the model that ranks, if any
        self.checks = Checks.of(document, [signed.name])
        self.place = SAMPLE_PLACES[signed.figures.sample]
        self.subject = self._subject()

    def _subject(self) -> Subject:
        signed = self.signed
        guessed_class = ""
        if self.kind == "class":
            guessed_class = clipped(self.model.target.classes[most_common_class(self.evaluation)], _CLASS_LETTERS)
        not_validated = T("No loans were held out, so every figure here flatters. The rules are not validated.")
        return Subject(
            noun=noun_of(self.model),
            figures=signed.figures,
            target_kind=self.kind,
            basis=sentences(self._basis(), weights_words(self.config), self._incumbent_words()),
            warning=with_sampling_warning(not_validated if signed.sample == TRAIN else None, config=self.config),
            ranker=noun_of(self.scorer) if signed.strategy and self.scorer else None,
            is_one_rule=self.is_tree and len(signed.fit.tree.leaves) == 1,
            guessed_class=guessed_class,
        )

    def _basis(self) -> Words:
        n = self.signed.figures.n
        if self.signed.sample == TRAIN:
            return T("The figures are of the {n:,} loans on which the rules were fitted.", n=n)
        if self.signed.sample != OOT:
            return sentences(
                T("The figures are of {n:,} test loans, which played no part in the fit.", n=n),
                T("The later loans are too few to judge by.") if OOT in self.evaluation.samples else None,
            )
        if period := period_words(self.evaluation.cube.only(OOT)):
            return T(
                "The figures are of {n:,} later loans ({period}), which played no part in the fit.", n=n, period=period
            )
        return T("The figures are of {n:,} later loans, which played no part in the fit.", n=n)

    def _incumbent_words(self) -> Words | None:
        """The two are compared on the same loans, which are those that the incumbent rates."""
        comparison = self.document.find("incumbent_comparison")
        if not comparison or not self.scorer:
            return None
        rows = comparison.frame.filter(model=self.scorer.type_name, sample=self.signed.figures.sample)
        if rows.is_empty():
            return None
        return T(
            "On the {n:,} that the incumbent rates, the {model} ranks at {own}, and the incumbent at {incumbent}.",
            n=rows["n"].item(),
            model=noun_of(self.scorer),
            own=gini(2 * rows["auc"].item() - 1),
            incumbent=gini(2 * rows["incumbent_auc"].item() - 1),
        )

    @cached_property
    def rules(self) -> Table:
        """The tree's, with the figures of the paper's sample."""
        tree = self.signed.fit.tree
        prefix = f"{self.signed.figures.sample}_"
        rules = self.document.table("rules")
        frame = rules.frame.rename({key: key.removeprefix(prefix) for key in rules.frame.columns})
        if self.kind == "class":
            names = class_names(tree.target)
            shares = [frame[f"share_{names[predicted]}"][row] for row, predicted in enumerate(frame["prediction"])]
            frame = frame.with_columns(right_share=pl.Series(shares, dtype=pl.Float64))
        table = outcomes_table(replace(rules, frame=frame), rule_headings(tree), document=self.document)
        return replace(table, note=T("The counts are of {place}.", place=self.place))

    def page_one(self) -> PageOne:
        document = self.document
        subject = self.subject
        table: Shortened | None = partial(with_first_rows, self.rules, document=self.document) if self.is_tree else None
        if self.model.has_decisions:
            table = who_is_stopped(document)
        masthead = Masthead(
            title=clipped(self.config.name, TITLE_LETTERS),
            subject=T("For signature: {model}", model=model_words(self.model)),
            facts=book_words(self.evaluation.cube, self.config, self.model.target),
        )
        return page_one(
            masthead=masthead,
            headline=headline(subject),
            tiles=figure_tiles(subject),
            table=table,
            exhibit=self._first_exhibit(),
            checks=self.checks,
            alerts_title=T("Before you sign"),
            document=self.document,
        )

    def _first_exhibit(self) -> Exhibit:
        if self.kind == "class":
            return effects.classes_exhibit(self.document)
        if self.model.has_decisions:
            return effects.curves_exhibit(self.subject, self.document)
        return effects.fifths_exhibit(self.subject, self.document)

    def signed_blocks(self) -> list[Block]:
        return model_blocks(self.model, document=self.document, rules=self.rules if self.is_tree else None)

    def effect_blocks(self) -> list[Block]:
        document = self.document
        subject = self.subject
        if self.kind == "class":
            return [fitted_to(document.table("class_results"), pages=1, document=document)]
        by_rule = effects.by_rule_exhibit(self.rules, subject) if self.is_tree and not subject.is_one_rule else None
        caution = T("They include the training loans, on which results look too good.")
        periods = effects.period_exhibits(subject, document, statuses=self._period_statuses(), caution=caution)
        if self.kind == "amount":
            return in_pairs([*filter(None, [by_rule]), *periods]) or [
                Paragraph(T("Every loan gets the same prediction."))
            ]

        blocks: list[Block] = []
        if self.model.has_decisions:
            decisions = document.table(key_of(self.evaluation, "decisions"))
            blocks.append(effects.decisions_table(decisions, subject, document))
            blocks += effects.beside_cutoffs(by_rule or effects.stopped_exhibit(subject, document), document)
        else:
            blocks += effects.beside_cutoffs(effects.curves_exhibit(subject, document), document)
            periods = [*filter(None, [by_rule]), *periods]
        return [*blocks, *self._swap_blocks(), *in_pairs(periods)]

    def _period_statuses(self) -> dict[str, Status]:
        evaluation = self.evaluation
        limits = self.signed.fit.limits
        return {
            name: Shift.of(Mix.of_segments(evaluation, cube), self.model, limits).status
            for name, cube in evaluation.cube.only(evaluation.samples).by_period().items()
        }

    def _swap_blocks(self) -> list[Block]:
        evaluation = self.evaluation
        blocks = effects.swap_blocks(
            key_of(evaluation, "swap_set"),
            self.subject,
            today="policy",
            has_cutoff=True,
            sample=SAMPLES[evaluation.holdout],
            document=self.document,
        )
        if incumbent := self.signed.incumbent:
            blocks += effects.swap_blocks(
                key_of(evaluation, "incumbent_swap_set"),
                self.subject,
                today="incumbent",
                has_cutoff=incumbent.model.has_decisions,
                sample=SAMPLES[incumbent.holdout],
                document=self.document,
            )
        return blocks

    def trust_blocks(self) -> list[Block]:
        document = self.document
        subject = self.subject
        checks = self.checks
        exhibits: list[Exhibit | None] = []
        if self.kind == "default":
            exhibits.append(trust.ranking_exhibit(subject, document, checks))
        if self.kind != "class":
            exhibits.append(trust.calibration_exhibit(subject, document, checks, note=self._calibration_note()))
        exhibits.append(trust.stability_exhibit(performance.metrics_by_sample(self.evaluation), self.kind, checks))
        if self.kind == "default":
            exhibits.append(trust.fairness_exhibit(key_of(self.evaluation, "fairness"), document, checks))
        exhibits.append(self._importance_exhibit())
        if self.scorer:
            sample = SAMPLES[self.evaluation.holdout]
            exhibits.append(trust.challengers_exhibit(document, checks, own=self.scorer.type_name, sample=sample))
        lead = T("Unless a sentence says otherwise, the figures are of {place}.", place=self.place)
        ranker = None
        if subject.ranker:
            ranker = T("The ranking is that of the {model} alone, without the rules before it.", model=subject.ranker)
        return [Paragraph(sentences(lead, ranker)), *in_pairs([own for own in exhibits if own])]

    def _calibration_note(self) -> Words:
        return sentences(
            T("Loans that a rule stops are left out.") if self.model.segments.stopping_rules else None,
            T("The predictions are those before the shift to the long-run rate.") if self.model.shift else None,
        )

    def _importance_exhibit(self) -> Exhibit:
        if not self.is_tree:
            label = T("Share of decisions that change")
            reliance = self.document.table("strategy_reliance")
            return trust.importance_exhibit(reliance, key="changed_share", label=label, sample=SAMPLES[TRAIN])
        table = self.document.table("importance")
        losses = pl.col("permutation").clip(lower_bound=0)
        shares = table.frame.with_columns(loss_share=(losses / losses.sum()).fill_nan(0))
        return trust.importance_exhibit(
            replace(table, frame=shares),
            key="loss_share",
            label=T("Share of the loss in quality"),
            sample=SAMPLES[self.evaluation.holdout],
        )
