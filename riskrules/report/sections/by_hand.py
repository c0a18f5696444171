"""What the analyst changed by hand, and why."""

from collections.abc import Iterator

from riskrules.config import Config
from riskrules.config.hand_settings import HandKnockout, HandNode, addresses_down_to
from riskrules.config.schema import PolicyRule
from riskrules.core.text import T, Words, joined, visible
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.hand_tree import broken_limits, hand_tree_finding
from riskrules.learn.rules.hand_knockouts import binned_knockouts
from riskrules.learn.tree.to_model import tree_model
from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISION_WORDS
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words
from riskrules.report.tables import Heading, Section, Table

Change = tuple[Words, Words | None, str | None]  # the place, what was done there, and why


def has_changes_by_hand(config: Config) -> bool:
    return bool(config.hand_tree or config.why or any(rule.why or not rule.enabled for rule in _switchable(config)))


def _switchable(config: Config) -> list[PolicyRule | HandKnockout]:
    return [*config.policy, *config.hand_knockouts]


def by_hand_section(fit: FitResult) -> Section:
    config = fit.config
    changes = [*_tree_changes(fit), *_rule_changes(fit)]
    changes += [(visible(setting), None, why) for setting, why in config.why.items()]
    keys = ["place", "change", "why"]
    table = Table(
        key="by_hand",
        title=T("Changes by hand"),
        frame=frame_of_records([dict(zip(keys, change, strict=True)) for change in changes], keys),
        headings=[Heading("place", T("Where")), Heading("change", T("Change")), Heading("why", T("Why"))],
        note=T("A node is listed if it differs from the fitted tree, or has a reason.") if config.hand_tree else None,
    )
    findings = []
    if config.hand_tree:
        broken = broken_limits(fit.tree, min_leaf=fit.fitted_tree.min_leaf, monotone=fit.training.bins.monotone)
        findings = about(fit.tree, [hand_tree_finding(broken)])
    return Section(key="by_hand", title=T("By hand"), tables=[table], findings=findings)


def _tree_changes(fit: FitResult) -> Iterator[Change]:
    if not fit.config.hand_tree:
        return
    model = fit.tree
    searched = _splits(tree_model(fit.searched_tree, fit.metadata, model.algorithm, fit.scaling))
    listed = {node.node: node for node in fit.config.hand_tree}
    shaped = _splits(model)
    for address, conditions in shaped.items():
        node = listed.get(address, HandNode(node=address))
        done: list[Words] = []
        # Below a changed split, the fitted tree's node of this address holds other loans, so a leaf is no pruning.
        is_same_node = all(shaped[own] == searched.get(own) for own in addresses_down_to(address)[:-1])
        if conditions != searched.get(address, ()) and (conditions or is_same_node):
            branches = joined((rule_words((own,), model.column) for own in conditions), T("; "))
            done.append(T("split into: {branches}", branches=branches) if conditions else T("not split"))
        if node.decision:
            done.append(T("set to {decision}", decision=DECISION_WORDS[node.decision]))
        if done or node.why:
            yield T("node {node}", node=address), joined(done, T("; ")) if done else T("as fitted"), node.why


def _splits(model: TreeModel) -> dict[str, tuple[Condition, ...]]:
    """By each node's address, the conditions of its branches."""
    tree = model.tree
    return {tree.address(trail): tuple(map(tree.condition, tree.nodes[trail[-1]].children)) for trail in tree.walk()}


def _rule_changes(fit: FitResult) -> Iterator[Change]:
    config = fit.config
    bins = fit.training.bins
    rules: list[Words] = [T("{name}: {condition}", name=visible(own.name), condition=own.when) for own in config.policy]
    for binned in binned_knockouts(config.hand_knockouts, bins):
        condition = rule_words(binned.model_conditions(bins), bins.column)
        rules.append(T("{name}: {condition}", name=T("Knock-out"), condition=condition))
    for words, rule in zip(rules, _switchable(config), strict=True):
        if rule.why or not rule.enabled:
            yield words, T("switched on") if rule.enabled else T("switched off"), rule.why
