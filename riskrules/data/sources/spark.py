"""Spark DataFrames and Parquet files as a source whose rows stay on the executors."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from riskrules.config import Config
from riskrules.core.blocks import add
from riskrules.core.errors import InputError, SettingError, import_extra
from riskrules.data.sources.frames import column_names, from_arrow
from riskrules.data.sources.parquet import parquet_files
from riskrules.data.sources.raw import BATCH_ROWS, Raw, only
from riskrules.data.sources.spark_blocks import SparkBlocks, persisted

if TYPE_CHECKING:
    import pyarrow as pa
    import pyspark.sql

# One Arrow batch: its number of rows, and its cells as an IPC file.
Packed = tuple[int, bytes]
# Batches that are read as one frame: the position of the first row in the table, and each one's cells.
Group = tuple[int, list[bytes]]


def open_with_spark(config: Config, folder: Path) -> Raw:
    """Spark reads Parquet itself. Its CSV reader would guess otherwise than ours, so text is refused."""
    name = config.data.path or ""
    if "://" in name:
        location = name
        files = []
    else:
        path = folder / os.path.expanduser(name)
        location = str(path)
        files = _local_parquet_files(path)
    session = import_extra("pyspark.sql", "spark").SparkSession.builder.appName("riskrules").getOrCreate()
    try:
        frame = session.read.parquet(location)
    except Exception as error:  # Spark raises Java's errors in several wrappers
        cause = str(getattr(error, "java_exception", error)).splitlines()[0][:300]
        raise InputError(f"{name} cannot be read as Parquet; it may be damaged or cut short ({cause}).") from None
    return replace(read_spark(frame), name=name, files=files)


def _local_parquet_files(path: Path) -> list[Path]:
    if not path.exists():
        raise SettingError("data.path", f"there is no file at {path}. Check the path.")
    files = parquet_files(path)
    with files[0].open("rb") as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if not is_parquet:
        raise SettingError("engine", "spark reads Parquet, or a Spark DataFrame in the API. Use local for this file.")
    return files


def read_spark(frame: "pyspark.sql.DataFrame") -> Raw:
    """Persist the rows as packed Arrow batches, which each scan unpacks into polars frames."""
    from pyspark.sql.pandas.types import to_arrow_schema

    column_names(frame)  # refuses repeated names, and too many
    schema = from_arrow(to_arrow_schema(frame.schema).empty_table()).schema
    packed_rows = frame.mapInArrow(_pack, "rows long, cells binary")
    packed = persisted(packed_rows.rdd.map(lambda row: (row["rows"], bytes(row["cells"]))))
    to_release = [packed]
    sizes = _partition_sizes(packed)
    if not sum(sizes):
        raise InputError("The Spark DataFrame has no rows.")
    group = partial(_group, starts=[0, *itertools.accumulate(sizes)])

    def frames(columns: Sequence[str]) -> SparkBlocks[pl.DataFrame]:
        unpack = partial(_unpack, names=schema.names(), columns=columns)
        return SparkBlocks(packed.mapPartitionsWithIndex(group), unpack, to_release)

    def release() -> None:
        for rdd in to_release:
            rdd.unpersist()

    return Raw(name="The Spark DataFrame", schema=schema, frames=frames, is_scattered=True, release=release)


def _pack(batches: Iterator["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
    """Each batch as one row with a binary cell, which an RDD can carry without touching single rows."""
    import pyarrow as pa

    for frame in map(from_arrow, batches):
        yield pa.record_batch({"rows": pa.array([len(frame)]), "cells": pa.array([frame.write_ipc(None).getvalue()])})


def _partition_sizes(packed: "pyspark.RDD[Packed]") -> list[int]:
    """The rows in each partition, in order."""
    if not packed.getNumPartitions():
        return []

    def count(partition: int, batches: Iterable[Packed]) -> list[dict[int, int]]:
        return [{partition: sum(rows for rows, _ in batches)}]

    counts: SparkBlocks[dict[int, int]] = SparkBlocks.of(packed.mapPartitionsWithIndex(count), to_release=[])
    sizes = counts.reduce(lambda size: size, add)
    return [sizes[partition] for partition in sorted(sizes)]


def _group(partition: int, batches: Iterable[Packed], starts: Sequence[int]) -> Iterator[Group]:
    """The JVM copies small cells fastest, and our steps are fastest on large frames.

    `starts` holds the position of each partition's first row, and then the number of all rows.
    """
    start = starts[partition]
    stop = start
    group: list[bytes] = []
    for rows, cells in batches:
        group.append(cells)
        stop += rows
        if stop - start >= BATCH_ROWS or stop == starts[partition + 1]:
            yield start, group
            start = stop
            group = []


def _unpack(group: Group, names: Sequence[str], columns: Sequence[str]) -> pl.DataFrame:
    """The wanted `columns` of a table whose columns are `names`."""
    _, batches = group
    # Even if none is wanted, one is read for the number of rows.
    positions = sorted(names.index(name) for name in columns) or [0]
    parts = [pl.read_ipc(io.BytesIO(cells), columns=positions) for cells in batches]
    return only(pl.concat(parts, rechunk=True), columns)
