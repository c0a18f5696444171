"""The whole config. Other packages import its sections from here.

To add a key, add it to its section in one of the `*_settings` modules, and run
`python -m riskrules.config.reference config` to bring the folder config/ up to date.
"""

from typing import Annotated, Literal

from pydantic import field_validator

from riskrules.config.data_settings import (
    ColumnSettings,
    DataSettings,
    FeaturesSettings,
    ReasonSettings,
    SplitSettings,
    TargetSettings,
)
from riskrules.config.decision_settings import (
    MODEL_STEPS,
    DecisionsSettings,
    KnockoutsSettings,
    PolicyRule,
    ProfitSettings,
    StrategyStep,
)
from riskrules.config.fields import Choice, Many, Section, Word, setting
from riskrules.config.hand_settings import Decision, HandKnockout, HandNode
from riskrules.config.incumbent_settings import IncumbentSettings
from riskrules.config.model_settings import (
    BoostingSettings,
    ChallengersSettings,
    FlagsSettings,
    ForestSettings,
    Override,
    PruneSettings,
    ScalingSettings,
    ScorecardSettings,
    TreeSettings,
)
from riskrules.config.output_settings import ExportSettings, ReportSettings, Thresholds, dialect_name
from riskrules.config.rating_settings import CalibrationSettings, MasterScale

__all__ = [
    "BoostingSettings",
    "CalibrationSettings",
    "ChallengersSettings",
    "ColumnSettings",
    "Config",
    "DataSettings",
    "Decision",
    "DecisionsSettings",
    "ExportSettings",
    "FeaturesSettings",
    "FlagsSettings",
    "ForestSettings",
    "IncumbentSettings",
    "KnockoutsSettings",
    "Override",
    "PolicyRule",
    "ProfitSettings",
    "PruneSettings",
    "ReasonSettings",
    "ReportSettings",
    "ScalingSettings",
    "ScorecardSettings",
    "SplitSettings",
    "TargetSettings",
    "Thresholds",
    "TreeSettings",
    "dialect_name",
]

_CHI_SQUARE_AT_5_PERCENT = 3.84  # with one degree of freedom


class Config(Section):
    name: Word = setting("loans", "Names the run and its reports.")
    engine: Annotated[Literal["local", "spark"], Choice] = setting("local", "local or spark.")
    data: DataSettings = setting(DataSettings(), "Where the loans are, and the columns with a role.")
    derive: dict[Word, Word] = setting({}, "New inputs, each with its formula, as in ratio: loan_amnt / annual_inc.")
    target: TargetSettings = setting(..., "What is predicted.")
    features: FeaturesSettings = setting(FeaturesSettings(), "Which columns the models may use.")
    split: SplitSettings = setting(SplitSettings(), "Which rows are held out.")
    tree: TreeSettings = setting(TreeSettings(), "How the tree grows.")
    prune: PruneSettings = setting(PruneSettings(), "How it is cut back.")
    overrides: Annotated[tuple[Override, ...], Many] = setting((), "The analyst's changes to the tree.")
    hand_tree: Annotated[tuple[HandNode, ...], Many] = setting(
        (), "The whole tree, node by node, as the studio writes it. It takes the place of the fitted one."
    )
    scaling: ScalingSettings = setting(ScalingSettings(), "How a PD becomes a score.")
    calibration: CalibrationSettings | None = setting(None, "Shift the PDs of every model. null: they stay as fitted.")
    grades: MasterScale = setting({}, "A master scale: each grade with its highest PD, as in {A: 0.01, B: 0.04, C: 1}.")
    scorecard: ScorecardSettings = setting(ScorecardSettings(), "The points scorecard.")
    flags: FlagsSettings = setting(FlagsSettings(), "A base score, and flags that cost points.")
    decisions: DecisionsSettings | None = setting(None, "Approve, refer or decline. null: no decisions.")
    policy: Annotated[tuple[PolicyRule, ...], Many] = setting((), "The rules in force today, in order.")
    incumbent: IncumbentSettings | None = setting(None, "The model in use today. null: there is none.")
    knockouts: KnockoutsSettings | None = setting(None, "Find short rules that decline. null: none are sought.")
    strategy: Annotated[tuple[StrategyStep, ...], Many] = setting(
        (),
        "The steps to deploy, in order: policy, knockouts, and last tree, scorecard or flags. "
        "Left out: the tree alone or, with knockouts, the policy and those.",
    )
    why: dict[Word, Word] = setting(
        {}, "The analyst's reasons for other settings, for the report, as in {decisions: The budget for the year}."
    )
    challengers: ChallengersSettings = setting(
        ChallengersSettings(), "Stronger, unreadable models that price the tree's simplicity."
    )
    export: ExportSettings = setting(ExportSettings(), "The SQL.")
    report: ReportSettings = setting(ReportSettings(), "The workbook and the page.")

    @field_validator("scorecard", "flags", "knockouts", "challengers", mode="before")
    @classmethod
    def _switch(cls, given: object) -> object:
        """`scorecard: false` is short for `scorecard: {enabled: false}`."""
        return {"enabled": given} if isinstance(given, str | bool) else given

    @property
    def active_policy(self) -> list[PolicyRule]:
        """The rules that are switched on."""
        return [rule for rule in self.policy if rule.enabled]

    @property
    def policy_keys(self) -> list[str]:
        """Of their conditions, for errors."""
        return [f"policy.{index}.when" for index, rule in enumerate(self.policy) if rule.enabled]

    @property
    def hand_knockouts(self) -> tuple[HandKnockout, ...]:
        """On or off."""
        return (self.knockouts and self.knockouts.rules) or ()

    @property
    def strategy_steps(self) -> tuple[str, ...]:
        """Those of strategy.json; none where the config asks for no such file."""
        if self.strategy or not (self.knockouts and self.knockouts.enabled):
            return self.strategy
        return ("policy", "knockouts") if self.active_policy else ("knockouts",)

    @property
    def strategy_model(self) -> str | None:
        """The model in which the strategy ends, if it ends in one."""
        return next((step for step in self.strategy if step in MODEL_STEPS), None)

    @property
    def criterion(self) -> str:
        """`tree.criterion`, with auto resolved."""
        if self.tree.criterion != "auto":
            return self.tree.criterion
        return "squared_error" if self.target.kind == "amount" else "entropy"

    @property
    def cut_margin(self) -> float:
        """`tree.cut_margin`, with auto resolved. Making every value a candidate asks for the textbook's best cut."""
        if self.tree.cut_margin is not None:
            return self.tree.cut_margin
        return 0.0 if self.tree.max_bins is None else _CHI_SQUARE_AT_5_PERCENT

    @property
    def metric(self) -> str:
        """`prune.metric`, with auto resolved."""
        if self.prune.metric != "auto":
            return self.prune.metric
        return {"default": "auc", "class": "log_loss", "amount": self.criterion}[self.target.kind]
