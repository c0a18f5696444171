import re

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from riskrules.config import load_config
from riskrules.config.rewriting import rewritten
from riskrules.config.yaml_text import parse_yaml

BLOCK = """\
# The head.
target:
    column: y   # the outcome

policy:
# Made up.
- name: High debt   # first
  when: >-
    debt > 45
    AND job <> '#1'

# - name: Old
- {name: New, when: 'months < 6', action: refer}   # second
- enabled: false   # third
  name: Off
  when: late > 9
Decisions:
    Decline-Above: 30%   # the limit
    # Soon to be raised.
    refer_above: 0,2

# The card.
scorecard:
    max_bins: 10
    keep: debt   # short
    bins:
        debt: [30,   # low
               40]   # high
        job:
            - [Sales, Self]   # risky
knockouts:
strategy:
    - policy   # first step
    - tree
# The end."""
FLOW = """\
{target: {column: y},   # the outcome
 decisions: {decline_above: 0.3}, policy: [{name: High debt, when: debt > 45}],
 scorecard: false}   # the end
"""
TERSE = (
    "---\n  target: {column: y}\n  why: {}\n  hand_tree: []   # none\n  scorecard:\n  # nothing\n  decisions: ~\n...\n"
)


def config_of(content):
    return load_config(parse_yaml(content, "test").value).config


def changed(content, **sections):
    old = config_of(content)
    new = load_config(old.model_dump() | sections).config
    text = rewritten(content, old, new)
    assert config_of(text).model_dump() == new.model_dump()
    return text


def comments(text):
    return re.findall(r"# .*", text)


def test_only_the_changed_value_is_touched():
    text = changed(BLOCK.encode(), decisions={"decline_above": 0.35, "refer_above": 0.2}).decode()
    assert text == BLOCK.replace("30%", "0.35") + "\n"


def test_a_removed_key_leaves_its_comments_and_a_new_one_joins_its_section():
    text = changed(BLOCK.encode(), decisions={"decline_below_score": 520}).decode()
    assert "Decisions:\n    # the limit\n    # Soon to be raised.\n    decline_below_score: 520\n\n# The card." in text


def test_a_rule_is_switched_and_added_in_the_files_own_style():
    policy = config_of(BLOCK).model_dump()["policy"]
    policy = [policy[0], policy[1] | {"enabled": False}, policy[2], {"name": "x: y", "when": "a IN (1, 2)"}]
    text = changed(BLOCK.encode(), policy=policy).decode()
    assert "- {name: New, when: 'months < 6', action: refer, enabled: false}   # second\n" in text
    assert '  when: late > 9\n- {name: "x: y", when: "a IN (1, 2)"}\nDecisions:' in text


def test_cuts_keep_their_short_form():
    text = changed(
        b"target: {column: y}\nscorecard:\n  bins:\n    a: [1, 2]\n", scorecard={"bins": {"a": [1.5], "b": [[1, "x"]]}}
    )
    assert text == b"target: {column: y}\nscorecard:\n  bins:\n    a: [1.5]\n    b: [[1, x]]\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_encoding_and_line_ends_stay(encoding, line_end):
    text = "decisions: {decline_above: 0.3}\ntarget: {column: 违约}   # 结果\n".replace("\n", line_end)
    expected = text.split(line_end, 1)[1] + f"why:{line_end}  a: 理由{line_end}"
    assert changed(text.encode(encoding), decisions=None, why={"a": "理由"}) == expected.encode(encoding)


WORDS = st.sampled_from(
    ["null", "~", "1.10", "010", "no", "1e3", "-", "a: b", "[x]", " x ", "*x", "a #b", "nan", "inf", "? x", "<<"]
) | st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=8)
RULES = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from(["High debt", "New", "Off", "Another"]), "when": WORDS | st.just("late > 9")},
        optional={"enabled": st.booleans(), "why": WORDS},
    ),
    max_size=4,
    unique_by=lambda rule: rule["name"],
)
BINS = st.lists(WORDS, max_size=2) | st.fixed_dictionaries(
    {"groups": st.lists(st.lists(WORDS, min_size=1, max_size=2), min_size=1, max_size=2)}, optional={"blanks": WORDS}
)
SECTIONS = st.fixed_dictionaries(
    {"strategy": st.just([])},
    optional={
        "policy": RULES,
        "decisions": st.sampled_from(
            [None, {"decline_above": 1e-7}, {"decline_below_score": 5, "refer_below_score": 9}]
        ),
        "scorecard": st.fixed_dictionaries(
            {},
            optional={
                "keep": st.sampled_from([[], ["debt", "job"]]),
                "bins": st.dictionaries(st.sampled_from(["debt", "job", "a: b"]), BINS),
            },
        ),
        "knockouts": st.sampled_from([None, {}, {"rules": []}, {"rules": [{"when": [{"column": "x", "above": 0.1}]}]}]),
        "hand_tree": st.lists(
            st.fixed_dictionaries({"node": st.sampled_from(["root", "1.10", "1.1"]), "why": WORDS}),
            max_size=3,
            unique_by=lambda node: node["node"],
        ),
        "why": st.dictionaries(WORDS, WORDS, max_size=2),
    },
)


@hypothesis_settings(max_examples=120)
@given(text=st.sampled_from([BLOCK, FLOW, TERSE]), first=SECTIONS, second=SECTIONS)
def test_any_edit_reads_back_and_keeps_comments_and_order(text, first, second):
    content = changed(changed(text.encode(), **first), **second)
    assert set(comments(text)) <= set(comments(content.decode()))
    before = list(parse_yaml(text, "test").value)
    once = parse_yaml(changed(text.encode(), **first), "test").value
    assert [key for key in once if key in before] == [key for key in before if key in once]
