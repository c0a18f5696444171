"""Writes iris.csv and sine.csv into examples/data, or into the folder given. Needs scikit-learn."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_iris

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "data"
folder.mkdir(exist_ok=True)

iris = load_iris()
pl.DataFrame(iris.data, iris.feature_names).with_columns(species=iris.target_names[iris.target]).write_csv(
    folder / "iris.csv"
)

rng = np.random.default_rng(0)
x = rng.uniform(0, 2 * np.pi, 800).round(3)
noise = rng.normal(0, 0.15, len(x)) + (rng.random(len(x)) < 0.05) * rng.normal(0, 1.5, len(x))
pl.DataFrame({"x": x, "y": (np.sin(x) + noise).round(3)}).write_csv(folder / "sine.csv")
