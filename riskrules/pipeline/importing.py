"""`riskrules.from_sklearn`: a fitted scikit-learn tree as a model, with the counts of some loans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from riskrules.core.errors import InputError
from riskrules.core.metrics import effective_size
from riskrules.core.samples import TRAIN, Roles
from riskrules.core.types import Array
from riskrules.data.sample.labels import known_outcomes, target_of
from riskrules.data.sample.protected import PERSONAL_NAME, protected_ground
from riskrules.data.sources.frames import is_frame
from riskrules.data.sources.matrices import feature_names, number_columns, outcome_column
from riskrules.data.sources.names import matches
from riskrules.data.types.fields import typed_field
from riskrules.evaluate.evaluation import count_loans
from riskrules.evaluate.references import table_counts
from riskrules.export.naming import check_no_clash
from riskrules.learn.binning.references import described
from riskrules.learn.tree.imported import IMPORTED, SklearnTree, with_counts, with_observed_pds
from riskrules.learn.tree.imported_cuts import TRUTH_CATEGORIES
from riskrules.model.metadata import Metadata
from riskrules.model.schema import Column, Values, number_values, spell
from riskrules.model.spec import InputSpec, Target
from riskrules.model.tree import TreeModel


@dataclass(frozen=True, kw_only=True)
class ImportSettings:
    """The keywords of `riskrules.from_sklearn`."""

    name: str
    bad: Any
    weight: str | None
    observed_pds: bool
    whole_cuts: bool
    allow_protected: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class _Rows:
    """X and y, as the tree reads them."""

    spec: InputSpec
    names: list[str]  # of all features
    columns: dict[int, Column]  # those that the tree uses, by their positions
    values: Values
    roles: Roles


def import_tree(source: SklearnTree, x: Any, y: Any, settings: ImportSettings) -> TreeModel:
    rows = _read(source, x, y, settings)
    roles = rows.roles
    target = rows.spec.target
    if settings.observed_pds and target.kind != "default":
        raise InputError("observed_pds needs a good-or-bad outcome. Name the bad class with `bad`, or leave it out.")

    columns = {column.name: column for column in rows.columns.values()}
    nodes = source.nodes(target.kind, is_bad=[spell(label) in target.bad for label in source.classes or ()])
    tree = source.shaped(nodes, rows.columns, whole_cuts=settings.whole_cuts)
    leaves = tree.route(columns, rows.values, len(roles.y))
    tree = with_counts(tree, columns, rows.values, leaves=leaves, weights=roles.weights)
    if settings.observed_pds:
        tree = with_observed_pds(tree, leaves=leaves, y=roles.y, weights=roles.weights)

    references = [described(column, rows.values, roles.weight) for column in columns.values()]
    metadata = Metadata(
        spec=rows.spec,
        name=settings.name,
        offered=tuple(rows.names),
        distributions=tuple(distribution for _, distribution in references),
        effective_share=float(f"{effective_size(roles.weights) / len(roles.y):.6g}"),
    )
    model = TreeModel(metadata, tuple(column for column, _ in references), tree, algorithm=IMPORTED)
    counts = table_counts(count_loans(model, values=rows.values, roles=roles))
    return replace(model, metadata=replace(metadata, table_counts=counts))


def _read(source: SklearnTree, x: Any, y: Any, settings: ImportSettings) -> _Rows:
    weight = settings.weight
    if weight is not None and not (isinstance(weight, str) and is_frame(x)):
        raise InputError("`weight` names a column of X, which must be a frame. Add the weights to it as a column.")
    names = feature_names(x, fitted_names=source.names, width=source.width, beside=weight)
    if "" in names:
        raise InputError("One of the tree's features has an empty name. Name it, and fit the tree again.")
    check_no_clash(names, mend="SQL cannot tell them apart. Rename one, and fit the tree again.")
    used = {position: names[position] for position in source.used_features}
    _check_lawful(list(used.values()), allowed=settings.allow_protected)

    cells, rows = number_columns(x, names, wanted=[*used.values(), *([weight] if weight else [])])
    if not rows:
        raise InputError("X has no rows. Give the loans on which the tree was fitted.")
    outcome = outcome_column(y, rows=rows)
    target = target_of(_outcome_name(outcome.name, names), source.classes, bad=settings.bad)
    columns = {position: _column(cells[name]) for position, name in used.items()}
    return _Rows(
        spec=_spec(target, names, cells=cells, weight=weight),
        names=names,
        columns=columns,
        values={column.name: column.encode(cells[column.name]) for column in columns.values()},
        roles=Roles(
            y=known_outcomes(outcome, target),
            row_status=np.full(rows, TRAIN, np.int8),
            draw=np.zeros(rows, np.uint64),
            weight=_weights(cells[weight]) if weight else None,
        ),
    )


def _check_lawful(inputs: Sequence[str], *, allowed: Sequence[str]) -> None:
    """An imported tree can be deployed like any other, so it gets no exception."""
    grounds = {name: protected_ground(name, ()) for name in inputs if not matches(name, allowed)}
    barred = {name: ground for name, ground in grounds.items() if ground}
    if barred:
        shown = ", ".join(f"'{name}' ({ground})" for name, ground in barred.items())
        raise InputError(
            f"The tree decides by protected columns: {shown}. Fit it without them. Or, to audit it as it is, or if "
            f"the law lets you use them, give allow_protected={[*allowed, *barred]!r}."
        )


def _outcome_name(own_name: str, features: Sequence[str]) -> str:
    """The column in which `monitor` looks for outcomes."""
    if own_name and matches(own_name, features):
        raise InputError(f"y is named '{own_name}', as one of the tree's features is. Give y a name of its own.")
    name = own_name or "y"
    while matches(name, features):
        name += "_"
    return name


def _column(cells: pl.Series) -> Column:
    if cells.dtype == pl.Boolean:
        # Few databases compare true or false with a number.
        return Column(name=cells.name, kind="category", storage="boolean", categories=TRUTH_CATEGORIES)
    return Column(name=cells.name, kind="number", storage="integer" if cells.dtype.is_integer() else "float")


def _weights(cells: pl.Series) -> Array:
    weights = number_values(cells)
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f"Column '{cells.name}' must hold a weight above 0 in every row. Leave the other rows out.")
    return weights / weights.max()


def _spec(target: Target, names: Sequence[str], *, cells: Mapping[str, pl.Series], weight: str | None) -> InputSpec:
    return InputSpec(
        target=target,
        weight=weight,
        protected=tuple(name for name in names if protected_ground(name, ()) not in (None, PERSONAL_NAME)),
        fields=(typed_field(weight, cells[weight].dtype),) if weight else (),
    )
