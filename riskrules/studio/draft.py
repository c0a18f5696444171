"""One version of the config, and the models that a run of it would give. Each is worked out when it is first needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from riskrules.config import Config
from riskrules.config.hand_settings import ROOT, addresses_down_to
from riskrules.config.schema import PolicyRule
from riskrules.core.errors import SettingError
from riskrules.core.text import NotAssessed, T
from riskrules.core.types import Array
from riskrules.learn.decisions import decisions_by_hand, rule_positions
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.required import has_blank, positions_with_blanks
from riskrules.learn.rules.binned_rules import BinnedRule
from riskrules.learn.rules.hand_knockouts import binned_knockouts
from riskrules.learn.rules.to_model import FlagScores
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.strategy import first_decisions, required_by_rules
from riskrules.learn.training import NOTHING
from riskrules.learn.tree.fitting import FittedTree
from riskrules.learn.tree.hand_tree import shaped_by_hand
from riskrules.learn.tree.node_search import NodeSearch, node_addresses
from riskrules.model.tree import TreeModel
from riskrules.pipeline.fitting import decided_card, decided_flags
from riskrules.studio.decided_rows import DecidedByScore, DecidedByTree, DecidedRows
from riskrules.studio.workbench import Workbench


def _row_values(values: Array | None) -> RowValues | None:
    """The studio holds its training rows as one block, so that block's values are all of them."""
    return None if values is None else lambda _: values


