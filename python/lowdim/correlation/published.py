"""A matrix of correlations or covariances, as papers print it."""

from typing import Any

import numpy as np

from .._base.data import Data, Floats

# Two roundings of one correlation to two decimals may differ by this much.
_ROUNDING = 0.0101


def _completed(cells: Floats) -> Floats:
    """With an empty triangle mirrored, and ones on an empty diagonal."""
    is_blank, upper = np.isnan(cells) | (cells == 0), np.triu(np.ones(cells.shape, bool), 1)
    for half in (upper, upper.T):
        if is_blank[half].all():
            cells = np.where(half, cells.T, cells)
            break
    return np.where(np.eye(len(cells), dtype=bool), 1, cells) if np.isnan(np.diagonal(cells)).all() else cells


def looks_like_correlations(values: Floats) -> bool:
    if values.shape[0] != values.shape[1] or len(values) < 3 or np.isinf(values).any():
        return False
    cells = _completed(values.astype(np.float64))
    is_bounded = np.abs(cells).max() <= 1 + 1e-6 and np.abs(np.diagonal(cells) - 1).max() <= 1e-6
    return bool(is_bounded and np.abs(cells - cells.T).max() <= _ROUNDING and (cells % 1).any())


def read_covariance(data: Data) -> Floats:
    """Complete and symmetric. It may still fall short of being positive definite."""
    if data.shape[0] != data.shape[1]:
        raise ValueError(f"A precomputed correlation matrix must be square, but X has the shape {data.shape}.")
    cells, names = data.values.astype(np.float64), data.column_names
    if data.index is not None and data.index.is_unique and set(data.index) == set(names):
        cells = cells[data.index.get_indexer(names)]
    cells = _completed(cells)

    def refuse(is_faulty: Any, fault: str) -> None:
        if is_faulty.any():
            row, column = names[np.argwhere(is_faulty)[0]]
            raise ValueError(f"X is no matrix of correlations or covariances: its cell ({row!r}, {column!r}) {fault}.")

    refuse(~np.isfinite(cells), "is missing or infinite")
    refuse(np.diag(np.diagonal(cells) <= 0), "is not positive")
    deviations = np.sqrt(np.diagonal(cells))
    correlations = cells / deviations / deviations[:, None]
    refuse(np.abs(correlations - correlations.T) > _ROUNDING, "differs from its mirror image")
    refuse(np.abs(correlations) > 1 + _ROUNDING, "stands for a correlation beyond 1")
    return (cells + cells.T) / 2
