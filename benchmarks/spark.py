"""The Spark fit beside MLlib's tree, and a run on a small cluster that loses an executor."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import Imputer, StringIndexer, VectorAssembler
from pyspark.sql import SparkSession

import riskrules
from benchmarks.book import ONE_TREE, TARGET, book, parquet_file
from benchmarks.measure import seconds, show
from riskrules.config import load_config
from riskrules.core.parallel import thread_count
from riskrules.pipeline.outputs import Destination
from riskrules.pipeline.run import run


@contextmanager
def session(master: str) -> Iterator[Any]:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.driver.memory": "6g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master(master).config(map=settings).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("OFF")
        yield spark


def for_mllib(frame: Any) -> Any:
    """MLlib takes neither text nor blanks, so it needs label codes, a fill and one vector per row."""
    texts = [name for name, kind in frame.dtypes if kind == "string"]
    numbers = [name for name in frame.columns if name not in (*texts, "bad")]
    codes, filled = [f"{name}_code" for name in texts], [f"{name}_filled" for name in numbers]
    frame = StringIndexer(inputCols=texts, outputCols=codes).fit(frame).transform(frame)
    frame = Imputer(inputCols=numbers, outputCols=filled).fit(frame).transform(frame)
    return VectorAssembler(inputCols=codes + filled, outputCol="features").transform(frame).select("features", "bad")


def fits(folder: str) -> Iterator[list[object]]:
    with session(f"local[{thread_count()}]") as spark:
        tree = DecisionTreeClassifier(labelCol="bad", maxDepth=6, maxBins=255, minInstancesPerNode=1000)
        frame = spark.read.parquet(str(parquet_file(folder, 1_000_000)))
        vectors = for_mllib(frame)

        def with_cache() -> None:
            tree.fit(vectors.cache())
            vectors.unpersist(blocking=True)

        peer = None
        for name, work in {
            "MLlib": lambda: tree.fit(vectors),
            "MLlib, caching its input first": with_cache,
            "riskrules": lambda: riskrules.fit(frame, ONE_TREE),
            "riskrules, pruned by five folds": lambda: riskrules.fit(frame, ONE_TREE | {"prune": {}}),
        }.items():
            work()  # the JVM is slow until it has compiled the code
            time = seconds(work)
            peer = peer or time
            yield [name, time, time / peer]


def executor_process(spark: Any) -> int:
    """Asked of the cluster itself. A Python worker's process group is led by a child of its executor."""

    def parent_of_group(_: object) -> int:
        return int(Path(f"/proc/{os.getpgrp()}/stat").read_text().rpartition(")")[2].split()[1])

    process = spark.sparkContext.parallelize([0], 1).map(parent_of_group).first()
    command = Path(f"/proc/{process}/cmdline").read_text()
    assert "ExecutorBackend" in command and spark.sparkContext.applicationId in command
    return process


def with_a_lost_executor(folder: str) -> Iterator[list[object]]:
    table = book(200_000)
    sample = pl.Series(np.where(np.random.default_rng(1).random(len(table)) < 0.7, "train", "test"))
    table.with_columns(sample=sample).write_parquet(path := Path(folder, "split.parquet"), row_group_size=10_000)
    config = TARGET | {"data": {"path": str(path)}, "split": {"column": "sample"}}
    local = riskrules.run(config, Path(folder, "local"), quick=True).folder
    with session("local-cluster[2,1,2048]") as spark:
        killer = threading.Timer(1, os.kill, (executor_process(spark), signal.SIGKILL))

        def progress(step: object) -> None:
            if str(step).startswith("Growing"):
                killer.start()

        # Six partitions without a shuffle, whose lost rows could come back in another order and stop the run.
        spark.conf.set("spark.sql.files.maxPartitionBytes", path.stat().st_size // 6 + 1)
        frame = spark.read.parquet(str(path))
        scattered = Path(folder, "spark")
        run(load_config(config), frame=frame, destination=Destination(scattered), quick=True, progress=progress)
        executors = spark.sparkContext._jsc.sc().statusStore().executorList(False)
        lost = sum(not executors.apply(k).isActive() for k in range(executors.size()))
    for name in ("model.json", "scorecard.json", "rules.csv"):
        yield [f"`{name}`", lost, (local / name).read_bytes() == (scattered / name).read_bytes()]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        headings = ("", "Seconds", "Times MLlib's")
        show("One tree on Spark, 1,000,000 rows of 50 mixed columns from Parquet", headings, fits(folder))
        if sys.platform == "linux":
            headings = ("", "Executors lost", "The same bytes as on one machine")
            show("Two executors, one killed while the tree grows", headings, with_a_lost_executor(folder))
