"""How a group of rows differs from all of them (Lebart, Morineau and Piron's valeurs-tests)."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special, stats
from sklearn.utils import gen_batches

from .._base.data import Data, Floats, Integers, as_data
from .._base.missing import column_moments
from .._base.running import checkpoint
from .._native import core


class RowWeights(NamedTuple):
    values: Floats | None = None
    """Positive. None stands for all ones."""
    are_frequencies: bool = False

    def get_powers(self, rows: Integers) -> Floats:
        """Return the weights of `rows` and their squares. A frequency stands for that many rows of weight 1."""
        if self.values is None:
            return np.ones((2, len(rows)))
        return self.values[rows] ** np.array([[1], [1 if self.are_frequencies else 2]])

    @property
    def has_exact_counts(self) -> bool:
        return self.values is None or (self.are_frequencies and not (self.values % 1).any())


def level_tests(counts: Floats, totals: Floats, drawn: float, population: float) -> Floats:
    """The normal deviates of two-sided hypergeometric mid-p-values, which stay finite far into the tail."""
    # A deficit of a level is an excess of the others.
    is_excess = counts * population >= totals * drawn
    counts, totals = np.where(is_excess, counts, drawn - counts), np.where(is_excess, totals, population - totals)
    with np.errstate(all="ignore"):
        log_mass = stats.hypergeom.logpmf(counts, population, totals, drawn)
        # The tail over the mass. Each term is the last times a falling ratio.
        term, tail, count = np.ones(len(counts)), np.full(len(counts), 0.5), counts.astype(np.float64)
        while (term > 1e-17).any():
            term *= (totals - count) * (drawn - count) / ((count + 1) * (population - totals - drawn + count + 1))
            tail, count = tail + term, count + 1
        log_tail = log_mass + np.log(tail)
    return np.where(drawn > 0, np.where(is_excess, -1, 1) * special.ndtri_exp(np.minimum(log_tail, 0)), 0) + 0.0


def _compute_variance_factors(group: Floats, overall: Floats) -> Floats:
    """Return the variance of a random group's sum of weighted deviations, in units of the column's variance.

    `group` and `overall` each hold the sum of the weights and the sum of their squares. For m of n equal weights,
    the result is m (n - m) / (n - 1).
    """
    share = group[0] / overall[0]
    squares = group[1] * (1 - share) ** 2 + (overall[1] - group[1]) * share**2
    effective_size = overall[0] ** 2 / overall[1]
    factors = squares * effective_size / np.where(effective_size > 1, effective_size - 1, 1)
    return np.where((factors > 0) & (share < 1 - 1e-12), factors, np.inf)


class _Measurements:
    def __init__(self, run: core.Runner, data: Data, weights: RowWeights) -> None:
        self.data, self._weights = data, weights
        moments = column_moments(run, data, weights.values)[0]
        self.mean, self.deviation = moments.mean, np.where(moments.deviation > 0, moments.deviation, np.inf)
        sums = self._sums(np.arange(data.shape[0]))
        self._overall_weights, self.present = sums[2:], sums[1] / sums[2]
        self.is_of_counts = (
            self.present.mean() < 0.5 and not (data.values.data if data.is_sparse else data.values).min(initial=0) < 0
        )

    def _blocks(self, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
        for block in gen_batches(len(rows), max(2**20 // self.data.shape[1], 1)):
            checkpoint()
            yield rows[block], self.data.values[rows[block]].astype(np.float64, copy=False)

    def _sums(self, rows: Integers) -> Floats:
        """Return four sums for each column: of its weighted deviations from the mean, of the weights of its non-zero
        cells, and of the weights and squared weights of its observed cells.
        """
        width = self.data.shape[1]
        if self.data.is_sparse:
            part, (weights, squares) = self.data.values[rows], self._weights.get_powers(rows)
            cell_weights = 1 if self._weights.values is None else weights.repeat(np.diff(part.indptr))
            sums, present = (
                np.bincount(part.indices, cells * cell_weights, width) for cells in (part.data, part.data != 0)
            )
            totals = np.outer([weights.sum(), squares.sum()], np.ones(width))
            return np.array([sums - weights.sum() * self.mean, present, *totals])
        totals = np.zeros((4, width))
        for block, cells in self._blocks(rows):
            weights, squares = self._weights.get_powers(block)
            is_observed = cells == cells
            terms = np.where(is_observed, cells - self.mean, 0), np.abs(cells) > 0, is_observed
            totals[:3] += [np.einsum("i,ij->j", weights, term) for term in terms]
            totals[3] += np.einsum("i,ij->j", squares, is_observed)
        return totals

    def contrast(self, rows: Integers) -> Floats:
        """The v-tests, the means and the shares present."""
        sums = self._sums(rows)
        tests = sums[0] / self.deviation / np.sqrt(_compute_variance_factors(sums[2:], self._overall_weights))
        observed = np.where(sums[2] > 0, sums[2], np.nan)
        return np.array([tests, self.mean + sums[0] / observed, sums[1] / observed])

    def squares(self, rows: Integers, centre: Floats) -> Floats:
        """To the centre, in standard deviations. Counts are compared by their directions."""
        if not (self.is_of_counts or self.data.is_sparse):
            squares = (np.square((cells - centre) / self.deviation) for _, cells in self._blocks(rows))
            # A missing cell is as far off as a random one.
            return np.concatenate([np.nan_to_num(part, nan=1).sum(axis=1) for part in squares])
        cells, centre = self.data.values[rows].astype(np.float64), np.nan_to_num(centre)
        cells = sparse.csr_array(cells) if self.data.is_sparse else np.nan_to_num(cells)
        unit = (np.abs(centre).max() or 1) if self.is_of_counts else self.deviation
        cells, centre = cells * (1 / unit), centre / unit
        own, products, length = (cells * cells).sum(axis=1), (cells * centre).sum(axis=1), np.square(centre).sum()
        if self.is_of_counts:
            return np.maximum(2 - 2 * products / np.maximum(np.sqrt(own * length), 1e-300), 0)
        return np.maximum(own - 2 * products + length, 0)


class _Category:
    def __init__(self, cells: pd.Series, weights: RowWeights) -> None:
        self.codes, self.levels = pd.factorize(cells.astype(object) if cells.dtype != "category" else cells)
        self._weights, self._has_exact_counts = weights, weights.has_exact_counts
        self._totals = self._sum_weights(np.arange(len(cells)))
        self.mean = self.present = self._totals[0] / self._totals[0].sum()

    def _sum_weights(self, rows: Integers) -> Floats:
        """Return each level's sum of weights, and its sum of squared weights."""
        powers = self._weights.get_powers(rows)
        return np.array([np.bincount(self.codes[rows] + 1, power, len(self.levels) + 1)[1:] for power in powers])

    def contrast(self, rows: Integers) -> Floats:
        sums = self._sum_weights(rows)
        counts, size = sums[0], float(sums[0].sum())
        if self._has_exact_counts:
            tests = level_tests(counts, self._totals[0], size, float(self._totals[0].sum()))
        else:
            variances = self.mean * (1 - self.mean)
            factor = _compute_variance_factors(sums.sum(axis=1), self._totals.sum(axis=1))
            tests = (counts - size * self.mean) / np.sqrt(np.where(variances > 0, variances, np.inf) * factor)
        shares = counts / (size or np.nan)
        return np.array([tests, shares, shares])

    def squares(self, rows: Integers, centre: Floats) -> Floats:
        """Each indicator is divided by the root of its share, as in FAMD."""
        centre = np.nan_to_num(centre)
        of_levels = (centre**2 / self.mean).sum() + (1 - 2 * centre) / self.mean
        return np.append(of_levels, 1)[self.codes[rows]]


