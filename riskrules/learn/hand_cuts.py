"""The cuts and categories that the analyst names, as codes of a column's bins."""

from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter, ValidationError

from riskrules.config import Config
from riskrules.config.fields import Number
from riskrules.config.model_settings import HandBins
from riskrules.core.errors import SettingError, listing, suggest
from riskrules.core.text import T, Words, plain_number
from riskrules.learn.binning.bins import Bins, ColumnBins
from riskrules.learn.binning.recut import recut_bins
from riskrules.model.schema import Column

_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


def override_cuts(columns: Iterable[Column], config: Config) -> dict[str, list[float]]:
    """Those of forced splits. The grower takes them, so they must be among the shared edges."""
    named = [(f"overrides.{index}.at", own.split, own.at) for index, own in enumerate(config.overrides)]
    return _cuts_by_column(columns, named)


def _knockout_cuts(bins: Bins, config: Config) -> dict[str, list[float]]:
    cuts: dict[str, list[float]] = {name: [] for name, column in bins.column.items() if column.is_number}
    for rule in config.hand_knockouts:
        for condition in rule.when:
            cuts.get(condition.column, []).extend(condition.bounds)
    return cuts


def hand_tree_cuts(bins: Bins, config: Config) -> dict[str, list[float]]:
    named = [(f"hand_tree.{index}.at", node.split, node.at) for index, node in enumerate(config.hand_tree)]
    return _cuts_by_column(bins.column.values(), named)


def card_cuts(bins: Bins, config: Config) -> dict[str, list[float]]:
    named = [(f"scorecard.bins.{name}", name, cut_words(own)) for name, own in config.scorecard.bins.items()]
    return _cuts_by_column(bins.column.values(), named)


def recut_names(bins: Bins, config: Config) -> list[str]:
    """The columns whose raw numbers the hand tree, the card or a knock-out needs."""
    named = [hand_tree_cuts(bins, config), card_cuts(bins, config), _knockout_cuts(bins, config)]
    positions = {position for cuts in named for position in recut_bins(bins, cuts)}
    return [bins.binned[position].column.name for position in sorted(positions)]


def _cuts_by_column(
    columns: Iterable[Column], named: Iterable[tuple[str, str | None, Sequence[str]]]
) -> dict[str, list[float]]:
    """For each number column. `named` holds a setting's key, its column and its cuts."""
    cuts: dict[str, list[float]] = {column.name: [] for column in columns if column.is_number}
    for key, name, words in named:
        if name in cuts:
            cuts[name] += set(_numbers(words, key=key))
    return {name: sorted(own) for name, own in cuts.items()}


def cut_words(setting: HandBins) -> list[str]:
    """A number column's cuts, which may stand in inner lists too."""
    return [word for words in setting.groups or [setting.cuts or ()] for word in words]


def number_in(word: str) -> float | None:
    """Read as any other number of the config is; None if it is none."""
    try:
        return _NUMBER.validate_python(word)
    except ValidationError:
        return None


def _numbers(words: Sequence[str], *, key: str) -> list[float]:
    numbers = []
    for word in words:
        number = number_in(word)
        if number is None:
            raise SettingError(key, f"'{word}' is no number. A number column takes a list of cuts, such as [20, 35].")
        numbers.append(number)
    return numbers


def cut_codes(binned: ColumnBins, words: Sequence[str], *, key: str) -> list[int]:
    """The last code below each cut, rising and without repeats. `key` is the setting's, for an error."""
    if binned.column.is_number:
        return sorted({binned.code_up_to(cut) for cut in _numbers(words, key=key)})
    return sorted({category_code(binned, word, key=key) for word in words})


def category_code(binned: ColumnBins, word: str, *, key: str) -> int:
    code = binned.code_of(word)
    if code is None:
        labels = [category.label for category in binned.column.categories]
        raise SettingError(key, f"'{word}' is unknown or too rare. {suggest(word, labels)}")
    return code


def special_code(binned: ColumnBins, word: str, *, key: str) -> int:
    column = binned.column
    if not column.is_number:
        raise SettingError(key, "only a number column has special codes. Put a category in a group.")
    code = binned.code_of(word)
    if code is None:
        known = listing([column.code_name(code) for code in column.special]) or "none"
        raise SettingError(
            key,
            f"is no special code of the column, which has: {known}. A code of features.special counts only where the "
            f"training rows hold it. Remove it here, or add it to features.columns.{column.name}.special.",
        )
    return code


def cut_name(binned: ColumnBins, code: int) -> str:
    """The number or level at which the range with this code ends."""
    position = code - binned.listed
    if binned.column.is_number:
        return plain_number(binned.edges[position])
    return binned.column.categories[position].label


def training_range(column: Column) -> Words:
    """For an error about a cut outside it."""
    if column.categories:
        first = column.categories[0].label
        return T("its levels run from {first} to {last}", first=first, last=column.categories[-1].label)
    if column.low is None or column.high is None:
        return T("it has no value in training")
    return T(
        "its training values lie within {low} to {high}", low=plain_number(column.low), high=plain_number(column.high)
    )
