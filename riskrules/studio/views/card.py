"""The scorecard's columns, and the bins of one."""

from dataclasses import dataclass

from riskrules.core.text import Words
from riskrules.learn.target_statistics import plain_statistics
from riskrules.model.schema import Column
from riskrules.model.scorecard import Characteristic
from riskrules.model.wording import bin_words
from riskrules.studio.card_edits import bins_of, parting_of, reason_key
from riskrules.studio.draft import Draft
from riskrules.studio.views.editor import Editor, Tally, editor_of, rates_chart, tallies_of
from riskrules.studio.views.place import Place


@dataclass(frozen=True, kw_only=True)
class CardColumn:
    column: Column
    iv: float
    on_card: Characteristic | None
    remark: Words | None  # why it is dropped, or gives all loans the same points
    wish: str  # keep, exclude or free
    has_hand_bins: bool


@dataclass(frozen=True, kw_only=True)
class BinRow:
    words: Words
    tally: Tally
    woe: float
    points: int | None


@dataclass(frozen=True, kw_only=True)
class CardView:
    columns: list[CardColumn]  # those on the card first, and each kind by IV
    selected: CardColumn
    bins: list[BinRow]
    chart: str
    editor: Editor
    why: str


def card_view(draft: Draft, place: Place) -> CardView:
    columns = _columns(draft)
    selected = next((own for own in columns if own.column.name == place.column), columns[0])
    name = selected.column.name
    position = draft.bins.position[name]
    offered = draft.card.offered[position]
    outcome = plain_statistics(draft.training)
    bins = bins_of(draft, name)
    tallies = tallies_of(bins, offered.binned, draft.card.histograms[position], outcome)
    on_card = selected.on_card
    return CardView(
        columns=columns,
        selected=selected,
        bins=[
            BinRow(
                words=bin_words(condition, selected.column),
                tally=tally,
                woe=on_card.bins[number].woe if on_card else float(offered.grouping.woe[number]),
                points=on_card.bins[number].points if on_card else None,
            )
            for number, (condition, tally) in enumerate(zip(bins, tallies, strict=True))
        ],
        chart=rates_chart(bins, tallies, offered.binned, place.language),
        editor=editor_of(
            parting_of(draft, name),
            shared=draft.bins.binned[position],
            histogram=draft.binned.histograms[position],
            outcome=outcome,
        ),
        why=draft.config.why.get(reason_key(name), ""),
    )


def _columns(draft: Draft) -> list[CardColumn]:
    fitted = draft.card
    settings = draft.config.scorecard
    on_card = {item.column: item for item in fitted.card.characteristics}
    wishes = dict.fromkeys(settings.keep, "keep") | dict.fromkeys(settings.exclude, "exclude")
    columns = [
        CardColumn(
            column=column,
            iv=fitted.iv[name],
            on_card=on_card.get(name),
            remark=fitted.dropped.get(name) or fitted.neutral.get(name),
            wish=wishes.get(name, "free"),
            has_hand_bins=name in settings.bins,
        )
        for name, column in draft.bins.column.items()
    ]
    return sorted(columns, key=lambda own: (not own.on_card, -own.iv))
