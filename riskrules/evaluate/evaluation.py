"""The one evaluation: loans counted by what a model gives them. It works for any model, with no fit behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from riskrules.core.blocks import add
from riskrules.core.samples import OOT, TEST, TRAIN, Batch, Roles
from riskrules.core.text import Words
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.cube import Cube, months_of
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.policy_hits import policy_columns, policy_keys
from riskrules.model.base import BaseModel
from riskrules.model.condition import bin_index
from riskrules.model.decisions import DECISIONS
from riskrules.model.metadata import Applicants
from riskrules.model.rating import PdShift
from riskrules.model.rule_table import Hits
from riskrules.model.schema import Values, encode, with_sums


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Evaluations of one model add up. The keys of a loan's result are `segment` and, where the model and the outcome
    have them, `pd`, `decision`, `is_complete` and the actual `class`."""

    model: BaseModel
    cube: Cube  # by month, the state of each policy rule, and result
    by_rule: dict[
        str, Cube
    ]  # by each rule table's key, unless its rules are the segments: by `rule`, and flags by month
    by_group: dict[str, Cube]  # per protected column: by month, `group` and result
    by_input_bin: dict[str, Cube]  # per input: by month and `bin` of its training distribution
    applicants: Applicants | None = None  # if set, drift is measured from these, and not from the training rows
    # Set for the table that the model was fitted on. Its loans should default as the PDs said before their shift.
    shift: PdShift = PdShift()  # noqa: RUF009

    def __add__(self, other: "Evaluation") -> "Evaluation":
        return replace(
            self,
            cube=self.cube + other.cube,
            by_rule=add(self.by_rule, other.by_rule),
            by_group=add(self.by_group, other.by_group),
            by_input_bin=add(self.by_input_bin, other.by_input_bin),
        )

    @property
    def target_kind(self) -> str:
        return self.model.target.kind

    @property
    def has_pd(self) -> bool:
        """A model that only decides has none, and so no ranking or calibration."""
        return "pd" in self.model.output_types

    @cached_property
    def samples(self) -> list[int]:
        """Those of TRAIN, TEST and OOT that hold loans."""
        return [sample for sample in (TRAIN, TEST, OOT) if len(self.cube.only(sample))]

    @property
    def held_out(self) -> list[int]:
        return [sample for sample in self.samples if sample != TRAIN]

    @property
    def holdout(self) -> int:
        """The sample that the model is judged on: the test rows, else those out of time, else the training rows."""
        return self.held_out[0] if self.held_out else TRAIN

    def by_sample(self) -> Counts:
        """A group for each of `samples`."""
        return self.cube.by("row_status", size=OOT + 1)[self.samples]

    def by_segment(self, sample: int) -> Counts:
        return self.cube.only(sample).by("segment", size=len(self.model.segments))

    def segment_pds(self, sample: int) -> Array:
        """The PD that the model gives each segment, or else the mean PD of the sample's loans in it."""
        fixed = self.model.segments.predictions
        return np.array(fixed) if fixed else self.by_segment(sample).mean_pd

    def unshifted(self, cube: Cube) -> Cube:
        """A cube by result, with the PDs against which its defaults are to be judged."""
        return cube.with_pds(self.shift.undone(cube.key("pd"))) if self.shift else cube

    def expected_rates(self, sample: int) -> Array:
        """Likewise `segment_pds`."""
        if fixed := self.model.segments.predictions:
            return self.shift.undone(np.array(fixed))
        return self.unshifted(self.cube.only(sample)).by("segment", size=len(self.model.segments)).mean_pd

    def class_weights(self, sample: int) -> Array:
        """[segment, actual class]"""
        cube = self.cube.only(sample)
        shape = (len(self.model.segments), len(self.model.target.classes))
        return cube.crossed(cube.key("segment"), cube.key("class"), shape).weight

    @cached_property
    def pd_levels(self) -> Array:
        """Each PD that a loan of any sample got, the lowest first."""
        return np.unique(self.cube.only(self.samples).key("pd"))

    def by_pd(self, sample: int) -> Counts:
        """A group for each of `pd_levels`."""
        cube = self.cube.only(sample)
        return cube.grouped(np.searchsorted(self.pd_levels, cube.key("pd")), size=len(self.pd_levels))

    def is_approved(self, cube: Cube) -> Array:
        """For each cell of a cube by result. Without decisions, the safe side of the training KS point is approved."""
        if self.model.has_decisions:
            return (cube.frame["decision"] == "approve").to_numpy()
        return cube.key("pd") <= self._ks_point

    def approves(self, values: Values, rows: int) -> tuple[Array, Array]:
        """Whether each of some other loans is approved in that sense, and its PD, or NaN if the model gives none."""
        wanted = [name for name in ("pd", "decision") if name in self.model.output_types]
        outputs = self.model.outputs(with_sums(values, self.model.column), rows, wanted)
        pds = outputs["pd"].to_numpy() if self.has_pd else np.full(rows, np.nan)
        if self.model.has_decisions:
            return (outputs["decision"] == "approve").to_numpy(), pds
        return pds <= self._ks_point, pds

    def risks(self, values: Values, rows: int) -> Array:
        """Their PDs. Where rules decide before any PD does, 1 for each loan that is stopped, and else 0."""
        if self.has_pd and not self.model.segments.stopping_rules:
            return self.model.outputs(with_sums(values, self.model.column), rows, ["pd"])["pd"].to_numpy()
        is_approved, _ = self.approves(values, rows)
        return 1.0 - is_approved

    def approval_rate(self, sample: int) -> float:
        cube = self.cube.only(sample)
        return float(cube.cells.weight[self.is_approved(cube)].sum() / cube.cells.weight.sum())

    def is_complete(self, cube: Cube) -> Array:
        """For each cell of a cube by result: whether its loans have every required input."""
        return cube.key("is_complete") if self.model.required else np.ones(len(cube), bool)

    def reaches_cutoff(self, cube: Cube) -> Array:
        """Likewise: whether they are complete and pass a strategy's rules, so that their PD decides."""
        return self.is_complete(cube) & (cube.key("segment") >= self.model.segments.stopping_rules)

    @cached_property
    def stopped_segments(self) -> Array:
        """A mask of the segments in which most complete applications are not approved."""
        cube = self.cube.filter(self.is_complete(self.cube))
        size = len(self.model.segments)
        return 2 * cube.filter(~self.is_approved(cube)).by("segment", size).rows > cube.by("segment", size).rows

    @property
    def segment_decisions(self) -> list[str | None]:
        """The decision that all of a segment's complete applications get, where they get just one."""
        if not self.model.has_decisions:
            return []
        cube = self.cube.filter(self.is_complete(self.cube))
        is_approved = self.is_approved(cube)
        is_referred = cube.key("decision") == "refer" if "decision" in cube.keys else np.zeros(len(cube), bool)
        decision = np.select(
            [is_approved, is_referred],
            [DECISIONS.index("approve"), DECISIONS.index("refer")],
            DECISIONS.index("decline"),
        )
        occurs = cube.crossed(cube.key("segment"), decision, (len(self.model.segments), len(DECISIONS))).rows > 0
        return [DECISIONS[row.argmax()] if row.sum() == 1 else None for row in occurs]

    def segment_words(self, position: int) -> Words:
        return self.model.segments.words(position)

    @cached_property
    def _ks_point(self) -> float:
        ranking = self.by_pd(TRAIN).ranking(self.pd_levels)
        return float(ranking.risk[ranking.gaps.argmax()])


