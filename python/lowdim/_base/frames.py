"""The cells of pandas and Polars frames as one matrix."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from .containers import is_instance
from .messages import listing


def is_polars(X: Any) -> bool:
    return is_instance(X, "polars", "DataFrame")


def polars_to_pandas(frame: Any) -> pd.DataFrame:
    return frame.to_pandas()


def get_ordered_categories(X: Any) -> dict[Any, list[Any]]:
    """Return the categories of each ordered column of a pandas frame, or of each Enum of a Polars frame."""
    if is_polars(X):
        enum = sys.modules["polars"].Enum
        return {name: dtype.categories.to_list() for name, dtype in X.schema.items() if dtype == enum}
    dtypes = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
    return {name: dtype.categories.tolist() for name, dtype in dtypes if getattr(dtype, "ordered", False)}


def encode_ordered(X: Any, categories: dict[Any, list[Any]] | None = None) -> Any:
    """Replace each ordered category by its code, from 0. `categories` are those of a fit, by default those of `X`."""
    categories = get_ordered_categories(X) if categories is None else categories
    if not categories or not (is_polars(X) or isinstance(X, pd.DataFrame)):
        return X
    frame = polars_to_pandas(X) if is_polars(X) else X.copy(deep=False)
    for index, (name, column) in enumerate(list(frame.items())):
        if name in categories:
            codes = pd.Index(categories[name]).get_indexer(column)
            if len(unseen := column[(codes < 0) & column.notna()].unique()):
                raise ValueError(
                    f"Column {name!r} has the values {listing(map(repr, unseen))}, "
                    f"which are not among its categories {listing(map(repr, categories[name]), 11)}."
                )
            frame.isetitem(index, np.where(codes < 0, np.nan, codes))
    return frame


def _refuse_text(columns: list[Any], name: str) -> None:
    if columns:
        raise ValueError(
            f"{name} has columns that are not numbers: {listing(map(repr, columns))}. "
            "Drop them, let read_table set them aside, or code categories with Preparation."
        )


def holds_numbers(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) in {
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
        "boolean",
        "empty",
    }


def pandas_values(frame: pd.DataFrame, name: str) -> Any:
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return frame.sparse.to_coo()
    if not all(dtype.kind in "fiub" for dtype in dtypes):
        _refuse_text([label for label, cells in frame.items() if not holds_numbers(cells)], name)
        frame = frame.astype("Float64")
    # Small integers beside float32 columns lose nothing in float32.
    narrow = any(dtype.kind == "f" for dtype in dtypes) and all(
        getattr(dtype, "itemsize", 8) <= (4 if dtype.kind == "f" else 2) for dtype in dtypes
    )
    target = np.float32 if narrow else np.float64
    if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes):
        return frame.to_numpy(target)
    return frame.to_numpy(target, na_value=np.nan, copy=True)


def polars_values(frame: Any, name: str) -> Any:
    polars = sys.modules["polars"]
    _refuse_text(
        [label for label, kind in frame.schema.items() if not (kind.is_numeric() or kind == polars.Boolean)], name
    )
    narrow = all(kind == polars.Float32 for kind in frame.dtypes)
    return frame.cast(polars.Float32 if narrow else polars.Float64).to_numpy(order="c")
