"""What people see: the workbook through LibreOffice, the page in Chromium, and both languages."""

import ast
import json
import re
import string
import zipfile
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import jinja2
import lxml.html
import numpy as np
import openpyxl
import polars as pl
import pytest
from printing import check_the_print, chromium, printed_page
from support import libreoffice, loans, read_back, table_of

import riskrules
from riskrules.core.text import T, catalogue
from riskrules.report.render.workbook import build_workbook
from riskrules.report.tables import Document, Section

HOSTILE = ["=1+1", "=<30 days", "#N/A", "R&D<1", "<script>alert(1)</script>", "tab\vbed", "{name}"]


def test_the_workbook_has_numbers_charts_and_frozen_headings(demo):
    book, rules = openpyxl.load_workbook(demo / "report.xlsx"), pl.read_csv(demo / "rules.csv")
    assert book.sheetnames[:4] == ["Summary", "Paper", "Appendix", "Findings"]
    named_in_docs = {"Rules", "Tree", "Decisions", "Swap set", "Bins", "Flags", "SQL", "Try it"}
    assert named_in_docs <= {*book.sheetnames}
    shown = [sheet for sheet in book if sheet.sheet_state == "visible"]
    assert all(sheet.freeze_panes for sheet in shown[2:])
    links = [cell.hyperlink.location for cell in book["Appendix"]["A"] if cell.hyperlink]
    assert links == [f"'{sheet.title}'!A1" for sheet in shown[3:]]
    assert all(book[name]._charts for name in ("Summary", "Paper", "Rules", "Pruning", "Importance", "Bins"))
    rows = [row for row in book["Rules"].iter_rows() if isinstance(row[0].value, int)]
    assert [(row[2].value, row[2].number_format) for row in rows] == [(pd, "0.00%") for pd in rules["pd"]]
    assert rows[0][1].value == "Recent inquiries > 6† and Debt ratio (%) > 45† and Late payments > 0†"


def test_every_mark_has_its_footnote_on_its_sheet_and_under_its_table(demo):
    footnote = "† also takes a blank"
    book = openpyxl.load_workbook(demo / "report.xlsx")
    texts = [" ".join(str(cell.value) for row in sheet for cell in row) for sheet in book]
    page = lxml.html.parse(demo / "report.html").getroot()
    texts += [table.getparent().getparent().text_content() for table in page.iter("table")]
    marked = [text for text in texts if re.search(r"\d†", text)]
    assert len(marked) > 10
    assert all(footnote in text for text in marked)


def test_the_demo_prints_as_a_short_paper(demo, tmp_path):
    check_the_print(demo, tmp_path, last_words="The appendix has them all.", next_chapter="What is signed")


def test_a_part_of_the_appendix_prints_only_when_it_is_open(demo, tmp_path):
    page = (demo / "report.html").read_text()
    (tmp_path / "opened.html").write_text(
        page.replace("<details>\n<summary>Pruning", "<details open>\n<summary>Pruning")
    )
    appendix = [own for own in printed_page(tmp_path / "opened.html", tmp_path) if not own.is_portrait]
    assert len(appendix) == 1
    assert appendix[0].has("Cost-complexity pruning") and not appendix[0].has("Importance")


@pytest.fixture
def hostile(run):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, len(HOSTILE), 4000)
    columns = {
        "=cmd()": np.array(HOSTILE)[kind],
        "<b>x</b>": rng.random(4000),
        "ref": [f"SECRET{n}" for n in range(4000)],
        "sex": np.array(HOSTILE)[kind % 3],
    }
    frame = pl.DataFrame(columns | {"y": rng.random(4000) < 0.05 + kind / 10})
    frame[5, "=cmd()"] = frame[6, "sex"] = "SECRET note"
    policy = [{"name": "@<i>", "when": '"<b>x</b>" > 0.9'}]
    return run(
        frame,
        name="=<title>",
        data={"id": "ref"},
        policy=policy,
        decisions={"decline_above": 0.3},
        report={"owner": "=A1", "bootstraps": 3},
        quick=False,
    ).folder


