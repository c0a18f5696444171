"""The tree, and one node of it."""

from dataclasses import dataclass, replace

from riskrules.config.hand_settings import ROOT, HandNode, addresses_down_to
from riskrules.core.errors import InputError
from riskrules.core.text import T, Words, say
from riskrules.evaluate.hand_tree import BrokenLimit
from riskrules.learn.tree.node_search import NodeSearch
from riskrules.model.nodes import Node
from riskrules.model.schema import Column
from riskrules.model.tree import TreeModel
from riskrules.model.wording import bin_words, rule_words
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.svg import Link
from riskrules.studio.draft import Draft
from riskrules.studio.tree_edits import MOST_LEVELS, nodes_of, parting_at
from riskrules.studio.views.editor import Editor, Tally, editor_of, even_bins, rates_chart, tallies_of
from riskrules.studio.views.place import Place


@dataclass(frozen=True, kw_only=True)
class Branch:
    address: str
    words: Words
    tally: Tally
    decision: str | None


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A column's best split. The rest is left out where it has none."""

    column: Column
    words: Words = ""  # of the first branch
    gain_share: float | None = None
    tallies: tuple[Tally, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TreeView:
    diagram: str
    path: list[str]  # the addresses from the root to the node
    words: Words
    tally: Tally
    node: Node
    settings: HandNode
    branches: list[Branch]
    offers: list[Offer]
    split_column: str  # empty at a leaf
    column: Column | None  # that the chart and the editor show
    chart: str
    editor: Editor | None
    refusal: InputError | None  # why this tree cannot be edited
    most_levels: int = MOST_LEVELS


def tree_view(draft: Draft, place: Place, warnings: list[BrokenLimit]) -> TreeView:
    model = draft.tree
    fitted = draft.fitted_tree
    # After an undo the node may be gone, and then the nearest above it is shown.
    path = [own for own in addresses_down_to(place.node or ROOT) if own in draft.addresses]
    address = path[-1]
    trail = tuple(map(draft.addresses.index, path))
    node = model.tree.nodes[trail[-1]]
    search = draft.search_at(address)
    offers = _offers(search)
    split_column = model.tree.condition(node.children[0]).column if node.children else ""
    columns = {offer.column.name: offer.column for offer in offers}
    column = columns.get(place.column) or columns.get(split_column) or next(iter(columns.values()), None)

    def tally_of(index: int) -> Tally:
        return Tally.of(fitted.binned_tree.stats[index], fitted.outcome)

    view = TreeView(
        diagram=_diagram(model, draft, place, selected=address, warned={warning.node for warning in warnings}),
        path=path,
        words=rule_words(model.tree.path_conditions(trail), model.column),
        tally=tally_of(trail[-1]),
        node=node,
        settings=HandNode(node=address),
        branches=[
            Branch(
                address=draft.addresses[child],
                words=model.node_words((*trail, child)),
                tally=tally_of(child),
                decision=model.tree.nodes[child].decision,
            )
            for child in node.children
        ],
        offers=offers,
        split_column=split_column,
        column=column,
        chart="",
        editor=None,
        refusal=None,
    )
    try:
        view = replace(view, settings=nodes_of(draft).get(address, view.settings))
    except InputError as error:
        view = replace(view, refusal=error)
    return _with_column(view, draft, search, column, place.language) if column else view


def _with_column(view: TreeView, draft: Draft, search: NodeSearch, column: Column, language: str) -> TreeView:
    position = draft.bins.position[column.name]
    binned = draft.bins.binned[position]
    histogram = search.histograms[position]
    bins = even_bins(binned, search.outcome.rows(histogram))
    view = replace(view, chart=rates_chart(bins, tallies_of(bins, binned, histogram, search.outcome), binned, language))
    if view.refusal:
        return view
    parting = parting_at(draft, search.address, binned)
    return replace(view, editor=editor_of(parting, shared=binned, histogram=histogram, outcome=search.outcome))


def _offers(search: NodeSearch) -> list[Offer]:
    """The best first, then the columns without a split. Banned ones are left out."""
    bins = search.training.bins
    offers = {}
    for best in search.best_splits:
        binned = bins.binned[best.position]
        offers[binned.column.name] = Offer(
            column=binned.column,
            words=bin_words(binned.condition(best.branches == 0), binned.column),
            gain_share=best.gain_share,
            tallies=tuple(Tally.of(stats, search.outcome) for stats in best.stats),
        )
    others = [Offer(column=column) for name, column in bins.column.items() if name not in (*offers, *search.banned)]
    return [*offers.values(), *others]


def _diagram(model: TreeModel, draft: Draft, place: Place, *, selected: str, warned: set[str]) -> str:
    links = [
        Link(
            address=place.link(node=address, column=""),
            name=address,
            label=say(T("Node {node}", node=address), place.language),
            is_selected=address == selected,
            is_warned=address in warned,
        )
        for address in draft.addresses
    ]
    return tree_svg(replace(model, metadata=replace(model.metadata, language=place.language)), links=links)