class Contrasts:
    """A *trait* is a measurement, or a level of a category."""

    def __init__(self, run: core.Runner, data: Data | None, categories: list[pd.Series], weights: RowWeights) -> None:
        self.unobserved: list[Any] = []
        if data is not None and not data.is_sparse and (is_empty := np.isnan(np.fmax.reduce(data.values))).any():
            self.unobserved = list(data.column_names[is_empty])
            kept = pd.DataFrame(data.values[:, ~is_empty], data.index, data.column_names[~is_empty])
            data = as_data(kept) if len(kept.columns) or not categories else None
        measured = [] if data is None else [_Measurements(run, data, weights)]
        labelled = [_Category(cells, weights) for cells in categories]
        self._parts: list[_Measurements | _Category] = [*measured, *labelled]
        self.is_of_counts = any(part.is_of_counts for part in measured)
        traits = [(name, None) for part in measured for name in part.data.column_names]
        traits += [
            (cells.name, level) for cells, part in zip(categories, labelled, strict=True) for level in part.levels
        ]
        self.traits = pd.DataFrame(traits, columns=["column", "level"], dtype=object)
        self._mean = np.concatenate([part.mean for part in self._parts])
        self._present = np.concatenate([part.present for part in self._parts])

    def describe(self, rows: Integers, most: int, typical_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The group's `most` telling traits, and its most typical rows."""
        checkpoint()
        contrasts = [part.contrast(rows) for part in self._parts]
        tests, means, present = np.hstack(contrasts)
        kept = np.sort(np.argsort(-np.abs(tests), kind="stable")[:most]) if most < len(tests) else np.arange(len(tests))
        kept = kept[np.argsort(-tests[kept], kind="stable")]
        lines = self.traits.iloc[kept].assign(
            v_test=tests[kept],
            p_value=2 * special.ndtr(-np.abs(tests[kept])),
            mean=means[kept],
            overall_mean=self._mean[kept],
            present=present[kept],
            overall_present=self._present[kept],
        )
        # Beside counts, whose distances are at most 2, categories would decide alone.
        compared = self._parts[:1] if self.is_of_counts else self._parts
        squares = reduce(
            np.add, (part.squares(rows, found[1]) for part, found in zip(compared, contrasts, strict=False))
        )
        nearest = np.argsort(squares, kind="stable")[:typical_count]
        return lines, pd.DataFrame({"position": rows[nearest], "distance": np.sqrt(np.maximum(squares[nearest], 0))})
