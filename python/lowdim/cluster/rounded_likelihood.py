"""The likelihood of a Gaussian mixture on rounded columns.

A component that is narrower than the rounding step puts a density on each recorded value that no probability could
match, so a mixture gains likelihood by fitting the grid. Dividing each column's conditional density by its sum over
the grid makes it a probability again. That sum is 1 to within 1e-5 for a component wider than `_MAX_RELATIVE_WIDTH`.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from .._base.arguments import sample_rows
from .._base.coordinates import Coordinates
from .._base.data import Data, Floats
from .._base.running import checkpoint
from .gaussians import MixtureParameters

# A conditional standard deviation, in rounding steps.
_MAX_RELATIVE_WIDTH = 0.8
# The grid points on either side of a component's mean that carry its mass, to 5 standard deviations.
_GRID_OFFSETS = np.arange(-4, 5)
# The correction is a mean over the rows, which a sample of this size estimates closely enough.
_MAX_ROWS = 20_000


def _find_steps(column: Floats) -> Floats:
    """Return each value's distance to the nearest other value if it is tied, and otherwise 0."""
    values, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) == 1:
        return np.zeros(len(column))
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    return np.where(counts > 1, np.minimum(gaps[:-1], gaps[1:]), 0)[inverse]


class RoundedRows:
    """Rows in a mixture's working coordinates, with the rounding step of each element."""

    def __init__(self, data: Data, coordinates: Coordinates) -> None:
        sample = data.values[sample_rows(data.shape[0], _MAX_ROWS, 0)].astype(np.float64)
        self._points = coordinates.to_working(sample)
        self._steps = np.column_stack([_find_steps(column) for column in sample.T]) * coordinates.factor

    def compute_excess(self, parameters: MixtureParameters) -> float:
        """Return the mean log-likelihood that the mixture owes to the rounding."""
        covariances = parameters.covariances
        roots = np.sqrt(covariances) if parameters.is_diagonal else np.linalg.cholesky(covariances)
        widths = roots if parameters.is_diagonal else np.diagonal(roots, axis1=1, axis2=2)
        is_narrow = widths < _MAX_RELATIVE_WIDTH * self._steps.max(axis=0)
        if not is_narrow.any():
            return 0.0
        log_densities = np.empty((len(self._points), len(roots)))
        log_sums = np.zeros_like(log_densities)
        for component, root in enumerate(roots):
            checkpoint()
            offsets = self._points - parameters.means[component]
            scores = offsets / root if parameters.is_diagonal else solve_triangular(root, offsets.T, lower=True).T
            log_densities[:, component] = -np.square(scores).sum(axis=1) / 2 - np.log(widths[component]).sum()
            for column in np.flatnonzero(is_narrow[component]):
                steps = self._steps[:, column] / widths[component, column]
                rows = np.flatnonzero(steps * _MAX_RELATIVE_WIDTH > 1)
                log_sums[rows, component] += _compute_log_grid_sums(scores[rows, column], steps[rows])
        with np.errstate(divide="ignore"):
            log_densities += np.log(parameters.weights)
        return float((logsumexp(log_densities, axis=1) - logsumexp(log_densities - log_sums, axis=1)).mean())


def _compute_log_grid_sums(scores: Floats, steps: Floats) -> Floats:
    """Return the log of the standard normal density times `steps`, summed over the grid through each score."""
    nearest = scores - steps * np.round(scores / steps)
    grid = nearest[:, None] + steps[:, None] * _GRID_OFFSETS
    return logsumexp(-np.square(grid) / 2, axis=1) + np.log(steps / np.sqrt(2 * np.pi))
