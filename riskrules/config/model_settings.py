"""The keys that shape the models: the tree, the scorecard and the challengers."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from riskrules.config.fields import (
    Choice,
    Count,
    Many,
    NonNegative,
    Number,
    OrAuto,
    OrNone,
    Positive,
    Section,
    Share,
    Whole,
    Word,
    WordList,
    setting,
)
from riskrules.config.hand_settings import MAX_FORCED_CUTS, Decision

BLANK_WORD = ""  # stands for the blanks in a group of categories

Algorithm = Annotated[Literal["cart", "guided", "id3", "c45", "oblique"], Choice]
Criterion = Annotated[Literal["auto", "entropy", "gini", "squared_error", "absolute_error"], Choice]
PruneMethod = Annotated[Literal["cost_complexity", "reduced_error", "pessimistic", "none"], Choice]
Metric = Annotated[Literal["auto", "auc", "brier", "log_loss", "accuracy", "squared_error", "absolute_error"], Choice]
Side = Annotated[Literal["first", "last"], Choice]
ClassWeight = Annotated[Annotated[Literal["balanced"], Choice] | None, OrNone]
ColumnDraw = Annotated[Annotated[Literal["sqrt", "log2"], Choice] | Positive | None, OrNone]
CountOrNone = Annotated[Count | None, OrNone]
BinCount = Annotated[Count, Field(ge=2)]
LeafSize = Annotated[
    Positive | None, OrAuto, WithJsonSchema({"anyOf": [{"type": ["number", "null"]}, {"const": "auto"}]})
]


class TreeSettings(Section):
    algorithm: Algorithm = setting("cart", "cart, guided, id3, c45 or oblique.")
    criterion: Criterion = setting(
        "auto", "entropy (auto) or gini; for amounts squared_error (auto) or absolute_error."
    )
    max_depth: CountOrNone = setting(6, "null: no limit.")
    max_leaves: CountOrNone = setting(16, "Met by weakest-link pruning. null: no limit.")
    min_samples_leaf: LeafSize = setting(
        None, "Rows, or a share below 1. null or auto: 1% and at least 30 rows (5% under 600 rows)."
    )
    min_samples_split: Count = setting(2, "The fewest rows that a node needs to be split.")
    min_gain: NonNegative = setting(
        0, "scikit-learn's min_impurity_decrease; for id3 and c45, the node's own gain in bits."
    )
    max_features: ColumnDraw = setting(
        None, "Columns drawn at each node: a count, a share below 1, sqrt or log2. null: all."
    )
    class_weight: ClassWeight = setting(None, "balanced steers the splits, never a reported rate or PD.")
    max_bins: Annotated[BinCount | None, OrNone] = setting(
        255, "Bins per number column. null: every distinct value is a candidate, as in textbook CART."
    )
    category_penalty: NonNegative = setting(1, "Chi-square charged per category beyond two. 0: textbook CART.")
    cut_margin: Annotated[NonNegative | None, OrAuto] = setting(
        None, "Chi-square that any model may give up for a rounder cut. 0: none. null: 3.84, or 0 with max_bins null."
    )

    @field_validator("min_samples_leaf", "max_features")
    @classmethod
    def _count_or_share(cls, given: object) -> object:
        if isinstance(given, float) and given > 1 and not given.is_integer():
            raise ValueError("expected a whole count, or a share below 1")
        return given


class PruneSettings(Section):
    method: PruneMethod = setting("cost_complexity", "cost_complexity, reduced_error, pessimistic or none.")
    alpha: Annotated[NonNegative | None, OrAuto] = setting(
        None, "null: chosen by cross-validation. A number: scikit-learn's ccp_alpha."
    )
    folds: Annotated[Count, Field(ge=2, le=50)] = setting(5, "Folds, drawn inside the training rows.")
    metric: Metric = setting(
        "auto", "auc (auto), brier, log_loss (auto for classes) or accuracy; amounts use their criterion."
    )
    rule: Annotated[Literal["best", "one_se"], Choice] = setting(
        "best", "best, or one_se: the smallest tree within one standard error of the best."
    )
    confidence: Annotated[Positive, Field(le=0.5)] = setting(0.25, "For pessimistic: lower values prune more.")
    early_stopping: bool = setting(False, "Stop a branch at its first split that does not help the validation fold.")


class Override(Section):
    node: Word | None = setting(None, "A node as the Tree sheet names it: root, 1, 1.2 and so on.")
    split: Word | None = setting(None, "Force the node to split on this column.")
    at: WordList = setting((), "The forced cut, or a list of them. A value on a cut takes the branch below it.")
    categories: WordList = setting((), "The categories that take the first branch of a forced split.")
    blanks: Side | None = setting(None, "first or last: the branch of blanks. null: the one with the nearest rate.")
    ban: WordList = setting((), "Columns that may not be used at or below the node.")
    merge: bool = setting(False, "Merge all leaves below the node into one.")
    rule: Word | None = setting(None, "A rule_id or rule_key, in place of node, for decision.")
    decision: Decision | None = setting(None, "Set that rule's decision.")
    why: Word | None = setting(None, "The analyst's reason, for the report.")

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        actions = [action for action in (self.split, self.ban, self.merge, self.decision) if action]
        if len(actions) != 1:
            raise ValueError("an override does exactly one of split, ban, merge and decision")
        names_one_place = (self.node is None) != (self.rule is None)
        if not names_one_place or (self.rule and not self.decision):
            raise ValueError("name a node (such as root or 1.2); a decision may name a rule instead")
        has_both = self.at and self.categories
        has_either = self.at or self.categories
        if has_both or (has_either and not self.split):
            raise ValueError("at and categories go with split, and only one of them")
        if self.blanks and not self.split:
            raise ValueError("blanks goes with split")
        if len(set(self.at)) > MAX_FORCED_CUTS:
            raise ValueError(f"at takes up to {MAX_FORCED_CUTS} cuts. Split a branch again for more")
        return self


class ScalingSettings(Section):
    base: Number = setting(600, "The score at the base odds.")
    odds: Positive = setting(50, "The base odds, good to bad.")
    pdo: Positive = setting(20, "The points that double the odds.")


def _blank_for_null(given: object) -> object:
    return [BLANK_WORD if word is None else word for word in given] if isinstance(given, list | tuple) else given


HandGroup = Annotated[
    WordList, BeforeValidator(_blank_for_null), WithJsonSchema({"type": ["array", "string", "number", "boolean"]})
]


class HandBins(Section):
    cuts: WordList | None = setting(None, "Numbers, or the levels of an ordered column. null: the fit chooses.")
    groups: Annotated[tuple[HandGroup, ...], Many] | None = setting(
        None, "Lists of categories, in which null is a blank. Those that are not named form one more group."
    )
    blanks: Word | None = setting(None, "The bin that blanks join: first, last, or a value in it. null: their own.")
    codes: dict[Word, Word] = setting({}, "The same for each special code, as in {-9: first}.")

    @model_validator(mode="after")
    def _cuts_or_groups(self) -> Self:
        if self.cuts is not None and self.groups is not None:
            raise ValueError("give cuts or groups, not both")
        return self

    @property
    def sets_bins(self) -> bool:
        """False where it only places blanks or codes."""
        return self.cuts is not None or self.groups is not None


def _list_as_bins(given: object) -> object:
    """A list is short for its cuts or, if it holds lists, for its groups."""
    if isinstance(given, dict | HandBins):
        return given
    is_nested = isinstance(given, list | tuple) and any(isinstance(item, list | tuple) for item in given)
    return {"groups": given} if is_nested else {"cuts": () if given is None else given}


HandBinsOrList = Annotated[HandBins, BeforeValidator(_list_as_bins, json_schema_input_type=HandBins | list | Word)]


class ScorecardSettings(Section):
    enabled: bool = setting(True, "Fit a points scorecard beside the tree.")
    method: Annotated[Literal["woe", "guided"], Choice] = setting(
        "woe", "woe: a regression on merged bins. guided: cuts and points from the search that finds the flags."
    )
    max_bins: BinCount = setting(10, "Ranges or category groups per column.")
    min_bin_share: Share = setting(0.02, "The smallest share of training rows in a range.")
    min_iv: NonNegative = setting(0.005, "Columns with a lower information value are dropped.")
    max_correlation: Share = setting(0.85, "Of two columns whose WoE correlates more, the weaker is dropped.")
    max_columns: Count = setting(20, "The most columns on the card.")
    keep: WordList = setting((), "Columns that stay on the card, however weak they are.")
    exclude: WordList = setting((), "Inputs that the card may not use. The other models still can.")
    bins: dict[Word, HandBinsOrList] = setting(
        {}, "Bins by hand, per column: cuts such as [20, 35], groups such as [[Rent, Other], [Own]], or these keys."
    )


class FlagsSettings(Section):
    enabled: bool = setting(True, "Fit flags beside the tree: short rules that overlap, each of which costs points.")
    max_rules: Annotated[Count, Field(le=100)] = setting(16, "The most flags. Fewer are taken if more do not help.")
    max_conditions: Annotated[Count, Field(le=3)] = setting(2, "The most conditions in one flag.")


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
