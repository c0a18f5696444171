"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskrules.core.errors import InputError


def _checked_level(level: str | None) -> str | None:
    """Refuses a wrong level before the work, not after it."""
    if level is not None:
        from riskrules.evaluate.findings import statuses_from

        statuses_from(level)
    return level


ConfigFile = Annotated[Path, Argument(help="The YAML config.")]
ModelFile = Annotated[Path, Argument(help="A model file, such as model.json, or a run's folder.")]
DataFile = Annotated[Path, Argument(help="The loans: text, Excel, Parquet, SAS and more; - reads a pipe.")]
OutFolder = Annotated[Path | None, Option("--out", help="The folder to write; by default a new one under runs/.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the file named by --out or, in a folder, what riskrules wrote there.")
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, as in tree.max_depth=4.")
]
Reading = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="data.KEY=VALUE",
        help="How to read the file: sheet, header_row, encoding, separator, decimal, date_format, missing; for "
        "monitor also where and date.",
    ),
]
FailOn = Annotated[
    str | None,
    Option(metavar="act|review", callback=_checked_level, help="Exit 1 if any finding is at this level or worse."),
]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Pass a further column through.")]
Prefix = Annotated[str | None, Option(help="Put before each output's name, in place of export.prefix.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="OLD=NEW", help="A production name that differs from the extract's.")
]
Lowercase = Annotated[bool | None, Option("--lowercase", help="Lower-case the table and column names.")]


def column_map(pairs: list[str] | None) -> dict[str, str]:
    """From the values of --column."""
    names = {}
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"--column {pair}: expected OLD=NEW, as in --column DEBTINC=debt_to_income.")
        old, new = pair.rsplit("=", 1)
        names[old] = new
    return names
