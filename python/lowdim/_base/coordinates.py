"""Working coordinates: the offset and the units taken out, without a copy of the data."""

import math
from dataclasses import dataclass

import numpy as np

from .._native import core
from .data import Data, Floats, Moments
from .stored import fields


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The core sees (x - origin) / scale * gain.

    `scale` is the user's standardization. `gain` is a power of two that brings the values near 1,
    so that no square overflows or underflows; dividing by it afterwards is exact.
    """

    origin: Floats
    scale: Floats
    gain: float

    _stored = fields("origin", "scale", "gain")

    @property
    def factor(self) -> Floats:
        return self.gain / self.scale

    def rows(self, data: Data, row_factor: Floats | None = None) -> core.Rows:
        return core.Rows(data.native, self.origin, self.factor, row_factor)

    def beside(self, data: Data, points: Floats) -> tuple[core.Rows, Floats]:
        """Rows and working points, for measuring between them. Sparse rows keep their zeros, so the points move."""
        if data.is_sparse:
            return core.Rows(data.native, None, self.factor), points + self.origin * self.factor
        return self.rows(data), points

    def to_working(self, points: Floats) -> Floats:
        return (points - self.origin) * self.factor

    def to_input(self, points: Floats, *, shift: bool = True) -> Floats:
        """Without `shift`, for directions."""
        return points / self.gain * np.where(np.isinf(self.scale), 0, self.scale) + (self.origin if shift else 0)


def standard_deviation(moments: Moments, total_weight: float | Floats) -> Floats:
    """With R's divisor, n - 1. Weights that add up to 1 or less are no counts, and get the divisor n."""
    return moments.deviation * np.sqrt(total_weight / (total_weight - (total_weight > 1)))


def column_scale(moments: Moments, total_weight: float | Floats, standardize: bool) -> Floats:
    """What to divide each column by.

    A column that is constant, up to the last bits of float64, gets infinity and so no weight.
    """
    if not standardize:
        return np.ones_like(moments.mean)
    varies = moments.deviation > 2 * np.finfo(np.float64).eps * np.abs(moments.mean)
    return np.where(varies, standard_deviation(moments, total_weight), np.inf)


def working_coordinates(moments: Moments, origin: Floats, scale: Floats | None = None) -> Coordinates:
    scale = np.ones_like(origin) if scale is None else scale
    reach = float((np.hypot(moments.deviation, moments.mean - origin) / scale).max())
    return Coordinates(origin, scale, math.ldexp(1, min(-math.frexp(reach)[1], 1000)))


def distance_coordinates(data: Data, moments: Moments, scale: Floats | None = None) -> Coordinates:
    """Coordinates for Euclidean distances, which any origin leaves alone. Sparse rows keep their zeros."""
    return working_coordinates(moments, np.zeros_like(moments.mean) if data.is_sparse else moments.middle, scale)


def unit_row_factors(run: core.Runner, rows: core.Rows) -> Floats:
    """What brings each row to unit length. Zero rows stay zero."""
    lengths = core.row_lengths(run, rows)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-300)
