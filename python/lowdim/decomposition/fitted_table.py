"""The rows that PCA is fitted to, complete or with gaps, and their principal axes."""

import numpy as np

from .._base.axes import Axes, component_coordinates, principal_axes, tidy_axes
from .._base.blas import serial_blas
from .._base.data import Data, Floats
from .._native import core
from ..preparation.low_rank import LowRankModel

# Up to this many columns the axes are sought among all directions, and beyond it among that many more than are wanted.
_EXACT_COLUMNS, _SPARE_AXES = 200, 20


class CompleteTable:
    def __init__(self, run: core.Runner, data: Data, weights: Floats | None, center: bool, scale: bool) -> None:
        self.run, self.data, self.weights = run, data, weights
        self.total_weight = data.shape[0] if weights is None else float(weights.sum())
        self.moments = data.moments(run, weights)
        self.coordinates = component_coordinates(self.moments, self.total_weight, center, scale)

    def axes(self, count: int, route: core.SvdRoute) -> Axes:
        return principal_axes(
            self.run, self.data, self.moments, self.coordinates, count, weights=self.weights, route=route
        )


class ImputedTable(CompleteTable):
    """Its scatter is that of the expected cells plus their residual covariance."""

    def __init__(
        self, run: core.Runner, data: Data, weights: Floats | None, center: bool, scale: bool, imputer: LowRankModel
    ) -> None:
        super().__init__(run, imputer.fill(run, data), weights, center, scale)
        self._incomplete, self._imputer = data, imputer
        own = imputer.coordinates
        squares, _ = imputer.residual_scatter(run, data, weights, own.factor, np.zeros((data.shape[1], 1)))
        residual = own.to_input(np.sqrt(squares / self.total_weight), shift=False)
        self.moments = self.moments._replace(deviation=np.hypot(self.moments.deviation, residual))
        self.coordinates = component_coordinates(self.moments, self.total_weight, center, scale)

    def axes(self, count: int, route: core.SvdRoute) -> Axes:
        """By the Rayleigh-Ritz method, in the span of the expected cells' own axes."""
        width = min(*self.data.shape, max(_EXACT_COLUMNS * (self.data.shape[1] <= _EXACT_COLUMNS), count + _SPARE_AXES))
        values, basis, used = super().axes(width, route)
        factor = self.coordinates.factor
        _, image = self._imputer.residual_scatter(self.run, self._incomplete, self.weights, factor, basis)
        with serial_blas:
            squares, rotation = np.linalg.eigh(np.diag(values**2) + basis.T @ image)
            vectors = np.ascontiguousarray((basis @ rotation)[:, ::-1][:, :count])
        squares = np.where(squares > width * np.finfo(np.float64).eps * squares[-1], squares, 0)
        axes = Axes(np.sqrt(squares[::-1][:count]), vectors, used)
        return tidy_axes(axes, self.moments, self.coordinates, self.total_weight, max(self.data.shape), self.data.dtype)
