"""The model behind all imputation: a few factors of the standardized columns, plus noise.

In units of each column's noise, that is probabilistic PCA (Tipping and Bishop, 1999). It is fitted by EM: each round
fills the missing cells with their expectations, and adds their residual covariance to the scatter. Without that term,
filled cells would lie on the factors and make them look stronger than they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.arguments import sample_rows
from .._base.axes import principal_axes
from .._base.blas import serial_blas
from .._base.coordinates import Coordinates, column_scale
from .._base.data import Data, Floats
from .._base.missing import column_moments, fill_gaps, incomplete_rows, paired_share
from .._base.stored import fields
from .._native import core

MOST_COMPONENTS = 30
# A few more, which let subspace iteration keep up with the changing table.
_DIRECTIONS = 36
# Indicators and budget shares add up exactly, which would leave no noise and a singular system.
_LEAST_NOISE = 1e-6
# A column's noise is pulled toward the typical one as if by this many rows, and kept above this share of it.
_PRIOR_ROWS, _LEAST_SHARE = 30, 0.1
# In standard deviations: far below the sampling error of any filled cell.
_TOLERANCE = 1e-3
_FIRST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class LowRankModel:
    coordinates: Coordinates
    loadings: Floats
    """The covariance in working coordinates is loadings @ loadings.T + noise * I."""
    noise: float

    _stored = fields("coordinates", "loadings", "noise")

    def fill(self, run: core.Runner, data: Data) -> Data:
        """With each missing cell's expectation, given its row's other cells."""

        def expectations(cells: Floats) -> Floats:
            working = self.coordinates.to_working(cells)
            return self.coordinates.to_input(core.fill_expected(run, working, self.loadings, self.noise))

        return fill_gaps(data, expectations)

    def draw(
        self,
        run: core.Runner,
        data: Data,
        standard_noise: Callable[[Floats, int], Floats],
        damping: Floats | None = None,
    ) -> Data:
        """With the residual added. `standard_noise(rows, count)` gives each row that many values of variance 1.

        For a row s simulated from the model, s + E[x - s | the observed cells] is a draw of x given those cells.
        """
        columns, rank = self.loadings.shape

        def draws(cells: Floats) -> Floats:
            working = self.coordinates.to_working(cells)
            noise = standard_noise(working, rank + columns)
            simulated = times(run, noise[:, :rank], self.loadings.T) + np.sqrt(self.noise) * noise[:, rank:]
            drawn = simulated + core.fill_expected(run, working - simulated, self.loadings, self.noise)
            if damping is not None and (damping < 1).any():
                drawn += (1 - damping) * (core.fill_expected(run, working, self.loadings, self.noise) - drawn)
            return self.coordinates.to_input(drawn)

        return fill_gaps(data, draws)

    def draw_at_random(self, run: core.Runner, data: Data, seed: Any) -> Data:
        random = np.random.default_rng(seed)
        return self.draw(run, data, lambda rows, count: random.normal(size=(len(rows), count)))

    def residual_scatter(
        self, run: core.Runner, data: Data, weights: Floats | None, factor: Floats, directions: Floats
    ) -> tuple[Floats, Floats]:
        """What the scatter of `fill` lacks, in columns times `factor`: its diagonal, and it times `directions`."""
        rows, own = incomplete_rows(data), self.coordinates.factor
        ratio = np.divide(factor, own, out=np.zeros_like(own), where=own > 0)[:, None]
        diagonal, product = core.residual_scatter(
            run,
            data.values[rows],
            None if weights is None else weights[rows],
            self.loadings,
            self.noise,
            ratio * directions,
        )
        return diagonal * ratio.ravel() ** 2, product * ratio


def times(run: core.Runner, rows: Floats, matrix: Floats) -> Floats:
    """rows @ matrix, each row independently of its batch."""
    return core.project(run, core.Rows(core.dense_matrix(np.ascontiguousarray(rows))), matrix, 1.0)


def _noise_levels(variances: Floats, total: float, rows: float, columns: int) -> Floats:
    """The noise variance at each rank k, whose residual has (n - 1 - k)(d - k) degrees of freedom."""
    ranks = np.arange(len(variances))
    residuals = total - np.cumsum(variances) + variances
    return np.clip(
        residuals * rows / np.maximum((rows - 1 - ranks) * (columns - ranks), 1), _LEAST_NOISE, total / columns
    )


def _supported_rank(variances: Floats, noise: Floats, rows: float, columns: int) -> int:
    """How many leading components exceed what the noise beneath them would give (Marchenko and Pastur, 1967)."""
    edges = noise * (1 + np.sqrt(np.maximum(columns - np.arange(len(noise)), 0) / rows)) ** 2
    return int(np.cumprod(variances > edges).sum())


def _column_noise(residuals: Floats, rows: float, varies: Any) -> tuple[float, Floats]:
    """The typical noise variance, and each column's over it."""
    residuals = np.clip(residuals, _LEAST_NOISE, 1)
    typical = float(residuals[varies].mean())
    steadied = (rows * residuals / typical + _PRIOR_ROWS) / (rows + _PRIOR_ROWS)
    return typical, np.where(varies, np.maximum(steadied, _LEAST_SHARE), 1)


