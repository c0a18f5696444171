"""Reads the pages of the manual, and follows their examples as a reader would.

| Block | What is done with it |
| --- | --- |
| sh | Each command runs, and must exit with 0 |
| python | It runs, with the names of the page's earlier blocks |
| sql | It runs on DuckDB |
| yaml | Its first line says `# Save as FILE` or `# Add to FILE`. That is done, and a later command must read FILE |
| text | The block before it must have printed these words, in order. `...` stands for any words |
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
import typer

from riskrules.cli.commands import app
from riskrules.config import load_config

ROOT = Path(__file__).parent.parent

_FENCE = re.compile(r"^(?P<indent> *)(?P<mark>```+|~~~+)(?P<kind>.*)\n(?P<body>(?:.*\n)*?)(?P=indent)(?P=mark)$", re.M)
_CONFIG_HEADING = re.compile(r"# (?P<verb>Save as|Add to) (?P<name>\S+\.yaml)\n")
# These need a package registry, so .ci/run executes them.
_INSTALLERS = ("uv", "pip")


class ManualError(AssertionError):
    """A page says something that is not so."""


@dataclass(frozen=True, kw_only=True)
class Block:
    kind: str
    body: str
    line: int


def blocks_of(text):
    blocks = []
    for match in _FENCE.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        blocks.append(Block(kind=match["kind"].strip(), body=match["body"], line=line))
    return blocks


def prose_of(text):
    return _FENCE.sub("", text)


def inline_code(text):
    """Each piece between backticks, which may run over a line end."""
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose_of(text))]


class Reader:
    """Follows one page in the current folder. `cli` is the fixture of that name."""

    def __init__(self, *, cli, capsys):
        self.cli = cli
        self.capsys = capsys
        self.python_names = {}
        self.unused_configs = set()
        self.printed = ""
        self.skipped_command = None

    def follow(self, text):
        """Returns the number of blocks, or raises at the first that does not work."""
        if re.search(r"^[ >]*(```|~~~)", prose_of(text), re.M):
            raise ManualError("A block is not closed, or stands where it would not be run.")
        runners = {"sh": self._shell, "python": self._python, "sql": self._sql, "yaml": self._config}
        blocks = blocks_of(text)
        for block in blocks:
            try:
                if block.kind == "text":
                    check_output(shown=block.body, printed=self.printed)
                elif block.kind in runners:
                    self.printed = runners[block.kind](block.body)
                else:
                    raise ManualError(f"A block of the kind '{block.kind}' cannot be run.")
            except Exception as error:
                error.add_note(f"In the block at line {block.line}:\n{block.body}")
                raise
        if self.unused_configs:
            raise ManualError(f"No command reads {sorted(self.unused_configs)} after its last change.")
        return len(blocks)

    def _shell(self, body):
        commands = body.replace("\\\n", " ").splitlines()
        return "".join(self._command(command) for command in commands)

    def _command(self, command):
        words = shlex.split(command, comments=True)
        if self.skipped_command and self.skipped_command in command:
            return ""
        if words[0] in _INSTALLERS:
            check_runs_in_ci(command)
            # Apart from its installing, such a command can run here too, so that its output is compared.
            if words[:3] != ["uv", "run", "riskrules"]:
                return ""
            words = words[2:]
        if words[0] == "riskrules":
            self.unused_configs -= set(words)
            return self.cli(*words[1:])
        # `python` is to be the tests' own.
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(command, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        if done.returncode:
            raise ManualError(f"`{command}` exits with {done.returncode}: {done.stderr}")
        return done.stdout

    def _python(self, body):
        self.capsys.readouterr()
        exec(body, self.python_names)
        return self.capsys.readouterr().out

    def _sql(self, body):
        with duckdb.connect() as connection:
            rows = connection.execute(body).fetchall()
        return "\n".join(" ".join(str(cell) for cell in row) for row in rows)

    def _config(self, body):
        heading = _CONFIG_HEADING.match(body)
        if not heading:
            raise ManualError("A config must begin with `# Save as FILE` or `# Add to FILE`.")
        path = Path(heading["name"])
        if heading["verb"] == "Add to":
            body = path.read_text("utf-8") + body
        elif path.name in self.unused_configs:
            raise ManualError(f"No command reads {path} before it is replaced.")
        path.write_text(body, "utf-8")
        load_config(path)
        self.unused_configs.add(path.name)
        return ""


def check_output(*, shown, printed):
    """Spaces and line ends do not count, since they follow the width of the terminal."""
    rest = f" {' '.join(printed.split())} "
    for passage in shown.split("..."):
        words = " ".join(passage.split())
        if not words:
            continue
        _, found, after = rest.partition(f" {words} ")
        if not found:
            raise ManualError(f"The page shows\n{words}\nbut the output is\n{printed}")
        rest = f" {after}"


def check_runs_in_ci(command):
    lines = [line.strip() for line in (ROOT / ".ci" / "run").read_text("utf-8").splitlines()]
    if command.strip() not in lines:
        raise ManualError(f"`{command}` is no line of .ci/run.")


def broken_links(page):
    """The links whose file or heading does not exist. Those to the web are not followed."""
    prose = re.sub(r"`[^`]+`", "code", prose_of(page.read_text("utf-8")))
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in _anchors(target)):
            broken.append(link)
    return broken


def _anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_options():
    """The options of each command."""
    options = {}
    for name, command in typer.main.get_command(app).commands.items():
        options[name] = {"--help"} | {option for parameter in command.params for option in parameter.opts}
    return options


def unknown_commands(text):
    """The inline code that names a command or an option which the command line lacks."""
    options = command_options()
    all_options = set().union(*options.values())
    unknown = []
    for code in inline_code(text):
        words = code.split()
        if words[0] == "riskrules" and len(words) > 1:
            command = words[1]
            if command not in options and command != "COMMAND":
                unknown.append(code)
                continue
        elif words[0] in options or words[0].startswith("--"):
            command = words[0]
        else:
            continue
        named = {word for word in words if word.startswith("--")}
        if not named <= options.get(command, all_options):
            unknown.append(code)
    return unknown