def evaluate(
    model: BaseModel, loans: Loans, groups: Sequence[Groups] = (), *, by_input_bin: bool = False
) -> Evaluation:
    (evaluation,) = evaluate_together([model], loans, groups, by_input_bin=by_input_bin)
    return evaluation


def evaluate_together(
    models: Sequence[BaseModel], loans: Loans, groups: Sequence[Groups] = (), *, by_input_bin: bool = False
) -> list[Evaluation]:
    """An evaluation for each model, from one scan of the loans on which they were fitted."""
    inputs = [column.name for model in models for column in model.features]
    protected = [own.column for own in groups]
    batches = loans.batches([*inputs, *policy_columns(loans.policy), *protected])
    # Not a closure over the loans, since this function travels to Spark's executors.
    count = partial(_count_batch, models=models, policy=loans.policy, groups=groups, by_input_bin=by_input_bin)
    return [replace(own, shift=own.model.shift) for own in batches.reduce(count, add)]


def _count_batch(
    batch: Batch,
    *,
    models: Sequence[BaseModel],
    policy: Sequence[SqlCondition],
    groups: Sequence[Groups],
    by_input_bin: bool,
) -> tuple[Evaluation, ...]:
    policy_states = policy_keys(policy, batch.frame)
    group_indices = {own.column: own.index(batch.frame) for own in groups}
    return tuple(
        count_loans(
            model,
            values=encode(model.columns, batch.frame),
            roles=batch.roles,
            policy_states=policy_states,
            group_indices=group_indices,
            by_rule=True,
            by_input_bin=by_input_bin,
        )
        for model in models
    )


