"""One matrix of correlations, with what tests need to know of it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.axes import component_coordinates, principal_axes
from .._base.blas import serial_blas
from .._base.data import (
    Data,
    Floats,
    MatrixLike,
    Moments,
    as_data,
    as_weights,
    rescale_small_weights,
    scale_to_effective_size,
    without_zero_weights,
)
from .._base.frames import encode_ordered
from .._base.memory import require_memory
from .._base.messages import listing, notify
from .._base.missing import column_moments, incomplete_rows, without_empty_rows
from .._base.running import running
from .._native import core
from .ordinal import OrdinalItems
from .pearson import by_likelihood, by_pairs, unit_diagonal, weighted_product
from .published import looks_like_correlations, read_covariance

KINDS = ("pearson", "polychoric", "precomputed")
MISSING = ("error", "pairwise", "impute")
_NULL_EIGENVALUE = 1e-9


def smoothed(estimates: Floats) -> Floats:
    """With the negative eigenvalues raised to just above zero, and the diagonal brought back to 1."""
    values, vectors = np.linalg.eigh(estimates)
    if values[0] > -_NULL_EIGENVALUE:
        return estimates
    return unit_diagonal(vectors * np.maximum(values, _NULL_EIGENVALUE / 10) @ vectors.T)


class Correlations:
    """Those between the columns that `vary`. Callers hold `serial_blas`."""

    estimates: Floats
    """Pair by pair, and so perhaps not positive definite."""
    n_samples: float | None
    """What a correlation rests on: the harmonic mean over the pairs of columns."""
    moments: Moments
    totals: float | Floats
    """The weight of each column's observed cells, for the divisor of its standard deviation."""

    is_plain = True
    """Whether they are Pearson's of whole, equal rows, as the textbooks' tests assume."""
    fewest_rows = np.inf
    """The fewest that two columns share."""

    def __init__(
        self,
        run: core.Runner,
        data: Data,
        kind: str,
        missing: str = "pairwise",
        sample_weight: Any = None,
        n_samples: Any = None,
        frequency_weights: bool = False,
    ) -> None:
        self.kind, self.names = arguments.choice("correlation", kind, KINDS), data.column_names
        self.notes: list[str] = []
        weights = as_weights(sample_weight, data)
        self._are_counts = arguments.flag("frequency_weights", frequency_weights)
        arguments.choice("missing", missing, MISSING)
        require_memory(64 * data.shape[1] ** 2, "The correlation matrix", "Use fewer columns, or PCA.")
        if kind == "precomputed":
            if weights is not None:
                raise ValueError("sample_weight does not apply to correlation='precomputed'.")
            self._take(read_covariance(data), n_samples)
        elif n_samples is not None:
            raise ValueError("n_samples applies only to correlation='precomputed'.")
        elif looks_like_correlations(data.values):
            raise ValueError("X looks like a correlation matrix, not like rows. Pass correlation='precomputed'.")
        else:
            self._estimate(run, *without_zero_weights(data, weights), missing)

    def _take(self, covariance: Floats, n_samples: Any) -> None:
        self.estimates, self.varies = unit_diagonal(covariance), np.ones(len(covariance), bool)
        self.n_samples = None if n_samples is None else arguments.integer("n_samples", n_samples, 3)
        zeros = np.zeros(len(covariance))
        self.moments, self.totals = Moments(zeros, np.sqrt(np.diagonal(covariance)), zeros), 1.0

    def _estimate(self, run: core.Runner, data: Data, weights: Floats | None, missing: str) -> None:
        if missing == "error":
            way_out = "Drop them, or pass missing='pairwise' or 'impute'."
            self.moments = data.moments(run, weights, way_out)
        else:
            data, weights = without_empty_rows(data, weights)
        weights = rescale_small_weights(weights)
        total_weight = float(data.shape[0] if weights is None else weights.sum())
        if weights is not None and not self._are_counts:
            weights = scale_to_effective_size(weights) if np.ptp(weights) > 0 else None
        self._are_counts |= weights is None
        self._mass = np.ones(data.shape[0]) if weights is None else weights
        self.n_samples = self.totals = float(self._mass.sum())
        self.n_rows = self.fewest_rows = data.shape[0]
        has_gaps = missing != "error" and len(incomplete_rows(data)) > 0
        if missing != "error":
            self.moments, self.totals = column_moments(run, data, weights)
        coordinates = component_coordinates(self.moments, self.totals, True, True)
        # Scores are standardized as in PCA, whatever the kind of weights.
        self.totals = self.totals * (total_weight / self.n_samples)
        self.varies = np.isfinite(coordinates.scale)
        if not self.varies.any():
            raise ValueError("Every column of X is constant, so there are no correlations to explain.")
        if not self.varies.all():
            self.notes.append(f"Left out as constant: {listing(map(repr, self.names[~self.varies]), 8)}.")

        self.is_plain = self.kind == "pearson" and self._are_counts and not has_gaps
        if self.is_plain:
            # From the SVD, which can tell a singular matrix from the input's rounding.
            size = int(self.varies.sum())
            values, vectors, _ = principal_axes(
                run, data, self.moments, coordinates, min(data.shape[0], size), weights=weights
            )
            squares, vectors = (values / coordinates.gain) ** 2 / (self._mass.sum() - 1), vectors[self.varies]
            self.estimates = self.matrix = vectors * squares @ vectors.T
            self.eigenvalues = np.pad(squares, (0, size - len(squares)))
            return
        cells = data.values[:, self.varies]
        if has_gaps:
            self._count_pairs(~np.isnan(cells))
        self._under: Callable[[Floats], Floats]
        if self.kind == "polychoric":
            items = OrdinalItems(cells, weights)
            self.estimates, self._under = items.correlations(run, weights), functools.partial(items.correlations, run)
            if items.is_grouped.any():
                names = listing(map(repr, self.kept_names[items.is_grouped]))
                self.notes.append(f"The many values of {names} were grouped into at most {core.most_levels} levels.")
        else:
            standard = (coordinates.to_working(data.values) / coordinates.gain)[:, self.varies]
            if has_gaps and missing == "impute":
                self.estimates = by_likelihood(standard, self._mass)
                self._under = functools.partial(by_likelihood, standard, start=self.estimates, tolerance=1e-4)
            else:
                self.estimates, self._under = by_pairs(standard, self._mass), functools.partial(by_pairs, standard)
        self._refuse_pairs(np.isnan(self.estimates), "one of them is constant in the rows that have both")

    def _count_pairs(self, seen: Any) -> None:
        shared = weighted_product(seen, seen, np.ones(len(seen)))
        self._refuse_pairs(shared < 3, "fewer than 3 rows have both")
        masses = shared if (self._mass == 1).all() else weighted_product(seen, seen, self._mass)
        pairs = np.triu_indices(len(shared), len(shared) > 1)
        self.fewest_rows, self.n_samples = float(shared.min()), float(1 / np.mean(1 / masses[pairs]))

    def _refuse_pairs(self, is_faulty: Any, reason: str) -> None:
        if len(pairs := np.argwhere(np.triu(is_faulty, 1))):
            first, second = self.kept_names[pairs[0]]
            raise ValueError(f"{first!r} and {second!r} have no correlation: {reason}. Leave one of them out.")

    @functools.cached_property
    def matrix(self) -> Floats:
        """The estimates, smoothed if need be."""
        return smoothed(self.estimates)

    @functools.cached_property
    def eigenvalues(self) -> Floats:
        """Of `matrix`, largest first. Null ones are zero."""
        values = np.linalg.eigvalsh(self.matrix)[::-1]
        return np.where(values > _NULL_EIGENVALUE, values, 0)

    @property
    def is_regular(self) -> bool:
        return bool(self.eigenvalues.all())

    @property
    def unexplained(self) -> Floats:
        """Each column's share of variance that the others cannot explain; or a half, if they explain some in full."""
        if not self.is_regular:
            return np.full(len(self.matrix), 0.5)
        values, vectors = np.linalg.eigh(self.matrix)
        return 1 / (vectors**2 / np.maximum(values, 1e-15)).sum(axis=1)

    @property
    def cautions(self) -> list[str]:
        if self.matrix is self.estimates:
            return self.notes
        change = np.abs(self.matrix - self.estimates).max()
        return [*self.notes, f"The correlations were not positive definite, and were smoothed by up to {change:.2g}."]

    @property
    def kept_names(self) -> pd.Index:
        return self.names[self.varies]

    def require_columns(self, fewest: int) -> None:
        if (count := len(self.kept_names)) < fewest:
            raise ValueError(f"X has {count} feature(s) that vary, but at least {fewest} are needed.")

    def sampling_errors(self, count: int, random: np.random.Generator) -> list[Floats]:
        """Draws of the estimates' error, by the Bayesian bootstrap, in which no level loses all its rows."""
        mass = self._mass
        draws = (
            random.gamma(mass) if self._are_counts else mass * random.exponential(size=len(mass)) for _ in range(count)
        )
        matrices = np.array([self._under(np.maximum(weights, 1e-9 * mass)) for weights in draws])
        return list(np.nan_to_num(matrices - matrices.mean(axis=0)) * np.sqrt(count / (count - 1)))


