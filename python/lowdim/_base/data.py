"""From whatever the user passes to a checked matrix with its names."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._native import core
from . import arguments
from .containers import in_memory, unwrap
from .frames import is_polars, pandas_values, polars_values
from .memory import require_memory
from .messages import listing
from .sparse import sparse_values

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type MatrixLike = Any
"""A NumPy array, nested lists, a pandas or Polars frame, a SciPy sparse matrix, or a container of one."""


class Moments(NamedTuple):
    mean: Floats
    deviation: Floats
    """Root mean square about the mean, so with divisor n. Exactly zero for a constant column."""
    middle: Floats
    """A typical value of each column, which ignores outliers."""


@dataclass(frozen=True, eq=False)
class Data:
    """A float32 or float64 matrix, row-major or CSR. It may share the caller's memory: never write to it.

    Where `as_data` was asked to keep them, dense values may also be float16.
    """

    values: Any
    native: core.Matrix
    index: pd.Index | None = None
    columns: pd.Index | None = None
    name: str = "X"

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of results."""
        return np.promote_types(self.values.dtype, np.float32)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def row_names(self) -> pd.Index:
        return pd.RangeIndex(self.shape[0]) if self.index is None else self.index

    @property
    def column_names(self) -> pd.Index:
        return default_column_names(self.shape[1]) if self.columns is None else self.columns

    def take(self, rows: Any) -> Data:
        """Select rows by position or mask."""
        return self.with_values(self.values[rows], None if self.index is None else self.index[rows])

    def with_values(self, values: Any, index: pd.Index | None) -> Data:
        plain = as_data(values, self.name, keep_float16=self.values.dtype == np.float16)
        return Data(plain.values, plain.native, index, self.columns, self.name)

    def dense(self) -> Floats:
        if not self.is_sparse:
            return self.values
        rows, columns = self.shape
        require_memory(
            rows * columns * self.dtype.itemsize,
            f"A dense copy of {rows:,} x {columns:,} sparse cells",
            "Reduce the columns with TruncatedSVD first.",
        )
        return self.values.toarray()

    def moments(self, run: core.Runner, weights: Floats | None = None, way_out: str | None = None) -> Moments:
        """Summarize the columns. The same pass refuses missing and infinite cells."""
        moments = Moments(*core.column_moments(run, self.native, weights))
        faulty = ~np.isfinite(moments.mean + moments.deviation)
        if faulty.any():
            raise ValueError(self._describe_faults(np.flatnonzero(faulty), way_out))
        return moments

    def require_finite(self, run: core.Runner, way_out: str | None = None) -> None:
        """`way_out` says what to do about missing cells, where it is not to fill them."""
        # For a few rows, NumPy is done before the core has begun.
        if self.is_sparse or self.values.size > 4096 or not float(np.abs(self.values).max()) < 1e150:
            self.moments(run, None, way_out)

    def _describe_faults(self, columns: Integers, way_out: str | None) -> str:
        first = self.values[:, columns[:1]]
        cells = (first.toarray() if self.is_sparse else first).ravel()
        names = listing(map(repr, columns.tolist() if self.columns is None else self.columns[columns]))
        where = f"column{'s' if len(columns) > 1 else ''} {names}"
        if np.isfinite(cells).all():
            return f"{self.name} has values too large to add up, in {where}."
        row = int(np.argmin(np.isfinite(cells)))
        where += f", first in row {self.row_names[row]}"
        if np.isinf(cells[row]):
            return f"{self.name} contains infinity in {where}."
        dense = ", in dense tables only" if self.is_sparse else ""
        way_out = (
            way_out or f"Drop them, fill them with impute, or pass missing='impute' where that is an argument{dense}."
        )
        return f"{self.name} has missing cells (NaN) in {where}. {way_out}"


def is_dask(X: Any) -> bool:
    return hasattr(unwrap(X).matrix, "__dask_graph__")


def has_dates(data: Data) -> bool:
    return isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex)


def check_series(series: Any, data: Data) -> bool:
    """Return whether the row order is temporal. With `series=None` it is only if the index holds dates."""
    return has_dates(data) if series is None else arguments.flag("series", series)


def default_column_names(count: int) -> pd.Index:
    return pd.Index([f"x{column}" for column in range(count)])


def as_data(
    X: MatrixLike, name: str = "X", *, min_rows: int = 1, dense_only: str | None = None, keep_float16: bool = False
) -> Data:
    """Convert and check everything but finiteness, which `Data.moments` checks.

    `dense_only` names the method to blame if sparse input is not supported. `keep_float16` is for callers that leave
    all arithmetic on the values to the core.
    """
    if isinstance(X, Data):
        _check_shape(X.shape, name, min_rows)
        if not (dense_only and X.is_sparse):
            return X
        X = X.values
    if type(X) is np.ndarray:
        return _dense_data(X, None, None, name, min_rows, keep_float16)
    X, index, columns = unwrap(X, name)
    if is_dask(X):
        raise TypeError(
            f"{name} is a Dask collection, which only KMeans and PCA can fit. "
            "To gather it on this machine, call compute()."
        )
    X = in_memory(X)
    if is_polars(X):
        X, columns = polars_values(X, name), pd.Index(X.columns)
    elif isinstance(X, pd.DataFrame):
        X, index, columns = pandas_values(X, name), X.index.copy(deep=True), X.columns.copy(deep=True)

    if sparse.issparse(X):
        if dense_only:
            raise TypeError(
                f"{dense_only} needs dense data, but {name} is sparse. Reduce it with TruncatedSVD first, "
                "or call toarray()."
            )
        _check_shape(X.shape, name, min_rows)
        return Data(*sparse_values(X, _float_type(X.dtype, name), name), index, columns, name)
    return _dense_data(X, index, columns, name, min_rows, keep_float16)


