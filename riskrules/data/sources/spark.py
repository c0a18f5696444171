"""Spark as a holder of blocks. The executors run the same Python steps as one machine does."""

import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import Block, Blocks, Keyed, Out
from riskrules.core.errors import InputError, RiskRulesError, SettingError, import_extra
from riskrules.data.sources.frames import column_names, from_arrow
from riskrules.data.sources.parquet import parquet_files
from riskrules.data.sources.raw import BATCH_ROWS, Raw, only


def _guarded(step: Callable[..., Any]) -> Callable[..., Any]:
    """Our errors travel as values, since Spark would bury their messages in a Java stack trace."""

    def run(*blocks: Any) -> Any:
        try:
            return next((b for b in blocks if isinstance(b, RiskRulesError)), None) or step(*blocks)
        except RiskRulesError as error:
            return error

    return run


class SparkBlocks(Blocks[Block]):
    """Steps are composed here and reach Spark as one function, so that blocks are never copied between them."""

    def __init__(self, rdd: Any, step: Callable[[Any], Any], held: list[Any]) -> None:
        self.rdd, self.step, self.held = rdd, step, held

    def map(self, step: Callable[[Block], Out]) -> "SparkBlocks[Out]":
        first, then = self.step, _guarded(step)
        return SparkBlocks(self.rdd, lambda item: then(first(item)), self.held)

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        from py4j.protocol import Py4JJavaError

        results = self.rdd.map(self.map(step).step)
        try:
            result = results.treeReduce(_guarded(merge), depth=1 if results.getNumPartitions() <= 16 else 2)
        except Py4JJavaError as error:
            raise InputError(f"Spark failed: {str(error.java_exception).splitlines()[0][:400]}") from None
        if isinstance(result, RiskRulesError):
            raise result
        return result

    def numbered(self) -> "SparkBlocks[tuple[int, Block]]":
        step = self.step
        return SparkBlocks(self.rdd, lambda item: _guarded(lambda frame: (item[0], frame))(step(item)), self.held)

    def joined(self) -> "SparkBlocks[Block]":
        return self._keep(self.rdd.map(self.step).glom().filter(len).map(_join))

    def regrouped(self) -> "SparkBlocks[Block]":
        step, parts = self.step, self.rdd.getNumPartitions()

        def scatter(item: Any) -> Iterator[tuple[int, Any]]:
            block = step(item)
            home = block.keys % np.uint64(parts)
            return ((part, block.take(np.flatnonzero(home == part))) for part in range(parts))

        return SparkBlocks(self.rdd.flatMap(scatter).groupByKey(parts, int).values(), _join, self.held)

    def kept(self) -> "SparkBlocks[Block]":
        return self._keep(self.rdd.map(self.step))

    def _keep(self, rdd: Any) -> "SparkBlocks[Block]":
        self.held.append(_persisted(rdd))
        return SparkBlocks(rdd, lambda block: block, self.held)

    def whole(self) -> None:
        return None


def _join(pieces: Iterable[Keyed]) -> Keyed:
    blocks = list(pieces)
    return blocks[0].join(blocks)


def _persisted(rdd: Any) -> Any:
    return rdd.persist(import_extra("pyspark", "spark").StorageLevel.MEMORY_AND_DISK)


def _packed(batches: Iterator[Any]) -> Iterator[Any]:
    """Arrow batches as binary cells, which an RDD can carry without touching single rows."""
    import pyarrow as pa

    for frame in map(from_arrow, batches):
        yield pa.record_batch({"rows": pa.array([len(frame)]), "cells": pa.array([frame.write_ipc(None).getvalue()])})


def read_spark(frame: Any) -> Raw:
    from pyspark.sql.pandas.types import to_arrow_schema

    column_names(frame)
    empty = from_arrow(to_arrow_schema(frame.schema).empty_table())
    packed = frame.mapInArrow(_packed, "rows long, cells binary").rdd.map(lambda row: (row[0], bytes(row[1])))
    held = [_persisted(packed)]
    sizes = SparkBlocks[Any](
        packed.mapPartitionsWithIndex(lambda i, items: [(i, sum(n for n, _ in items))]), lambda x: x, held
    )
    rows = dict(sizes.reduce(lambda item: [item], lambda a, b: a + b)) if packed.getNumPartitions() else {}
    if not sum(rows.values()):
        raise InputError("The Spark DataFrame has no rows.")
    starts = [0, *itertools.accumulate(rows[part] for part in sorted(rows))]

    def positioned(part: int, items: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, list[bytes]]]:
        # The JVM copies small cells fastest, and our steps are fastest on large frames.
        start = stop = starts[part]
        group: list[bytes] = []
        for size, cells in items:
            group.append(cells)
            stop += size
            if stop - start >= BATCH_ROWS or stop == starts[part + 1]:
                yield start, group
                start, group = stop, []

    def frames(columns: Sequence[str]) -> SparkBlocks[pl.DataFrame]:
        def unpack(item: tuple[int, list[bytes]]) -> pl.DataFrame:
            positions = sorted(empty.columns.index(name) for name in columns) or [0]
            parts = [pl.read_ipc(io.BytesIO(cells), columns=positions) for cells in item[1]]
            return only(pl.concat(parts, rechunk=True), columns)

        return SparkBlocks(packed.mapPartitionsWithIndex(positioned), unpack, held)

    def release() -> None:
        for rdd in held:
            rdd.unpersist()

    return Raw("The Spark DataFrame", empty.schema, frames, is_scattered=True, release=release)


def open_with_spark(config: Config, folder: Path) -> Raw:
    """Spark reads Parquet itself. Its CSV reader would guess otherwise than ours, so text is refused."""
    where = config.data.path or ""
    path = folder / os.path.expanduser(where)
    is_local = "://" not in where
    if is_local and not path.exists():
        raise SettingError("data.path", f"there is no file at {path}. Check the path.")
    files = parquet_files(path) if is_local else []
    for file in files[:1]:
        with file.open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise SettingError(
                    "engine", "spark reads Parquet, or a Spark DataFrame in the API. Use local for this file."
                )
    session = import_extra("pyspark.sql", "spark").SparkSession.builder.appName("riskrules").getOrCreate()
    try:
        frame = session.read.parquet(str(path) if is_local else where)
    except Exception as error:  # Spark raises Java's errors in several wrappers
        cause = str(getattr(error, "java_exception", error)).splitlines()[0][:300]
        raise InputError(f"{where} cannot be read as Parquet; it may be damaged or cut short ({cause}).") from None
    return replace(read_spark(frame), name=where, files=files)
