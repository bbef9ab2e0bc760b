"""The matrix inside another library's container. None is imported: one whose object we are given is already loaded."""

import sys
from typing import Any, NamedTuple

import pandas as pd


class Unwrapped(NamedTuple):
    matrix: Any
    row_names: pd.Index | None = None
    column_names: pd.Index | None = None


def is_instance(X: Any, module: str, kind: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(module), kind, ()))


def _annotated(X: Any, name: str) -> Unwrapped:
    if (matrix := X.X) is None:
        raise ValueError(f"{name} is an AnnData without a matrix in X. Pass one of its layers, or of its obsm.")
    return Unwrapped(matrix, X.obs_names.copy(deep=True), X.var_names.copy(deep=True))


def _labelled(X: Any) -> Unwrapped:
    if X.ndim != 2:
        return Unwrapped(X.data)
    return Unwrapped(X.data, *(X.indexes[axis].copy(deep=True) if axis in X.indexes else None for axis in X.dims))


def unwrap(X: Any, name: str = "X") -> Unwrapped:
    """What is no container comes back as it is. The matrix may still be on disk, or on Dask."""
    if is_instance(X, "anndata", "AnnData") or is_instance(X, "anndata", "Raw"):
        return _annotated(X, name)
    if is_instance(X, "xarray", "DataArray"):
        return _labelled(X)
    if is_instance(X, "xarray", "Dataset"):
        raise TypeError(f"{name} is an xarray Dataset. Pass one of its variables, or call to_dataframe().")
    if is_instance(X, "polars", "LazyFrame"):
        raise TypeError(f"{name} is a lazy frame. Call collect() first.")
    return Unwrapped(X)


def get_row_names(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else unwrap(X).row_names


def in_memory(matrix: Any) -> Any:
    """A matrix in a form that NumPy, pandas or SciPy can read, without making a sparse one dense."""
    if is_instance(matrix, "anndata.abc", "CSRDataset") or is_instance(matrix, "anndata.abc", "CSCDataset"):
        return matrix.to_memory()
    if is_instance(matrix, "sparse", "SparseArray") and matrix.ndim == 2:
        return matrix.asformat("coo").to_scipy_sparse()
    if is_instance(matrix, "pyarrow", "Table") or is_instance(matrix, "pyarrow", "RecordBatch"):
        return matrix.to_pandas()
    return matrix
