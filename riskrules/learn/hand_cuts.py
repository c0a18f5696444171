"""The cuts and categories that the analyst names, as codes of a column's bins."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from riskrules.config import Config
from riskrules.config.fields import Number
from riskrules.config.model_settings import HandBins
from riskrules.core.errors import SettingError, suggest
from riskrules.core.text import plain_number
from riskrules.learn.binning.bins import ColumnBins
from riskrules.model.schema import Column

_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


def cuts_in_config(column: Column, config: Config) -> list[float]:
    """Of a number column: those of forced splits, and of the card's bins. They must be among its edges."""
    name = column.name
    cuts: list[float] = []
    for index, override in enumerate(config.overrides):
        if override.split == name:
            cuts += set(_numbers(override.at, key=f"overrides.{index}.at"))
    if name in config.scorecard.bins:
        cuts += set(_numbers(cut_words(config.scorecard.bins[name]), key=f"scorecard.bins.{name}"))
    return sorted(cuts)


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


def cut_name(binned: ColumnBins, code: int) -> str:
    """The number or level at which the range with this code ends."""
    position = code - binned.listed
    if binned.column.is_number:
        return plain_number(binned.edges[position])
    return binned.column.categories[position].label


def training_range(column: Column) -> str:
    """For an error about a cut outside it."""
    if column.categories:
        return f"its levels run from {column.categories[0].label} to {column.categories[-1].label}"
    if column.low is None or column.high is None:
        return "it has no value in training"
    return f"its training values lie within {plain_number(column.low)} to {plain_number(column.high)}"
