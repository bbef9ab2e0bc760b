"""Principal axes from the core, with one rule for their signs and one for what counts as zero."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from .._native import core
from . import arguments
from .blas import serial_blas
from .coordinates import Coordinates, column_scale, working_coordinates
from .data import Data, Floats, Moments
from .memory import require_memory, require_table

# scikit-learn's names are accepted too. Every route is exact, so they only say where to begin.
_ROUTES = {
    "auto": core.SvdRoute.auto,
    "gram": core.SvdRoute.gram,
    "krylov": core.SvdRoute.krylov,
    "direct": core.SvdRoute.direct,
    "covariance_eigh": core.SvdRoute.gram,
    "arpack": core.SvdRoute.krylov,
    "randomized": core.SvdRoute.auto,
    "full": core.SvdRoute.direct,
}


class Axes(NamedTuple):
    values: Floats
    """Singular values in working coordinates, largest first. Null ones are exactly zero, and last."""
    vectors: Floats
    """One unit vector per column."""
    route: str


def read_route(name: str, value: Any) -> core.SvdRoute:
    return _ROUTES[arguments.choice(name, value, _ROUTES)]


def check_component_count(name: str, value: Any, data: Data) -> int:
    count = arguments.integer(name, value)
    if count > min(data.shape):
        raise ValueError(
            f"{name}={count} must be at most min(n_samples, n_features): "
            f"X has n_samples={data.shape[0]} and n_features={data.shape[1]}."
        )
    return count


def column_signs(columns: Floats, dtype: Any = np.float64) -> Floats:
    """The signs that make each column's largest entry positive.

    Entries that tie up to the rounding of `dtype` are decided by the lower index.
    """
    magnitudes = np.abs(columns)
    tied = magnitudes >= magnitudes.max(axis=0) * (1 - (1e-4 if dtype == np.float32 else 1e-6))
    return np.where(columns[tied.argmax(axis=0), np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def largest_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """Values, largest first, and their vectors as columns."""
    size = len(symmetric)
    values, vectors = linalg.eigh(symmetric, subset_by_index=(size - count, size - 1), check_finite=False)
    if len(values) < count:
        # LAPACK's search by index silently finds too few where the range ends among tied values.
        values, vectors = linalg.eigh(symmetric, driver="evd", check_finite=False)
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count]


def component_coordinates(moments: Moments, total_weight: float | Floats, center: bool, scale: bool) -> Coordinates:
    """Centre and scale as R's `scale` does, which divides uncentred columns by their root mean square."""
    if not center:
        about_zero = Moments(np.zeros_like(moments.mean), np.hypot(moments.mean, moments.deviation), moments.middle)
        return working_coordinates(moments, about_zero.mean, column_scale(about_zero, total_weight, scale))
    return working_coordinates(moments, moments.mean, column_scale(moments, total_weight, scale))


def working_spread(moments: Moments, coordinates: Coordinates) -> Floats:
    """The root mean square of each column, as the core sees it."""
    return np.hypot(moments.deviation, moments.mean - coordinates.origin) * coordinates.factor


def principal_axes(
    run: core.Runner,
    data: Data,
    moments: Moments,
    coordinates: Coordinates,
    count: int,
    *,
    weights: Floats | None = None,
    route: core.SvdRoute = core.SvdRoute.auto,
) -> Axes:
    rows, columns = data.shape
    order = min(rows, columns)
    needed = 40 * columns * (count + 40) + (32 * order**2 if 8 * count > order else 0)
    require_memory(needed, f"Finding {count:,} components of {columns:,} columns", "Ask for fewer components.")

    spread = working_spread(moments, coordinates)
    centred = np.array_equal(coordinates.origin, moments.mean) and bool(coordinates.origin.any())
    rank_limit = min(rows - centred, int(np.count_nonzero(spread)))
    working = coordinates.rows(data, None if weights is None else np.sqrt(weights))
    with serial_blas:
        values, vectors, used = core.truncated_svd(run, working, count, route, rank_limit)

    return tidy_axes(
        Axes(values, vectors, used.name),
        moments,
        coordinates,
        rows if weights is None else float(weights.sum()),
        max(rows, columns),
        data.dtype,
    )


def tidy_axes(
    axes: Axes, moments: Moments, coordinates: Coordinates, total_weight: float, longest: int, dtype: Any
) -> Axes:
    """Fix the signs, and zero each value that the input's own rounding, or the factorization's, could have made."""
    (values, vectors, route), spread = axes, working_spread(moments, coordinates)
    magnitude = np.where(spread > 0, np.hypot(moments.deviation, moments.mean), 0) * coordinates.factor
    rounding = np.finfo(dtype).eps * np.sqrt(total_weight * np.einsum("jc,jc,j->c", vectors, vectors, magnitude**2))
    values[values <= rounding + 8 * math.sqrt(longest) * np.finfo(np.float64).eps * values[0]] = 0
    if (np.diff(values) > 0).any():
        ranking = np.argsort(-values, kind="stable")
        values, vectors = values[ranking], vectors[:, ranking]
    vectors[np.ix_(spread == 0, values > 0)] = 0
    vectors *= column_signs(vectors, dtype)
    return Axes(values, vectors, route)


def combine(run: core.Runner, scores: Data, components: Floats) -> Floats:
    """scores @ components, each row independently of its batch."""
    # Callers add the means to a copy.
    require_table(scores.shape[0], components.shape[1], 16)
    scores.require_finite(run)
    return core.project(run, core.Rows(scores.native), components, 1.0)
