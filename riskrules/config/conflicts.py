"""Settings that are each valid but do not go together."""

from collections.abc import Iterator

from riskrules.config.schema import Config

_FOR_AMOUNTS = ("squared_error", "absolute_error")


def conflicts(config: Config) -> Iterator[tuple[str, str]]:
    """The key to blame, and the problem."""
    yield from _data_conflicts(config)
    yield from _target_conflicts(config)
    yield from _tree_conflicts(config)


def _data_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    data, split, target = config.data, config.split, config.target
    if data.path and data.url:
        yield "data.url", "give data.path or data.url, not both."
    if bool(data.url) != bool(data.query):
        yield "data.url" if data.url else "data.query", "data.url and data.query go together; give both."
    if split.out_of_time_from and not data.date:
        yield "split.out_of_time_from", "needs data.date, the column that holds the application date."
    if split.out_of_time_from and split.column:
        yield "split.column", "already says which rows are out of time; remove split.out_of_time_from."
    if (target.window_months or target.as_of) and not (target.window_months and target.as_of and data.date):
        yield "target.window_months", "target.window_months, target.as_of and data.date go together; give all three."
    names = [rule.name for rule in config.policy]
    if len(set(names)) < len(names):
        yield "policy", f"two rules are named '{max(names, key=names.count)}'; rename one."
    if config.decisions and config.decisions.profit and config.decisions.profit.exposure and data.exposure:
        yield "decisions.profit.exposure", "data.exposure already gives each loan's amount; remove one of the two."


def _target_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    kind = config.target.kind
    for key, given in {
        "target.bad": config.target.bad,
        "target.good": config.target.good,
        "decisions": config.decisions,
        "policy": config.policy,
        "scorecard.bins": config.scorecard.bins,
    }.items():
        if given and kind != "default":
            yield key, f"needs a good-or-bad outcome, but target.kind is {kind}. Remove one of the two."
    if (kind == "amount") != (config.criterion in _FOR_AMOUNTS):
        fitting = " or ".join(_FOR_AMOUNTS if kind == "amount" else ("entropy", "gini"))
        yield "tree.criterion", f"{config.criterion} does not fit target.kind {kind}; use {fitting}."
    metrics = {
        "default": ("auc", "brier", "log_loss", "accuracy"),
        "class": ("log_loss", "brier", "accuracy"),
        "amount": (config.criterion,),
    }[kind]
    if config.metric not in metrics:
        yield "prune.metric", f"{config.metric} does not fit target.kind {kind}; use {' or '.join(metrics)}."
    if kind == "amount" and config.tree.class_weight:
        yield "tree.class_weight", "amounts have no classes to weight; remove it."
    if kind == "amount" and config.prune.method == "pessimistic":
        yield "prune.method", "pessimistic counts wrong classes; for amounts use cost_complexity or reduced_error."


def _tree_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    tree, kind = config.tree, config.target.kind
    multiway = tree.algorithm in ("id3", "c45")
    if multiway and kind == "amount":
        yield "tree.algorithm", f"{tree.algorithm} predicts classes; for amounts use cart or oblique."
    if multiway and config.criterion == "gini":
        yield "tree.criterion", f"{tree.algorithm} is defined by entropy; remove the criterion, or use cart."
    if tree.algorithm == "guided" and kind != "default":
        yield "tree.algorithm", f"guided needs a good-or-bad outcome; for target.kind {kind} use cart."
    if config.prune.alpha is not None and config.prune.method != "cost_complexity":
        yield "prune.alpha", f"belongs to cost_complexity, but prune.method is {config.prune.method}."
    needs_rows = tree.algorithm not in ("cart", "id3") or tree.max_bins is None or config.criterion == "absolute_error"
    if config.engine == "spark" and needs_rows:
        yield "engine", "spark grows cart and id3 trees, with max_bins and without absolute_error; use engine local."
    for name, column in config.features.columns.items():
        if column.monotone and (multiway or kind == "class" or config.criterion == "absolute_error"):
            yield f"features.columns.{name}.monotone", "needs cart, guided or oblique, on defaults or on mean amounts."
    for index, override in enumerate(config.overrides):
        if override.split and multiway:
            yield f"overrides.{index}.split", f"a forced split has two branches, which {tree.algorithm} does not make."
        if override.decision and not config.decisions:
            yield f"overrides.{index}.decision", "needs a decisions section for the other rules."
