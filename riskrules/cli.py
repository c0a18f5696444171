"""The command line. Results go to stdout, and progress and errors to stderr."""

import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from riskrules.core.arguments import spread
from riskrules.core.errors import CheckFailed, InputError, RiskRulesError

app = typer.Typer(
    help="Turn a table of loans into credit rules that a bank can sign and run.",
    epilog="Exit status: 0 done, 1 a check failed, 2 bad input or config.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Option, Argument = typer.Option, typer.Argument
ConfigFile = Annotated[Path, Argument(help="The YAML config.")]
ModelFile = Annotated[Path, Argument(help="model.json or scorecard.json from a run.")]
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
        "monitor also where.",
    ),
]
FailOn = Annotated[str | None, Option(metavar="act|review", help="Exit 1 if any finding is at this level or worse.")]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Pass a further column through.")]
Prefix = Annotated[str | None, Option(help="Put before each output's name, in place of export.prefix.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="OLD=NEW", help="A production name that differs from the extract's.")
]
Lowercase = Annotated[bool | None, Option("--lowercase", help="Lower-case the table and column names.")]


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: typer.echo(f"{step}...", err=True)
        return
    with console.status("Starting") as status:
        yield status.update


def _width() -> int:
    return max(shutil.get_terminal_size((160, 0)).columns, 80)


def _print(text: str) -> None:
    typer.echo(text, nl=not text.endswith("\n"))


def _check_level(level: str | None) -> None:
    from riskrules.pipeline.results import failing_statuses

    if level is not None:
        failing_statuses(level)


def _close(result: Any, level: str | None, keys: Sequence[str]) -> None:
    from riskrules.report.closing import closing_text

    tables = [t for section in result.document.chapters if section.key in keys for t in section.tables[:2] if t.rows]
    notes = [" ".join(result.summary["reading"])] if result.summary["reading"] else []
    _print(closing_text(result.document, result.folder, [*notes, *tables], _width()))
    if level:
        result.fail_on(level)


def _close_run(folder: Path, done: Any, level: str | None) -> None:
    from riskrules.pipeline.results import Result
    from riskrules.report.closing import run_text

    _print(run_text(done.study, done.document, folder, _width()))
    if level:
        Result(folder, done.summary, done.document).fail_on(level)


def _naming(
    model: Any,
    table: str | None,
    prefix: str | None,
    columns: list[str] | None,
    lowercase: bool | None,
    keep: Sequence[str] = (),
) -> Any:
    from riskrules.export.naming import Naming

    if wrong := [pair for pair in columns or () if "=" not in pair]:
        raise InputError(f"--column {wrong[0]}: expected OLD=NEW, as in --column DEBTINC=debt_to_income.")
    return Naming.of(model, table, prefix, dict(pair.rsplit("=", 1) for pair in columns or ()), lowercase, keep)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        _print(f"riskrules {version('riskrules')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(out: OutFolder = None, overwrite: Overwrite = False) -> None:
    """Generate a synthetic loan book with its config, and run it."""
    with _progress() as progress:
        from riskrules.pipeline.demo import demo

        folder, done = demo(out, overwrite, progress)
    _print("This loan book is synthetic: no row is a real person or loan.\n\n")
    _close_run(folder, done, None)


@app.command()
def init(
    data: DataFile,
    target: Annotated[str, Option(metavar="COLUMN", help="The outcome column.")],
    out: Annotated[Path, Option(help="The config file to write.")],
    bad: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that mean a default.")] = None,
    good: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that mean no default.")] = None,
    indeterminate: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that are neither.")] = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Profile a file, and write a commented config that runs as it is."""
    values = {key: words for key, words in {"bad": bad, "good": good, "indeterminate": indeterminate}.items() if words}
    with _progress() as progress:
        from riskrules.pipeline.init import write_config

        lines = write_config(data, {"column": target, **values}, changes or (), out, overwrite, progress)
    _print("\n".join([*lines, f"Wrote {out}. Read its guesses, then: riskrules run {out}"]))


@app.command()
def run(
    config: ConfigFile,
    out: OutFolder = None,
    changes: Changes = None,
    quick: Annotated[bool, Option("--quick", help="Skip the challengers and the bootstrap refits.")] = False,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Read, split, fit, prune, audit, export and report."""
    from riskrules.config import load_config

    loaded = load_config(config, changes or ())
    _check_level(fail_on)
    with _progress() as progress:
        from riskrules.pipeline.run import run

        folder, done = run(loaded, out, None, overwrite, quick, progress)
    _close_run(folder, done, fail_on)


@app.command()
def score(
    model: ModelFile,
    data: DataFile,
    out: Annotated[Path, Option(help="The file to write: .csv, .csv.gz, .tsv or .parquet.")],
    keep: Keep = None,
    prefix: Prefix = None,
    reading: Reading = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one row of outputs for each input row, in order."""
    from riskrules.config.loading import reading_settings
    from riskrules.model.store import model_file, read_model
    from riskrules.pipeline.new_data import NewData
    from riskrules.pipeline.scoring import score_file

    stored = read_model(model)
    rows = NewData.open(data, [stored], reading_settings(reading or ()))
    lines = score_file(
        stored, rows, out, keep=keep or (), prefix=prefix, overwrite=overwrite, inputs=[model_file(model)]
    )
    _print("\n".join(lines))


@app.command()
def export(
    model: ModelFile,
    to: Annotated[str, Option(metavar="FORMAT", help="sql, python, pmml or jdm.")],
    dialect: Annotated[
        str,
        Option(
            metavar="NAME",
            help="duckdb, sqlite, postgres, mysql, spark, clickhouse; and, not executed by our tests: "
            "sqlserver, oracle, snowflake, bigquery, hive.",
        ),
    ] = "duckdb",
    form: Annotated[
        str, Option(metavar="NAME", help="Of SQL: select, case, conditions, view, selftest or contract.")
    ] = "select",
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table that the SQL reads, in place of export.table.")
    ] = None,
    keep: Keep = None,
    columns: Columns = None,
    prefix: Prefix = None,
    lowercase: Lowercase = None,
    out: Annotated[Path | None, Option(help="Write this file instead of printing.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Print one export of a model."""
    from riskrules.export.formats import export
    from riskrules.model.store import model_file, read_model
    from riskrules.pipeline.outputs import write_text

    stored = read_model(model)
    text = export(stored, to, _naming(stored, table, prefix, columns, lowercase, keep or ()), dialect, form)
    if out:
        write_text(out, text, overwrite, [model_file(model)])
    elif sys.stdout is None:
        raise InputError("Standard output is closed, so the export has nowhere to go. Give --out.")
    else:
        typer.echo(text.encode(), nl=False)


@app.command()
def verify(
    model: ModelFile,
    db: Annotated[
        str,
        Option(
            metavar="URL",
            help="sqlite:///, duckdb:///, postgresql:// or mysql://. ${NAME} is read from the environment.",
        ),
    ],
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table of applications, in place of export.table.")
    ] = None,
    sql: Annotated[
        Path | None, Option(metavar="FILE", help="Check this deployed SQL instead of a fresh export.")
    ] = None,
    columns: Columns = None,
    prefix: Prefix = None,
    lowercase: Lowercase = None,
) -> None:
    """Run the SQL on your own table, read-only, and compare it with the model row by row."""
    from riskrules.model.store import read_model
    from riskrules.pipeline.verify import verify

    stored = read_model(model)
    verdict = verify(stored, url=db, naming=_naming(stored, table, prefix, columns, lowercase), deployed=sql)
    _print(str(verdict))
    if verdict.wrong:
        raise CheckFailed("The database and the model disagree.")


@app.command()
def check(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    refit: Annotated[bool, Option("--refit", help="Also fit again, and confirm the same model.")] = False,
) -> None:
    """Say whether any file has changed since the run."""
    from riskrules.pipeline.check import check_run

    with _progress() as progress:
        lines = check_run(run_dir, refit, progress)
    _print("\n".join(lines))


@app.command()
def audit(
    config: ConfigFile,
    out: OutFolder = None,
    changes: Changes = None,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Back-test the rules in the config's policy, with no fitting."""
    from riskrules.config import load_config
    from riskrules.pipeline.policy import audit_policy

    _check_level(fail_on)
    _close(audit_policy(load_config(config, changes or ()), out, None, overwrite), fail_on, ["policy"])


@app.command()
def monitor(
    model: ModelFile,
    data: DataFile,
    out: OutFolder = None,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="When the outcomes were observed; leaves out cohorts too young for the window."),
    ] = None,
    language: Annotated[str | None, Option(metavar="en|zh", help="In place of the model's language.")] = None,
    reading: Reading = None,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure drift and, once outcomes exist, actual against expected."""
    from riskrules.config.loading import reading_settings
    from riskrules.export.formats import exportable
    from riskrules.model.store import read_model
    from riskrules.pipeline.monitor import monitor
    from riskrules.pipeline.new_data import NewData
    from riskrules.pipeline.outputs import Folder

    _check_level(fail_on)
    stored = exportable(read_model(model))
    folder = Folder(out, "monitor", stored.metadata.name, overwrite)
    rows = NewData.open(data, [stored], reading_settings(reading or (), more_keys=["where"]))
    _close(monitor(stored, rows, folder, as_of, language), fail_on, ["drift", "outcomes"])


@app.command()
def diff(
    old: ModelFile,
    new: ModelFile,
    data: Annotated[Path | None, Argument(help="Loans, to count who moves.")] = None,
    reading: Reading = None,
) -> None:
    """Show which rules changed and, given data, who moves and which decisions flip."""
    from riskrules.config.loading import reading_settings
    from riskrules.export.formats import exportable
    from riskrules.model.store import read_model
    from riskrules.pipeline.monitor import diff
    from riskrules.pipeline.new_data import NewData
    from riskrules.report.render.plain import table_text

    models = [exportable(read_model(path)) for path in (old, new)]
    rows = NewData.open(data, models, reading_settings(reading or ())) if data else None
    tables = diff(models[0], models[1], rows)
    _print("\n".join(table_text(table, models[1].metadata.language, _width()) for table in tables))


@app.command()
def compare(config: ConfigFile, changes: Changes = None) -> None:
    """Set the tree algorithms side by side, on the same folds."""
    from riskrules.config import load_config
    from riskrules.pipeline.compare import compare
    from riskrules.report.render.plain import table_text

    loaded = load_config(config, changes or ())
    with _progress() as progress:
        table = compare(loaded, None, progress)
    _print(table_text(table, loaded.config.report.language, _width()))


def _spread(arguments: Sequence[str]) -> list[str]:
    commands = getattr(typer.main.get_command(app), "commands", {})
    if not arguments or arguments[0] not in commands:
        return list(arguments)
    parameters = commands[arguments[0]].params
    flags = [name for parameter in parameters if getattr(parameter, "is_flag", False) for name in parameter.opts]
    positionals = sum(parameter.param_type_name == "argument" and parameter.required for parameter in parameters)
    return [arguments[0], *spread(arguments[1:], flags=flags, positionals=positionals)]


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # Ending by an exception lets half-written outputs be cleared away.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        # A console or pipe that lacks a letter shows its escape. With stdout closed, Python gives no stream.
        if sys.stdout:
            sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(_spread(sys.argv[1:] if arguments is None else arguments), prog_name="riskrules")
    except RiskRulesError as error:
        typer.echo(f"{'Failed' if isinstance(error, CheckFailed) else 'Error'}: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        typer.echo(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}.", err=True)
        sys.exit(2)
