"""Edits of the tree. The first one spells the whole tree out in `hand_tree`, so that no other branch can move."""

from collections.abc import Iterable

from riskrules.config.hand_settings import ROOT, HandNode, addresses_down_to, child_address
from riskrules.core.errors import SettingError
from riskrules.core.text import T, Words, listed, sentences
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.decisions import overridden_rules
from riskrules.learn.tree.overrides import node_address
from riskrules.model.decisions import DECISION_WORDS, DECISIONS
from riskrules.studio.draft import Draft
from riskrules.studio.forms import Edit, Form, with_settings
from riskrules.studio.parting import Parting
from riskrules.studio.succession import successors

Nodes = dict[str, HandNode]  # by address; a leaf with nothing to say need not be there

MOST_LEVELS = 3  # that one edit grows
# A decision by hand needs a section for the other rules. This one declines none of them.
NO_CUTOFF = {"decline_above": 1}


def nodes_of(draft: Draft) -> Nodes:
    """The tree on screen, with the decisions and reasons of the overrides that shaped it."""
    config = draft.config
    if config.hand_tree:
        return {node.node: node for node in config.hand_tree}
    if config.tree.algorithm == "oblique":
        raise SettingError("tree.algorithm", T("an oblique tree cannot be edited. Use cart, with the sums in derive."))
    nodes = {node.node: node for node in draft.bench.fitted_nodes}
    model = draft.bench.fit.tree
    for index, override in enumerate(config.overrides):
        if override.decision:
            for rule in overridden_rules(model, index, override):
                _update(nodes, model.tree.address(rule.trail), decision=override.decision, why=override.why)
        elif override.why and not override.ban and node_address(index, override) in draft.addresses:
            _update(nodes, node_address(index, override), why=override.why)
    return nodes


def parting_at(draft: Draft, address: str, binned: ColumnBins) -> Parting:
    """What the editor shows for a column: the node's split, or else the column's best, or else no split."""
    node = nodes_of(draft).get(address)
    if node and node.split == binned.column.name:
        return Parting.of_node(node, binned)
    search = draft.search_at(address)
    for best in search.best_splits:
        if draft.bins.binned[best.position] is binned:
            return Parting.of_node(search.spelt_out(best), binned)
    return Parting(binned=binned, cuts=[], places={})


def take_split(draft: Draft, form: Form) -> Edit:
    search = draft.search_at(form.choice("node", draft.addresses))
    by_name = {draft.bins.binned[best.position].column.name: best for best in search.best_splits}
    return _with_split(draft, search.spelt_out(by_name[form.choice("column", by_name)]))


def set_split(draft: Draft, form: Form) -> Edit:
    address = form.choice("node", draft.addresses)
    binned = draft.bins.binned[draft.bins.position[form.choice("column", draft.bins.column)]]
    return _with_split(draft, parting_at(draft, address, binned).edited(form).as_node(address))


def prune(draft: Draft, form: Form) -> Edit:
    address = form.choice("node", draft.addresses)
    return _with_branch(draft, address, [], T("Pruned node {node}.", node=address))


def grow(draft: Draft, form: Form) -> Edit:
    address = form.choice("node", draft.addresses)
    grown = draft.search_at(address).grown(levels=1 + form.position("levels", MOST_LEVELS))
    if not grown:
        raise SettingError("hand_tree", T("no split of node {node} keeps to the limits.", node=address))
    return _with_branch(draft, address, grown, T("Grew below node {node}.", node=address))


def decide(draft: Draft, form: Form) -> Edit:
    address = form.choice("node", draft.addresses)
    decision = form.choice("decision", ["", *DECISIONS])
    nodes = nodes_of(draft)
    before = nodes.get(address, HandNode(node=address))
    _update(nodes, address, decision=decision or None)
    # Where there was no decision, the reason is that of the split.
    remark = _drop_outdated_reason(draft, nodes, before) if before.decision else None
    if not decision:
        return _edit(draft, nodes, T("Node {node} has no decision by hand.", node=address), remark)
    if others := [node.node for node in _below(nodes, address) if node.decision not in (None, decision)]:
        remark = sentences(remark, T("These nodes keep a decision of their own: {nodes}.", nodes=listed(others)))
    words = T("Set node {node} to {decision}.", node=address, decision=DECISION_WORDS[decision])
    return _edit(draft, nodes, words, remark)


