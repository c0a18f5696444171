"""The algorithms side by side."""

import re
from pathlib import Path

from support import loans


def test_compare_lists_every_algorithm(cli):
    loans(1200).write_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\n")
    lines = {line.split()[0]: line for line in cli("compare", "c.yaml").splitlines() if line.strip()}
    assert "Does not apply" in lines["id3"] and all(
        "0." in lines[name] for name in ("cart", "guided", "c45", "oblique")
    )


def test_compare_follows_the_language(cli):
    loans(300).select("debt", "y").write_csv("loans.csv")
    Path("c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y, kind: amount}\nreport: {language: zh}\n")
    printed = cli("compare", "c.yaml")
    assert "不适用" in printed and set(re.findall(r"[A-Za-z]\w+", printed)) == {
        "cart",
        "guided",
        "id3",
        "c45",
        "oblique",
    }