def test_users_text_stays_text_and_no_row_gets_out(hostile, tmp_path):
    book = openpyxl.load_workbook(hostile / "report.xlsx")
    cells = [
        cell for sheet in book if sheet.title not in ("Try it", "Workings") for row in sheet.iter_rows() for cell in row
    ]
    assert {cell.data_type for cell in cells} == {"s", "n"} and any(
        "tab\\u000bbed" in str(cell.value) for cell in cells
    )
    assert not any(
        "cmd" in cell.value or "1+1" in cell.value
        for name in ("Try it", "Workings")
        for row in book[name]
        for cell in row
        if cell.data_type == "f"
    )
    page = (hostile / "report.html").read_text()
    assert "R&amp;D&lt;1" in page and not re.search("<(script|b|i)>", page)
    assert "R&D<1" in "".join(ElementTree.parse(hostile / "tree.svg").getroot().itertext())
    libreoffice(tmp_path, "xlsx", hostile / "rules.csv")
    assert all(cell.data_type != "f" for row in openpyxl.load_workbook(tmp_path / "rules.xlsx").active for cell in row)
    archive = zipfile.ZipFile(hostile / "report.xlsx")
    assert not any(
        b"SECRET" in content
        for content in [*map(archive.read, archive.namelist()), *(p.read_bytes() for p in hostile.rglob("*.*"))]
    )


def test_text_too_long_for_a_cell_continues_on_further_rows():
    text = "x" * 40_000
    section = Section(key="sql", title=T("SQL"), tables=[table_of(("Line", [text], "text"))])
    sheet = read_back(build_workbook(Document("", "en", [section]))).active
    parts = [cell.value for cell in sheet["A"] if str(cell.value).startswith("x")]
    assert "".join(parts).replace("\n", "") == text and max(map(len, parts)) < 32_767


def test_chromium_shows_the_page_with_no_error_and_no_request(hostile, tmp_path):
    options = [f"--log-net-log={tmp_path / 'net.json'}", "--enable-logging=stderr", "--dump-dom"]
    browser = chromium(tmp_path, *options, (hostile / "report.html").as_uri())
    assert "CONSOLE" not in browser.stderr and browser.stdout.count("<svg") > 8 and "<script" not in browser.stdout
    # The browser's own background calls have no initiator; a page's requests have one.
    started = [event.get("params", {}) for event in json.loads((tmp_path / "net.json").read_text())["events"]]
    assert not [p["url"] for p in started if "url" in p and p.get("initiator", "not an origin") != "not an origin"]
    assert not re.search(r"""(src|href)="(?!#|data:)|url\(|@import""", browser.stdout)


def messages():
    for path in Path(riskrules.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "T":
                yield ast.literal_eval(node.args[0])
    for path in files("riskrules.templates").iterdir():
        if path.name.endswith(".html.j2"):
            calls = jinja2.Environment().parse(path.read_text(encoding="utf-8")).find_all(jinja2.nodes.Call)
            yield from (call.args[0].value for call in calls if getattr(call.node, "name", "") == "T")


def test_the_catalogue_holds_exactly_the_messages_with_their_fields():
    def fields(text):
        return sorted((name, form) for _, name, form, _ in string.Formatter().parse(text) if name)

    assert set(messages()) == set(catalogue("zh"))
    assert all(fields(english) == fields(chinese) for english, chinese in catalogue("zh").items())


def test_a_chinese_report_has_no_english(run):
    frame = loans(3000).with_columns(
        pl.col("job").replace({"Office": "职员", "Sales": "销售", "Self": "个体", "Other": "其他"}),
        性别=pl.int_range(3000) % 2,
    )
    frame = frame.rename(
        {"debt": "负债率", "late": "逾期次数", "job": "职业", "months": "工龄", "noise": "噪声", "y": "违约"}
    )
    config = {
        "name": "贷款",
        "target": {"column": "违约"},
        "decisions": {"decline_above": 0.2},
        "policy": [{"name": "高负债", "when": "负债率 > 55"}],
    }
    folder = run(frame, config, report={"language": "zh", "bootstraps": 3}, quick=False).folder
    book = openpyxl.load_workbook(folder / "report.xlsx")
    page = re.sub(
        r'(?s)<style>.*?</style>|<section[^>]* id="(sql|record|sign_off)">.*?</section>|<[^>]*>|&\w+;',
        " ",
        (folder / "report.html").read_text(),
    )
    # These hold settings, SQL and hashes.
    sheets = [
        sheet for sheet in book if sheet.title not in ("正文", "SQL", "存档记录") and sheet.sheet_state == "visible"
    ]
    cells = (c.value for sheet in sheets[:-1] for row in sheet for c in row if c.data_type == "s")
    text = " ".join([page, (folder / "rules.txt").read_text(), *book.sheetnames, *cells])
    names = (
        "cart|best|alpha|Gini|Brier|DeLong|Jeffreys|Fisher|Holm|Pluto|Tasche|Cram|DuckDB|SELECT|NULL|LIFT|one_se|guided"
        "|root"  # as overrides name the node
    )
    assert not set(re.findall(r"[A-Za-z]{4,}", re.sub(rf"[a-z_]+\.[a-z_]+|{names}", "", text)))
