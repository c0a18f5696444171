"""How a command says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def silent(step: str) -> None:
    """The progress callback that shows nothing."""
