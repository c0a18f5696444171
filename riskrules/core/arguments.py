"""Options that take several values, which the command-line library does not offer."""

from collections.abc import Sequence

_LISTS = ("--bad", "--good", "--indeterminate", "--keep")
_LISTS_OF_PAIRS = ("--set", "--column")


def spread(arguments: Sequence[str], *, flags: Sequence[str], positionals: int) -> list[str]:
    """Let `--bad B D` mean `--bad B --bad D`.

    `flags` are the command's options without a value. It needs so many `positionals`; where too few stand apart from
    the lists, the last of the lists' further values are taken for them.
    """
    further: dict[int, str] = {}  # each further value's position, and its option
    free = 0
    option = None
    is_awaited = False  # the option's first value
    for position, argument in enumerate(arguments):
        if is_awaited:
            is_awaited = False
        elif argument.startswith("--"):
            option = argument
            is_awaited = argument not in flags and "=" not in argument
        elif option in _LISTS or (option in _LISTS_OF_PAIRS and "=" in argument):
            further[position] = str(option)
        else:
            option = None
            free += 1
    for _ in range(min(positionals - free, len(further))):
        further.popitem()
    spelt_out = []
    for position, argument in enumerate(arguments):
        spelt_out += [further[position], argument] if position in further else [argument]
    return spelt_out
