"""Random models on awkward columns, awkward rows, and slow scorers that share no code with the product's."""

import math
import random
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl
import pytest

from riskrules import Model
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISIONS, REASONS, Cutoffs
from riskrules.model.formulas import AllOf, Binary, Choice, Constant, Name, Sum
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node, Tree
from riskrules.model.ranked_reasons import RankReasons, Shortfall
from riskrules.model.rating import Grade
from riskrules.model.reasons import Reason, Variant
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Category, Column, Term
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard
from riskrules.model.segments import Segments
from riskrules.model.spec import InputSpec, Target
from riskrules.model.steps import AddPoints, ScoreToPd, Step
from riskrules.model.tree import TreeModel

WORDS = [
    "Rent",
    "Buyer's",
    'say "hi"',
    "back\\slash\\",
    "违约",
    "R&D<1",
    "${x}",
    "100%_",
    "/* -- ;",
    "a\tb\nc",
    "=1+1",
    "Rént",
    "'\"",
]
UNKNOWN_WORDS = ["rent", "RENT ", "rént", "Buyers", "back\\slash", "违", "", " ", "NULL", "😀"]


def _categories(*labels):
    return tuple(Category(label, (label,)) for label in labels)


NUMBERS = (
    Column("class", "number", "float", blanks=("-2.5", "45", "inf")),
    Column("debt/income", "number", "float"),
    Column("order", "number", "float"),
    Column("big `one`", "number", "integer", blanks=("-999", "7", "0.5")),
    Column("score", "number", "float", special=(-999.0, 0.0, 96.0, 98.0), blanks=("97", "98")),
)
HOUSING = (Category("Rent", ("Rent", "RENT", "rent ")), *_categories(*WORDS[1:]))
CATEGORIES = (
    Column('住房 "type"', "category", "text", categories=HOUSING, blanks=("", "?")),
    Column("select", "category", "integer", categories=_categories("-1", "1", "2", "10"), blanks=("11",)),
    Column("flag", "category", "boolean", categories=_categories("false", "true")),
)
INPUTS = NUMBERS + CATEGORIES
SUM = Column("(score - 0.3 * order)", "number", "float", terms=(Term(1.0, "score"), Term(-0.3, "order")))
CUTS = {
    "class": [-1e7, -2.5, 0.0, 1e-7, 0.1, 0.3, 0.30000000000000004, 1 / 3, 45.0, 16777217.0, 1e20],
    "debt/income": [-0.5, 0.105, 0.455, 0.5, 7.25, 1234.565],
    "order": [-0.005, 0.1, 0.105, 12.34, 99999.995],
    "big `one`": [-5.0, 0.5, 6.0, 2.0**31, 2.0**53, 2.0**53 + 2, 4e18],
    "score": [10.0, 95.0, 97.0, 500.5],
    SUM.name: [-3.702, 9.97, 95.0],
}
WORDINGS = ["It's high", "it's high", 'Says "low"', "缺失", "Too many", "A back\\slash"]
METADATA = Metadata(spec=InputSpec(target=Target("y"), id="id"))
ROOT = TreeModel(METADATA, (), Tree((Node(0.2),)))


# Random trees and cards


def partition(rng, column, parts, cuts=CUTS):
    """Conditions that divide the column's values at random."""
    part_of_listed = [rng.randrange(parts) for _ in column.special or column.categories]
    part_of_blanks = rng.randrange(parts)
    part_of_rest = rng.randrange(parts)  # where there are no cuts
    candidates = cuts.get(column.name)
    cuts = []
    if column.is_number:
        cut_count = rng.choice([parts - 1] * 4 + [0])
        cuts = sorted(rng.sample(candidates, cut_count))
    bounds = [None, *cuts, None] if cuts else [None] * (parts + 1)
    return [
        Condition(
            column.name,
            listed=tuple(position for position, owner in enumerate(part_of_listed) if owner == part),
            missing=part == part_of_blanks,
            rest=bool(cuts) or part == part_of_rest,
            low=bounds[part],
            high=bounds[part + 1],
        )
        for part in range(parts)
    ]


def random_reason(rng, column, cuts=CUTS):
    """One wording, or one for each part of the column's values. There are few, so that two reasons often share one."""
    if rng.random() < 0.3:
        return Reason.fixed(rng.choice(WORDINGS))
    return Reason(
        tuple(Variant(rng.choice(WORDINGS), condition) for condition in partition(rng, column, parts=3, cuts=cuts))
    )


def random_required(rng, columns):
    return {column.name: f"Lacks input {rng.randrange(9)}" for column in rng.sample(columns, rng.choice([0, 1, 2]))}


