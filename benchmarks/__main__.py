"""Prints the tables of docs/benchmarks.md. Name some of them to run only those."""

import importlib
import platform
import sys
import warnings
from importlib.metadata import distributions

from riskrules.core.parallel import thread_count

TABLES = (
    "accuracy",
    "knockouts",
    "cuts",
    "calibration",
    "checks",
    "interfaces",
    "trees",
    "runs",
    "others",
    "flags",
    "reading",
    "applicant",
    "scoring",
    "sql",
    "studio",
    "scale",
    "spark",
)
PEERS = ("scikit-learn", "lightgbm", "xgboost", "optbinning", "imodels", "iguanas", "polars", "pyspark")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TABLES):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(TABLES)}.")
    print(f"{thread_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    installed = {package.name.lower(): package.version for package in distributions()}
    print(", ".join(f"{peer} {installed[peer]}" for peer in PEERS if peer in installed))
    for name in names or TABLES:
        table = importlib.import_module(f"benchmarks.{name}")
        # After the import, since a peer may turn warnings on again.
        warnings.simplefilter("ignore")
        table.main()


if __name__ == "__main__":
    main(sys.argv[1:])
