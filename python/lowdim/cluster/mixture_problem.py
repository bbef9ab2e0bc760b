"""One mixture to be fitted: its coordinates, the floor under its variances, and how its optima compare."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.coordinates import Coordinates, column_scale, distance_coordinates
from .._base.data import Data, Floats, Integers, Moments
from .._native import core
from .gaussians import DIAGONAL_TYPES, MixtureParameters, parameter_count

# While optima are compared, the floor is at least this share, so that a collapse can be seen and has a finite reward.
_LEAST_FLOOR = 1e-6


class Climb(NamedTuple):
    parameters: MixtureParameters
    log_likelihood: float
    """The mean over the rows, in working coordinates."""
    steps: int
    converged: bool
    merit: float
    """The same, less what it owes to collapsed and thin components."""
    heights: Floats
    """The best `log_likelihood` after each step."""


def mixture_coordinates(data: Data, moments: Moments, covariance_type: str) -> Coordinates:
    """Standardized, unless the covariances are spheres in the input's units."""
    if covariance_type == "spherical" or not moments.deviation.any():
        return distance_coordinates(data, moments)
    scale = column_scale(moments, data.shape[0], True)
    # A constant column needs some unit, in which its last bits stay far below the floor.
    stand_in = np.maximum(moments.deviation.max(), 1e8 * moments.deviation)
    return distance_coordinates(data, moments, np.where(np.isinf(scale), stand_in, scale))


class MixtureProblem:
    def __init__(
        self,
        run: core.Runner,
        data: Data,
        moments: Moments,
        coordinates: Coordinates,
        covariance_type: str,
        floor_share: float,
        partition: tuple[Integers, Floats],
    ) -> None:
        """`partition` has labels and working centres. The floor is `floor_share` of the variances within it."""
        self.run, self.data, self.coordinates, self.covariance_type = run, data, coordinates, covariance_type
        self.rows, self._kind = coordinates.rows(data), core.Covariance.__members__[covariance_type]
        self._mean = coordinates.to_working(moments.mean)
        labels, centres = partition
        # The second pass is about the clusters' own means, so that ties have no variance beyond the last bits.
        for _ in range(2):
            clusters = self._gaussians_of(self.rows, labels, centres, np.zeros(data.shape[1]))
            centres = clusters.means
        within, whole = clusters.weights @ clusters.variances(), np.square(moments.deviation * coordinates.factor)
        # Where the clusters have no spread, that of all rows stands in; in a constant column, that of the others.
        whole = np.full_like(whole, whole.mean()) if covariance_type == "spherical" else whole
        whole = np.where(whole > 1e-15 * whole.max(), whole, whole.max() or 1)
        usual = np.where(within > 1e-26 * whole, within, whole)
        share = max(floor_share, _LEAST_FLOOR)
        self._floor, self._search_floor, self._no_spread = (
            part * usual for part in (floor_share, share, share + _LEAST_FLOOR)
        )
        # Without a floor, a collapse could not even be finished.
        self._collapse_charge = -np.log(min(share, 1)) / 2 if floor_share else 1e6
        self.first_start = self.start_from(self.rows, labels, centres)

    @property
    def row_cost(self) -> int:
        """Roughly, the operations for one row in one pass."""
        count, dimension = self.first_start.means.shape
        return count * (30 + dimension * (6 if self.covariance_type in DIAGONAL_TYPES else dimension + 12))

    def _gaussians_of(self, rows: core.Rows, labels: Integers, centres: Floats, floor: Floats) -> MixtureParameters:
        parts = core.gaussians_of(self.run, rows, labels, centres, self._kind, floor)
        return MixtureParameters.from_native(parts, self.covariance_type)

    def start_from(self, rows: core.Rows, labels: Integers, centres: Floats) -> MixtureParameters:
        """The Gaussians of a partition. Each gets one more row of the usual spread, so that none starts collapsed."""
        clusters = self._gaussians_of(rows, labels, centres, self._search_floor)
        masses, pooled = clusters.weights * len(labels) + 1, np.tensordot(clusters.weights, clusters.covariances, 1)
        covariances = clusters.covariances + ((pooled - clusters.covariances).T / masses).T
        return replace(clusters, weights=masses / masses.sum(), covariances=covariances)

    def climb(
        self, rows: core.Rows, starts: list[MixtureParameters], tolerance: float, steps: int, *, final: bool = False
    ) -> list[Climb]:
        """Climb from each start, and give the best first. Those that become singular are left out."""
        floor, given = self._floor if final else self._search_floor, [start.native() for start in starts]
        climbs = []
        for parts, height, taken, converged, heights in core.climb_mixtures(
            self.run, rows, given, self._kind, floor, tolerance, steps
        ):
            parameters = MixtureParameters.from_native(parts, self.covariance_type)
            climbs.append(Climb(parameters, height, taken, converged, height - self._unearned(parameters), heights))
        return sorted(climbs, key=lambda climb: -climb.merit)

    def _unearned(self, parameters: MixtureParameters) -> float:
        """The likelihood has no top: it grows without bound as a component closes in on tied values or a few rows.

        So a direction that rests on the floor earns no more than the usual spread would. And a component with under
        twice the rows that fix its covariance is charged one unit of log-likelihood for each parameter, as by Akaike.
        """
        floored = parameters.weights @ parameters.directions_below(self._no_spread)
        size, dimension = self.data.shape
        fixing_rows = {"full": dimension + 1, "diag": 2}.get(self.covariance_type, 0)
        thin = np.count_nonzero(parameters.weights * size < 2 * fixing_rows)
        each = parameter_count(self.covariance_type, 1, dimension) + 1
        return float(floored * self._collapse_charge + thin * each / size)

    def collapsed(self, parameters: MixtureParameters) -> Any:
        """Which components have no spread in a direction in which the rows as a whole have some."""
        floored = parameters.directions_below(self._no_spread)
        if not floored.any():
            return floored > 0
        everyone = np.zeros(self.data.shape[0], np.int32)
        whole = self._gaussians_of(self.rows, everyone, self._mean[None], self._search_floor)
        return floored > whole.directions_below(self._no_spread)
