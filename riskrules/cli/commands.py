"""The commands. Each loads its part of the pipeline when called, so that --help answers at once."""

import gc
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from riskrules.cli.options import (
    Changes,
    Columns,
    ConfigFile,
    DataFile,
    FailOn,
    Keep,
    Lowercase,
    ModelFile,
    OutFolder,
    Overwrite,
    Prefix,
    Reading,
    column_map,
)
from riskrules.cli.printing import print_lines, print_result, terminal_width
from riskrules.cli.progress import showing_progress
from riskrules.core.errors import CheckFailed, InputError

_OBJECTS_BETWEEN_COLLECTIONS_IN_STUDIO = 10_000

app = typer.Typer(
    help="Turn a table of loans into credit rules that a bank can sign and run.",
    epilog="Exit status: 0 done, 1 a check failed, 2 bad input or config.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"riskrules {version('riskrules')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(out: OutFolder = None, overwrite: Overwrite = False) -> None:
    """Generate a synthetic loan book with its config, and run it."""
    with showing_progress() as progress:
        from riskrules.pipeline.demo import demo
        from riskrules.pipeline.outputs import Destination

        result = demo(Destination(out, overwrite), progress)
    typer.echo("This loan book is synthetic: no row is a real person or loan.\n")
    print_result(result)


@app.command()
def init(
    data: DataFile,
    out: Annotated[Path, Option(help="The config file to write.")],
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The outcome column. Or --set target.bad_when=...")
    ] = None,
    bad: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that mean a default.")] = None,
    good: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that mean no default.")] = None,
    indeterminate: Annotated[list[str] | None, Option(metavar="VALUE", help="The outcomes that are neither.")] = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Profile a file, and write a commented config that runs as it is."""
    given = {"column": target, "bad": bad, "good": good, "indeterminate": indeterminate}
    settings = {key: value for key, value in given.items() if value}
    with showing_progress() as progress:
        from riskrules.pipeline.init import write_config

        lines = write_config(
            data, target=settings, changes=changes or (), out=out, overwrite=overwrite, progress=progress
        )
    print_lines([*lines, f"Wrote {out}. Read its guesses, then: riskrules run {out}"])


@app.command()
def run(
    config: ConfigFile,
    out: OutFolder = None,
    changes: Changes = None,
    quick: Annotated[bool, Option("--quick", help="Skip challengers, bootstrap refits and unused flags.")] = False,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Read, split, fit, prune, audit, export and report."""
    from riskrules.config import load_config

    loaded = load_config(config, changes or ())
    with showing_progress() as progress:
        from riskrules.pipeline.outputs import Destination
        from riskrules.pipeline.run import run

        done = run(loaded, frame=None, destination=Destination(out, overwrite), quick=quick, progress=progress)
    print_result(done.result, fail_on)


@app.command()
def studio(
    config: ConfigFile,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    port: Annotated[int, Option(min=0, max=65535, show_default=False, help="By default, any free one.")] = 0,
) -> None:
    """Shape the tree, the scorecard and the strategy by hand, in a browser."""
    import webbrowser

    from riskrules.studio.serving import StudioServer, listening, opened_session

    with ExitStack() as stack:
        listener = stack.enter_context(listening(port))
        with showing_progress() as progress:
            session = stack.enter_context(opened_session(config, progress))
        # The command line collects garbage seldom, which does not suit a process that lasts.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS_IN_STUDIO)
        server = StudioServer(session, listener)
        typer.echo(server.address)
        typer.echo("Open that address on this machine. Ctrl+C stops the studio.", err=True)
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                server.serve()
        finally:
            if copy := session.close():
                typer.echo(f"The edits that were not saved are in {copy}.", err=True)


@app.command()
def split(
    config: ConfigFile,
    out: Annotated[Path, Option(help="The file to write: .csv, .csv.gz, .tsv or .parquet.")],
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Write each input row's sample or exclusion, in order, as a run has it."""
    from riskrules.config import load_config
    from riskrules.pipeline.split import write_split

    with showing_progress("Splitting"):
        lines = write_split(load_config(config, changes or ()), out=out, overwrite=overwrite)
    print_lines(lines)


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
    from riskrules.pipeline.score import score

    with showing_progress("Scoring"):
        lines = score(model, data, out=out, keep=keep or (), prefix=prefix, reading=reading or (), overwrite=overwrite)
    print_lines(lines)


@app.command()
def export(
    model: ModelFile,
    to: Annotated[str, Option(metavar="FORMAT", help="sql, python, pmml, dmn or jdm.")],
    dialect: Annotated[
        str,
        Option(
            metavar="NAME",
            help="duckdb, sqlite, postgres, mysql, spark, clickhouse, trino (or athena); "
            "and, not executed by our tests: sqlserver, oracle, snowflake, bigquery, hive.",
        ),
    ] = "duckdb",
    form: Annotated[
        str, Option(metavar="NAME", help="Of SQL: select, case, conditions, view, selftest, verdict or contract.")
    ] = "select",
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table that the SQL reads, in place of export.table.")
    ] = None,
    keep: Keep = None,
    columns: Columns = None,
    prefix: Prefix = None,
    lowercase: Lowercase = None,
    hash_column: Annotated[
        bool, Option("--hash-column", help="Also return the model's hash, as model_sha256.")
    ] = False,
    view: Annotated[str | None, Option(metavar="NAME", help="The name of the view.")] = None,
    replace: Annotated[bool, Option("--replace", help="Let the view replace one of the same name.")] = False,
    out: Annotated[Path | None, Option(help="Write this file instead of printing.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Print one export of a model."""
    from riskrules.export.formats import export
    from riskrules.export.naming import Naming
    from riskrules.model.store import model_file, read_model
    from riskrules.pipeline.outputs import write_text

    stored = read_model(model)
    names = column_map(columns)
    naming = Naming.of(
        stored,
        table=table,
        prefix=prefix,
        columns=names,
        lowercase=lowercase,
        keep=keep or (),
        hash_column=hash_column,
        view=view,
        replaces_view=replace,
    )
    text = export(stored, to, naming, dialect=dialect, form=form)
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
            help="sqlite:///, duckdb:///, postgresql://, mysql:// or trino://. ${NAME} is read from the environment.",
        ),
    ],
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table of applications, in place of export.table.")
    ] = None,
    sql: Annotated[
        Path | None, Option(metavar="FILE", help="Check this deployed SQL instead of a fresh export.")
    ] = None,
    view: Annotated[str | None, Option(metavar="NAME", help="Check this view, as the database holds it.")] = None,
    columns: Columns = None,
    prefix: Prefix = None,
    lowercase: Lowercase = None,
) -> None:
    """Run the SQL on your own table, read-only, and compare it with the model row by row."""
    from riskrules.export.naming import Naming
    from riskrules.model.store import read_model
    from riskrules.pipeline.verify import verify

    stored = read_model(model)
    naming = Naming.of(stored, table=table, prefix=prefix, columns=column_map(columns), lowercase=lowercase, view=view)
    with showing_progress("Comparing"):
        verdict = verify(stored, url=db, naming=naming, deployed=sql)
    typer.echo(verdict)
    if verdict.wrong:
        raise CheckFailed("The database and the model disagree.")


@app.command()
def check(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    refit: Annotated[bool, Option("--refit", help="Also fit again, and confirm the same model.")] = False,
) -> None:
    """Say whether any file has changed since the run."""
    from riskrules.pipeline.check import check_run

    with showing_progress() as progress:
        lines = check_run(run_dir, refit=refit, progress=progress)
    print_lines(lines)


@app.command()
def audit(
    config: ConfigFile,
    out: OutFolder = None,
    changes: Changes = None,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Validate the config's incumbent and back-test its policy, with no new model."""
    from riskrules.config import load_config
    from riskrules.pipeline.audit import audit
    from riskrules.pipeline.outputs import Destination

    with showing_progress("Auditing"):
        result = audit(load_config(config, changes or ()), frame=None, destination=Destination(out, overwrite))
    print_result(result, fail_on)


@app.command()
def monitor(
    model: ModelFile,
    data: DataFile,
    out: OutFolder = None,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="When the outcomes were observed; leaves out cohorts too young for the window."),
    ] = None,
    window_months: Annotated[
        int | None,
        Option(metavar="N", help="How long a loan has to default, in place of the model's. 0: every outcome is final."),
    ] = None,
    language: Annotated[str | None, Option(metavar="en|zh", help="In place of the model's language.")] = None,
    reading: Reading = None,
    fail_on: FailOn = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure drift and, once outcomes exist, actual against expected."""
    from riskrules.model.store import read_model
    from riskrules.pipeline.monitor import monitor
    from riskrules.pipeline.outputs import Destination

    with showing_progress("Monitoring"):
        result = monitor(
            read_model(model),
            data,
            destination=Destination(out, overwrite),
            as_of=as_of,
            window_months=window_months,
            language=language,
            reading=reading or (),
        )
    print_result(result, fail_on)


@app.command()
def diff(
    old: ModelFile,
    new: ModelFile,
    data: Annotated[Path | None, Argument(help="Loans, to count who moves.")] = None,
    reading: Reading = None,
) -> None:
    """Show which rules changed and, given data, who moves and which decisions flip."""
    from riskrules.model.store import read_model
    from riskrules.pipeline.diff import diff

    with showing_progress("Comparing"):
        result = diff(read_model(old), read_model(new), data, destination=None, reading=reading or ())
    print_result(result)


@app.command()
def compare(config: ConfigFile, changes: Changes = None) -> None:
    """Set the tree algorithms side by side, on the same folds."""
    from riskrules.config import load_config
    from riskrules.pipeline.compare import compare
    from riskrules.report.render.plain import table_text

    loaded = load_config(config, changes or ())
    with showing_progress() as progress:
        table = compare(loaded, progress)
    typer.echo(table_text(table, loaded.config.report.language, terminal_width()), nl=False)
