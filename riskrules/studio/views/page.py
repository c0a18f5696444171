"""The whole page: what is always in view, around one of the views."""

import math
from dataclasses import dataclass, replace

from riskrules.core.errors import InputError, SettingError
from riskrules.core.rendering import render
from riskrules.core.text import T, Text, Words, say, shortened, visible
from riskrules.evaluate.findings import MODEL_NOUNS
from riskrules.evaluate.hand_tree import BrokenLimit, broken_limits
from riskrules.model.decisions import DECISION_WORDS
from riskrules.studio.decided_rows import Figures
from riskrules.studio.draft import Draft
from riskrules.studio.runs import BackgroundRun
from riskrules.studio.session import Session
from riskrules.studio.views.card import card_view
from riskrules.studio.views.place import Place
from riskrules.studio.views.strategy import strategy_view
from riskrules.studio.views.tree import tree_view

_UNKNOWN = Figures(approval_rate=math.nan, default_rate=math.nan, gini=math.nan)
_NO_FIGURE = "–"


@dataclass(frozen=True, kw_only=True)
class Figure:
    key: str
    label: Words
    value: str
    change: Words  # since the start


class _Voice:
    """Says a template's words in one language, and collects the footnotes that they need."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.footnotes: list[Words] = []

    def say(self, words: Words | None) -> str:
        return visible(say(shortened(words or "", self.footnotes), self.language))

    def message(self, template: str, /, **values: object) -> str:
        return self.say(Text(template, values))

    def render(self, template: str, /, **values: object) -> str:
        return render(template, say=self.say, T=self.message, footnotes=self.footnotes, percent=_percent, **values)


def page(session: Session, place: Place) -> str:
    draft = session.draft
    warnings = _warnings(draft)
    view: object = None
    problem = None
    try:
        if place.view == "tree":
            view = tree_view(draft, place, warnings)
        elif place.view == "scorecard":
            view = card = card_view(draft, place)
            # An edit can change which column comes first.
            place = replace(place, column=card.selected.column.name)
        else:
            view = strategy_view(draft, place)
        figures = draft.decided(draft.model_in(place.view)).figures
    except InputError as error:
        problem = problem_words(error)
        figures = _UNKNOWN
    return _Voice(place.language).render(
        "studio.html.j2",
        session=session,
        config=draft.config,
        place=place,
        subject=_subject(draft, place.view),
        figures=_figures(figures, _start_figures(session, place.view)),
        loans=draft.training.rows,
        warnings=warnings,
        view=view,
        problem=problem,
        problem_words=problem_words,
        decision_words=DECISION_WORDS,
    )


def run_page(run: BackgroundRun | None, place: Place) -> str:
    """For a run that has no report, or none yet."""
    return _Voice(place.language).render("studio_run.html.j2", run=run, place=place)


def problem_words(error: InputError) -> Words:
    """Without the setting's key, which the analyst has not typed."""
    return error.problem if isinstance(error, SettingError) else str(error)


def _warnings(draft: Draft) -> list[BrokenLimit]:
    return broken_limits(draft.tree, min_leaf=draft.fitted_tree.min_leaf, monotone=draft.bins.monotone)


def _subject(draft: Draft, view: str) -> Words:
    name = draft.model_in(view)
    if name is None:
        return T("The strategy, which has no model")
    if draft.is_in_strategy(name) and len(draft.config.strategy_steps) > 1:
        return T("The strategy, ending in the {model}", model=MODEL_NOUNS[name])
    if name == draft.deployed:
        return T("The {model} alone", model=MODEL_NOUNS[name])
    return T("The {model} alone, which is not the model to deploy", model=MODEL_NOUNS[name])


def _start_figures(session: Session, view: str) -> Figures:
    try:
        return session.start.decided(session.start.model_in(view)).figures
    except InputError:
        return _UNKNOWN


def _figures(now: Figures, start: Figures) -> list[Figure]:
    def in_points(change: float, digits: int) -> Words:
        return _NO_FIGURE if math.isnan(change) else T("{change} points", change=f"{100 * change:+z.{digits}f}")

    gini_change = now.gini - start.gini
    return [
        Figure(
            key="approval-rate",
            label=T("Approval rate"),
            value=_percent(now.approval_rate),
            change=in_points(now.approval_rate - start.approval_rate, digits=1),
        ),
        Figure(
            key="default-rate",
            label=T("Default rate of the approved"),
            value=_percent(now.default_rate, digits=2),
            change=in_points(now.default_rate - start.default_rate, digits=2),
        ),
        Figure(
            key="gini",
            label=T("Gini of the model"),
            value=_NO_FIGURE if math.isnan(now.gini) else f"{now.gini:z.3f}",
            change=_NO_FIGURE if math.isnan(gini_change) else f"{gini_change:+z.3f}",
        ),
    ]


def _percent(share: float | None, digits: int = 1) -> str:
    return _NO_FIGURE if share is None or math.isnan(share) else f"{share:.{digits}%}"
