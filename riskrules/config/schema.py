"""Every config key, with its default and its meaning. `config/` is generated from these."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from riskrules.config.fields import (
    Choice,
    Count,
    Day,
    Many,
    NonNegative,
    Number,
    NumberList,
    OrAuto,
    OrNone,
    Positive,
    Section,
    Share,
    Whole,
    Word,
    WordList,
    key_form,
    setting,
)

_DIALECT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver", "sql_server": "sqlserver"}
_DIRECTIONS = {"1": "increasing", "+1": "increasing", "up": "increasing", "_1": "decreasing", "down": "decreasing"}
_AUTO_OR_NUMBER = WithJsonSchema({"anyOf": [{"type": ["number", "null"]}, {"const": "auto"}]})
ColumnDraw = Annotated[Annotated[Literal["sqrt", "log2"], Choice] | Positive | None, OrNone]


def dialect_name(name: object) -> str:
    return _DIALECT_NAMES.get(key_form(name), key_form(name))


Decision = Annotated[Literal["approve", "refer", "decline"], Choice]
Dialect = Annotated[
    Literal[
        "duckdb", "sqlite", "postgres", "mysql", "spark", "clickhouse",
        "sqlserver", "oracle", "snowflake", "bigquery", "hive",
    ],
    BeforeValidator(dialect_name),
]  # fmt: skip
Direction = Annotated[
    Literal["increasing", "decreasing"],
    BeforeValidator(lambda value: _DIRECTIONS.get(key_form(value), key_form(value))),
]


class DataSettings(Section):
    path: Word | None = setting(None, "The loan table, relative to this file: text, Excel, Parquet, SAS and more.")
    url: Word | None = setting(None, "A database in place of path. ${NAME} is read from the environment.")
    query: Word | None = setting(None, "The SELECT to run at url. Order it, so that the split is reproducible.")
    id: Word | None = setting(None, "A column with one value per row; carried into scores and SQL.")
    customer: Word | None = setting(None, "A customer's rows stay on one side of the test split and of every fold.")
    date: Word | None = setting(None, "The application date.")
    exposure: Word | None = setting(None, "An amount, for amount-weighted rates.")
    weight: Word | None = setting(None, "A sampling weight. Rates are weighted; size limits count rows.")
    where: Word | None = setting(None, "One SQL condition: the rows to keep.")
    sheet: Word | None = setting(None, "The worksheet, or the file inside a zip. Found when left out.")
    header_row: Annotated[Whole | None, BeforeValidator(lambda v: 0 if key_form(v) in ("false", "no") else v)] = (
        setting(None, "The row of column names, from 1. With 0 there is none, and columns are column_1, column_2...")
    )
    encoding: Word | None = setting(None, "Such as utf-8, utf-16, gbk or cp1252. Found when left out.")
    separator: Word | None = setting(None, "One character, or tab or space. Found when left out.")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark. Found when left out.")
    date_format: Word | None = setting(None, "Such as '%d/%m/%Y'. Needed when day and month cannot be told apart.")
    missing: WordList = setting((), "Further words and codes that mean a blank, in any column and in every export.")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
        separator = given and names.get(given.lower(), given)
        if separator is not None and len(separator.encode()) != 1:
            raise ValueError("expected one character, or the word tab or space")
        return separator


class TargetSettings(Section):
    column: Word = setting(..., "The outcome.")
    kind: Annotated[Literal["default", "class", "amount"], Choice] = setting(
        "default", "default (good or bad), class (several classes) or amount (regression)."
    )
    bad: WordList = setting((), "The values that mean a default. May be left out for 0/1 and true/false.")
    good: WordList = setting((), "The values that mean no default. Required when the column has further values.")
    indeterminate: WordList = setting((), "Values that are scored and counted but never fitted, like a blank.")
    definition: Word | None = setting(None, "What counts as a default, in words, for the report.")
    window_months: Count | None = setting(None, "The outcome window. Cohorts too young for it are excluded whole.")
    as_of: Day | None = setting(None, "The day on which the outcomes were observed; goes with window_months.")


class ColumnSettings(Section):
    label: Word | None = setting(None, "The column's name in rules and reports.")
    type: Annotated[Literal["number", "category"], Choice] | None = setting(None, "number or category.")
    special: NumberList = setting((), "Up to 12 codes that are never ordered as numbers.", max_length=12)
    monotone: Direction | None = setting(None, "increasing or decreasing: how the PD may move as the number rises.")
    reason: Word | None = setting(None, "The decline reason for this column, in business wording.")


class FeaturesSettings(Section):
    include: WordList | None = setting(None, "The inputs. null: every column without a role, less the screened ones.")
    exclude: WordList = setting((), "Columns to leave out.")
    protected: WordList = setting((), "Never inputs; used for the fairness tables.")
    allow_protected: WordList = setting((), "The only way to use a protected column; the report says so.")
    columns: dict[Word, ColumnSettings] = setting({}, "Settings per column.")


class SplitSettings(Section):
    test: Annotated[Share, Field(lt=1)] = setting(0.3, "The stratified test share. 0 leaves the rules not validated.")
    out_of_time_from: Day | None = setting(None, "Rows from this date on form the out-of-time sample.")
    column: Word | None = setting(None, "Or a column that holds train, test and oot.")
    seed: Whole = setting(42, "Seeds every random choice.")


class TreeSettings(Section):
    algorithm: Annotated[Literal["cart", "guided", "id3", "c45", "oblique"], Choice] = setting(
        "cart", "cart, guided, id3, c45 or oblique."
    )
    criterion: Annotated[Literal["auto", "entropy", "gini", "squared_error", "absolute_error"], Choice] = setting(
        "auto", "entropy (auto) or gini; for amounts squared_error (auto) or absolute_error."
    )
    max_depth: Annotated[Count | None, OrNone] = setting(6, "null: no limit.")
    max_leaves: Annotated[Count | None, OrNone] = setting(16, "Met by weakest-link pruning. null: no limit.")
    min_samples_leaf: Annotated[Positive | None, OrAuto, _AUTO_OR_NUMBER] = setting(
        None, "Rows, or a share below 1. null or auto: 1% and at least 30 rows (5% under 600 rows)."
    )
    min_samples_split: Count = setting(2, "The fewest rows that a node needs to be split.")
    min_gain: NonNegative = setting(
        0, "scikit-learn's min_impurity_decrease; for id3 and c45, the node's own gain in bits."
    )
    max_features: ColumnDraw = setting(
        None, "Columns drawn at each node: a count, a share below 1, sqrt or log2. null: all."
    )
    class_weight: Annotated[Annotated[Literal["balanced"], Choice] | None, OrNone] = setting(
        None, "balanced steers the splits, never a reported rate or PD."
    )
    max_bins: Annotated[Annotated[Count, Field(ge=2)] | None, OrNone] = setting(
        255, "Bins per number column. null: every distinct value is a candidate, as in textbook CART."
    )
    category_penalty: NonNegative = setting(1, "Chi-square charged per category beyond two. 0: textbook CART.")

    @field_validator("min_samples_leaf", "max_features")
    @classmethod
    def _count_or_share(cls, given: Any) -> Any:
        if isinstance(given, float) and given > 1 and not given.is_integer():
            raise ValueError("expected a whole count, or a share below 1")
        return given


class PruneSettings(Section):
    method: Annotated[Literal["cost_complexity", "reduced_error", "pessimistic", "none"], Choice] = setting(
        "cost_complexity", "cost_complexity, reduced_error, pessimistic or none."
    )
    alpha: Annotated[NonNegative | None, OrAuto] = setting(
        None, "null: chosen by cross-validation. A number: scikit-learn's ccp_alpha."
    )
    folds: Annotated[Count, Field(ge=2, le=50)] = setting(5, "Folds, drawn inside the training rows.")
    metric: Annotated[
        Literal["auto", "auc", "brier", "log_loss", "accuracy", "squared_error", "absolute_error"], Choice
    ] = setting("auto", "auc (auto), brier, log_loss (auto for classes) or accuracy; amounts use their criterion.")
    rule: Annotated[Literal["best", "one_se"], Choice] = setting(
        "best", "best, or one_se: the smallest tree within one standard error of the best."
    )
    confidence: Annotated[Positive, Field(le=0.5)] = setting(0.25, "For pessimistic: lower values prune more.")
    early_stopping: bool = setting(False, "Stop a branch at its first split that does not help the validation fold.")


class Override(Section):
    node: Word | None = setting(None, "A node as the Tree sheet names it: root, 1, 1.2 and so on.")
    split: Word | None = setting(None, "Force the node to split on this column.")
    at: Number | None = setting(None, "The forced cut; values up to it take the first branch.")
    categories: WordList = setting((), "The categories that take the first branch of a forced split.")
    ban: WordList = setting((), "Columns that may not be used at or below the node.")
    merge: bool = setting(False, "Merge all leaves below the node into one.")
    rule: Word | None = setting(None, "A rule_id or rule_key, in place of node, for decision.")
    decision: Decision | None = setting(None, "Set that rule's decision.")
    why: Word | None = setting(None, "The analyst's reason, for the report.")

    @model_validator(mode="after")
    def _one_action(self) -> "Override":
        if sum(map(bool, (self.split, self.ban, self.merge, self.decision))) != 1:
            raise ValueError("an override does exactly one of split, ban, merge and decision")
        if (self.node is None) == (self.rule is None) or (self.rule and not self.decision):
            raise ValueError("name a node (such as root or 1.2); a decision may name a rule instead")
        if (self.at is not None) + bool(self.categories) > bool(self.split):
            raise ValueError("at and categories go with split, and only one of them")
        return self


class ScalingSettings(Section):
    base: Number = setting(600, "The score at the base odds.")
    odds: Positive = setting(50, "The base odds, good to bad.")
    pdo: Positive = setting(20, "The points that double the odds.")


class ScorecardSettings(Section):
    enabled: bool = setting(True, "Fit a points scorecard beside the tree.")
    max_bins: Annotated[Count, Field(ge=2)] = setting(10, "Ranges or category groups per column.")
    min_bin_share: Share = setting(0.02, "The smallest share of training rows in a range.")
    min_iv: NonNegative = setting(0.005, "Columns with a lower information value are dropped.")
    max_correlation: Share = setting(0.85, "Of two columns whose WoE correlates more, the weaker is dropped.")
    max_columns: Count = setting(20, "The most columns on the card.")
    bins: dict[Word, Annotated[tuple[WordList, ...], Many]] = setting(
        {}, "Bins by hand, per column: cuts such as [20, 35], or groups such as [[Rent, Other], [Own]]."
    )


class ProfitSettings(Section):
    margin: Positive = setting(..., "What a good loan earns, as a share of its exposure.")
    loss_given_default: Annotated[Share, Field(gt=0)] = setting(..., "What a bad loan loses, as a share of it.")
    exposure: Positive | None = setting(None, "One amount for every loan, where data.exposure is not given.")


class DecisionsSettings(Section):
    decline_above: Share | None = setting(None, "Decline where the PD is higher.")
    refer_above: Share | None = setting(None, "Refer where the PD is higher, unless declined.")
    target_approval_rate: Share | None = setting(None, "Approve the safest rules until at least this share passes.")
    target_bad_rate: Share | None = setting(None, "Approve the most rules whose mean PD stays within this rate.")
    profit: ProfitSettings | None = setting(None, "Approve the rules whose expected profit is positive.")

    @model_validator(mode="after")
    def _one_way(self) -> "DecisionsSettings":
        ways = sum(
            w is not None for w in (self.decline_above, self.target_approval_rate, self.target_bad_rate, self.profit)
        )
        if ways > 1 or (not ways and self.refer_above is None):
            raise ValueError("give one of decline_above, target_approval_rate, target_bad_rate and profit")
        if self.refer_above is not None and self.decline_above is not None and self.refer_above > self.decline_above:
            raise ValueError("refer_above must not exceed decline_above")
        return self


class PolicyRule(Section):
    name: Word = setting(..., "The rule's name.")
    when: Word = setting(..., "One SQL condition over the table.")
    action: Decision = setting("decline", "decline, refer or approve. The first rule that hits decides.")


class ForestSettings(Section):
    trees: Annotated[Whole, Field(le=5000)] = setting(100, "0 leaves the forest out.")
    max_depth: Count = setting(14, "The depth of each tree.")
    min_samples_leaf: Annotated[Count | None, OrAuto] = setting(None, "null: 0.05% of the rows, and at least 3.")
    max_features: ColumnDraw = setting("sqrt", "As tree.max_features.")


class BoostingSettings(Section):
    rounds: Annotated[Whole, Field(le=20_000)] = setting(500, "The most trees. 0 leaves boosting out.")
    learning_rate: Annotated[Share, Field(gt=0)] = setting(0.1, "The shrinkage of each tree.")
    max_depth: Count = setting(6, "The depth of each tree.")
    min_samples_leaf: Count = setting(20, "Rows in a leaf.")
    max_features: ColumnDraw = setting(0.3, "As tree.max_features.")
    patience: Count = setting(20, "Stop after this many rounds without a gain on the validation fold.")


class ChallengersSettings(Section):
    enabled: bool = setting(True, "Set the tree beside a forest and a boosted ensemble.")
    max_rows: Count = setting(100_000, "Larger training samples are sampled down to about this.")
    save: bool = setting(False, "Write forest.json and boosting.json, which `score` accepts.")
    forest: ForestSettings = setting(ForestSettings(), "The random forest.")
    boosting: BoostingSettings = setting(BoostingSettings(), "Gradient boosting.")


class ExportSettings(Section):
    dialects: Annotated[tuple[Dialect, ...], Many] = setting(("duckdb",), "The SQL dialects written to sql/.")
    table: Word = setting("applications", "The table that the SQL reads; a dot separates a schema.")
    prefix: Word = setting("", "Put before the name of each output.")
    columns: dict[Word, Word] = setting({}, "Production names that differ from the extract's: {extract: production}.")
    lowercase: bool = setting(False, "Lower-case the table and column names in SQL.")


class Thresholds(Section):
    overfit_gap: Share = setting(0.05, "Training minus test AUC that counts as overfitting.")
    weak_auc: Share = setting(0.6, "An AUC below this counts as underfitting.")
    challenger_gap: Share = setting(0.05, "So does trailing a challenger by more than this.")
    leak_auc: Share = setting(0.95, "An AUC of the tree that suggests a leak.")
    leak_column_auc: Share = setting(0.9, "An AUC of one column that suggests a leak.")
    leak_r2: Share = setting(0.9, "The same for amounts, as R squared.")
    thin_defaults: Whole = setting(10, "Leaves with fewer training defaults are flagged.")
    significance: Annotated[Share, Field(gt=0)] = setting(0.05, "The level of the statistical tests.")
    correlation: Share = setting(0.8, "Rank correlation from which two columns are flagged.")
    missing_rate: Share = setting(0.3, "The blank rate from which an input is flagged.")
    concentration: Share = setting(0.25, "The adjusted Herfindahl index above which rules are flagged.")
    psi_review: NonNegative = setting(0.1, "PSI to review.")
    psi_act: NonNegative = setting(0.25, "PSI to act on.")
    impact_review: Share = setting(0.9, "The adverse impact ratio under which to review.")
    impact_act: Share = setting(0.8, "The adverse impact ratio under which to act.")
    mean_difference: NonNegative = setting(0.3, "The standardised gap in mean PD to review.")
    proxy: Share = setting(0.3, "Cramer's V with a protected column from which an input is a proxy.")
    min_group: Count = setting(30, "Smaller groups are not assessed.")


class ReportSettings(Section):
    language: Annotated[Literal["en", "zh"], Choice] = setting("en", "en or zh.")
    owner: Word | None = setting(None, "Who answers for the rules.")
    purpose: Word | None = setting(None, "What the rules are for.")
    limitations: WordList = setting((), "Where they must not be used.")
    bootstraps: Annotated[Whole, Field(le=1000)] = setting(30, "Refits for the stability tables.")
    thresholds: Thresholds = setting(Thresholds(), "When a check becomes a finding.")


class Config(Section):
    name: Word = setting("loans", "Names the run and its reports.")
    engine: Annotated[Literal["local", "spark"], Choice] = setting("local", "local or spark.")
    data: DataSettings = setting(DataSettings(), "Where the loans are, and the columns with a role.")
    target: TargetSettings = setting(..., "What is predicted.")
    features: FeaturesSettings = setting(FeaturesSettings(), "Which columns the models may use.")
    split: SplitSettings = setting(SplitSettings(), "Which rows are held out.")
    tree: TreeSettings = setting(TreeSettings(), "How the tree grows.")
    prune: PruneSettings = setting(PruneSettings(), "How it is cut back.")
    overrides: Annotated[tuple[Override, ...], Many] = setting((), "The analyst's changes to the tree.")
    scaling: ScalingSettings = setting(ScalingSettings(), "How a PD becomes a score.")
    scorecard: ScorecardSettings = setting(ScorecardSettings(), "The points scorecard.")
    decisions: DecisionsSettings | None = setting(None, "Approve, refer or decline. null: no decisions.")
    policy: Annotated[tuple[PolicyRule, ...], Many] = setting((), "The rules in force today, in order.")
    challengers: ChallengersSettings = setting(
        ChallengersSettings(), "Stronger, unreadable models that price the tree's simplicity."
    )
    export: ExportSettings = setting(ExportSettings(), "The SQL.")
    report: ReportSettings = setting(ReportSettings(), "The workbook and the page.")

    @field_validator("scorecard", "challengers", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        return {"enabled": given} if isinstance(given, str | bool) else given

    @property
    def criterion(self) -> str:
        automatic = "squared_error" if self.target.kind == "amount" else "entropy"
        return automatic if self.tree.criterion == "auto" else self.tree.criterion

    @property
    def metric(self) -> str:
        automatic = {"default": "auc", "class": "log_loss", "amount": self.criterion}[self.target.kind]
        return automatic if self.prune.metric == "auto" else self.prune.metric
