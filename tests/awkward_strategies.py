"""Random formulas, random strategies that read them, and awkward rows for both."""

import datetime
import math
import random
from dataclasses import replace
from functools import cache

import awkward
import polars as pl
from awkward import INPUTS, METADATA, WORDINGS, WORDS, graded, partition, random_card, random_reason, random_tree

from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISIONS, Cutoffs
from riskrules.model.derived import Derivations, Derived
from riskrules.model.expressions import DATE_UNITS, Expression
from riskrules.model.flags import Flag, Flags
from riskrules.model.reasons import Reason
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Category, Column
from riskrules.model.strategy import RuleList, Strategy, StrategyRule

TRUTHS = (Category("false", ("false",)), Category("true", ("true",)))
HOUSING = '住房 "type"'
# Only formulas read these.
OPERANDS = (
    Column("amount", "number", "integer"),
    Column("income", "number", "integer", blanks=("-999",), special=(-8.0, -7.0)),
    Column("opened", "date", "date"),
    Column("applied at", "date", "date"),
    Column("purpose", "category", "text", blanks=("",)),
)
SCHEMA = awkward.SCHEMA | {
    "amount": pl.Int64,
    "income": pl.Int64,
    "opened": pl.Date,
    "applied at": pl.Datetime("us"),
    "purpose": pl.String,
}
DAYS = [
    datetime.date.fromisoformat(text)
    for text in (
        *("1905-01-01", "1946-01-15", "1969-12-31", "1970-01-01", "2000-02-29", "2010-12-31", "2011-01-01"),
        *("2011-01-31", "2011-02-01", "2011-02-28", "2011-03-31", "2011-04-01", "2012-02-29", "2100-03-01"),
    )
]
TEXTS = [*WORDS[:6], " car ", "car"]
LITERALS = {
    "number": [0.0, 1.0, -1.0, 2.0, 3.0, 12.0, 0.1, 0.105, 0.35, -2.5, 95.0, 1000.0],
    "text": TEXTS,
    "date": [str(day) for day in DAYS],
    "boolean": [True, False],
}
SCORERS = ("tree", "card", "flags", "no flags", "undeciding tree", None)
STRATEGIES = [f"strategy with {scorer}" for scorer in SCORERS]
DERIVED_MODELS = [*STRATEGIES, "flags", "formulas"]


def rows_with_operands(count, seed=0, **holds):
    """With zero divisors, whole numbers that do not divide, month ends, and the last second of a day."""
    rng = random.Random(seed)
    times = [datetime.time(), datetime.time(23, 59, 59)]
    pools = {
        "amount": [0, 1, 2, 3, 7, -7, 35, 3500, 2**31 - 1, None],
        "income": [0, 0, 2, 3, -3, 100, 10_000, -999, -8, -7, None],
        "opened": [*DAYS, None],
        "applied at": [*(datetime.datetime.combine(day, time) for day in DAYS for time in times), None, None],
        "purpose": [*TEXTS, "Car", "car ", "rent", "", None],
    }
    rows = awkward.awkward_rows(count, seed, **holds)
    return [row | {name: rng.choice(pool) for name, pool in pools.items()} for row in rows]


def as_frame(rows):
    return pl.DataFrame(rows, SCHEMA)


# Formulas


def column(name, kind="number"):
    return Expression("column", kind, value=name)


def literal(value, kind="number"):
    return Expression("literal", kind, value=value)


def node(operator, *operands, kind=None, value=None):
    """By default it has the type of its last operand."""
    return Expression(operator, kind or operands[-1].type, operands, value)


def check(operator, *operands):
    return node(operator, *operands, kind="boolean")


