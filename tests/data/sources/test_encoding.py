"""A text file's encoding is found, or the doubt is named."""

from pathlib import Path

import polars as pl
import pytest
from clean_table import CLEAN, as_text, read
from polars.testing import assert_frame_equal
from support import loans

import riskrules
from riskrules import InputError
from riskrules.config.schema import DataSettings
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.opening import open_source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, ending):
    (tmp_path / "a.csv").write_bytes(as_text(ending=ending).encode(encoding))
    assert_frame_equal(read(tmp_path / "a.csv"), CLEAN)


def test_a_few_words_decide_the_encoding(tmp_path):
    (tmp_path / "late.csv").write_bytes(("job,y\n" + "Sales,1\n" * 50_000 + "Employé,0\n").encode("cp1252"))
    assert read(tmp_path / "late.csv")["job"][-1] == "Employé"
    (tmp_path / "gbk.csv").write_bytes(("年龄,收入,违约,y\n" + "41,176,1,1\n" * 500).encode("gbk"))
    assert read(tmp_path / "gbk.csv").columns[:3] == ["年龄", "收入", "违约"]
    assert "年龄" in str(open_source(DataSettings(path=str(tmp_path / "gbk.csv")), Path(), Landmarks()).notes[1])
    with pytest.raises(InputError, match="data.encoding"):
        read(tmp_path / "gbk.csv", encoding="utf-8")


def with_words(path, encoding, words):
    lines = [f"{n}.5,{words[n % len(words)]},{n % 2}\n" for n in range(600)]
    path.write_bytes("".join(["debt,home,y\n", *lines]).encode(encoding))
    return path


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Аренда", "Собственность"]),
        ("cp1251", ["Аренда", "Собственность", "С"]),
        ("cp1252", ["Rent", "—"]),
        ("cp1250", ["Nájem", "Družstevní", "Vlastní dům"]),
        ("cp1250", ["Własność", "Służbowe"]),
        ("big5", ["自有", "租賃", "房貸"]),
        ("cp949", ["자가", "전세", "월세"]),
        ("gbk", ["男", "女"]),
        ("cp932", ["持ち家", "賃貸"]),
        ("cp1253", ["Ενοίκιο", "Ιδιόκτητο"]),
        ("cp1254", ["Kiracı", "Çalışan"]),
        ("cp1252", ["Año", "Dueño"]),
        ("cp850", ["Eigentümer", "Wohnung möbliert"]),
    ],
)
def test_code_pages_give_the_right_text(tmp_path, encoding, words):
    assert read(with_words(tmp_path / "a.csv", encoding, words))["home"].to_list()[: len(words)] == words


@pytest.mark.parametrize(("encoding", "cell"), [("cp1252", "£{}"), ("cp1252", "{} €"), ("cp1250", "{} zł")])
def test_a_currency_alone_settles_the_encoding(tmp_path, encoding, cell):
    path = with_words(tmp_path / "a.csv", encoding, [cell.format(36000), cell.format(950)])
    assert read(path)["home"].to_list()[:2] == [36000, 950]


def test_an_encoding_in_doubt_stops_with_the_readings(tmp_path):
    path = with_words(tmp_path / "a.csv", "cp1251", ["М", "Ж"])
    with pytest.raises(InputError, match="data.encoding.*cp1251 gives 'М'"):
        read(path)
    assert read(path, encoding="cp1251")["home"][0] == "М"
    with pytest.raises(InputError, match="mac-roman gives 'Eigentümer'"):
        read(with_words(path, "mac-roman", ["Eigentümer", "Wohnung möbliert"]))


def test_the_models_categories_settle_the_encoding_of_one_row(cli):
    jobs = {"Office": "农业", "Sales": "个体经营", "Self": "自由职业", "Other": "无固定工作"}
    frame = loans(4000).select(pl.col("job").replace(jobs), "y")
    frame = frame.with_columns(y=pl.when(job="农业").then(0).otherwise("y"))
    model = riskrules.fit(frame, {"target": {"column": "y"}})
    model.save("model.json")
    content = "job,n\n农业,1\n".encode("gbk")
    assert content.decode("utf-8")
    Path("one.csv").write_bytes(content)
    assert "new category" not in cli("score", "model.json", "one.csv", "--out", "scores.csv")
    assert pl.read_csv("scores.csv")["pd"].item() == min(rule["pd"] for rule in model.rules)


def test_a_doubt_about_text_that_is_not_used_stops_nothing(cli):
    riskrules.fit(loans(2000).select("late", "y"), {"target": {"column": "y"}}).save("model.json")
    Path("one.csv").write_bytes("late,initial\n1,Ж\n".encode("cp1251"))
    cli("score", "model.json", "one.csv", "--out", "scores.csv")
    assert "data.encoding" in cli("score", "model.json", "one.csv", "--out", "kept.csv", "--keep", "initial", status=2)