def _fit_to_sample(
    run: core.Runner, data: Data, weights: Floats | None, rounds: int, deviations: Floats
) -> LowRankModel | None:
    """A start that leaves only a few rounds for all the rows. None if the sample shows too little of some column."""
    rows = sample_rows(data.shape[0], _FIRST_ROWS, 0)
    sample = data.take(rows)
    if (np.count_nonzero(~np.isnan(sample.values), axis=0) < _FIRST_ROWS / 10).any():
        return None
    start = fit_low_rank(run, sample, None if weights is None else weights[rows] / weights[rows].mean(), rounds)
    # A rare level may be constant in the sample. It then starts as noise alone.
    scale = np.where(np.isinf(start.coordinates.scale), deviations / np.sqrt(start.noise), start.coordinates.scale)
    return replace(start, coordinates=replace(start.coordinates, scale=scale))


def fit_low_rank(
    run: core.Runner, data: Data, weights: Floats | None, rounds: int = 40, start: LowRankModel | None = None
) -> LowRankModel:
    """Iterate until the filled cells stand still, for at most this many `rounds`. `start` is a fit to the same rows."""
    moments, totals = column_moments(run, data, weights)
    deviations, (rows, columns) = column_scale(moments, totals, True), data.shape
    varies, mass = np.isfinite(deviations), np.ones(rows) if weights is None else weights
    varying, total_weight = int(varies.sum()), float(mass.sum())
    model = LowRankModel(Coordinates(moments.mean, deviations, 1.0), np.zeros((columns, 1)), 1.0)
    # Weights count rows, but survey weights in the thousands hold no more evidence for that.
    count = float(np.clip(total_weight, rows, 10 * rows))
    paired = count * paired_share(data, weights)
    if (most := min(MOST_COMPONENTS, rows - 2, varying - 1)) < 1:
        return model

    if start is None and rows > 2 * _FIRST_ROWS and len(incomplete_rows(data)):
        start = _fit_to_sample(run, data, weights, rounds, deviations)
        rounds = rounds if start is None else max(rounds // 8, 1)
    model = start or model
    gaps, filled = np.nonzero(np.isnan(data.values)), model.fill(run, data)
    shares: Floats = np.square(np.divide(model.coordinates.scale, deviations, out=np.ones(columns), where=varies))
    basis: Any = np.eye(columns) if columns <= _DIRECTIONS else None
    for _ in range(rounds):
        moments = filled.moments(run, weights)
        coordinates = Coordinates(moments.mean, deviations * np.sqrt(shares), 1.0)
        if basis is None:
            basis = principal_axes(run, filled, moments, coordinates, min(_DIRECTIONS, rows), weights=weights).vectors

        # The expected covariance: its diagonal, and its product with the basis.
        diagonal, image = model.residual_scatter(run, data, weights, coordinates.factor, basis)
        working = coordinates.rows(filled)
        image += core.back_project(run, working, mass[:, None] * core.project(run, working, basis, 1.0))
        diagonal = np.square(moments.deviation * coordinates.factor) + diagonal / total_weight
        with serial_blas:
            variances, rotation = (part[..., ::-1] for part in np.linalg.eigh(basis.T @ image / total_weight))
            vectors = basis @ rotation

        # Gaps weaken a component until it is in the model, so the model holds one more than is supported.
        noise = _noise_levels(variances[: most + 1], float(diagonal.sum()), count, varying)
        rank = min(_supported_rank(variances[:most], noise[:most], paired, varying) + 1, most)
        # In a wide table, noise alone gives components d / n times its variance.
        signal = np.maximum(variances[:rank] - noise[rank] * max(varying / (count - 1), 1), 0)
        loadings = vectors[:, :rank] * np.sqrt(signal)
        typical, new_shares = _column_noise(shares * (diagonal - np.square(loadings).sum(axis=1)), count, varies)
        to_new_units, shares = np.sqrt(shares / new_shares)[:, None], new_shares
        model = LowRankModel(
            Coordinates(moments.mean, deviations * np.sqrt(shares), 1.0), loadings * to_new_units, typical
        )
        if basis.shape[1] < columns:
            with serial_blas:
                basis = np.linalg.qr(image @ rotation * to_new_units)[0]

        previous, filled = filled, model.fill(run, data)
        change = (filled.values[gaps] - previous.values[gaps]) / deviations[gaps[1]]
        if (mass[gaps[0]] * change**2).sum() <= mass[gaps[0]].sum() * _TOLERANCE**2:
            break
    return model
