"""Detects a matrix of distances that was passed where rows are expected."""

import numpy as np

from .arguments import sample_rows
from .data import Data
from .messages import notify

_MIN_ROWS = 3
_MAX_COMPARED_ROWS = 100
# Relative to the largest element. Distances computed from float32 products are this far from zero and from symmetry.
_TOLERANCE = 1e-3


def is_distance_matrix(data: Data) -> bool:
    """Return whether `data` is square, symmetric and non-negative, with a zero diagonal and few other zeros."""
    row_count, column_count = data.shape
    if row_count != column_count or row_count < _MIN_ROWS or data.is_sparse:
        return False
    rows = sample_rows(row_count, _MAX_COMPARED_ROWS, 0)
    block = data.values[np.ix_(rows, rows)].astype(np.float64)
    if not np.isfinite(block).all():
        return False
    tolerance = _TOLERANCE * block.max()
    return bool(
        block.min() >= -tolerance
        and np.abs(block.diagonal()).max() <= tolerance
        and np.abs(block - block.T).max() <= tolerance
        and 2 * np.count_nonzero(block) > block.size
    )


def warn_if_distance_matrix(data: Data, metric: str | None) -> None:
    """`metric` is None for a method that cannot take precomputed distances."""
    if metric != "precomputed" and is_distance_matrix(data):
        target = "" if metric else " to ClassicalMDS, HDBSCAN or AgglomerativeClustering"
        notify(
            f"{data.name} looks like a matrix of distances, but its rows are used as observations. "
            f'To use it as distances, pass metric="precomputed"{target}.'
        )
