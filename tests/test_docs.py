"""The manual's examples work as they are written, and its links, commands and keys exist."""

import re
import shutil
import threading
import tomllib
import webbrowser
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pytest
from manual import ROOT, ManualError, Reader, blocks_of, broken_links, command_options, inline_code, unknown_commands

import riskrules
from riskrules.config.fields import section_in
from riskrules.config.schema import Config
from riskrules.studio.serving import StudioServer

README = ROOT / "README.md"
SPARK_PAGE = ROOT / "docs" / "scale.md"
PAGES = [README, ROOT / "examples" / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def count_blocks(page):
    return page.read_text("utf-8").count("```") // 2


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.fixture
def reader(cli, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")  # the pages show a wide terminal
    return Reader(cli=cli, capsys=capsys)


@pytest.fixture
def studio_visit(monkeypatch):
    """The studio serves until it is stopped. Here it is stopped once its page has been fetched."""
    serve = StudioServer.serve

    def serve_one_visit(server):
        statuses = []
        visitor = threading.Thread(target=visit, args=[server, statuses])
        visitor.start()
        serve(server)
        visitor.join()
        assert statuses == [200]

    def visit(server, statuses):
        address = urlsplit(server.address)
        connection = HTTPConnection(address.netloc, timeout=120)
        try:
            connection.request("GET", f"/?{address.query}")
            statuses.append(connection.getresponse().status)
        finally:
            connection.close()
            server.stop()

    monkeypatch.setattr(StudioServer, "serve", serve_one_visit)
    monkeypatch.setattr(webbrowser, "open", lambda address: True)


def test_the_readme_shows_what_the_demo_prints(reader):
    assert reader.follow(README.read_text("utf-8")) == count_blocks(README)
    assert Path("runs/demo/report.html").exists()


# One worker makes the demo for all pages.
@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize("page", [page for page in PAGES if page not in (README, SPARK_PAGE)], ids=name_of)
def test_the_examples_of_a_page_work_in_order_after_the_demo(page, reader, demo, studio_visit):
    shutil.copytree(demo, "runs/demo")
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("data"))
    # test_benchmarks.py runs that command, which needs the repository as its folder.
    reader.skipped_command = "python -m benchmarks" if page.name == "benchmarks.md" else None
    assert reader.follow(page.read_text("utf-8")) == count_blocks(page)


@pytest.mark.xdist_group("spark")
def test_the_spark_example_works(reader, spark):
    assert reader.follow(SPARK_PAGE.read_text("utf-8")) == count_blocks(SPARK_PAGE)


def fenced(kind, body):
    return f"```{kind}\n{body}\n```\n"


CONFIG = "# Save as a.yaml\ndata: {path: a.csv}\ntarget: {column: y}"
PRINTING = fenced("python", "print('rate 5.01 in 200 loans')")


@pytest.mark.parametrize(
    ("page", "error", "message"),
    [
        (fenced("json", "{}"), ManualError, "cannot be run"),
        (fenced("", "riskrules demo"), ManualError, "cannot be run"),
        ("```sh\nriskrules demo\n", ManualError, "not closed"),
        (fenced("sh", "riskrules demo --fast"), AssertionError, "No such option"),
        (fenced("sh", "head absent.csv"), ManualError, "exits with 1"),
        (fenced("sh", "uv run --group absent pytest"), ManualError, "no line of .ci/run"),
        (fenced("python", "import riskrules\nriskrules.absent"), AttributeError, "absent"),
        (fenced("sql", "SELECT absent"), duckdb.Error, "absent"),
        (fenced("yaml", "tree: {max_leaves: 8}"), ManualError, "must begin with"),
        (fenced("yaml", CONFIG + "\ntree: {leaves: 8}"), riskrules.InputError, "leaves"),
        (fenced("yaml", CONFIG), ManualError, "No command reads"),
        (PRINTING + fenced("text", "rate 5.0"), ManualError, "The page shows"),
        (PRINTING + fenced("text", "rate 200 loans"), ManualError, "The page shows"),
        (PRINTING + fenced("text", "loans ... rate"), ManualError, "The page shows"),
    ],
)
def test_a_wrong_example_fails(reader, page, error, message):
    with pytest.raises(error, match=message):
        reader.follow(page)


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# 1. A `card`\n[good](#1-a-card), [no heading](page.md#card), [no file](other.md)\n")
    assert broken_links(page) == ["page.md#card", "other.md"]


def test_the_readme_links_to_every_page():
    readme = README.read_text("utf-8")
    assert [page for page in PAGES if page != README and f"]({name_of(page)})" not in readme] == []


@each_page
def test_the_commands_and_options_in_running_text_exist(page):
    assert unknown_commands(page.read_text("utf-8")) == []


def test_a_wrong_command_or_option_is_found():
    text = "`riskrules fit`, `riskrules score --quick`, `verify --to`, `--fast`, `run --quick` and `--quick`"
    assert unknown_commands(text) == ["riskrules fit", "riskrules score --quick", "verify --to", "--fast"]


def test_every_command_has_an_example():
    examples = "".join(block.body for page in PAGES for block in blocks_of(page.read_text("utf-8")))
    shown = set(re.findall(r"^(?:uv run )?riskrules (\w+)", examples, re.M))
    assert shown == set(command_options())


def unknown_names(text):
    """The inline code that begins with a config key, such as `tree.max_depth`, or a function that does not exist."""
    sections = {name: section_in(field.annotation) for name, field in Config.model_fields.items()}
    known = {name: set(section.model_fields) for name, section in sections.items() if section}
    known["riskrules"] = set(dir(riskrules))
    file_endings = {"json", "html", "xlsx", "svg"}
    unknown = []
    for code in inline_code(text):
        match = re.match(r"(?:--set )?(\w+)\.(\w+)", code)
        if match and match[1] in known and match[2] not in known[match[1]] | file_endings:
            unknown.append(code)
    return unknown


# The maintainers' page names modules, and some of those are called like sections of the config.
@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "architecture.md"], ids=name_of)
def test_the_keys_and_functions_in_running_text_exist(page):
    assert unknown_names(page.read_text("utf-8")) == []


def test_a_wrong_key_or_function_is_found():
    text = "`tree.depth: 4`, `riskrules.train(frame)`, `tree.max_depth` and `tree.svg`"
    assert unknown_names(text) == ["tree.depth: 4", "riskrules.train(frame)"]


def test_the_readme_names_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(project["optional-dependencies"]) <= set(inline_code(README.read_text("utf-8")))
