"""What the studio holds in memory: the binned training rows, and what is slow to get from them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import ROOT, HandNode
from riskrules.config.schema import KnockoutsSettings, PolicyRule
from riskrules.core.blocks import add
from riskrules.core.errors import InputError, SettingError
from riskrules.core.samples import TRAIN, Batch
from riskrules.core.text import T
from riskrules.core.types import Array
from riskrules.data.sample.features import SCREENED_ROWS, screen_for_protected
from riskrules.data.sample.loans import Loans, with_other_policy
from riskrules.data.sample.sql_conditions import ConditionFailed, evaluate_all
from riskrules.evaluate.fit_result import BinnedLoans
from riskrules.learn.hand_cuts import recut_names
from riskrules.learn.rules.binned_rules import BinnedRule
from riskrules.learn.rules.knockout_search import find_knockouts
from riskrules.learn.rules.to_model import FittedFlags
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.scorecard.selection import Candidate
from riskrules.learn.strategy import rows_for_knockouts
from riskrules.learn.training import NOTHING
from riskrules.learn.tree.node_search import spelt_out_tree
from riskrules.pipeline.fitting import bin_loans, fit_card, fit_flags, screened_tree
from riskrules.pipeline.progress import Progress

Result = TypeVar("Result")

_REMEMBERED = 3  # results of each kind. One can hold a copy of the rows


class Workbench:
    """No edit changes the shared bins or the fitted tree, so those are made once. It reads only training rows."""

    def __init__(self, loans: Loans, progress: Progress) -> None:
        self._data_times = _change_times(loans)
        progress(T("Screening and binning the columns"))
        binned = bin_loans(loans, with_months=True)
        self.fit = screened_tree(binned, progress=progress, is_audited=False)
        self.binned = replace(binned, training=binned.training.with_fold_positions())
        self._recent: dict[str, dict[Hashable, Any]] = {}
        self._numbers: dict[str, Array] = {}
        self._offered: dict[tuple[str, str], Candidate] = {}
        # By a policy rule's condition: the mask of the rows that it hits, and whether a strategy can hold it.
        self._hits = _policy_hits(loans)
        self._deployable = set(self._hits) if loans.policy_tests else set()

    @property
    def config(self) -> Config:
        """As it was at the start."""
        return self.binned.config

    @property
    def has_old_data(self) -> bool:
        """Whether a file of the loans has changed since they were read."""
        return _change_times(self.binned.loans) != self._data_times

    def remembered(self, kind: str, key: Hashable, work: Callable[[], Result]) -> Result:
        """The result of `work`, unless one of the last few of its kind had this key."""
        recent = self._recent.setdefault(kind, {})
        recent[key] = recent.pop(key) if key in recent else work()
        if len(recent) > _REMEMBERED:
            del recent[next(iter(recent))]
        return recent[key]

    def binned_for(self, config: Config) -> BinnedLoans:
        """As a run of this config would have them: with the raw numbers that its cuts by hand need."""
        training = self.binned.training
        names = tuple(recut_names(training.bins, config))
        if not set(names) <= set(training.block.number_names):
            numbers = self.remembered("numbers", names, lambda: np.array(list(map(self.numbers_of, names))).T)
            training = training.with_block(replace(training.block, numbers=numbers, number_names=names))
        return replace(self.binned, loans=replace(self.binned.loans, config=config), training=training)

    def numbers_of(self, name: str) -> Array:
        """[row]: a number column's raw values."""
        if name not in self._numbers:
            column = self.binned.training.bins.column[name]
            (self._numbers[name],) = _training_values(
                self.binned.loans, [name], lambda batch: [column.encode(batch.frame[name])]
            )
        return self._numbers[name]

    @cached_property
    def fitted_nodes(self) -> list[HandNode]:
        """The splits of the fitted tree, spelt out."""
        fitted = self.fit.searched_tree
        rows = NOTHING.rows(fitted.training.block)
        return spelt_out_tree(fitted.binned_tree, fitted.training, fitted.outcome, top=ROOT, rows=rows)

    @cached_property
    def flags(self) -> FittedFlags:
        return fit_flags(self.binned)

    def card(self, binned: BinnedLoans) -> FittedCard:
        """Only the columns whose bins have changed are merged again."""
        keys = {name: (name, repr(binned.config.scorecard.bins.get(name))) for name in binned.training.bins.column}
        card = fit_card(binned, known=[self._offered[key] for key in keys.values() if key in self._offered])
        self._offered |= {keys[candidate.name]: candidate for candidate in card.offered}
        return card

    def mined_knockouts(self, config: Config, policy_decision: Array | None) -> Sequence[BinnedRule]:
        """`policy_decision` holds each row's, if the policy is a step of the strategy."""
        training = self.binned.training
        training = training.with_block(replace(training.block, policy_decision=policy_decision))
        return find_knockouts(rows_for_knockouts(training, config), config.knockouts or KnockoutsSettings())[0].rules

    def policy_hits(self, when: str, *, is_deployed: bool) -> Array:
        """A mask of the rows that meet the condition. With `is_deployed`, it must pass a strategy's checks too."""
        if when in (self._deployable if is_deployed else self._hits):
            return self._hits[when]
        with _without_cells(self.binned.loans):
            self._hits |= self._checked_hits(when, is_deployed=is_deployed)
        if is_deployed:
            self._deployable.add(when)
        return self._hits[when]

    def _checked_hits(self, when: str, *, is_deployed: bool) -> dict[str, Array]:
        rule = PolicyRule(name="rule", when=when)
        changes = {"policy": (rule,), "knockouts": None, "strategy": ("policy",) if is_deployed else ()}
        loans = with_other_policy(self.binned.loans, self.config.model_copy(update=changes))
        if is_deployed:
            read = [column.name for column in loans.derivations.needed_for([loans.policy_tests[0].name]).operands]
            screen_for_protected(loans, read, loans.sample(read, TRAIN, SCREENED_ROWS).frame)
        return _policy_hits(loans)


