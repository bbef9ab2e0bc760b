"""Sparse matrices of any format as checked, canonical CSR."""

from typing import Any

import numpy as np
from scipy import sparse

from .._native import core
from .threads import thread_count


def sparse_values(X: Any, dtype: type, name: str) -> tuple[Any, core.Matrix]:
    """Give the matrix as CSR, with sorted indices and no repeats, and the core's view of it."""
    try:
        rows = X if X.format == "csr" else _checked(X).tocsr().astype(dtype, copy=False)
        native = _native(rows, rows.data, rows.shape, dtype)
    except ValueError as error:
        raise ValueError(f"{name} cannot be read. {error}") from None
    if native is None or rows.dtype != dtype:
        rows = sparse.csr_array((rows.data.astype(dtype), rows.indices.copy(), rows.indptr.copy()), rows.shape)
        rows.sum_duplicates()
        native = _native(rows, rows.data, rows.shape, dtype)
    assert native is not None
    return rows, native


def _checked(X: Any) -> Any:
    """SciPy's conversions trust a matrix's arrays, and write out of bounds if those were edited wrongly."""
    rows, columns = X.shape
    if X.format == "csc":
        _native(X, X.data, (columns, rows), np.float32 if X.dtype == np.float32 else np.float64)
    elif X.format == "coo":
        for places, size in ((X.row, rows), (X.col, columns)):
            _require(_are_indices(places) and places.shape == X.data.shape)
            _require(places.min(initial=0) >= 0 and places.max(initial=0) < size, "an index is out of range")
    elif X.format == "bsr":
        _require(X.data.ndim == 3 and all(X.data.shape[1:]))
        blocks, height, width = X.data.shape
        _require(rows % height == columns % width == 0)
        _native(X, np.zeros(blocks, np.float32), (rows // height, columns // width), np.float32)
    elif X.format == "dia":
        _require(_are_indices(X.offsets) and X.data.ndim == 2 and len(X.data) == len(X.offsets))
        _require(len(np.unique(X.offsets)) == len(X.offsets), "a diagonal is given twice")
        # A diagonal may lie outside the matrix, but a far one overflows in the conversion.
        inside = (X.offsets > -rows) & (X.offsets < columns)
        return sparse.dia_array((X.data[inside], X.offsets[inside]), X.shape)
    elif X.format == "lil":
        _require(len(X.rows) == rows and list(map(len, X.rows)) == list(map(len, X.data)))
        _require(all(0 <= place < columns for row in X.rows for place in row), "an index is out of range")
    return X


def _native(X: Any, values: Any, shape: tuple[int, int], dtype: type) -> core.Matrix | None:
    """Check compressed rows. None if they are valid, but have unsorted or repeated indices."""
    indices = X.indices
    _require(_are_indices(indices) and _are_indices(X.indptr) and values.ndim == 1)
    if indices.dtype != np.int32:
        indices = np.clip(indices.astype(np.int64, copy=False), -1, 2**31 - 1).astype(np.int32)
    values = np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    return core.sparse_matrix(core.Runner(thread_count(None), None), values, indices, X.indptr, *shape)


def _are_indices(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "iu"


def _require(holds: bool, fault: str = "its arrays have the wrong shape or type") -> None:
    if not holds:
        raise ValueError(f"The sparse matrix is malformed: {fault}.")
