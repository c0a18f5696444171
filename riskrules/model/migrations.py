"""Older model files, rewritten on reading into today's format. Each step raises the format by one."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from riskrules.core.dates import DAY_FIRST
from riskrules.core.text import number_spelling
from riskrules.model.decisions import DECISIONS, REASONS

Body = dict[str, Any]


def _from_format_1(body: Body) -> Body:
    """Format 1 kept the reading settings loose in `about`, its columns did not list every blank code, and it
    worked out reasons while scoring. No input was required."""
    about = dict(body["about"])
    spec = {key: about.pop(key) for key in ("target", "missing", "id", "date", "weight") if key in about}
    date_format = about.pop("date_format", None)
    spec["fields"] = []
    if "date" in spec:
        # Format 1 also wrote day-first where the dates settled nothing.
        known_format = None if date_format == DAY_FIRST else date_format
        spec["fields"].append({"name": spec["date"], "type": "date", "date_format": known_format})
    if "weight" in spec:
        spec["fields"].append({"name": spec["weight"], "type": "float", "decimal": "."})
    columns = [_with_blank_codes(column, spec.get("missing", [])) for column in body["columns"]]
    body = body | {"about": about | {"spec": spec}, "columns": columns}
    if body["type"] == "tree" and any(node.get("decision") for node in body["tree"]["nodes"]):
        return _with_decision_shares(_with_tree_reasons(body))
    return _with_card_reasons(body) if body.get("cutoffs") else body


def _with_blank_codes(column: Body, missing: list[str]) -> Body:
    if column.get("terms") or column["storage"] == "boolean":
        return column
    codes = missing if column["storage"] == "text" else filter(None, map(number_spelling, missing))
    return column | {"blanks": sorted({*column.get("blanks", ()), *codes})}


def _wordings(body: Body) -> dict[str, str]:
    """Format 1 had one wording for each column, whatever its value."""
    return {column["name"]: column.get("reason") or column.get("label") or column["name"] for column in body["columns"]}


def _fixed_reason(text: str) -> Body:
    return {"variants": [{"text": text}]}


def _with_card_reasons(body: Body) -> Body:
    """Shortfalls were measured from the highest points of any bin."""
    wordings = _wordings(body)
    characteristics = [
        item | {"reason": _fixed_reason(wordings[item["column"]]), "best": max(row["points"] for row in item["bins"])}
        for item in body["characteristics"]
    ]
    return body | {"characteristics": characteristics}


def _with_tree_reasons(body: Body) -> Body:
    """The wordings that raised the PD most along the path; or else the one that lowered it least."""
    wordings = _wordings(body)
    terms = {column["name"]: [term["column"] for term in column.get("terms", ())] for column in body["columns"]}
    nodes = [dict(node) for node in body["tree"]["nodes"]]
    rises: dict[int, Counter[str]] = {0: Counter()}  # in millionths, by node
    positions: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for child in node.get("children", ()):
            rises[child] = rises[index].copy()
            name = nodes[child]["condition"]["column"]
            for input_name in terms[name] or [name]:
                rises[child][wordings[input_name]] += round((nodes[child]["value"] - node["value"]) * 1e6)
        if node.get("decision") in ("refer", "decline"):
            ranked = [text for text, _ in rises[index].most_common(len(REASONS))]
            given = [text for text in ranked if rises[index][text] > 0] or ranked[:1]
            node["reasons"] = [positions.setdefault(text, len(positions)) for text in given]
    return body | {"tree": {"nodes": nodes}, "reasons": [_fixed_reason(text) for text in positions]}


def _with_decision_shares(body: Body) -> Body:
    """A tree's leaves tell what share of the training rows got each decision."""
    nodes = body["tree"]["nodes"]
    shares = {
        decision: sum(node["weight"] for node in nodes if node.get("decision") == decision) / nodes[0]["weight"]
        for decision in DECISIONS
    }
    return body | {"about": body["about"] | {"decision_shares": shares}}


_STEPS: dict[int, Callable[[Body], Body]] = {1: _from_format_1}


def migrated(body: Body, version: int) -> Body:
    """The body of a model file of this format version, in today's format."""
    while version in _STEPS:
        body = _STEPS[version](body)
        version += 1
    return body
