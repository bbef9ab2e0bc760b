"""What the imputing estimators share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._native import core
from .data import Data, Floats, Integers, Moments
from .messages import counted, listing, notify


def incomplete_rows(data: Data) -> Integers:
    """Positions of the rows with a missing cell. Sparse matrices are not imputed, so have none."""
    if data.is_sparse:
        return np.empty(0, dtype=np.intp)
    if np.isinf(data.values).any():
        columns = data.column_names[np.isinf(data.values).any(axis=0)]
        raise ValueError(f"{data.name} contains infinity in {listing(map(repr, columns))}.")
    return np.flatnonzero(np.isnan(data.values).any(axis=1))


def empty_rows(data: Data) -> NDArray[np.bool_]:
    """Which rows have no observed cell."""
    if data.is_sparse:
        return np.zeros(data.shape[0], bool)
    is_empty = np.isnan(data.values[:, 0])
    is_empty[is_empty] = np.isnan(data.values[is_empty]).all(axis=1)
    return is_empty


def notice_empty_rows(data: Data, consequence: str) -> NDArray[np.bool_]:
    if (is_empty := empty_rows(data)).any():
        rows = counted(int(is_empty.sum()), "row")
        notify(f"{data.name} has {rows} with no observed cell. Such a row gets {consequence}.")
    return is_empty


def observed_means(weights: Any, rows: Any) -> Floats:
    """For each row of the sparse `weights`, the weighted mean of each column's observed cells."""
    if sparse.issparse(rows):
        return (weights @ rows).toarray() / np.reshape(np.asarray(weights.sum(axis=1)), (-1, 1))
    used = np.unique(weights.indices)
    weights, cells = weights[:, used], rows[used].astype(np.float64)
    with np.errstate(invalid="ignore"):
        return (weights @ np.nan_to_num(cells)) / (weights @ (~np.isnan(cells)).astype(np.float64))


def without_empty_rows(data: Data, weights: Floats | None) -> tuple[Data, Floats | None]:
    """If all are empty, they stay, for `observed_moments` to refuse."""
    if not (is_empty := empty_rows(data)).any() or is_empty.all():
        return data, weights
    return data.take(~is_empty), None if weights is None else weights[~is_empty]


def paired_share(data: Data, weights: Floats | None = None) -> float:
    """The share of the rows in which two columns are both observed, on average: what a correlation rests on."""
    observed, columns = np.count_nonzero(~np.isnan(data.values), axis=1), data.shape[1]
    pairs = np.average(observed * (observed - 1.0), weights=weights)
    return max(float(pairs) / (columns * (columns - 1)), 1 / data.shape[0]) if columns > 1 else 1.0


def fill_gaps(data: Data, guess: Callable[[Floats], Floats]) -> Data:
    """Take the missing cells from `guess`, which completes the incomplete rows, given in float64."""
    rows = incomplete_rows(data)
    if len(rows) == 0:
        return data
    cells = data.values[rows].astype(np.float64)
    filled = data.values.copy()
    filled[rows] = np.where(np.isnan(cells), guess(cells), cells)
    return data.with_values(filled, data.index)


def observed_moments(data: Data, weights: Floats | None) -> tuple[Moments, Floats]:
    """The moments of each column's observed cells, and the total weight of those cells."""
    observed = ~np.isnan(data.values)
    mass = observed if weights is None else observed * weights[:, None]
    totals = mass.sum(axis=0, dtype=np.float64)
    if not totals.all():
        raise ValueError(f"{data.name} has no observed cell in {listing(map(repr, data.column_names[totals == 0]))}.")
    # Differences from one observed cell, in units of the largest, survive any offset and magnitude.
    anchor = data.values[observed.argmax(axis=0), np.arange(data.shape[1])].astype(np.float64)
    differences = np.where(observed, data.values - anchor, 0)
    reach = np.abs(differences).max(axis=0)
    differences /= np.where(reach > 0, reach, 1)
    drift = (mass * differences).sum(axis=0) / totals
    variance = (mass * (differences - drift) ** 2).sum(axis=0) / totals
    mean = anchor + drift * reach
    return Moments(mean, np.sqrt(variance) * reach, mean), totals


def column_moments(run: core.Runner, data: Data, weights: Floats | None) -> tuple[Moments, Floats]:
    """As `observed_moments`, but in one pass of the core if no cell is missing."""
    if len(incomplete_rows(data)):
        return observed_moments(data, weights)
    return data.moments(run, weights), np.full(
        data.shape[1], data.shape[0] if weights is None else weights.sum(), float
    )
