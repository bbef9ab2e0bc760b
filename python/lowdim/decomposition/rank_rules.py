"""Rules for the number of components. Every sequential rule stops at its first failure."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from .._base.arguments import sample_rows
from .._base.axes import component_coordinates, principal_axes, working_spread
from .._base.blas import serial_blas
from .._base.data import Data, Floats, has_dates
from .._base.memory import require_memory
from .._base.missing import paired_share
from .._base.running import checkpoint, parallel_map
from .._native import core
from ..preparation.low_rank import LowRankModel
from .difficulty import are_items, without_difficulty
from .factor_count import FactorCount, count_factors

RULES = (
    "factors",
    "detectable",
    "variance",
    "kaiser",
    "broken-stick",
    "parallel",
    "cv",
    "bai-ng-1",
    "bai-ng-2",
    "bai-ng-3",
)


def leading_run(passes: Any) -> int:
    """How many pass before the first that fails."""
    return int(np.cumprod(passes).sum())


def broken_stick(pieces: int) -> Floats:
    """The expected shares of a stick broken at random, longest first."""
    return np.cumsum(1 / np.arange(pieces, 0, -1))[::-1] / pieces


def bai_ng_criteria(residuals: Floats, rows: int, columns: int) -> Floats:
    """IC_p1 to IC_p3 of Bai and Ng (2002) as rows, from the shares of variance that ranks 0, 1, ... leave."""
    smaller, ratio = min(rows, columns), (rows + columns) / (rows * columns)
    penalties = [-ratio * np.log(ratio), ratio * np.log(smaller), np.log(smaller) / smaller]
    return np.log(np.maximum(residuals, 1e-300)) + np.outer(penalties, np.arange(len(residuals)))


def minka_rank(variances: Floats, rows: float) -> int:
    """The rank from 1 up with most evidence under probabilistic PCA, by Laplace's approximation (Minka, 2000)."""
    size, real = len(variances), int(np.count_nonzero(variances))
    if real < size or size < 2:
        return max(real, 1)
    values, ranks = variances / variances[0], np.arange(1, size)
    noise, free = np.cumsum(values[::-1])[::-1][1:] / (size - ranks), size * ranks - ranks * (ranks + 1) / 2
    halves = (size - ranks + 1) / 2
    prior = np.cumsum(gammaln(halves) - halves * np.log(np.pi) - np.log(2))
    likelihood = -rows / 2 * (np.cumsum(np.log(values))[:-1] + (size - ranks) * np.log(noise))

    def logs(differences: Floats) -> float:
        return float(np.log(np.maximum(differences, 1e-300)).sum())

    # The Hessian has a term for each kept value with each later one, which counts as noise if it is not kept.
    gaps = np.cumsum([logs(values[i] - values[i + 1 :]) + logs(1 / values[i] - 1 / values[:i]) for i in ranks - 1])
    to_noise = [(size - rank) * logs(1 / noise[rank - 1] - 1 / values[:rank]) for rank in ranks]
    hessian = gaps + to_noise + free * np.log(rows)
    evidence = prior + likelihood + (free + ranks) / 2 * np.log(2 * np.pi) - hessian / 2 - ranks / 2 * np.log(rows)
    return int(ranks[evidence.argmax()])


def replicates_for(data: Data, fewest: int, most: int) -> int:
    """A number of decompositions that takes a few seconds, set by the table's size and never by the clock."""
    order = min(data.shape)
    return int(np.clip(5e10 / (order * data.shape[0] * data.shape[1] + 3 * order**3), fewest, most))


def held_out_errors(table: Floats, held_out: Any, most: int, refills: int = 30) -> Floats:
    """The mean squared error on the held-out cells at ranks 0 to `most`.

    They start at their columns' means, and are refilled from each fit until they settle. One fill alone
    overstates the error, and picks too few components; `refills=1` is that textbook form.
    """
    truth = table[held_out]
    means = (table * ~held_out).sum(axis=0) / np.maximum((~held_out).sum(axis=0), 1)
    filled = np.where(held_out, means, table)
    errors = [np.square(filled[held_out] - truth).mean()]
    small = min(table.shape) <= 24
    basis = np.linalg.svd(filled, full_matrices=False)[2][: most + 4].T
    for rank in range(1, most + 1):
        for _ in range(refills):
            checkpoint()
            fitted = (filled @ basis[:, :rank] @ basis[:, :rank].T)[held_out]
            if refills == 1:
                break
            change = np.square(fitted - filled[held_out]).mean()
            filled[held_out] = fitted
            # The table changes little, so one step of subspace iteration keeps up with it.
            left = filled if small else np.linalg.qr(filled @ basis)[0].T @ filled
            basis = np.linalg.svd(left, full_matrices=False)[2][: most + 4].T
            if change < 1e-3 * errors[-1]:
                break
        errors.append(np.square(fitted - truth).mean())
    return np.array(errors)


