"""PMML 4.4. A Scorecard or a TreeModel predicts one output, and expressions give all the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from xml.etree import ElementTree

from riskrules.core.rendering import render
from riskrules.export.expression_parts import worked_out
from riskrules.export.naming import Naming, check_outputs
from riskrules.export.plan import Plan, plan_of
from riskrules.export.stages import stages
from riskrules.export.syntax import STORAGE_TYPES, Case
from riskrules.export.targets.pmml_expressions import KINDS, PmmlExpressions
from riskrules.export.targets.pmml_scorecard import Characteristic, scorecard
from riskrules.export.targets.pmml_syntax import DATA_TYPES, Expressions, Predicates, attribute, field_ref
from riskrules.model.base import BaseModel
from riskrules.model.decisions import REASONS
from riskrules.model.schema import Column
from riskrules.model.store import model_hash

# The Scorecard's own ranking. It knows nothing of the decision, so the model's reasons come from expressions.
_REASON_CODES = [f"reason_code_{rank}" for rank in range(1, len(REASONS) + 1)]

# In these records, every name is quoted and escaped.


@dataclass(frozen=True, kw_only=True)
class _InputField:
    name: str
    is_continuous: bool
    type: str
    blanks: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class _ComputedField:
    name: str
    type: str
    expression: str | None  # None for the model element's own prediction
    is_final: bool = True


@dataclass(frozen=True, kw_only=True)
class _Attribute:
    predicate: str
    points: int
    reason_code: str


@dataclass(frozen=True, kw_only=True)
class _Characteristic:
    name: str
    baseline: Decimal | None
    attributes: Sequence[_Attribute]  # the first true one counts


@dataclass(frozen=True, kw_only=True)
class _Element:
    """The model element: a Scorecard if it has characteristics, and else a TreeModel with a node for each rule."""

    predicts: str | None
    base: int = 0  # of a Scorecard's points
    characteristics: Sequence[_Characteristic] = ()
    nodes: Sequence[Case] = ()  # predicates and their ids; the first true one counts

    @property
    def has_reason_codes(self) -> bool:
        return any(item.baseline is not None for item in self.characteristics)


def pmml(model: BaseModel, naming: Naming) -> str:
    plan = plan_of(model)
    taken = [naming.output(name) for name in (*plan.types, *_REASON_CODES)]
    syntax = Expressions(model, naming, outputs=taken)
    predicates = Predicates(model, naming, outputs=taken)
    element = _scorecard(model, predicates) or _tree(model, predicates)
    reason_codes = _REASON_CODES if element.has_reason_codes else []
    # Inputs and outputs share one set of names in PMML.
    input_names = [naming.input(column.name) for column in model.inputs]
    check_outputs(input_names, map(naming.output, [*plan.types, *reason_codes]))

    derived, outputs = _computed_fields(plan, syntax, predicted=element.predicts)
    nodes = [node for own in model.derivations.derived for node in own.expression.walk()]
    text = render(
        "model.pmml.j2",
        hash=model_hash(model),
        inputs=[_input_field(column, syntax) for column in model.inputs],
        element=element,
        has_formulas=bool(nodes),
        counts_dates=any(node.operator == "date_diff" for node in nodes),
        derived=[*_derived_columns(syntax), *derived],
        outputs=outputs,
        reason_codes=[attribute(naming.output(name)) for name in reason_codes],
    )
    return _laid_out(text)


def _scorecard(model: BaseModel, predicates: Predicates) -> _Element | None:
    found = scorecard(model)
    if not found:
        return None
    characteristics = [_characteristic(item, predicates) for item in found.characteristics]
    return _Element(predicts=found.output, base=found.base, characteristics=characteristics)


def _characteristic(item: Characteristic, predicates: Predicates) -> _Characteristic:
    attributes = [
        _Attribute(predicate=predicates.rule(own.conditions), points=own.points, reason_code=attribute(own.reason_code))
        for own in item.attributes
    ]
    return _Characteristic(name=attribute(item.name), baseline=item.baseline, attributes=attributes)


def _tree(model: BaseModel, predicates: Predicates) -> _Element:
    """For the first table with an id. Without one, a single node only carries the expressions."""
    for table in model.tables:
        if table.id_output:
            nodes = [Case(predicates.rule(rule.conditions), str(number)) for number, rule in enumerate(table.rules, 1)]
            return _Element(predicts=table.id_output, nodes=nodes)
    return _Element(predicts=None, nodes=[Case(predicates.TRUE, "1")])


def _derived_columns(syntax: Expressions) -> list[_ComputedField]:
    writer = PmmlExpressions(syntax)
    dates = [
        _ComputedField(name=attribute(name), type="double", expression=digits)
        for name, digits in writer.date_digits().items()
    ]
    numbers = [
        _ComputedField(name=syntax.field_name(column), type="double", expression=syntax.number_in(column))
        for column in syntax.model.inputs
        if column.words
    ]
    columns = [
        _ComputedField(
            name=attribute(syntax.names[derived.name]),
            type=DATA_TYPES[KINDS[derived.expression.type]],
            expression=writer.value(derived.expression),
        )
        for derived in worked_out(syntax.model).values()
    ]
    tests = [
        _ComputedField(name=attribute(name), type="boolean", expression=writer.holds(test))
        for test, name in syntax.test_fields.items()
    ]
    return dates + numbers + columns + tests


def _computed_fields(
    plan: Plan, syntax: Expressions, *, predicted: str | None
) -> tuple[list[_ComputedField], list[_ComputedField]]:
    """The derived fields, which read the inputs, and the output fields."""
    model = syntax.model
    types = plan.types
    derived = []
    from_inputs, *later_stages = stages(plan, syntax)
    ids = {table.id_output for table in model.tables}

    # Not every evaluator lets an output test a category, so what reads the inputs is worked out before.
    expressions = {}
    for number, (name, expression) in enumerate(from_inputs.items(), 1):
        # An id stays an integer, or the lookups would not find it.
        is_points = types[name] is int and name not in ids
        derived_name = f"riskrules_{'points' if is_points else 'value'}_{number}"
        expressions[name] = field_ref(derived_name)
        if name != predicted:
            data_type = "double" if is_points else DATA_TYPES[types[name]]
            derived.append(_ComputedField(name=attribute(derived_name), type=data_type, expression=expression))
    for stage in later_stages:
        expressions |= stage

    outputs = [
        _ComputedField(
            name=attribute(syntax.naming.output(name)),
            type=DATA_TYPES[types[name]],
            expression=None if name == predicted else expression,
            is_final=name in model.output_types,
        )
        for name, expression in expressions.items()
    ]
    return derived, outputs


def _input_field(column: Column, syntax: Expressions) -> _InputField:
    if column.storage == "date" or column.words:
        return _InputField(
            name=attribute(syntax.naming.input(column.name)), is_continuous=False, type="string", blanks=[""]
        )
    kind = float if column.is_number else STORAGE_TYPES[column.storage]
    return _InputField(
        name=syntax.field_name(column),
        is_continuous=column.is_number,
        type=DATA_TYPES[kind],
        blanks=_non_finite_blanks(column) if kind is float else [],
    )


def _non_finite_blanks(column: Column) -> list[str]:
    """The blanks that no predicate can name. Evaluators differ on how they spell an infinity."""
    signs = [code.removesuffix("inf") for code in column.blanks if column.field.is_number and code.endswith("inf")]
    return ["NaN", *(sign + word for sign in signs for word in ("INF", "Infinity"))]


def _laid_out(text: str) -> str:
    root = ElementTree.fromstring(text)
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode").replace("\r", "&#13;")
    # The namespace comes last, or ElementTree would put a prefix on every tag.
    body = body.replace("<PMML ", '<PMML xmlns="http://www.dmg.org/PMML-4_4" ', 1)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
