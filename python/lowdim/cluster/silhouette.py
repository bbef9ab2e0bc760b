"""Silhouettes: how much nearer each row is to its own cluster than to the next."""

from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Floats, Integers, MatrixLike, align_rows, as_array, as_data
from .._base.distance_matrix import warn_if_distance_matrix
from .._base.messages import counted, notify
from .._base.running import running
from .._native import core
from ..geometry.metrics import MetricParams, read_metric_with
from ..geometry.space import Space, read_rows


def _read_labels(labels: Any, data: Data) -> Integers:
    """Number labels of any type from 0. Noise gets -1."""
    values = as_array(align_rows(labels, data.index, "labels"), "labels")
    if values.shape != (data.shape[0],):
        raise ValueError(f"labels must have shape ({data.shape[0]},), one per row, not {values.shape}.")
    codes, names = pd.factorize(values)
    if (codes < 0).any():
        raise ValueError(f"labels has a missing value in row {codes.argmin()}.")
    # Clusterers number their clusters from 0. Without a 0, the label -1 is a class, as in -1 and 1.
    if {-1, 0} <= set(names.tolist()):
        is_noise = values == -1
        notify(f"labels has {counted(int(is_noise.sum()), 'row')} of noise (-1), which the silhouettes exclude.")
        codes[is_noise] = -1
        codes[~is_noise] = pd.factorize(codes[~is_noise])[0]
    return codes.astype(np.int32)


def _widths(data: Data, codes: Integers, metric: str, params: MetricParams, n_jobs: int | None) -> Floats:
    """Return NaN for the rows whose code is -1."""
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    clusters = len(np.unique(codes[order]))
    if not 2 <= clusters < len(order):
        raise ValueError(f"Number of labels is {clusters}. Silhouettes need from 2 to n_samples - 1 clusters.")
    widths = np.full(len(codes), np.nan)
    with running(n_jobs) as run:
        space = Space(run, data, metric, None, params)
        widths[order] = core.silhouette_widths(
            run, space.subspace(run, order).pairs(run), codes[order], int(codes.max()) + 1
        )
    return widths


def silhouette_samples(
    X: MatrixLike, labels: Any, *, metric: str = "euclidean", n_jobs: int | None = None, **metric_params: Any
) -> Floats:
    """Give each row's silhouette width, exactly and in memory linear in the rows.

    The width is (b - a) / max(a, b), for a the row's mean distance to its own cluster and b that to the
    nearest other. A row that is alone in its cluster has width 0.

    Parameters
    ----------
    X : array, frame or sparse matrix
    labels : array of any type
        Among labels numbered from 0, -1 is noise. Those rows are excluded, with a notice, and get the width NaN.
    metric : str, default "euclidean"
        Any of `pairwise_distances`, or "precomputed".
    n_jobs : int, optional
    **metric_params
        As in `pairwise_distances`.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.silhouette_samples([[0], [1], [5]], ["a", "a", "b"])
    array([0.8 , 0.75, 0.  ])
    """
    metric, params = read_metric_with(metric, metric_params, "The call")
    data = read_rows(X, metric)
    warn_if_distance_matrix(data, metric)
    return _widths(data, _read_labels(labels, data), metric, params, n_jobs).astype(data.dtype, copy=False)


def silhouette_score(
    X: MatrixLike,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **metric_params: Any,
) -> float:
    """Give the mean of `silhouette_samples`, over all rows or within a random `sample_size` of them.

    Examples
    --------
    >>> import lowdim
    >>> round(lowdim.silhouette_score([[0], [1], [5], [6]], [0, 0, 1, 1]), 3)
    0.798
    """
    metric, params = read_metric_with(metric, metric_params, "The call")
    data = read_rows(X, metric)
    warn_if_distance_matrix(data, metric)
    codes = _read_labels(labels, data)
    arguments.check_seed(random_state)
    if sample_size is not None:
        rows = arguments.sample_rows(data.shape[0], arguments.integer("sample_size", sample_size, 3), random_state)
        data = as_data(data.values[rows][:, rows]) if metric == "precomputed" else data.take(rows)
        codes = codes[rows]
    return float(_widths(data, codes, metric, params, n_jobs)[codes >= 0].mean())
