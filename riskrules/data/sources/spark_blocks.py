"""Spark as a holder of blocks. The executors run the same Python steps as one machine does."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from riskrules.core.blocks import Block, Blocks, Keyed, Out
from riskrules.core.errors import InputError, RiskRulesError, import_extra

if TYPE_CHECKING:
    from pyspark import RDD

Item = TypeVar("Item")  # of an RDD

# The results of up to this many partitions are merged on the driver at once; those of more, in two rounds.
_MERGED_AT_ONCE = 16


class SparkBlocks(Blocks[Block]):
    """Steps are composed here and reach Spark as one function, so that blocks are never copied between them.

    `to_block` turns one item of `rdd` into a block. Every RDD that is persisted on the way joins `to_release`.
    A function that Spark is given must not refer to `self`, since an RDD cannot be sent to the executors.
    """

    def __init__(self, rdd: "RDD[Item]", to_block: Callable[[Item], Block], to_release: list["RDD"]) -> None:
        self.rdd = rdd
        self.to_block: Callable[..., Block] = to_block
        self.to_release = to_release

    @staticmethod
    def of(rdd: "RDD[Out]", to_release: list["RDD"]) -> "SparkBlocks[Out]":
        """For an RDD whose items are the blocks."""
        return SparkBlocks(rdd, _unchanged, to_release)

    def map(self, step: Callable[[Block], Out]) -> "SparkBlocks[Out]":
        to_block = self.to_block
        guarded_step = _guarded(step)
        return SparkBlocks(self.rdd, lambda item: guarded_step(to_block(item)), self.to_release)

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        from py4j.protocol import Py4JJavaError

        results = self.map(step)._blocks()
        depth = 1 if results.getNumPartitions() <= _MERGED_AT_ONCE else 2
        try:
            result = results.treeReduce(_guarded(merge), depth=depth)
        except Py4JJavaError as error:
            raise InputError(f"Spark failed: {str(error.java_exception).splitlines()[0][:400]}") from None
        if isinstance(result, RiskRulesError):
            raise result
        return result

    def numbered(self) -> "SparkBlocks[tuple[int, Block]]":
        """Only for a source's own RDD, whose items begin with the position of their first row."""
        to_block = self.to_block
        pair = _guarded(lambda start, block: (start, block))

        def to_numbered_block(item: tuple[int, object]) -> tuple[int, Block]:
            start, _ = item
            return pair(start, to_block(item))

        return SparkBlocks(self.rdd, to_numbered_block, self.to_release)

    def joined(self) -> "SparkBlocks[Block]":
        filled_partitions = self._blocks().glom().filter(len)
        return self._keep(filled_partitions.map(_join))

    def regrouped(self) -> "SparkBlocks[Block]":
        partitions = self.rdd.getNumPartitions()

        def scatter(block: Keyed) -> Iterator[tuple[int, Keyed]]:
            partition_of_row = block.keys % np.uint64(partitions)
            for partition in range(partitions):
                yield partition, block.take(np.flatnonzero(partition_of_row == partition))

        pieces = self._blocks().flatMap(scatter).groupByKey(partitions, partitionFunc=int).values()
        return SparkBlocks.of(pieces.map(_join), self.to_release)

    def kept(self) -> "SparkBlocks[Block]":
        return self._keep(self._blocks())

    def whole(self) -> None:
        return None

    def _blocks(self) -> "RDD[Block]":
        return self.rdd.map(self.to_block)

    def _keep(self, blocks: "RDD[Block]") -> "SparkBlocks[Block]":
        self.to_release.append(persisted(blocks))
        return SparkBlocks.of(blocks, self.to_release)


def persisted(rdd: "RDD[Item]") -> "RDD[Item]":
    return rdd.persist(import_extra("pyspark", "spark").StorageLevel.MEMORY_AND_DISK)


def _guarded(step: Callable[..., Out]) -> Callable[..., Out]:
    """Our errors travel in place of results, since Spark would bury their messages in a Java stack trace.

    Each later step hands such an error on, and `reduce` raises it.
    """

    def run(*arguments: object) -> object:
        for argument in arguments:
            if isinstance(argument, RiskRulesError):
                return argument
        try:
            return step(*arguments)
        except RiskRulesError as error:
            return error

    return cast(Callable[..., Out], run)


def _unchanged(block: Out) -> Out:
    return block


def _join(pieces: Iterable[Keyed]) -> Keyed:
    blocks = list(pieces)
    return blocks[0].join(blocks)
