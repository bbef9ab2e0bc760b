"""Whether rows are a series, in which each remembers the one before, and so counts for less than a fresh draw."""

from typing import Any

import numpy as np
from scipy import fft

from .data import Floats

# Sorting by one column, or by group and then by that column, leaves at least this share of its steps on one side.
_SORTED = 0.9


def autocorrelations(table: Floats, lag: int = 1) -> Floats:
    """Each column's correlation with itself `lag` rows before. The columns have mean zero."""
    return np.einsum("ij,ij->j", table[lag:], table[:-lag]) / np.maximum(np.einsum("ij,ij->j", table, table), 1e-300)


def _is_sorted(steps: Floats) -> Any:
    return np.maximum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) > _SORTED * np.count_nonzero(steps, axis=0)


def memories(table: Floats) -> Floats:
    """Each moving column's autoregressive coefficient, from the variogram: V(2) / V(1) = 1 + rho.

    Unlike the autocorrelation, it is near 0 for independent rows that were sorted, whether by group or along a curve.
    """
    steps = np.diff(table, axis=0)
    # A column that mostly repeats its last cell is a category by which the file was sorted.
    steps = steps[:, 2 * np.count_nonzero(steps, axis=0) > len(steps)]
    is_sorted = _is_sorted(steps)
    if len(table) < 8 or (is_sorted.all() and len(is_sorted) <= 2):
        return np.zeros(steps.shape[1])
    # Jumps from one group to the next would pass for a walk's steps.
    limit = 3 * np.abs(steps).mean(axis=0)
    steps = np.clip(steps - steps.mean(axis=0), -limit, limit)
    found = np.clip(1 + 2 * autocorrelations(steps), -1, 1)
    return np.where(is_sorted, 0, found) if is_sorted.sum() == 1 else found


def _wanders(table: Floats) -> bool:
    """Whether the means of short stretches move more than noise would move them, in more than one direction.

    One direction may be that by which the rows were sorted.
    """
    span = int(np.clip(len(table) // 40, 4, 12))
    noise = np.median(np.abs(np.diff(table, axis=0)), axis=0)
    if np.count_nonzero(noise) < 2:
        return False
    table = table[: len(table) // span * span, noise > 0][:, :200] / noise[noise > 0][:200]
    stretches = table.reshape(-1, span, table.shape[1]).mean(axis=1)
    first = np.linalg.svd(stretches - stretches.mean(axis=0), full_matrices=False)[2][:1]
    steps = np.diff(stretches - stretches @ first.T @ first, axis=0)
    # The lower quartile ignores the steps from one group to the next. In noise it is 0.47 of the median.
    expected = 0.47 * np.sqrt((1 - 1 / steps.shape[1]) / span)
    return bool(np.quantile(np.abs(steps), 0.25) > expected * (1.4 + 6 / np.sqrt(steps.size)))


def is_series(table: Floats) -> bool:
    """Whether the columns have a strong memory, on the whole or in one of them, or wander slowly under noise."""
    found, rows = memories(table), len(table)
    if len(found) == 0:
        return False
    error, n_sorted = np.sqrt(2 / rows), _is_sorted(np.diff(table, axis=0)).sum()
    if np.quantile(found, 0.5, method="lower") - 3 * error / np.sqrt(min(len(found), 9)) > 0.35:
        return True
    if rows >= 150 and found.max() - np.sqrt(12 + 2 * np.log(len(found))) * error > 0.4:
        return True
    return bool(rows >= 12 and n_sorted >= max(3, len(found) / 2)) or (rows >= 120 and not n_sorted and _wanders(table))


def is_trending(table: Floats, is_dated: bool) -> bool:
    """Whether half the columns drift or wander, so that Dickey and Fuller's n (1 - rho) cannot tell them from walks."""
    rows, centred = len(table), table - table.mean(axis=0)
    if rows < 15 or table.shape[1] == 0:
        return False
    first, sixth = autocorrelations(centred), autocorrelations(centred, 6)
    # Noise in the measurement lowers all the autocorrelations alike, and leaves their slow decay.
    is_walk = (first > max(1 - 15 / rows, 0.75)) | ((first > 0.5) & (sixth > first * max(1 - 8 / rows, 0.9) ** 5))
    return bool(is_walk.mean() >= 0.5 and (is_dated or is_series(table)))


def effective_share(residuals: Floats) -> float:
    """What one of these rows is worth, beside an independent one, for a variance or for the shape of a density.

    The median column's 1 / (1 + 2 sum of rho(h)²), after Bartlett, up to the first rho that is not positive.
    """
    rows = len(residuals)
    power = np.square(np.abs(fft.rfft(residuals.reshape(rows, -1), fft.next_fast_len(2 * rows, real=True), axis=0)))
    covariances = fft.irfft(power, axis=0)[: rows // 2]
    correlations = covariances[1:] / np.maximum(covariances[0], 1e-300)
    inflations = 1 + 2 * (np.square(correlations) * np.cumprod(correlations > 0, axis=0)).sum(axis=0)
    return 1 / float(np.median(inflations))


def far_from_median(table: Floats) -> Any:
    """McCracken and Ng's (2016) outliers: the cells over 10 interquartile ranges from their column's median.

    A column whose quartiles coincide, such as a rate that seldom changes, has none.
    """
    # Sorting once is many times faster than np.nanquantile.
    ordered, last = np.sort(table, axis=0), np.maximum(np.count_nonzero(~np.isnan(table), axis=0) - 1, 0)
    places = np.outer([0.25, 0.5, 0.75], last)
    below, above = (np.take_along_axis(ordered, side(places).astype(int), axis=0) for side in (np.floor, np.ceil))
    lower, median, upper = below + (above - below) * (places % 1)
    return (np.abs(table - median) > 10 * (upper - lower)) & (upper > lower)
