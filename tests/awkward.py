"""Random models on awkward columns, awkward rows, and a slow scorer that shares no code with the product's."""

import math
import random
from decimal import Decimal

import numpy as np
import polars as pl

from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISIONS, Cutoffs
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node, Tree
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Category, Column, Term
from riskrules.model.scorecard import CardBin, Characteristic, Scorecard
from riskrules.model.spec import InputSpec, Target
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
STRANGERS = ["rent", "RENT ", "rént", "Buyers", "back\\slash", "违", "", " ", "NULL", "😀"]
CUTS = {
    "class": [-1e7, -2.5, 0.0, 1e-7, 0.1, 0.3, 0.30000000000000004, 1 / 3, 45.0, 16777217.0, 1e20],
    "debt/income": [-0.5, 0.105, 0.455, 0.5, 7.25, 1234.565],
    "order": [-0.005, 0.1, 0.105, 12.34, 99999.995],
    "big `one`": [-5.0, 0.5, 6.0, 2.0**31, 2.0**53, 2.0**53 + 2, 4e18],
    "score": [10.0, 95.0, 97.0, 500.5],
}
STORAGE = {"debt/income": "real", "order": "decimal"}
NUMBERS = (
    Column("class", "number", "float", reason="It's high", blanks=("-2.5", "45", "inf")),
    Column("debt/income", "number", "float"),
    Column("order", "number", "float", reason="It's high"),
    Column("big `one`", "number", "integer", blanks=("-999", "7", "0.5")),
    Column("score", "number", "float", special=(-999.0, 0.0, 96.0, 98.0), blanks=("97", "98")),
)
CATEGORIES = (
    Column(
        '住房 "type"',
        "category",
        "text",
        categories=tuple(Category(w, (w, "RENT", "rent ") if w == "Rent" else (w,)) for w in WORDS),
        blanks=("", "?"),
    ),
    Column(
        "select",
        "category",
        "integer",
        categories=tuple(Category(c, (c,)) for c in ("-1", "1", "2", "10")),
        blanks=("11",),
    ),
    Column("flag", "category", "boolean", categories=(Category("false", ("false",)), Category("true", ("true",)))),
)
SUM = Column("(score - 0.3 * order)", "number", "float", terms=(Term(1.0, "score"), Term(-0.3, "order")))
CUTS[SUM.name] = [-3.702, 9.97, 95.0]
INPUTS = NUMBERS + CATEGORIES
METADATA = Metadata(spec=InputSpec(target=Target("y"), id="id"))


def partition(rng, column, parts):
    """Conditions that divide the column's values at random."""
    listed = [rng.randrange(parts) for _ in column.special or column.categories]
    blank, home = rng.randrange(parts), rng.randrange(parts)
    cuts = (
        [None, *sorted(rng.sample(CUTS[column.name], rng.choice([parts - 1] * 4 + [0]))), None]
        if column.is_number
        else [None, None]
    )
    conditions = []
    for k in range(parts):
        bounds = (True, cuts[k], cuts[k + 1]) if len(cuts) > 2 else (k == home,)
        conditions.append(
            Condition(column.name, tuple(i for i, side in enumerate(listed) if side == k), k == blank, *bounds)
        )
    return conditions