def graded(model):
    """With grades whose names need quoting, and whose limits part the model's PDs."""
    pds = model.segments.predictions or model.scaling.pd(model.scores)
    limits = [*np.quantile(pds, [0.35, 0.5, 0.65]).tolist(), 1]
    names = ["1", 'B\'s "+"', "=丙", "{D}%"]
    return replace(model, grades=tuple(Grade(name=name, highest_pd=pd) for name, pd in zip(names, limits, strict=True)))


def random_tree(seed, leaves=14, oblique=False, columns=INPUTS, cuts=CUTS):
    rng = random.Random(seed)
    features = columns
    columns = (*features, SUM) if oblique else features
    conditions = [None]  # by node
    children = {}
    open_nodes = [0]
    while len(open_nodes) < leaves:
        parent = open_nodes.pop(rng.randrange(len(open_nodes) // 2 + 1))
        branches = partition(rng, rng.choice(columns), parts=rng.choice([2, 2, 3]), cuts=cuts)
        children[parent] = tuple(range(len(conditions), len(conditions) + len(branches)))
        open_nodes += children[parent]
        conditions += branches
    nodes = tuple(
        Node(
            value=round(rng.uniform(0.001, 0.9), 6),
            decision=None if index in children else rng.choice(DECISIONS),
            condition=condition,
            children=children.get(index, ()),
        )
        for index, condition in enumerate(conditions)
    )
    reasons = tuple(random_reason(rng, column, cuts) for column in columns)
    nodes = tuple(
        replace(node, reasons=tuple(rng.sample(range(len(reasons)), rng.randint(1, 4))))
        if node.decision in ("refer", "decline")
        else node
        for node in nodes
    )
    tree = TreeModel(METADATA, columns, Tree(nodes), reasons=reasons, required=random_required(rng, features))
    return graded(tree) if seed in (1, 4) else tree


def random_card(seed, columns=INPUTS, cuts=CUTS):
    rng = random.Random(seed)
    items = []
    for column in columns:
        conditions = partition(rng, column, parts=3, cuts=cuts)
        bins = tuple(CardBin(condition, woe=0.0, points=rng.randrange(60, 75, 3)) for condition in conditions)
        items.append(Characteristic(column.name, bins, iv=0.1, coefficient=-1.0, standard_error=0.1))
    items = [
        replace(
            item,
            reason=random_reason(rng, column, cuts),
            best=sorted(row.points for row in item.bins)[rng.choice([1, 2])],
        )
        for item, column in zip(items, columns, strict=True)
    ]
    middle = sum(card_bin.points for item in items for card_bin in item.bins) // 3
    card = Scorecard(
        metadata=METADATA,
        columns=columns,
        characteristics=tuple(items),
        intercept=0.0,
        intercept_error=0.1,
        scaling=Scaling(),
        cutoffs=Cutoffs(decline_below=middle - 4, refer_below=middle + 6),
        general_reason=Reason.fixed("Too risky"),
        required=random_required(rng, columns),
    )
    return graded(card) if seed in (1, 4) else card


# A kind of model that the product does not know, with every hit policy

TABLES = {
    "policy": {"hit_policy": "first", "output_types": {"policy_id": int, "action": str}, "id_output": "policy_id"},
    "limits": {"hit_policy": "first", "output_types": {"rate": float, "note": str, "is_manual": bool}},
    "flags": {"hit_policy": "sum", "output_types": {"flag_points": int, "flags": int, "loading": float}},
    "bins": {"hit_policy": "unique", "output_types": {"base_points": int}},
}
NOTES = [*WORDS[:6], "${x}", None]
BEST_BASE = 600
PASS_MARK = 570


class Decide(Step):
    """Compares text, divides whole numbers, needs brackets, and has a working value that is a float."""

    @property
    def output_types(self):
        return {"decision": str, "cost": float}

    def compute(self, earlier):
        score = pl.col("score")
        lost_per_flag = (BEST_BASE - score) / (pl.col("flags") + 1)
        is_marginal = (score < PASS_MARK) & (lost_per_flag > 12.25)
        decision = pl.when(action="decline").then(pl.lit("decline")).when(is_marginal).then(pl.lit("refer"))
        frame = pl.DataFrame(earlier).select(decision=decision.otherwise(pl.lit("approve")), cost=lost_per_flag + 1)
        return frame.to_dict()

    def formulas(self):
        lost = Binary(Constant(BEST_BASE), "-", Name("score"))
        is_declined = Binary(Name("action"), "=", Constant("decline"))
        is_marginal = AllOf(
            [Binary(Name("score"), "<", Constant(PASS_MARK)), Binary(Name("lost per flag"), ">", Constant(12.25))]
        )
        cases = [(is_declined, Constant("decline")), (is_marginal, Constant("refer"))]
        return {
            "lost per flag": Binary(lost, "/", Sum([Name("flags"), Constant(1)])),
            "decision": Choice(cases, otherwise=Constant("approve")),
            "cost": Sum([Name("lost per flag"), Constant(1)]),
        }


@dataclass(frozen=True)
class Mixed(BaseModel):
    """Some of TABLES; with all of them, steps too."""

    type_name: ClassVar[str] = "mixed"

    rules: dict[str, tuple[Rule, ...]]  # by table

    @cached_property
    def tables(self):
        return tuple(
            RuleTable(name=name, columns=self.column, rules=rules, **TABLES[name]) for name, rules in self.rules.items()
        )

    @property
    def steps(self):
        if len(self.rules) < len(TABLES):
            return ()
        reasons = (
            Shortfall(reason=Reason.fixed("Flags were 'hit'"), points=("flag_points",), best=0),
            Shortfall(reason=Reason.fixed("A low base"), points=("base_points",), best=BEST_BASE),
        )
        return (
            AddPoints(points=("base_points", "flag_points")),
            ScoreToPd(scaling=Scaling()),
            Decide(),
            RankReasons(shortfalls=reasons, columns=self.column, adverse_below=PASS_MARK),
        )

    @property
    def segments(self):
        return Segments.bands(next(iter(self.output_types)), edges=(), training_rows=(0,))


def random_mixed(seed, tables=tuple(TABLES), oblique=False):
    rng = random.Random(seed)
    columns = (*INPUTS, SUM) if oblique else INPUTS

    def overlapping(count):
        """The conditions of that many rules."""
        chosen = [rng.sample(columns, rng.choice([1, 2, 2, 3])) for _ in range(count)]
        return [tuple(rng.choice(partition(rng, column, parts=3)) for column in own) for own in chosen]

    def rules(conditions, values):
        return tuple(
            Rule(title=f"Rule {number}", conditions=own, values=values(number))
            for number, own in enumerate(conditions, 1)
        )

    def policy(number):
        actions = [None, "Decline", "decline", "approve"]
        return {"policy_id": number, "action": actions[number % len(actions)]}

    def limit(number):
        return {"rate": rng.choice([0.105, 2.0, None]), "note": rng.choice(NOTES), "is_manual": number < 3}

    def flag(number):
        return {"flag_points": -rng.randrange(1, 30), "flags": 1, "loading": rng.choice([0.1, 0.2, 1 / 3, 2.0])}

    def base(number):
        return {"base_points": BEST_BASE - 15 * (number - 1)}

    by_table = {
        "policy": rules([*overlapping(8), ()], policy),
        "limits": rules([*overlapping(4), ()], limit),
        "flags": rules(overlapping(8), flag),
        "bins": rules([(condition,) for condition in partition(rng, rng.choice(INPUTS), parts=3)], base),
    }
    return Mixed(METADATA, columns, {name: by_table[name] for name in tables})


# Each shape that an export treats in its own way.
MIXED_MODELS = {
    "mixed": random_mixed(0),
    "first with an id": random_mixed(1, ["policy"]),
    "first": random_mixed(2, ["limits"]),
    "sum": random_mixed(3, ["flags"]),
    "no steps": random_mixed(4, ["flags", "policy", "bins"]),
}


# Rows

SCHEMA = {
    "id": pl.Int64,
    "class": pl.Float64,
    "debt/income": pl.Float32,
    "order": pl.Decimal(18, 4),
    "big `one`": pl.Int64,
    "score": pl.Float64,
    '住房 "type"': pl.String,
    "select": pl.Int64,
    "flag": pl.Boolean,
}


def awkward_rows(count, seed=0, nan=True, infinite=True):
    """Python values, exactly as each column's storage holds them."""
    odd = [None]
    if nan:
        odd.append(math.nan)
    if infinite:
        odd += [math.inf, -math.inf]

    doubles = [x for cut in CUTS["class"] for x in (cut, math.nextafter(cut, 1e99), math.nextafter(cut, -1e99))]
    doubles = [x for x in doubles if abs(x) > 1e-20 or x == 0]
    singles = [float(np.float32(x)) for cut in CUTS["debt/income"] for x in (cut, cut + 0.005, cut - 0.005)]
    decimals = [Decimal(str(cut)) + Decimal(step) for cut in CUTS["order"] for step in ("0", "0.0001", "-0.0001")]
    integers = [int(cut) + step for cut in CUTS["big `one`"] for step in (-1, 0, 1, 2)]
    pools = {
        "class": doubles + odd * 3,
        "debt/income": singles + odd,
        "order": decimals + [None] * 2,
        "big `one`": integers + [None] * 3,
        "score": [-999.0, -998.0, 0.0, 10.0, 10.5, 95.0, 96.0, 97.0, 98.0, 500.5, 501.0, *odd],
        '住房 "type"': [*WORDS, *UNKNOWN_WORDS, "RENT", "rent ", "?", None, None],
        "select": [-1, 0, 1, 2, 10, 11, None],
        "flag": [True, False, None],
    }
    rng = random.Random(seed)
    return [{"id": number} | {name: rng.choice(pool) for name, pool in pools.items()} for number in range(count)]


def as_frame(rows):
    return pl.DataFrame(rows, SCHEMA)


# Slow scorers


def _value(column, row):
    if not column.terms:
        cell = row[column.name]
        return float(cell) if isinstance(cell, Decimal) else cell
    has_blank_term = any(row[term.column] is None for term in column.terms)
    if has_blank_term or row["score"] in (-999, 0, 96, 97, 98):
        return None
    return sum(term.weight * float(row[term.column]) for term in column.terms)


def meets(model, condition, row):
    column = model.column[condition.column]
    value = _value(column, row)
    blanks = column.blanks if column.storage == "text" else [float(code) for code in column.blanks]
    if value is None or value != value or value in blanks:
        return condition.missing
    if not column.is_number:
        spelling = value if isinstance(value, str) else str(value).lower()
        for position, category in enumerate(column.categories):
            if spelling in category.spellings:
                return position in condition.listed
        return condition.rest
    if value in column.special:
        return column.special.index(value) in condition.listed
    is_above_low = condition.low is None or value > condition.low
    is_within_high = condition.high is None or value <= condition.high
    return condition.rest and is_above_low and is_within_high


def meets_rule(model, rule, row):
    return all(meets(model, condition, row) for condition in rule.conditions)


def walked(model, row):
    """The row's rule_id, by walking down the tree."""
    nodes = model.tree.nodes
    index = 0
    while nodes[index].children:
        (index,) = (child for child in nodes[index].children if meets(model, nodes[child].condition, row))
    return next(leaf.id for leaf in model.leaves if leaf.trail[-1] == index)


def added_up(card, row):
    bins = [card_bin for item in card.characteristics for card_bin in item.bins]
    return sum(card_bin.points for card_bin in bins if meets(card, card_bin.condition, row))


def worked_out(mixed, row):
    """The outputs of a Mixed model, in order."""
    found = {}
    for table, rules in mixed.rules.items():
        hits = [rule.values for rule in rules if meets_rule(mixed, rule, row)]
        if table == "flags":
            found |= {name: sum(hit[name] for hit in hits) for name in ("flag_points", "flags", "loading")}
        else:
            found |= hits[0]
    if mixed.steps:
        found |= _combined(found)
    return tuple(found[name] for name in mixed.output_types)


def _combined(found):
    score = found["base_points"] + found["flag_points"]
    odds = 50 * 2 ** ((score - 600) / 20)
    lost_per_flag = (BEST_BASE - score) / (found["flags"] + 1)
    decision = "refer" if score < PASS_MARK and lost_per_flag > 12.25 else "approve"
    if found["action"] == "decline":
        decision = "decline"

    lost = {"Flags were 'hit'": -found["flag_points"], "A low base": BEST_BASE - found["base_points"]}
    reasons = [wording for wording in sorted(lost, key=lost.get, reverse=True) if lost[wording] and score < PASS_MARK]
    combined = {"score": score, "pd": 1 / (1 + odds), "decision": decision, "cost": lost_per_flag + 1}
    return combined | dict.fromkeys(REASONS) | dict(zip(REASONS, reasons, strict=False))


def expected_rows(model, rows):
    """Each row's outputs: by the slow scorer for a Mixed model, and by the product's for trees and cards."""
    if isinstance(model, Mixed):
        return [worked_out(model, row) for row in rows]
    return Model(model).score(as_frame(rows)).drop("id").rows()


def assert_same(actual, expected):
    """Floats may differ in their last digits."""
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        if tuple(got) != wanted:
            assert list(got) == [pytest.approx(x, rel=1e-11) if isinstance(x, float) else x for x in wanted]