def give_reason(draft: Draft, form: Form) -> Edit:
    address = form.choice("node", draft.addresses)
    nodes = nodes_of(draft)
    _update(nodes, address, why=form.text("why") or None)
    return _edit(draft, nodes, T("Noted the reason."))


def _update(nodes: Nodes, address: str, **settings: object) -> None:
    nodes[address] = nodes.get(address, HandNode(node=address)).model_copy(update=settings)


def _with_split(draft: Draft, split: HandNode) -> Edit:
    """On the same column, a branch keeps what lies below it, unless it was cut in two or merged with another."""
    nodes = nodes_of(draft)
    address = split.node
    old = nodes.get(address)
    kept = []
    if old and old.split == split.split:
        for old_branch, new_branch in successors(draft, old, split).items():
            kept += _moved(nodes, child_address(address, old_branch + 1), to=child_address(address, new_branch + 1))
    words = T("Split node {node} on {column}.", node=address, column=draft.bins.column[str(split.split)].title)
    is_whole = len(kept) == len(_below(nodes, address))
    remark = None if is_whole else T("What lay below the changed branches is gone; Undo brings it back.")
    return _with_branch(draft, address, [split, *kept], words, remark)


def _below(nodes: Nodes, top: str) -> list[HandNode]:
    return [node for address, node in nodes.items() if top in addresses_down_to(address)[:-1]]


def _moved(nodes: Nodes, top: str, *, to: str) -> list[HandNode]:
    """The nodes from `top` down, under another address."""
    below = [node for address, node in nodes.items() if top in addresses_down_to(address)]
    return [node.model_copy(update={"node": to + node.node.removeprefix(top)}) for node in below]


def _with_branch(
    draft: Draft, address: str, branch: Iterable[HandNode], words: Words, remark: Words | None = None
) -> Edit:
    """With these nodes in place of those from the address down. The top one keeps its decision."""
    before = nodes_of(draft)
    top = before.get(address, HandNode(node=address))
    nodes = {own: node for own, node in before.items() if address not in addresses_down_to(own)}
    nodes |= {node.node: node for node in branch}
    _update(nodes, address, decision=top.decision, why=top.why)
    noted = [node for node in _below(before, address) if node.decision or node.why]
    if len(noted) > len([node for node in _below(nodes, address) if node.decision or node.why]):
        remark = sentences(remark, T("Decisions or reasons that were set below it are removed."))
    remarks = [own for own in (remark, _drop_outdated_reason(draft, nodes, top)) if own]
    return _edit(draft, nodes, words, sentences(*remarks) if remarks else None)


def _drop_outdated_reason(draft: Draft, nodes: Nodes, before: HandNode) -> Words | None:
    """A reason from the file was given for the node as it was then. One typed since may be meant for this edit."""
    start = draft.bench.config
    reasons_in_file = [*(own.why for own in start.hand_tree), *(own.why for own in start.overrides)]
    if not before.why or before.why not in reasons_in_file or nodes[before.node] == before:
        return None
    _update(nodes, before.node, why=None)
    return T("Its earlier reason is removed.")


def _edit(draft: Draft, nodes: Nodes, words: Words, remark: Words | None = None) -> Edit:
    config = draft.config
    written = [node for node in nodes.values() if node.split or node.decision or node.why] or [HandNode(node=ROOT)]
    # Depth first, as the tree is drawn.
    written.sort(key=lambda node: [] if node.node == ROOT else list(map(int, node.node.split("."))))
    needs_decisions = not config.decisions and any(node.decision for node in written)
    changed = with_settings(
        config,
        hand_tree=written,
        overrides=[override for override in config.overrides if not override.decision],
        decisions=NO_CUTOFF if needs_decisions else config.decisions,
    )
    return Edit(config=changed, words=words, remark=remark)
