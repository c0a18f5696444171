"""Settings that are each valid but do not go together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from riskrules.config.decision_settings import MODEL_STEPS
from riskrules.config.schema import Config
from riskrules.core.text import spelling_key


class Conflict(NamedTuple):
    key: str  # the one to blame
    problem: str


@dataclass(frozen=True, kw_only=True)
class Support:
    """What a tree algorithm can do, besides predicting defaults."""

    classes: bool
    amounts: bool
    gini: bool
    binary_splits: bool  # which monotone columns and forced splits need
    spark: bool


# The messages below name the algorithms that can do a thing, so a new row may belong in them too.
ALGORITHMS = {
    "cart": Support(classes=True, amounts=True, gini=True, binary_splits=True, spark=True),
    "guided": Support(classes=False, amounts=False, gini=True, binary_splits=True, spark=False),
    "id3": Support(classes=True, amounts=False, gini=False, binary_splits=False, spark=True),
    "c45": Support(classes=True, amounts=False, gini=False, binary_splits=False, spark=False),
    "oblique": Support(classes=True, amounts=True, gini=True, binary_splits=True, spark=False),
}

# By target.kind.
_CRITERIA = {
    "default": ("entropy", "gini"),
    "class": ("entropy", "gini"),
    "amount": ("squared_error", "absolute_error"),
}
_OUTPUT_NAME = re.compile(r"rule_id|pd|score|flags|prediction|decision|decided_by|reason_[1-4]|model_sha256")
_CLASS_METRICS = {"default": ("auc", "brier", "log_loss", "accuracy"), "class": ("log_loss", "brier", "accuracy")}


def conflicts(config: Config) -> Iterator[Conflict]:
    """Every conflict in the config, in the order in which to report them."""
    yield from _formula_conflicts(config)
    yield from _data_conflicts(config)
    yield from _target_conflicts(config)
    yield from _algorithm_conflicts(config)
    yield from _tree_conflicts(config)
    yield from _hand_tree_conflicts(config)
    yield from _card_conflicts(config)
    yield from _strategy_conflicts(config)


def _formula_conflicts(config: Config) -> Iterator[Conflict]:
    target = config.target
    if target.good_when and not target.bad_when:
        yield Conflict("target.good_when", "goes with target.bad_when; give both, or list the values in target.good.")
    if target.column is None and not target.bad_when:
        yield Conflict("target.column", "is required. Add it, or say what a default is in target.bad_when.")
    for key in ("column", "bad", "good", "indeterminate"):
        if target.bad_when and getattr(target, key):
            yield Conflict(f"target.{key}", "target.bad_when and good_when take its place; remove one or the other.")
    if target.bad_when and target.kind != "default":
        yield Conflict("target.bad_when", f"gives a good-or-bad outcome, but target.kind is {target.kind}. Remove one.")

    seen: dict[str, str] = {}
    for name in config.derive:
        key = spelling_key(name)
        if not key:
            yield Conflict("derive", "a derived column needs a name.")
        if _OUTPUT_NAME.fullmatch(key) or (config.grades and key == "grade"):
            yield Conflict(f"derive.{name}", f"'{name}' is the name of a model's output. Choose another.")
        if seen.setdefault(key, name) != name:
            yield Conflict(f"derive.{name}", f"SQL cannot tell '{name}' from '{seen[key]}'. Rename one.")


def _data_conflicts(config: Config) -> Iterator[Conflict]:
    data = config.data
    split = config.split
    target = config.target
    if data.path and data.url:
        yield Conflict("data.url", "give data.path or data.url, not both.")
    if bool(data.url) != bool(data.query):
        yield Conflict("data.url" if data.url else "data.query", "data.url and data.query go together; give both.")
    if split.out_of_time_from and not data.date:
        yield Conflict("split.out_of_time_from", "needs data.date, the column that holds the application date.")
    if split.out_of_time_from and split.column:
        yield Conflict("split.column", "already says which rows are out of time; remove split.out_of_time_from.")
    if (target.window_months or target.as_of) and not (target.window_months and target.as_of and data.date):
        yield Conflict(
            "target.window_months", "target.window_months, target.as_of and data.date go together; give all three."
        )
    names = [rule.name for rule in config.policy]
    if len(set(names)) < len(names):
        yield Conflict("policy", f"two rules are named '{max(names, key=names.count)}'; rename one.")
    profit = config.decisions.profit if config.decisions else None
    if profit and profit.exposure and data.exposure:
        yield Conflict(
            "decisions.profit.exposure", "data.exposure already gives each loan's amount; remove one of the two."
        )


def _target_conflicts(config: Config) -> Iterator[Conflict]:
    kind = config.target.kind
    only_for_defaults = {
        "target.bad": config.target.bad,
        "target.good": config.target.good,
        "decisions": config.decisions,
        "policy": config.policy,
        "knockouts": config.knockouts and config.knockouts.enabled,
        "strategy": config.strategy,
        "scorecard.bins": config.scorecard.bins,
        "scorecard.keep": config.scorecard.keep,
        "calibration": config.calibration,
        "grades": config.grades,
        "incumbent": config.incumbent,
    }
    for key, given in only_for_defaults.items():
        if given and kind != "default":
            yield Conflict(key, f"needs a good-or-bad outcome, but target.kind is {kind}. Remove one of the two.")
    if config.criterion not in _CRITERIA[kind]:
        fitting = " or ".join(_CRITERIA[kind])
        yield Conflict("tree.criterion", f"{config.criterion} does not fit target.kind {kind}; use {fitting}.")
    metrics = (config.criterion,) if kind == "amount" else _CLASS_METRICS[kind]
    if config.metric not in metrics:
        fitting = " or ".join(metrics)
        yield Conflict("prune.metric", f"{config.metric} does not fit target.kind {kind}; use {fitting}.")
    if kind == "amount" and config.tree.class_weight:
        yield Conflict("tree.class_weight", "amounts have no classes to weight; remove it.")
    if kind == "amount" and config.prune.method == "pessimistic":
        yield Conflict(
            "prune.method", "pessimistic counts wrong classes; for amounts use cost_complexity or reduced_error."
        )


def _algorithm_conflicts(config: Config) -> Iterator[Conflict]:
    name = config.tree.algorithm
    supports = ALGORITHMS[name]
    kind = config.target.kind
    fits_target = {"default": True, "class": supports.classes, "amount": supports.amounts}[kind]
    if not fits_target and supports.classes:
        yield Conflict("tree.algorithm", f"{name} predicts classes; for amounts use cart or oblique.")
    elif not fits_target:
        yield Conflict("tree.algorithm", f"{name} needs a good-or-bad outcome; for target.kind {kind} use cart.")
    if config.criterion == "gini" and not supports.gini:
        yield Conflict("tree.criterion", f"{name} is defined by entropy; remove the criterion, or use cart.")


def _tree_conflicts(config: Config) -> Iterator[Conflict]:
    tree = config.tree
    supports = ALGORITHMS[tree.algorithm]
    uses_medians = config.criterion == "absolute_error"
    if config.prune.alpha is not None and config.prune.method != "cost_complexity":
        yield Conflict("prune.alpha", f"belongs to cost_complexity, but prune.method is {config.prune.method}.")

    runs_on_spark = supports.spark and tree.max_bins is not None and not uses_medians
    if config.engine == "spark" and not runs_on_spark:
        yield Conflict(
            "engine", "spark grows cart and id3 trees, with max_bins and without absolute_error; use engine local."
        )

    can_be_monotone = supports.binary_splits and config.target.kind != "class" and not uses_medians
    for name, column in config.features.columns.items():
        if column.monotone and not can_be_monotone:
            yield Conflict(
                f"features.columns.{name}.monotone", "needs cart, guided or oblique, on defaults or on mean amounts."
            )

    for index, override in enumerate(config.overrides):
        if override.split and not supports.binary_splits:
            yield Conflict(
                f"overrides.{index}.split", f"needs cart, guided or oblique; {tree.algorithm} makes its own branches."
            )
        if override.decision and not config.decisions:
            yield Conflict(f"overrides.{index}.decision", "needs a decisions section for the other rules.")


def _hand_tree_conflicts(config: Config) -> Iterator[Conflict]:
    if not config.hand_tree:
        return
    if config.tree.algorithm == "oblique":
        yield Conflict("hand_tree", "cannot name the sums of an oblique tree. Use cart, with sums in derive.")
    seen = set()
    for index, node in enumerate(config.hand_tree):
        if node.node in seen:
            yield Conflict(f"hand_tree.{index}", f"node {node.node} is listed twice. Keep one.")
        seen.add(node.node)
        if node.decision and not config.decisions:
            yield Conflict(f"hand_tree.{index}.decision", "needs a decisions section for the other rules.")
    for index, override in enumerate(config.overrides):
        if override.decision:
            yield Conflict(f"overrides.{index}.decision", "the tree is in hand_tree, so set the decision there.")


def _card_conflicts(config: Config) -> Iterator[Conflict]:
    card = config.scorecard
    for key, excluded in (("scorecard.exclude", card.exclude), ("features.exclude", config.features.exclude)):
        excluded_keys = set(map(spelling_key, excluded))
        for index, name in enumerate(card.keep):
            if spelling_key(name) in excluded_keys:
                yield Conflict(f"scorecard.keep.{index}", f"'{name}' is both kept and, in {key}, excluded. Remove one.")
    kept = len(set(map(spelling_key, card.keep)))
    if kept > card.max_columns:
        yield Conflict("scorecard.keep", f"names {kept} columns, but scorecard.max_columns is {card.max_columns}.")


def _strategy_conflicts(config: Config) -> Iterator[Conflict]:
    steps = config.strategy_steps
    if not steps:
        return
    model = config.strategy_model
    if len(set(steps)) < len(steps):
        yield Conflict("strategy", f"names {max(steps, key=steps.count)} twice. Keep one.")
    for step in steps[:-1]:
        if step in MODEL_STEPS:
            yield Conflict("strategy", f"{step} must be the last step, and a strategy has one model at most.")
    if "policy" in steps and not config.policy:
        yield Conflict("strategy", "names the policy, but the config has no policy section. Add one, or drop the step.")
    if "policy" in steps and not config.active_policy:
        yield Conflict("strategy", "names the policy, but all its rules are off. Switch one on, or drop the step.")
    if config.knockouts and config.knockouts.enabled and "knockouts" not in steps:
        yield Conflict("knockouts", "is set, but strategy does not list knockouts. Add that step, or drop the section.")
    for step, settings in (("knockouts", config.knockouts), ("scorecard", config.scorecard), ("flags", config.flags)):
        if step in steps and settings and not settings.enabled:
            yield Conflict(step, "is off, but strategy lists it. Change one of the two.")
    if steps == (model,) and not config.decisions:
        yield Conflict("strategy", f"would approve everyone: {model} has no cut-off. Add a decisions section.")
    for index, rule in enumerate(config.policy if "policy" in steps else ()):
        if not rule.name.strip():
            yield Conflict(f"policy.{index}.name", "is empty, but a decision must name the rule that gave it.")
        if re.fullmatch(r"knockout_\d+|required_inputs", rule.name) or rule.name == model:
            yield Conflict(
                f"policy.{index}.name", f"'{rule.name}' names another part of the strategy. Rename the rule."
            )