@contextmanager
def _without_cells(loans: Loans) -> Iterator[None]:
    """Rewords the errors of a rule that would show an applicant's cell in the browser."""
    try:
        yield
    except ConditionFailed:
        problem = T("the rule cannot be run on this table. Check its functions, and that it compares like with like.")
        raise SettingError("policy", problem) from None
    except InputError as error:
        for name, field in loans.source_table.fields.items():
            if field.problem and field.problem in str(error):
                problem = T("{column} cannot be used, since not all its cells can be read as one type.", column=name)
                raise SettingError("policy", problem) from None
        raise


def _change_times(loans: Loans) -> list[int | None]:
    return [path.stat().st_mtime_ns if path.exists() else None for path in loans.table.raw.files]


def _policy_hits(loans: Loans) -> dict[str, Array]:
    """By the condition of each rule that is switched on."""
    tests = [test.name for test in loans.policy_tests]

    def hits(batch: Batch) -> list[Array]:
        # A strategy's tests were checked against DuckDB, and are much faster.
        found = [batch.frame[name] for name in tests] or evaluate_all(loans.policy, batch.frame)
        return [cells.fill_null(False).to_numpy() for cells in found]

    columns = tests or [name for condition in loans.policy for name in condition.columns.values()]
    conditions = [rule.when for rule in loans.config.active_policy]
    return dict(zip(conditions, _training_values(loans, columns, hits), strict=True))


def _training_values(loans: Loans, columns: Sequence[str], values_of: Callable[[Batch], list[Array]]) -> list[Array]:
    """Each of the arrays that `values_of` gives, for the training rows in the order in which they were binned."""

    def of_training_rows(batch: Batch) -> tuple[list[Array], ...]:
        is_training = batch.roles.row_status == TRAIN
        return tuple([values[is_training]] for values in values_of(batch))

    return [np.concatenate(parts) for parts in loans.batches(columns).reduce(of_training_rows, add)]