class RankEvidence:
    """What the rules need to know of one dense table, each part computed when first asked for.

    `imputer` fills any gaps, with their residuals.
    """

    def __init__(
        self,
        run: core.Runner,
        data: Data,
        *,
        scale: bool,
        seed: int,
        n_jobs: int | None,
        max_rank: int | None = None,
        share: float = 0.8,
        n_permutations: int | None = None,
        imputer: LowRankModel | None = None,
        series: bool | None = None,
    ) -> None:
        self._series = series
        self._observed, self._paired = data, 1.0 if imputer is None else paired_share(data)
        data = data if imputer is None else imputer.draw_at_random(run, data, seed)
        self._run, self._data, self._seed, self._n_jobs, self._share = run, data, seed, n_jobs, share
        self._scale, moments = scale, data.moments(run)
        self._coordinates = component_coordinates(moments, data.shape[0], True, scale)
        self._varying = working_spread(moments, self._coordinates) > 0
        self.rows, self.columns = data.shape[0], int(self._varying.sum())
        if self.columns == 0:
            raise ValueError("Every column of X is constant, so there are no components to count.")
        self.count = min(self.rows - 1, self.columns)
        self.max_rank = min(self.count - 1, max_rank or 15)
        # Near full rank the residual vanishes, and the Bai-Ng criteria would always choose the largest.
        self._bai_ng_rank = min(self.count - 1, max_rank or min(15, self.count // 2))
        self.n_permutations = n_permutations or replicates_for(data, 40, 1000)
        self._squares = principal_axes(run, data, moments, self._coordinates, self.count).values ** 2
        self.shares = self._squares / self._squares.sum()

    def _variances(self, squares: Floats) -> Floats:
        return squares / (self.rows - 1) / self._coordinates.gain / self._coordinates.gain

    @property
    def eigenvalues(self) -> Floats:
        return self._variances(self._squares)

    @functools.cached_property
    def _null_squares(self) -> Floats:
        needed = 32 * self._data.values.size + 24 * self.n_permutations * min(self._data.shape)
        require_memory(needed, "Parallel analysis", "Use a sample of the rows, or lower n_permutations.")
        # Imputed cells repeat the chance correlations of the observed ones, which are those of fewer rows.
        count = max(round(self._paired * self.rows), min(self.rows, 3))
        rows = self._data if count == self.rows else self._data.take(sample_rows(self.rows, count, self._seed))
        with serial_blas:
            squares = core.permuted_spectra(self._run, self._coordinates.rows(rows), self.n_permutations, self._seed)
        if count < self.rows:
            squares *= self._squares.sum() / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        return np.pad(squares, ((0, 0), (0, max(self.count - squares.shape[1], 0))), mode="edge")

    def null_quantile(self, level: float) -> Floats:
        return self._variances(np.quantile(self._null_squares[:, : self.count], level, axis=0))

    @functools.cached_property
    def cross_validation(self) -> pd.DataFrame:
        """Errors are shares of the mean variance of a cell."""
        require_memory(80 * self._data.values.size, "Cross-validating the rank", "Use a sample of the rows.")
        table = self._coordinates.to_working(self._data.values)[:, self._varying]
        table /= np.sqrt(np.square(table).sum() / (self.rows - 1) / self.columns)
        parts = min(10, table.size)
        folds = np.random.default_rng(self._seed).permutation(table.size).reshape(table.shape) % parts
        # In a large table, a few of the folds already hold enough cells.
        count = parts if table.size < 10**5 else 4

        def fold_errors(_: object, fold: int) -> Floats:
            return held_out_errors(table, folds == fold, self.max_rank)

        errors = np.array(parallel_map(fold_errors, range(count), self._n_jobs, "Cross-validation"))
        columns = {"mse": errors.mean(axis=0), "se": errors.std(axis=0, ddof=1) / np.sqrt(count)}
        return pd.DataFrame(columns).rename_axis("rank")

    @functools.cached_property
    def bai_ng(self) -> pd.DataFrame:
        residuals = np.cumsum(self.shares[::-1])[::-1][: self._bai_ng_rank + 1]
        criteria = bai_ng_criteria(residuals, self.rows, self.columns)
        return pd.DataFrame(criteria.T, columns=["bai-ng-1", "bai-ng-2", "bai-ng-3"]).rename_axis("rank")

    @functools.cached_property
    def factors(self) -> FactorCount:
        require_memory(80 * self._data.values.size, "Counting the factors", "Use a sample of the rows.")
        is_dated = has_dates(self._data)
        order: Any = self._data.row_names.argsort(kind="stable") if is_dated else slice(None)
        if self._series is False:
            order = np.random.default_rng(self._seed).permutation(self.rows)
        table = self._coordinates.to_working(self._data.values[order])[:, self._varying]
        of_items = are_items(cells := self._observed.values[:, self._varying])
        count = functools.partial(
            count_factors,
            of_items=of_items,
            scale=self._scale,
            is_dated=is_dated if self._series is None else self._series,
            paired=self._paired,
            seed=self._seed,
            n_jobs=self._n_jobs,
        )
        found = count(table)
        if found.detectable < 2 or found.is_trending or not of_items:
            return found
        with serial_blas:
            latent = count(without_difficulty(self._run, cells, table))
        # Polychoric correlations are the noisier, so they may take factors away but add none.
        best = min(found.interpretable, max(latent.interpretable, 1))
        return FactorCount(max(min(found.detectable, latent.detectable), best), best, False, found.interpretable - best)

    def rank(self, rule: str) -> int:
        if rule in ("factors", "detectable"):
            return self.factors.interpretable if rule == "factors" else self.factors.detectable
        if rule == "variance":
            return min(leading_run(np.cumsum(self.shares) < self._share - 1e-12) + 1, self.count)
        if rule == "kaiser":
            return leading_run(self.shares * self.columns > 1 + 1e-12)
        if rule == "broken-stick":
            return leading_run(self.shares > broken_stick(self.count) + 1e-12)
        if rule == "parallel":
            return leading_run(
                self._squares > np.quantile(self._null_squares[:, : self.count], 0.95, axis=0) * (1 + 1e-12)
            )
        if rule == "cv":
            errors = self.cross_validation
            best = errors.loc[errors["mse"].idxmin()]
            return leading_run(errors["mse"] > best["mse"] + best["se"])
        return int(self.bai_ng["bai-ng-2" if rule == "bai-ng" else rule].idxmin())
