"""Pearson's correlations of weighted rows with gaps. The columns come standardized, so that nothing cancels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._base.data import Floats
from .._base.running import checkpoint

_BLOCK_CELLS = 2**20
# Keeps the covariance invertible where columns add up exactly.
_RIDGE = 1e-11
_MOST_STEPS = 500


def weighted_product(left: NDArray[Any], right: NDArray[Any], weights: Floats) -> Floats:
    """left' diag(weights) right, in stretches between which Ctrl-C can land."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for rows in gen_batches(len(left), max(_BLOCK_CELLS // left.shape[1], 1)):
        checkpoint()
        total += (left[rows].T * weights[rows]) @ right[rows].astype(np.float64, copy=False)
    return total


def unit_diagonal(covariance: Floats) -> Floats:
    deviations = np.sqrt(np.diagonal(covariance))
    correlation = (covariance + covariance.T) / 2 / np.outer(deviations, deviations)
    np.fill_diagonal(correlation, 1)
    return correlation


def by_pairs(standard: Floats, weights: Floats) -> Floats:
    """Each from the rows that have both columns. NaN if either is constant there."""
    seen, cells = ~np.isnan(standard), np.nan_to_num(standard)
    if seen.all():
        cells -= weights @ cells / weights.sum()
        return unit_diagonal(weighted_product(cells, cells, weights))
    with np.errstate(invalid="ignore", divide="ignore"):
        mass = weighted_product(seen, seen, weights)
        means, squares = (weighted_product(part, seen, weights) / mass for part in (cells, cells**2))
        variances = np.where(squares - means**2 > 1e-12 * squares, squares - means**2, np.nan)
        covariance = weighted_product(cells, cells, weights) / mass - means * means.T
        return unit_diagonal(covariance / np.sqrt(variances * variances.T))


def by_likelihood(standard: Floats, weights: Floats, start: Floats | None = None, tolerance: float = 1e-8) -> Floats:
    """Those of the normal distribution under which the observed cells are most likely, by EM.

    With the precision K, a row's missing cells m have the covariance C = K[m, m]^-1, and lie -C K[m, o] (x - mean)[o]
    from their means.
    """
    size, gaps, shares = standard.shape[1], np.isnan(standard), weights / weights.sum()
    counts = gaps.sum(axis=1)
    batches = [
        (rows[part], np.nonzero(gaps[rows[part]])[1].reshape(-1, count))
        for count in np.unique(counts[counts > 0])
        for rows in [np.flatnonzero(counts == count)]
        for part in gen_batches(len(rows), max(_BLOCK_CELLS // (count * size), 1))
    ]
    mean, covariance = np.zeros(size), np.eye(size) if start is None else start
    for _ in range(_MOST_STEPS):
        precision = np.linalg.inv(covariance + _RIDGE * np.eye(size))
        offsets, unseen = np.where(gaps, 0, standard - mean), np.zeros(size * size)
        for rows, places in batches:
            checkpoint()
            cells = places[:, :, None] * size + places[:, None, :]
            spreads = np.linalg.inv(precision.ravel()[cells])
            pulls = np.take_along_axis(offsets[rows] @ precision, places, axis=1)
            offsets[rows[:, None], places] = -np.einsum("rij,rj->ri", spreads, pulls)
            unseen += np.bincount(cells.ravel(), (spreads * shares[rows, None, None]).ravel(), size * size)
        shift, previous = shares @ offsets, covariance
        covariance = weighted_product(offsets, offsets, shares) - np.outer(shift, shift) + unseen.reshape(size, size)
        mean = mean + shift
        if np.abs(covariance - previous).max() < tolerance:
            break
    return unit_diagonal(covariance)
