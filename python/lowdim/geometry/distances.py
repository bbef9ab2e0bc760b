"""Matrices of distances."""

from typing import Any

import numpy as np
from scipy import sparse

from .._base.data import Floats, MatrixLike, as_data, check_same_columns
from .._base.memory import require_memory
from .._base.running import running
from .._native import core
from .gower import encode_mixed
from .metrics import read_metric_with
from .space import Space, read_rows

_WAY_OUT = "Use knn_graph for neighbours, or measure fewer rows at a time."


def pairwise_distances(
    X: MatrixLike,
    Y: MatrixLike | None = None,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
    **metric_params: Any,
) -> Floats:
    """Measure from every row of `X` to every row of `Y`.

    Distances are good to 1e-12 of their value, for near pairs and far offsets too. Copies are at exactly 0.

    Parameters
    ----------
    X, Y : array, frame or sparse matrix
        Without `Y`, the rows of `X` with each other; the result is then exactly symmetric.
    metric : str, default "euclidean"
        "euclidean", "sqeuclidean", "seuclidean", "mahalanobis", "manhattan", "chebyshev", "minkowski", "cosine",
        "correlation", "hamming", "jaccard", "dice", "canberra" or "braycurtis", as in SciPy; "haversine" or
        "nan_euclidean", as in scikit-learn; "hellinger", as in umap-learn; or "gower", as in R's `daisy`, for frames
        with text, categories and missing cells. Under "cosine" and "hellinger" a zero row is at 1 from every row but
        other zero rows, and under "correlation" a constant row likewise. Under "braycurtis" two zero rows are at 0,
        and rows that cancel each other are refused.
    n_jobs : int, optional
    **metric_params
        For "minkowski", the power `p` and the columns' weights `w`. For "seuclidean", the variances `V`. For
        "mahalanobis", the covariance `V` or its inverse `VI`. By default those are of `X` and `Y` together.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
        float32 if both inputs are.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.pairwise_distances([[1.7e9], [1.7e9 + 1], [1.7e9 + 5]])
    array([[0., 1., 5.],
           [1., 0., 4.],
           [5., 4., 0.]])
    """
    metric, params = read_metric_with(metric, metric_params, "The call", without=("precomputed",))
    if Y is None or Y is X:
        rows, others = read_rows(X, metric), None
    else:
        X, Y = encode_mixed(X, Y) if metric == "gower" else (X, Y)
        rows, others = as_data(X), as_data(Y, "Y")
        check_same_columns(rows.columns, others, "as X")
        if rows.shape[1] != others.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns, but Y has {others.shape[1]}.")
        if others.is_sparse and not rows.is_sparse:
            rows = as_data(sparse.csr_array(rows.values))
    columns = others or rows
    dtype = np.result_type(rows.dtype, columns.dtype)
    size = rows.shape[0] * columns.shape[0] * dtype.itemsize
    require_memory(size, f"A {rows.shape[0]:,} x {columns.shape[0]:,} matrix of distances", _WAY_OUT)
    with running(n_jobs) as run:
        pairs = Space(run, rows, metric, others, params).pairs(run, others)
        return core.pairwise_distances(run, pairs, others is None, dtype == np.float32)


def pdist(X: MatrixLike, metric: str = "euclidean", *, n_jobs: int | None = None, **metric_params: Any) -> Floats:
    """Measure each pair of rows once, in SciPy's condensed order.

    The arguments are those of `pairwise_distances`.

    Returns
    -------
    ndarray of shape (n * (n - 1) / 2,)

    Examples
    --------
    >>> import lowdim
    >>> lowdim.pdist([[0, 0], [3, 4], [3, 0]])
    array([5., 3., 4.])
    """
    metric, params = read_metric_with(metric, metric_params, "The call", without=("precomputed",))
    data = read_rows(X, metric)
    count = data.shape[0] * (data.shape[0] - 1) // 2
    require_memory(count * data.dtype.itemsize, f"The list of {count:,} distances", _WAY_OUT)
    with running(n_jobs) as run:
        return core.condensed_distances(
            run, Space(run, data, metric, None, params).pairs(run), data.dtype == np.float32
        ).ravel()