def as_array(values: Any, name: str, dtype: Any = None) -> NDArray[Any]:
    """As `np.asarray`, but an error names the argument."""
    try:
        return np.asarray(values, dtype, order="C" if dtype else None)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must {'hold numbers' if dtype else 'have rows of equal length'}: {error}") from None


def align_rows(values: Any, index: pd.Index | None, name: str) -> Any:
    """Reorder a Series or a frame to the rows in `index`. Any other input is matched by position.

    So is one whose index does not cover `index`, provided that one of the two is only the default numbering.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or index is None or values.index.equals(index):
        return values
    if values.index.is_unique and index.isin(values.index).all():
        return values.loc[index]
    if isinstance(values.index, pd.RangeIndex) or isinstance(index, pd.RangeIndex):
        return values
    raise ValueError(f"{name} names other rows than those of X. To match them by position, pass an array.")


def as_weights(sample_weight: Any, table: Data | pd.DataFrame) -> Floats | None:
    """Check the weights of the rows of `table`. None stands for all ones."""
    if sample_weight is None:
        return None
    rows = table.shape[0]
    weights = as_array(align_rows(sample_weight, table.index, "sample_weight"), "sample_weight", np.float64).copy()
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), one weight per row, not {weights.shape}.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero number.")
    return None if (weights == 1).all() else weights


def rescale_small_weights(weights: Floats | None) -> Floats | None:
    """Scale weights that are too small to count rows, such as shares, to a mean of 1."""
    if weights is not None and (mean := weights[weights > 0].mean()) < 0.9:
        return weights / mean
    return weights


def scale_to_effective_size(weights: Floats) -> Floats:
    """Scale sampling weights so that they sum to Kish's effective sample size."""
    relative = weights / weights.max()
    return relative * (relative.sum() / (relative @ relative))


def without_zero_weights(data: Data, weights: Floats | None) -> tuple[Data, Floats | None]:
    """The rows that count, and their weights."""
    if weights is None or weights.all():
        return data, weights
    return data.take(weights > 0), weights[weights > 0]


def check_same_columns(expected: pd.Index | None, data: Data | pd.DataFrame, source: str = "during fit") -> None:
    """Refuse named columns that differ from the expected ones, in name or in order."""
    found = data.columns
    if expected is None or found is None or expected.equals(found):
        return
    message = f"The feature names should match those that were passed {source}.\n"
    unseen, absent = found.difference(expected), expected.difference(found)
    if unseen.empty and absent.empty:
        raise ValueError(f"{message}Feature names must be in the same order as they were in fit.")
    # Columns that were never named, and so are just numbered, are compared by count alone.
    if isinstance(expected, pd.RangeIndex) or isinstance(found, pd.RangeIndex):
        return
    for title, names in (("unseen at fit time", unseen), ("seen at fit time, yet now missing", absent)):
        if len(names):
            message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in names[:5])
    raise ValueError(message)


def _check_shape(shape: tuple[int, ...], name: str, min_rows: int) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 2D table of rows and columns, but has shape {shape}. "
            "Reshape your data with reshape(-1, 1) for one column, or reshape(1, -1) for one row."
        )
    if shape[0] < min_rows:
        raise ValueError(f"{name} has {shape[0]} sample(s) (shape={shape}) while a minimum of {min_rows} is required.")
    if shape[1] == 0:
        raise ValueError(f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if max(shape) >= 2**31:
        raise ValueError(f"{name} has shape {shape}, but rows and columns are each limited to 2^31 - 1.")


def _float_type(dtype: np.dtype[Any], name: str) -> type[np.floating[Any]]:
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if dtype.kind not in "fiubO":
        raise ValueError(f"{name} must hold numbers, not strings, dates or records (its dtype is {dtype}).")
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def _dense_data(
    X: Any, index: pd.Index | None, columns: pd.Index | None, name: str, min_rows: int, keep_float16: bool
) -> Data:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(_float_type(X.dtype, name)), np.nan)
    array = as_array(X, name)
    dtype = np.float16 if keep_float16 and array.dtype == np.float16 else _float_type(array.dtype, name)
    values = as_array(array, name, dtype)
    values = values if values.flags.aligned else values.copy()
    _check_shape(values.shape, name, min_rows)
    return Data(values, core.dense_matrix(values), index, columns, name)