def random_tree(seed, leaves=14, oblique=False):
    rng, columns = random.Random(seed), INPUTS + (SUM,) * oblique
    nodes, open_nodes = [{"condition": None, "children": ()}], [0]
    while len(open_nodes) < leaves:
        parent = open_nodes.pop(rng.randrange(len(open_nodes) // 2 + 1))
        conditions = partition(rng, rng.choice(columns), rng.choice([2, 2, 3]))
        nodes[parent]["children"] = tuple(range(len(nodes), len(nodes) + len(conditions)))
        open_nodes += nodes[parent]["children"]
        nodes += [{"condition": condition, "children": ()} for condition in conditions]
    made = [
        Node(round(rng.uniform(0.001, 0.9), 6), decision=None if n["children"] else rng.choice(DECISIONS), **n)
        for n in nodes
    ]
    return TreeModel(METADATA, columns, Tree(tuple(made)))


def random_card(seed):
    rng = random.Random(seed)
    items = tuple(
        Characteristic(
            c.name, tuple(CardBin(part, 0.0, rng.randrange(60, 75, 3)) for part in partition(rng, c, 3)), 0.1, -1.0, 0.1
        )
        for c in INPUTS
    )
    middle = sum(sum(b.points for b in item.bins) for item in items) // 3
    return Scorecard(METADATA, INPUTS, items, 0.0, 0.1, Scaling(), cutoffs=Cutoffs(middle - 4, middle + 6))


def awkward_rows(count, seed=0, nan=True, infinite=True):
    """Python values, exactly as each column's storage holds them."""
    rng, odd = random.Random(seed), [None] + [math.nan] * nan + [math.inf, -math.inf] * infinite
    beside = [
        x
        for cut in CUTS["class"]
        for x in (cut, math.nextafter(cut, 1e99), math.nextafter(cut, -1e99))
        if abs(x) > 1e-20 or not x
    ]
    pools = {
        "class": beside + odd * 3,
        "debt/income": [float(np.float32(x)) for cut in CUTS["debt/income"] for x in (cut, cut + 0.005, cut - 0.005)]
        + odd,
        "order": [Decimal(str(cut)) + Decimal(step) for cut in CUTS["order"] for step in ("0", "0.0001", "-0.0001")]
        + [None] * 2,
        "big `one`": [int(cut) + step for cut in CUTS["big `one`"] for step in (-1, 0, 1, 2)] + [None] * 3,
        "score": [-999.0, -998.0, 0.0, 10.0, 10.5, 95.0, 96.0, 97.0, 98.0, 500.5, 501.0, *odd],
        '住房 "type"': [*WORDS, *STRANGERS, "RENT", "rent ", "?", None, None],
        "select": [-1, 0, 1, 2, 10, 11, None],
        "flag": [True, False, None],
    }
    return [{"id": n} | {name: rng.choice(pool) for name, pool in pools.items()} for n in range(count)]


def as_frame(rows):
    types = [pl.Int64, pl.Float64, pl.Float32, pl.Decimal(18, 4), pl.Int64, pl.Float64, pl.String, pl.Int64, pl.Boolean]
    return pl.DataFrame(rows, dict(zip(rows[0], types, strict=True)))


def _meets(condition, column, row):
    if column.terms:
        parts = [row[term.column] for term in column.terms]
        is_blank = None in parts or row["score"] in (*NUMBERS[-1].special, 97)
        value = None if is_blank else sum(term.weight * float(x) for term, x in zip(column.terms, parts, strict=True))
    else:
        value = float(row[column.name]) if isinstance(row[column.name], Decimal) else row[column.name]
    blanks = column.blanks if column.storage == "text" else [float(code) for code in column.blanks]
    if value is None or value != value or value in blanks:
        return condition.missing
    if not column.is_number:
        found = [
            i
            for i, c in enumerate(column.categories)
            if (value if isinstance(value, str) else str(value).lower()) in c.spellings
        ]
        return found[0] in condition.listed if found else condition.rest
    if value in column.special:
        return column.special.index(value) in condition.listed
    return (
        condition.rest
        and (condition.low is None or value > condition.low)
        and (condition.high is None or value <= condition.high)
    )


def walked(model, row):
    """The row's rule_id, by walking down the tree."""
    nodes, at = model.tree.nodes, 0
    while nodes[at].children:
        (at,) = (
            c for c in nodes[at].children if _meets(nodes[c].condition, model.column[nodes[c].condition.column], row)
        )
    return next(rule.id for rule in model.leaves if rule.trail[-1] == at)


def added_up(card, row):
    return sum(
        b.points
        for item in card.characteristics
        for b in item.bins
        if _meets(b.condition, card.column[item.column], row)
    )
