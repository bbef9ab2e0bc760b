"""Mixed columns as numbers whose differences, capped at 1, are Gower's (1971)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.containers import in_memory, unwrap
from .._base.data import Floats, MatrixLike
from .._base.frames import holds_numbers, is_polars, polars_to_pandas
from .._base.messages import listing


def _as_frame(X: MatrixLike) -> pd.DataFrame:
    X, index, columns = unwrap(X)
    X = in_memory(X)
    if sparse.issparse(X):
        raise TypeError("Gower's distance needs a dense table or a frame, but X is sparse.")
    if is_polars(X):
        return polars_to_pandas(X)
    if not isinstance(X, pd.DataFrame) and np.ndim(X) != 2:
        raise ValueError("X must be a 2D table of rows and columns.")
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, index, columns).infer_objects()


def _encode(name: Any, column: pd.Series) -> Floats:
    if _is_ordered(column):
        values = column.cat.codes.to_numpy(np.float64)
    elif column.dtype.kind in "mM":
        values = (column - column.min()).dt.total_seconds().to_numpy(np.float64)
    elif column.dtype.kind in "fiu":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        # Distinct categories are at least 1 apart.
        return np.where(column.isna(), np.nan, pd.factorize(column)[0])
    values = np.where(column.isna(), np.nan, values)
    if np.isinf(values).any():
        raise ValueError(f"X contains infinity in column {name!r}.")
    if column.isna().all():
        return values
    low, high = np.nanmin(values), np.nanmax(values)
    return (values - low) / (high - low if high > low else 1)


def _is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def _find_common_order(first: pd.Series, second: pd.Series) -> pd.CategoricalDtype:
    """Return the ordered type of one column, if it holds all the categories of the other in the same order."""
    for column, other in ((first, second), (second, first)):
        if _is_ordered(column):
            levels = other.cat.categories if _is_ordered(other) else other.dropna().unique()
            positions = column.cat.categories.get_indexer(levels)
            if (positions >= 0).all() and not (_is_ordered(other) and (np.diff(positions) < 0).any()):
                return column.dtype
    in_x, in_y = (
        listing(map(repr, column.cat.categories if _is_ordered(column) else column.dropna().unique()), 8)
        for column in (first, second)
    )
    raise ValueError(
        f"Column {first.name!r} is ordered, but has the categories {in_x} in X and {in_y} in Y. "
        "Give both the same ordered categories."
    )


def _share_column_types(X: pd.DataFrame, Y: pd.DataFrame) -> list[pd.DataFrame]:
    """Concatenating two columns of different types gives objects, which would be compared as unordered labels."""
    frames = [X.copy(deep=False), Y.copy(deep=False)]
    for index in np.flatnonzero(X.dtypes.to_numpy() != Y.dtypes.to_numpy()):
        first, second = (frame.iloc[:, index] for frame in frames)
        if first.isna().all() or second.isna().all():
            dtype = (second if first.isna().all() else first).dtype
            dtype = np.float64 if dtype.kind in "iub" else dtype
        elif _is_ordered(first) or _is_ordered(second):
            dtype = _find_common_order(first, second)
        elif holds_numbers(first) and holds_numbers(second):
            dtype = "Float64"
        elif first.dtype.kind in "fiumM" or second.dtype.kind in "fiumM":
            if pd.concat([first, second]).dtype.kind in "mM":
                continue
            raise ValueError(f"Column {first.name!r} has the type {first.dtype} in X, but {second.dtype} in Y.")
        else:
            continue
        for frame in frames:
            frame.isetitem(index, frame.iloc[:, index].astype(dtype))
    return frames


def encode_mixed(*tables: MatrixLike) -> list[pd.DataFrame]:
    """Encode tables with the same columns on common ranges. Missing cells stay NaN."""
    frames = [_as_frame(table) for table in tables]
    if any(not frame.columns.equals(frames[0].columns) for frame in frames):
        raise ValueError("X and Y must have the same columns, in the same order.")
    joined = pd.concat(_share_column_types(*frames) if len(frames) == 2 else frames)
    cells = np.array([_encode(name, column) for name, column in joined.items()]).T.reshape(joined.shape)
    parts = np.split(cells, np.cumsum([len(frame) for frame in frames])[:-1])
    return [pd.DataFrame(part, frame.index, frame.columns) for part, frame in zip(parts, frames, strict=True)]
