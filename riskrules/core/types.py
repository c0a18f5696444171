"""Names for the types that the whole package passes around."""

from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyspark.sql

Array: TypeAlias = np.ndarray

# One cell of an input or an output. None is a blank.
Scalar: TypeAlias = bool | int | float | str | None

# A table as a user holds it. The names are quoted, so that no library is loaded for them.
Frame: TypeAlias = Union["pd.DataFrame", "pl.DataFrame", "pl.LazyFrame", "pyspark.sql.DataFrame"]