def count_loans(
    model: BaseModel,
    *,
    values: Values,
    roles: Roles,
    policy_states: Mapping[str, Array] = {},
    group_indices: Mapping[str, Array] = {},
    by_rule: bool = False,
    by_input_bin: bool = False,
) -> Evaluation:
    """The evaluation of one batch of encoded loans."""
    rows = len(roles.y)
    segments = model.segments
    hits = model.hits(values, rows)
    wanted = [segments.output, *(name for name in ("pd", "decision", "prediction") if name in model.output_types)]
    outputs = model.combine(hits, values, rows=rows, wanted=wanted)

    result = _result_keys(model, outputs, roles)
    if model.required:
        result["is_complete"] = model.is_complete(values, rows)
    errors = roles.y - outputs["prediction"].to_numpy() if model.target.kind == "amount" else None

    def by_result(keys: Mapping[str, Array]) -> Cube:
        cube = Cube.of({**keys, **result}, roles, errors)
        # The cells are far fewer than the loans, so it is they that are sorted into segments.
        return cube.with_key("segment", segments.index(cube.key("segment")))

    return Evaluation(
        model=model,
        cube=by_result({"month": months_of(roles), **policy_states}),
        by_rule=_rule_cubes(model, hits, roles) if by_rule else {},
        by_group={
            column: by_result({"month": months_of(roles), "group": index}) for column, index in group_indices.items()
        },
        by_input_bin=_input_cubes(model, values, roles) if by_input_bin else {},
    )


def _result_keys(model: BaseModel, outputs: Mapping[str, pl.Series], roles: Roles) -> dict[str, Array | pl.Series]:
    keys: dict[str, Array | pl.Series] = {"segment": outputs[model.segments.output]}
    if "pd" in outputs:
        keys["pd"] = outputs["pd"]
    if "decision" in outputs:
        keys["decision"] = outputs["decision"].cast(pl.Enum(DECISIONS))
    if model.target.kind == "class":
        keys["class"] = np.nan_to_num(roles.y).astype(np.int32)
    return keys


def _rule_cubes(model: BaseModel, hits: Sequence[Hits], roles: Roles) -> dict[str, Cube]:
    cubes = {}
    for table, own in zip(model.tables, hits, strict=True):
        if own.row is not None:
            cubes[table.key] = Cube.of_hits(rule=own.rule, row=own.row, roles=roles)
        elif table.id_output != model.segments.output:
            cubes[table.key] = Cube.of({"rule": own.rule}, roles)
    return cubes


def _input_cubes(model: BaseModel, values: Values, roles: Roles) -> dict[str, Cube]:
    cubes = {}
    for distribution in model.metadata.distributions:
        name = distribution.column
        bins = bin_index(distribution.bins, model.column[name], values[name])
        cubes[name] = Cube.of({"month": months_of(roles), "bin": bins}, roles)
    return cubes
