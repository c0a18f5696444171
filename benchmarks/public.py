"""Five public credit data sets, read from the folder that RISKRULES_DATA names."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import train_test_split

_LENDING_CLUB = [
    *("loan_amnt", "term", "emp_length", "home_ownership", "annual_inc", "verification_status", "purpose"),
    *("addr_state", "dti", "delinq_2yrs", "inq_last_6mths", "mths_since_last_delinq", "mths_since_last_record"),
    *("open_acc", "pub_rec", "revol_bal", "revol_util", "total_acc"),
]
# The file, its header row, the outcome, and the columns left out.
_FILES = {
    "german": ("german.csv", 0, "default", ["personal_status", "foreign_worker", "age"]),
    "hmeq": ("hmeq.csv", 0, "BAD", []),
    "taiwan": ("taiwan.csv", 1, "default payment next month", ["ID", "SEX", "MARRIAGE", "AGE"]),
    "gmsc": ("gmsc.csv.gz", 0, "SeriousDlqin2yrs", ["Unnamed: 0", "age"]),
    "lendingclub": ("lendingclub.csv.gz", 0, "loan_status", []),
}
NAMES = tuple(_FILES)


def load(name: str) -> Any:
    """A pandas frame of the inputs, with categories, and `bad` as 0 or 1."""
    file, header, outcome, left_out = _FILES[name]
    frame = pd.read_csv(Path(os.environ.get("RISKRULES_DATA", "examples/data"), file), header=header, low_memory=False)
    if name == "lendingclub":
        frame = frame.dropna(subset=outcome)
        bad, frame = frame[outcome].str.contains("Charged Off"), frame[_LENDING_CLUB]
        frame["revol_util"] = pd.to_numeric(frame["revol_util"].astype("string").str.rstrip("%")).astype(float)
    else:
        bad = frame.pop(outcome) == (2 if name == "german" else 1)
    frame = frame.drop(columns=left_out).assign(bad=bad.astype(int))
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def splits(frame: Any, *, times: int = 1) -> Iterator[list[Any]]:
    """Stratified 70/30 splits into training and test rows; more of them for a smaller set."""
    count = 8 if len(frame) < 12_000 else 3 if len(frame) < 100_000 else 2
    for seed in range(times * count):
        yield train_test_split(frame, test_size=0.3, stratify=frame["bad"], random_state=seed)
