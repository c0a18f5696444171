"""Edits of the scorecard: a column's bins, and whether it stays."""

from riskrules.core.text import T
from riskrules.model.condition import Condition
from riskrules.studio.draft import Draft
from riskrules.studio.forms import Edit, Form, with_reason, with_settings
from riskrules.studio.parting import Parting


def bins_of(draft: Draft, name: str) -> list[Condition]:
    """Those that the column has on the card, or else those in which it was offered."""
    for item in draft.card.card.characteristics:
        if item.column == name:
            return [card_bin.condition for card_bin in item.bins]
    offered = draft.card.offered[draft.bins.position[name]]
    group_of_code = offered.grouping.group_of_code
    return [offered.binned.condition(group_of_code == group) for group in range(len(offered.grouping.groups))]


def parting_of(draft: Draft, name: str) -> Parting:
    return Parting.of_bins(bins_of(draft, name), draft.card.offered[draft.bins.position[name]].binned)


def reason_key(name: str) -> str:
    """Under `why`."""
    return f"scorecard.{name}"


def set_bins(draft: Draft, form: Form) -> Edit:
    name = form.choice("column", draft.bins.column)
    card = draft.config.scorecard
    bins = card.bins | {name: parting_of(draft, name).edited(form).as_bins()}
    config = with_settings(draft.config, scorecard=card.model_dump() | {"bins": bins})
    return Edit(config=config, words=T("Set the bins of {column}.", column=draft.bins.column[name].title))


def free_bins(draft: Draft, form: Form) -> Edit:
    name = form.choice("column", draft.bins.column)
    card = draft.config.scorecard
    bins = {column: own for column, own in card.bins.items() if column != name}
    config = with_settings(draft.config, scorecard=card.model_dump() | {"bins": bins})
    return Edit(config=config, words=T("The fit chooses the bins of {column}.", column=draft.bins.column[name].title))


def keep_or_drop(draft: Draft, form: Form) -> Edit:
    name = form.choice("column", draft.bins.column)
    title = draft.bins.column[name].title
    words = {
        "keep": T("Kept {column}.", column=title),
        "exclude": T("Dropped {column}.", column=title),
        "free": T("The fit decides whether {column} stays.", column=title),
    }
    wish = form.choice("wish", words)
    card = draft.config.scorecard.model_dump()
    for key in ("keep", "exclude"):
        card[key] = (
            list(dict.fromkeys([*card[key], name])) if key == wish else [own for own in card[key] if own != name]
        )
    return Edit(config=with_settings(draft.config, scorecard=card), words=words[wish])


def give_reason(draft: Draft, form: Form) -> Edit:
    name = form.choice("column", draft.bins.column)
    return Edit(config=with_reason(draft.config, reason_key(name), form.text("why")), words=T("Noted the reason."))
