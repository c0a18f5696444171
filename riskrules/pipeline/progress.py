"""How a command says what it is doing."""

from collections.abc import Callable

from riskrules.core.text import Words

# The steps of a run are messages of the catalogue, since the studio shows them.
Progress = Callable[[Words], None]


def silent(step: Words) -> None:
    """The progress callback that shows nothing."""
