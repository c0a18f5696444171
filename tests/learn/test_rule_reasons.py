"""The reasons of flags, read back and tested on the applicants who get them."""

import re
from dataclasses import replace

import polars as pl
import pytest
from support import loans, opened_loans

import riskrules
from riskrules.learn.reasons import Wordings
from riskrules.learn.rule_reasons import with_flag_reasons
from riskrules.model.condition import Condition
from riskrules.model.decisions import REASONS, Cutoffs
from riskrules.model.flags import Flag, Flags
from riskrules.pipeline.fitting import bin_loans


@pytest.fixture(scope="module")
def reasons_of():
    """Words flags of the test's own, on a book in which debt is about 40, and a high one is riskier."""
    with opened_loans(loans(3000), features={"columns": {"late": {"reason": "Often late"}}}) as opened:
        binned = bin_loans(opened)
    wordings = Wordings.of(binned.training, binned.config, binned.histograms)
    empty = Flags(
        metadata=binned.metadata,
        columns=tuple(wordings.bins.column.values()),
        base=600,
        flags=(),
        scaling=binned.scaling,
        cutoffs=Cutoffs(decline_below=590, refer_below=590),
    )

    def worded(*by_flag):
        flags = tuple(Flag(conditions=conditions, cost=5) for conditions in by_flag)
        return [flag.reason.texts for flag in with_flag_reasons(replace(empty, flags=flags), wordings).flags]

    return worded


def above(name, cut):
    return Condition(name, rest=True, low=cut)


def up_to(name, cut):
    return Condition(name, rest=True, high=cut)


def test_a_reason_names_each_condition_that_sets_the_applicant_apart(reasons_of):
    assert reasons_of((above("debt", 50), above("late", 1))) == [["debt is too high; Often late"]]
    assert reasons_of((above("debt", 20), above("late", 1))) == [["Often late"]]
    assert reasons_of((Condition("months", rest=True), above("debt", 20))) == [["debt is too high"]]
    assert reasons_of((Condition("debt", rest=True, low=30, high=40),)) == [["debt lies in a riskier range"]]


def test_a_usual_value_is_not_called_a_fault(reasons_of):
    assert reasons_of((up_to("debt", 48),)) == [["debt is 48 or less"]]
    assert reasons_of((up_to("debt", 20),)) == [["debt is too low"]]
    assert reasons_of((Condition("job", listed=(0, 1, 2, 3), rest=True),)) == [["job is not blank"]]


def test_nobody_is_told_that_one_value_is_too_high_and_too_low(reasons_of):
    assert reasons_of((above("debt", 30),), (up_to("debt", 35),)) == [["debt is above 30"], ["debt is too low"]]
    assert reasons_of((above("debt", 50),), (up_to("debt", 25),)) == [["debt is too high"], ["debt is too low"]]


@pytest.mark.parametrize("seed", range(3))
def test_each_reason_is_true_of_its_applicant(seed):
    book = loans(6000, seed)
    flags = riskrules.fit(book, {"target": {"column": "y"}, "decisions": {"target_approval_rate": 0.6}}, model="flags")
    new = loans(1500, seed + 10).with_columns(job=pl.when(pl.col("noise") < 1.5).then("job").otherwise(pl.lit("New")))
    claims = 0
    for row in new.hstack(flags.score(new)).to_dicts():
        assert (row["reason_1"] is None) == (row["decision"] == "approve")
        for claim in (part for name in REASONS if row[name] for part in row[name].split("; ")):
            name, words = claim.split(" ", 1)
            value = row[name]
            cuts = flags.content.cuts(name)
            truths = {
                "is missing": value is None,
                "is not blank": value is not None,
                "has an uncommon value": value == "New",
                f"is {value}": True,
            }
            if cuts and value is not None:
                truths |= {"is too high": value > cuts[0], "is too low": value <= cuts[-1]}
                truths["lies in a riskier range"] = cuts[0] < value <= cuts[-1]
            if cut := re.fullmatch(r"is (above )?(-?[\d.]+)( or less)?", words):
                truths[words] = (value > float(cut[2])) == bool(cut[1])
            assert truths[words]
            claims += 1
    assert claims > 500
