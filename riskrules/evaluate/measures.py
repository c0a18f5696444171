"""The names and figures of the measures of a model, for a validator and for a committee."""

from riskrules.core.text import T, Technical, Words

METRIC_WORDS = {
    "auc": T("AUC"),
    "r2": T("R²"),
    "brier": T("Brier score"),
    "log_loss": T("Log loss"),
    "accuracy": T("Accuracy"),
    "squared_error": T("Mean squared error"),
    "absolute_error": T("Mean absolute error"),
}

# By the kind of outcome, the measure that the checks and the paper go by.
MAIN_METRICS = {"default": "auc", "class": "accuracy", "amount": "r2"}
PLAIN_NAMES = {"auc": T("Ranking power"), "accuracy": T("Accuracy"), "r2": T("Variation explained")}


def measure_name(metric: str) -> Words:
    """Of one of the main metrics."""
    return Technical(exact=METRIC_WORDS[metric], plain=PLAIN_NAMES[metric])


def measure_value(metric: str, value: float, *, decimals: int = 3) -> Words:
    """A committee reads an AUC as its Gini, which is 0 for chance."""
    plain = f"{2 * value - 1:z.2f}" if metric == "auc" else f"{value:z.1%}"
    return Technical(exact=f"{value:z.{decimals}f}", plain=plain)


def measure_is(metric: str, value: float) -> Words:
    """The start of a sentence."""
    return T("{measure} is {value}", measure=measure_name(metric), value=measure_value(metric, value))


def weakness_words(auc: float, *, limit: float) -> Words:
    return T(
        "{figure}; under {limit} counts as weak.",
        figure=measure_is("auc", auc),
        limit=measure_value("auc", limit, decimals=2),
    )