class Draft:
    def __init__(self, bench: Workbench, config: Config) -> None:
        self.bench = bench
        self.config = config
        self.binned = bench.binned_for(config)
        self.training = self.binned.training
        self.bins = self.training.bins
        self._decided: dict[str | None, DecidedRows] = {}

    def check(self, view: str) -> None:
        """Raise where a run of this config would, or where the model in this view cannot be fitted."""
        self.decided(self.deployed)
        self.decided(self.model_in(view))
        for rule in self.config.active_policy:
            self.hits_of(rule)
        # Every run has a tree, with decisions of its own.
        self._tree_model(is_stopped=None)

    @property
    def deployed(self) -> str | None:
        """The model that decides; None for a strategy of rules alone."""
        return self.config.strategy_model if self.config.strategy_steps else "tree"

    def model_in(self, view: str) -> str | None:
        return self.deployed if view == "strategy" else view

    def is_in_strategy(self, name: str | None) -> bool:
        return bool(self.config.strategy_steps) and name == self.deployed

    def decided(self, name: str | None) -> DecidedRows:
        """By this model: after the strategy's rules if it is the strategy's, and else alone."""
        if name not in self._decided:
            self._decided[name] = self._decide(name)
        return self._decided[name]

    def _stopped_before(self, name: str | None) -> Array | None:
        return self.is_stopped if self.is_in_strategy(name) else None

    def _decide(self, name: str | None) -> DecidedRows:
        block = self.training.block
        stopped = self._stopped_before(name)
        is_stopped = _row_values(stopped)
        if name == "tree":
            return DecidedByTree(
                training=self.training,
                is_stopped=stopped,
                model=self.tree,
                group=rule_positions(self.tree).take(self._leaves),
                set_by_hand=list(decisions_by_hand(self.tree, self.fitted_tree, self.config)),
            )
        by_score = partial(DecidedByScore, training=self.training, is_stopped=stopped)
        if name == "scorecard":
            scores = self.bench.remembered("scores", self._card_key, lambda: self.card.points.above_lowest(block))
            return by_score(model=decided_card(self.card, self.binned, is_stopped), group=scores)
        if name == "flags":
            flags = self.bench.flags
            scores = self.bench.remembered("scores", name, lambda: FlagScores(flags.found).above_lowest(block))
            return by_score(model=decided_flags(flags, self.binned, is_stopped), group=scores)
        return DecidedRows(training=self.training, is_stopped=stopped, group=np.zeros(self.training.rows, np.int64))

    # The tree

    @cached_property
    def _shape(self) -> str:
        """Equal for two drafts whose trees have the same splits."""
        splits = [node.model_dump(exclude={"why", "decision"}) for node in self.config.hand_tree if node.split]
        return repr((bool(self.config.hand_tree), splits))

    @cached_property
    def fitted_tree(self) -> FittedTree:
        shape = partial(shaped_by_hand, self.bench.fit.searched_tree, self.training, self.config)
        return replace(self.bench.remembered("tree", self._shape, shape), hand_nodes=self.config.hand_tree)

    @cached_property
    def addresses(self) -> list[str]:
        """Of the tree's nodes, in their order."""
        return node_addresses(self.fitted_tree.binned_tree)

    @cached_property
    def _leaves(self) -> Array:
        """[row]: the node in which it ends."""
        fitted = self.fitted_tree
        block = fitted.training.block
        descend = partial(fitted.binned_tree.leaves_of, block.codes, NOTHING.rows(block), fitted.training.bins.layout)
        return self.bench.remembered("leaves", self._shape, descend)

    @cached_property
    def tree(self) -> TreeModel:
        """With the decisions that it has in the strategy, if it is the strategy's model."""
        return self._tree_model(is_stopped=_row_values(self._stopped_before("tree")))

    def _tree_model(self, is_stopped: RowValues | None) -> TreeModel:
        decide = partial(self.binned.decided_tree, self.fitted_tree, self.config, is_stopped)
        if is_stopped:
            return decide()
        config = self.config
        return self.bench.remembered("tree alone", repr((config.hand_tree, config.overrides, config.decisions)), decide)

    def search_at(self, address: str) -> NodeSearch:
        def search() -> NodeSearch:
            is_below = np.array([address in addresses_down_to(own) for own in self.addresses])
            rows = np.flatnonzero(is_below.take(self._leaves)).astype(np.int32)
            return NodeSearch(self.bench.binned.training, self.config, address=address, rows=rows)

        # The root's rows are the same in every tree.
        return self.bench.remembered("search", (address, address == ROOT or self._shape), search)

    # The scorecard

    @property
    def _card_key(self) -> str:
        return repr(self.config.scorecard)

    @cached_property
    def card(self) -> FittedCard:
        if not self.config.scorecard.enabled:
            raise SettingError("scorecard", T("the scorecard is switched off in the config."))
        try:
            return self.bench.remembered("card", self._card_key, partial(self.bench.card, self.binned))
        except NotAssessed as error:
            raise SettingError("scorecard", T("{reason}.", reason=error.reason)) from None

    # The rules of the strategy

    def hits_of(self, rule: PolicyRule) -> Array:
        return self.bench.policy_hits(rule.when, is_deployed=rule.enabled and "policy" in self.config.strategy_steps)

    @cached_property
    def policy_decision(self) -> Array | None:
        """[row]: a position in DECISIONS; None unless the policy is a step."""
        if "policy" not in self.config.strategy_steps:
            return None
        rules = self.config.active_policy
        return first_decisions([self.hits_of(rule) for rule in rules], rules, rows=self.training.rows)

    @cached_property
    def knockouts(self) -> Sequence[BinnedRule]:
        """On or off: those that the config lists, or else those that a run would find."""
        config = self.config
        if config.knockouts and config.knockouts.rules is not None:
            return binned_knockouts(config.knockouts.rules, self.bins)
        if "knockouts" not in config.strategy_steps:
            return ()
        key = repr((config.active_policy, config.strategy_steps[:2]))
        return self.bench.remembered("mined", key, partial(self.bench.mined_knockouts, config, self.policy_decision))

    @cached_property
    def knockouts_on(self) -> list[bool]:
        """For each of `knockouts`, whether it is switched on. The step itself may be off."""
        return [rule.enabled for rule in self.config.hand_knockouts] or [True] * len(self.knockouts)

    @cached_property
    def knockout_hits(self) -> Array:
        """[knock-out, row]."""
        key = tuple(rule.model_conditions(self.bins) for rule in self.knockouts)
        block = self.training.block

        def hits() -> Array:
            return np.array([rule.holds(block) for rule in self.knockouts], bool).reshape(-1, len(block.y))

        return self.bench.remembered("knock-outs", key, hits)

    @cached_property
    def acting_knockouts(self) -> Array:
        """A mask [knock-out] of those that the strategy applies."""
        return np.array(self.knockouts_on, bool) & ("knockouts" in self.config.strategy_steps)

    def required_with(self, acting: Array) -> tuple[int, ...]:
        """The columns whose blanks the strategy's rules refer, if the knock-outs of this mask act; by position."""
        rules = [rule for rule, acts in zip(self.knockouts, acting, strict=True) if acts]
        binned = self.binned
        names = required_by_rules(
            rules, self.training, self.config, histograms=binned.histograms, metadata=binned.metadata
        )
        return tuple(positions_with_blanks(self.bins, names))

    @cached_property
    def lacks_input(self) -> Array:
        """[row]: whether the strategy's rules refer it for a blank."""
        required = self.required_with(self.acting_knockouts) if self.config.strategy_steps else ()
        return has_blank(self.training.block, required)

    @cached_property
    def is_stopped(self) -> Array:
        """[row]: whether the strategy's rules decline or refer it."""
        is_stopped = self.lacks_input | self.knockout_hits[self.acting_knockouts].any(axis=0)
        return is_stopped if self.policy_decision is None else is_stopped | (self.policy_decision > 0)