class _Formulas:
    """Each operator, on each type that it takes."""

    def __init__(self, rng):
        self.rng = rng
        self.has_arithmetic = True
        self.leaves = {
            "number": [
                *map(column, ["amount", "amount", "income", "class", "debt/income", "order", "select"]),
                node("except", column("income"), literal(-8.0), literal(-7.0)),
                node("except", column("score"), literal(96.0)),
            ],
            "text": [column("purpose", "text"), column(HOUSING, "text")],
            "date": [
                column("applied at", "date"),
                column("opened", "date"),
                node("except", column("opened", "date"), literal("1905-01-01", "date")),
            ],
            "boolean": [column("flag", "boolean")],
        }

    def literal(self, kind):
        return literal(self.rng.choice(LITERALS[kind]), kind)

    def operand(self, kind, depth):
        return self.literal(kind) if self.rng.random() < 0.3 else self.of(kind, depth - 1)

    def of(self, kind, depth):
        rng = self.rng
        if depth <= 0:
            return rng.choice(self.leaves[kind])
        if kind == "boolean" and rng.random() < 0.9:
            return self.check(depth)
        operators = ["case", "coalesce"]
        if kind in ("number", "date"):
            operators += ["least", "greatest"]
        if kind == "number":
            operators += ["abs", *(["+", "-", "*", "/", "/", "/", "date_diff"] * 2 if self.has_arithmetic else [])]
        operator = rng.choice(operators)
        if operator == "date_diff":
            dates = [self.of("date", depth - 1), self.operand("date", depth)]
            return node(operator, *dates, kind="number", value=rng.choice(DATE_UNITS))
        if operator == "case":
            cases = [(self.check(depth - 1), self.operand(kind, depth)) for _ in range(rng.choice([1, 2]))]
            otherwise = rng.choice([literal(None, kind), self.operand(kind, depth)])
            return node(operator, *(part for case in cases for part in case), otherwise)
        count = {"abs": 0, "least": rng.choice([1, 2]), "coalesce": rng.choice([1, 2])}.get(operator, 1)
        operands = [self.of(kind, depth - 1), *(self.operand(kind, depth) for _ in range(count))]
        if operator != "coalesce":
            rng.shuffle(operands)
        return node(operator, *operands)

    def check(self, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.5:
            operator = rng.choice(["and", "or", "not"])
            return check(operator, *(self.of("boolean", depth - 1) for _ in range(1 if operator == "not" else 2)))
        kind = rng.choice(["number", "number", "number", "text", "date"])
        subject = self.of(kind, depth - 1)
        operator = rng.choice(["=", "<>", "in", "is_null", *([] if kind == "text" else ["<", "<=", ">", ">="] * 2)])
        if operator == "is_null":
            return check(operator, subject)
        if operator == "in":
            return check(operator, subject, *(self.literal(kind) for _ in range(3)))
        is_literal = kind == "text" or rng.random() < 0.6
        return check(operator, subject, self.literal(kind) if is_literal else self.of(kind, depth - 1))


def random_derivations(rng, count=7, policy_tests=4):
    """Later columns read earlier ones. Some have names that are hard to export."""
    formulas = _Formulas(rng)
    names = ["Amount", "pd", "*/ 比率", "a" * 70, *(f"derived_{number}" for number in range(4, count))]
    derived = []
    for number, name in enumerate(names[:count]):
        kind = ["number", "number", "boolean", "number", "text", "number", "number"][number % 7]
        expression = formulas.of(kind, depth=2)
        derived.append(Derived(name=name, expression=expression, text=f"formula {number} -- */ <&>\n"))
        formulas.leaves[kind].append(column(name, kind))
    for number in range(policy_tests):
        formulas.has_arithmetic = number % 2 == 1
        test = formulas.check(depth=2)
        derived.append(
            Derived(name=f"policy_rule_{number}", expression=test, text=f"test {number}", is_policy_test=True)
        )
    texts = tuple(Category(text, (text,)) for text in TEXTS)
    operands = [
        replace(own, categories=texts) if own.name == "purpose" else own
        for own in (*INPUTS, *OPERANDS)
        if own.name != "select"
    ]
    select = Column("select", "number", "integer", blanks=("11",))
    return Derivations(derived=tuple(derived), operands=(*operands, select)).needed_for(own.name for own in derived)


def derived_column(derived):
    kind = derived.expression.type
    if kind == "number":
        return Column(derived.name, "number", "float")
    categories = TRUTHS if kind == "boolean" else tuple(Category(text, (text,)) for text in TEXTS[:5])
    return Column(derived.name, "category", kind, categories=categories)


def _cuts_on_values(rng, values):
    """So that a result that is one step off lands in another bin."""
    usable = sorted({value + 0.0 for value in values.drop_nulls() if value == 0 or 1e-6 < abs(value) < 1e12})
    return sorted({*rng.sample(usable, min(len(usable), 5)), -0.5, 0.0, math.pi})


# Strategies


def _short_rule(rng, columns, cuts):
    return tuple(rng.choice(partition(rng, own, parts=3, cuts=cuts)) for own in rng.sample(columns, rng.choice([1, 2])))


def random_flags(rng, columns, cuts, count=6):
    flags = []
    for _ in range(count):
        conditions = _short_rule(rng, columns, cuts)
        (first,) = (own for own in columns if own.name == conditions[0].column)
        flags.append(Flag(conditions=conditions, cost=rng.randrange(1, 30), reason=random_reason(rng, first, cuts)))
    return Flags(
        metadata=METADATA,
        columns=columns,
        base=600,
        flags=tuple(flags),
        scaling=Scaling(),
        cutoffs=Cutoffs(decline_below=560, refer_below=585),
        general_reason=Reason.fixed("Too risky"),
    )


def _random_scorer(kind, rng, columns, cuts):
    seed = rng.randrange(1000)
    if kind == "card":
        return random_card(seed, columns=tuple(rng.sample(columns, 5)), cuts=cuts)
    if kind in ("flags", "no flags"):
        return random_flags(rng, columns, cuts, count=6 if kind == "flags" else 0)
    tree = random_tree(seed, leaves=7, columns=columns, cuts=cuts)
    if kind == "tree":
        return tree
    nodes = tuple(replace(own, decision=None, reasons=()) for own in tree.tree.nodes)
    return replace(tree, tree=replace(tree.tree, nodes=nodes), reasons=(), required={})


@cache
def random_strategy(seed):
    """Policy rules, knock-outs, and each of SCORERS in turn."""
    rng = random.Random(seed)
    derivations = random_derivations(rng)
    metadata = replace(METADATA, derivations=derivations)
    values = derivations.added_to(as_frame(rows_with_operands(300)))
    named = [derived_column(own) for own in derivations.derived if not own.is_policy_test]
    cuts = awkward.CUTS | {own.name: _cuts_on_values(rng, values[own.name]) for own in named if own.is_number}
    columns = (*named, *(own for own in INPUTS if own.name in ("score", "select", HOUSING)))
    # A rule that stops most rows would hide the rest of the strategy.
    tests = derivations.policy_tests
    tests.sort(key=lambda test: values[test.name].sum())

    def rule(name, conditions, decision):
        reasons = () if decision == "approve" else (Reason.fixed(rng.choice(WORDINGS)),)
        return StrategyRule(name=name, conditions=conditions, decision=decision, reasons=reasons)

    decisions = ["decline", "refer", rng.choice(DECISIONS), rng.choice(["refer", "approve"])]
    policy = [
        replace(rule(f"It's rule {number}", (Condition(test.name, listed=(0,)),), decision), written=test.text)
        for number, (test, decision) in enumerate(zip(tests, decisions, strict=True))
    ]
    pairs = (_short_rule(rng, columns, cuts) for _ in range(100))
    knockouts = [rule(f"K{n}", own, "decline") for n, own in enumerate(own for own in pairs if len(own) == 2)][:2]

    kind = SCORERS[seed % len(SCORERS)]
    scorer = kind and graded(replace(_random_scorer(kind, rng, columns, cuts), metadata=metadata))
    test_columns = [Column(test.name, "category", "boolean", categories=TRUTHS[1:]) for test in tests]
    return Strategy(
        metadata=metadata,
        columns=(*columns, *test_columns),
        rule_lists=(RuleList(step="policy", rules=tuple(policy)), RuleList(step="knockouts", rules=tuple(knockouts))),
        scorer=scorer,
        grades=scorer.grades if scorer else (),
        required=(scorer.required if scorer else {}) | ({"select": "No selection"} if seed % 2 else {}),
    )


def exact_outputs(model, rows):
    """Each row's outputs, with text compared exactly, as every export compares it."""
    return pl.DataFrame(model.outputs(model.encode(as_frame(rows)), len(rows))).rows()


@cache
def showing_each_formula(seed):
    """A card that gives the bin of each derived column in an output of its own, so that no rule hides a slip."""
    rng = random.Random(seed)
    derivations = random_derivations(rng, count=21, policy_tests=0)
    values = derivations.added_to(as_frame(rows_with_operands(300)))
    columns = tuple(map(derived_column, derivations.derived))
    cuts = {own.name: _cuts_on_values(rng, values[own.name]) for own in columns if own.is_number}
    card = random_card(seed, columns=columns, cuts=cuts)
    items = [
        replace(item, bins=tuple(replace(own, points=number) for number, own in enumerate(item.bins)))
        for item in card.characteristics
    ]
    metadata = replace(METADATA, derivations=derivations)
    return replace(card, metadata=metadata, characteristics=tuple(items), cutoffs=None, required={})


def derived_model(name):
    if name in STRATEGIES:
        return random_strategy(STRATEGIES.index(name))
    return random_strategy(SCORERS.index("flags")).scorer if name == "flags" else showing_each_formula(0)


def as_applications(model, rows):
    """For ZEN and DMN: with the derived columns, and with dates as text."""
    frame = model.derivations.added_to(as_frame(rows))
    return frame.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String)).to_dicts()
