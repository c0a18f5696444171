"""Options that take several values, which the command-line library does not offer."""

from collections.abc import Sequence

_LISTS = ("--bad", "--good", "--indeterminate", "--keep")
_LISTS_OF_PAIRS = ("--set", "--column")


def spread_lists(arguments: Sequence[str], program: object) -> list[str]:
    """Let `--bad B D` mean `--bad B --bad D`. `program` is the group of commands that typer built."""
    commands = getattr(program, "commands", {})
    if not arguments or arguments[0] not in commands:
        return list(arguments)
    name, *rest = arguments
    parameters = commands[name].params
    flags = [flag for parameter in parameters if getattr(parameter, "is_flag", False) for flag in parameter.opts]
    positionals = sum(parameter.param_type_name == "argument" and parameter.required for parameter in parameters)
    return [name, *_repeat_options(rest, flags=flags, positionals=positionals)]


def _repeat_options(arguments: Sequence[str], *, flags: Sequence[str], positionals: int) -> list[str]:
    """`flags` are the command's options without a value, and `positionals` is how many positional arguments it needs.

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
