"""Options that take several values, which the command-line library does not offer."""

from collections.abc import Sequence

_LISTS = ("--bad", "--good", "--indeterminate", "--keep")
_LISTS_OF_PAIRS = ("--set", "--column")


def spread(arguments: Sequence[str], *, flags: Sequence[str], positionals: int) -> list[str]:
    """Let `--bad B D` mean `--bad B --bad D`.

    `flags` are the command's options without a value, and `positionals` is how many positional arguments it needs.
    Where too few of those stand apart from the lists, the lists' last values are taken for them.
    """
    option_of, positionals_found = _further_values(arguments, flags)
    still_needed = positionals - positionals_found
    for _ in range(min(still_needed, len(option_of))):
        option_of.popitem()
    spelt_out = []
    for position, argument in enumerate(arguments):
        if position in option_of:
            spelt_out.append(option_of[position])
        spelt_out.append(argument)
    return spelt_out


def _further_values(arguments: Sequence[str], flags: Sequence[str]) -> tuple[dict[int, str], int]:
    """By position, the option of each value after a list's first; and how many arguments belong to no option."""
    option_of: dict[int, str] = {}
    positionals = 0
    option = ""
    awaits_first_value = False
    for position, argument in enumerate(arguments):
        if awaits_first_value:
            awaits_first_value = False
        elif argument.startswith("--"):
            option = argument
            awaits_first_value = argument not in flags and "=" not in argument
        elif option in _LISTS or (option in _LISTS_OF_PAIRS and "=" in argument):
            option_of[position] = option
        else:
            option = ""
            positionals += 1
    return option_of, positionals
