"""The top of page one: what the key figures say, in two sentences and a row of tiles."""

import math
from dataclasses import dataclass

from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.key_figures import KeyFigures
from riskrules.report.paper.blocks import Headline, Tile
from riskrules.report.paper.words import amount, gini, outcome, percent


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a paper judges, and how it did."""

    noun: Words  # follows "the"
    figures: KeyFigures
    target_kind: str
    basis: Words  # a sentence on the loans behind the figures
    warning: Words | None = None
    ranker: Words | None = None  # the model that ranks, where that is only a part of the subject
    is_one_rule: bool = False
    guessed_class: str = ""


def headline(subject: Subject) -> Headline:
    figures = subject.figures
    if figures.verdict == "one_outcome":
        claim: Words = T("These loans cannot show whether the {subject} helps.", subject=subject.noun)
        evidence: Words = T("They all have the same outcome.")
    elif subject.is_one_rule:
        claim = T("The {subject} does not help: one rule covers every loan.", subject=subject.noun)
        evidence = T("It has no split.")
    elif figures.verdict == "helps":
        claim, evidence = _good_news(subject)
    else:
        claim = _bad_news(subject)
        evidence = _comparison(subject)
    return Headline(
        claim=claim,
        evidence=sentences(evidence, subject.basis),
        warning=subject.warning,
        is_bad_news=figures.verdict != "helps",
    )


def _good_news(subject: Subject) -> tuple[Words, Words]:
    figures = subject.figures
    if not figures.has_decisions:
        overall = outcome(figures.rate, subject.target_kind)
        if subject.target_kind == "class":
            return _comparison(subject), T("Each rule predicts its most common class.")
        if subject.target_kind == "amount":
            return _comparison(subject), T("The mean of all loans is {mean}.", mean=overall)
        return _comparison(subject), T("Of all loans, {rate} default. No cut-off is set.", rate=overall)

    values = {"subject": subject.noun, "defaults": percent(figures.stopped_bad_share)}
    declined = percent(figures.decline_rate)
    referred = percent(figures.referral_rate)
    if not figures.referral_rate:
        claim = T(
            "The {subject} turns away {share} of loans and avoids {defaults} of defaults.", share=declined, **values
        )
    elif not figures.decline_rate:
        claim = T("The {subject} refers {share} of loans, which hold {defaults} of defaults.", share=referred, **values)
    else:
        claim = T(
            "The {subject} declines {declined} of loans and refers {referred}, "
            "which together hold {defaults} of defaults.",
            declined=declined,
            referred=referred,
            **values,
        )
    evidence = T(
        "The default rate falls from {before} to {after} among the loans that it approves.",
        before=percent(figures.rate),
        after=percent(figures.approved_rate),
    )
    return claim, evidence


def _bad_news(subject: Subject) -> Words:
    claims = {
        "stops_none": T("The {subject} stops none of these loans.", subject=subject.noun),
        "stops_all": T("The {subject} approves none of these loans.", subject=subject.noun),
        "may_be_chance": T(
            "These loans do not show that the {subject} helps: its gain may be chance.", subject=subject.noun
        ),
        "no_gain": T("The {subject} does not help on these loans.", subject=subject.noun),
    }
    return claims[subject.figures.verdict]


def _comparison(subject: Subject) -> Words:
    figures = subject.figures
    if figures.verdict in ("stops_none", "stops_all"):
        return T("Their default rate is {rate}.", rate=percent(figures.rate))
    if figures.has_decisions:
        return T(
            "Of the loans that it stops, {stopped} default, and of those that it approves, {approved}.",
            stopped=percent(figures.stopped_rate),
            approved=percent(figures.approved_rate),
        )
    if subject.target_kind == "class":
        return T(
            "The rules predict {accuracy} of loans right, where always guessing {name} gets {guessed}.",
            accuracy=percent(figures.accuracy),
            name=subject.guessed_class,
            guessed=percent(figures.accuracy_by_guessing),
        )
    return fifths_words(figures, subject.target_kind)


def fifths_words(figures: KeyFigures, target_kind: str) -> Words:
    ends = {"high": outcome(figures.riskiest_rate, target_kind), "low": outcome(figures.safest_rate, target_kind)}
    if target_kind == "amount":
        return T("The fifth of loans that is predicted highest averages {high}, and the lowest fifth {low}.", **ends)
    return T("The riskiest fifth of loans defaults at {high}, and the safest fifth at {low}.", **ends)


def figure_tiles(subject: Subject) -> list[Tile]:
    """Three; the findings make the fourth."""
    figures = subject.figures
    if subject.target_kind == "class":
        return _class_tiles(subject)
    if subject.target_kind == "amount":
        return _amount_tiles(figures)
    if not figures.has_decisions:
        counts = T("{bad:,} defaults in {n:,} loans", bad=figures.bad, n=figures.n)
        fifths = f"{percent(figures.safest_rate)} → {percent(figures.riskiest_rate)}"
        return [
            Tile(label=T("Default rate"), value=percent(figures.rate), caption=counts),
            Tile(label=T("Safest to riskiest fifth"), value=fifths, caption=T("Their default rates")),
            ranking_tile(figures),
        ]
    approved = Tile(
        label=T("Approved"),
        value=percent(figures.approval_rate),
        caption=T("{approved:,} of {n:,} loans", approved=figures.approved_n, n=figures.n),
    )
    defaults = Tile(
        label=T("Default rate"),
        value=f"{percent(figures.rate)} → {percent(figures.approved_rate)}",
        caption=T(
            "{before:,} defaults become {after:,}; 95% interval {low} to {high}",
            before=figures.bad,
            after=figures.approved_bad,
            low=percent(figures.approved_low),
            high=percent(figures.approved_high),
        )
        if figures.approved_n
        else T("No loan is approved"),
    )
    if not math.isnan(figures.riskiest_rate):
        return [approved, defaults, ranking_tile(figures, ranker=subject.ranker)]
    stopped = Tile(
        label=T("Defaults stopped"),
        value=percent(figures.stopped_bad_share),
        caption=T("{stopped:,} of {bad:,} defaults", stopped=figures.bad - figures.approved_bad, bad=figures.bad),
    )
    return [approved, defaults, stopped]


def ranking_tile(figures: KeyFigures, *, ranker: Words | None = None) -> Tile:
    caption = T("0 is chance and 1 is perfect")
    if ranker:
        caption = T("Of the {model} alone. {scale}", model=ranker, scale=caption)
    return Tile(label=T("Ranking power (Gini)"), value=gini(figures.gini), caption=caption)


def _amount_tiles(figures: KeyFigures) -> list[Tile]:
    fifths = f"{amount(figures.safest_rate)} → {amount(figures.riskiest_rate)}"
    return [
        Tile(label=T("Mean"), value=amount(figures.rate), caption=T("{n:,} loans", n=figures.n)),
        Tile(label=T("Lowest to highest fifth"), value=fifths, caption=T("Their means")),
        Tile(label=T("Variation explained"), value=percent(figures.r2), caption=T("0% is no better than the mean")),
    ]


def _class_tiles(subject: Subject) -> list[Tile]:
    figures = subject.figures
    gain = 100 * (figures.accuracy - figures.accuracy_by_guessing)
    return [
        Tile(label=T("Predicted right"), value=percent(figures.accuracy), caption=T("{n:,} loans", n=figures.n)),
        Tile(
            label=T("Right by guessing"),
            value=percent(figures.accuracy_by_guessing),
            caption=T("Always the most common class"),
        ),
        Tile(label=T("Gain"), value=f"{gain:+z.1f}", caption=T("Percentage points")),
    ]