def polychoric(
    X: MatrixLike, *, sample_weight: Any = None, frequency_weights: bool = False, n_jobs: int | None = None
) -> pd.DataFrame:
    """Correlate ordered answers as if each item cut a normal variable into its levels.

    Pearson's correlations of ratings are too low, most of all between items that are skewed in opposite directions.
    These are the two-step estimates of R's `psych::polychoric(correct = 0)`, and tetrachoric for items of two levels.

    Parameters
    ----------
    X : array or frame
        Only the order of each column's values or ordered categories counts.
        Each correlation uses the rows that have both items. A column
        of over 16 values is grouped at its quantiles, with a notice.
    sample_weight : array, optional
    frequency_weights : bool, default False
        As in `FactorAnalysis`. It matters only where a cross-table has an empty cell, which gets half a row.
    n_jobs : int, optional

    Returns
    -------
    DataFrame
        Square. A constant column is left out, and a matrix that is not positive definite is smoothed, with a notice.

    Examples
    --------
    >>> import lowdim
    >>> answers = lowdim.datasets.make_twins(5000, correlation=0.6) > [-1, 1]
    >>> round(float(answers.corr().iloc[0, 1]), 1), round(float(lowdim.polychoric(answers).iloc[0, 1]), 1)
    (0.2, 0.6)
    """
    data = as_data(encode_ordered(X), min_rows=2, dense_only="polychoric")
    with running(n_jobs) as run, serial_blas:
        found = Correlations(run, data, "polychoric", "pairwise", sample_weight, None, frequency_weights)
        for caution in found.cautions:
            notify(caution)
    return pd.DataFrame(found.matrix, found.kept_names, found.kept_names)
