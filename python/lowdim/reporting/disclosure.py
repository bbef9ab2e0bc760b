"""The one rule for confidential data: no figure rests on fewer than 5 values, or gives one that does by subtraction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._base.data import Data, Floats, Integers, as_data

FEWEST_VALUES = 5
# A sum rests on its largest terms if they make up this share of it.
_DOMINANT = 0.9


@dataclass(frozen=True)
class Disclosure:
    """Each method says what may be shown. With `fewest` = 1 that is everything."""

    fewest: int

    @property
    def shows_rows(self) -> bool:
        return self.fewest == 1

    def allows(self, counts: Any) -> Any:
        """Whether a figure may rest on this many values."""
        return (counts >= self.fewest) | self.shows_rows

    def parts(self, counts: Integers) -> Any:
        """Which of these counts may stand beside their total.

        Those that are too small take others with them until the hidden ones average `fewest`, so that their sum
        leaves each in doubt. The others are taken in their order: taking the smallest would bound them.
        """
        hidden = (counts > 0) & ~self.allows(counts)
        for place in np.flatnonzero((counts > 0) & ~hidden):
            hidden[place] = counts[hidden].sum() < self.fewest * hidden.sum()
        return ~hidden & (counts[hidden].sum() >= self.fewest * hidden.sum())

    def columns(self, data: Data, weights: Floats | None = None) -> Any:
        """Which columns of these rows may be summarized.

        Besides too few cells, that leaves out a column in which all but a few are the same, such as a rare
        diagnosis or an amount that is mostly zero. Its mean would tell of those few, as it would of one cell
        that outweighs all the others, by its value or by its row's weight.
        """
        rows, columns = data.shape
        if weights is not None and not self.shows_rows:
            if not self.allows(np.count_nonzero(weights)):
                return np.zeros(columns, bool)
            data, weights = data.take(weights > 0), weights[weights > 0]
            terms = data.values.multiply(weights[:, None]).tocsr() if data.is_sparse else data.values * weights[:, None]
            mass = np.ones((len(weights), 1)) if data.is_sparse else ~np.isnan(data.values)
            largest = np.sort(mass * weights[:, None], axis=0)[::-1]
            is_shared = largest[: self.fewest - 1].sum(axis=0) <= _DOMINANT * largest.sum(axis=0)
            return self.columns(data) & self.columns(as_data(terms)) & is_shared
        if self.shows_rows or not self.allows(rows):
            return np.full(columns, self.shows_rows)
        if data.is_sparse:
            filled = np.asarray((data.values != 0).sum(axis=0)).ravel()
            magnitudes = abs(data.values)
            is_shared = np.ravel(magnitudes.max(axis=0).toarray()) <= _DOMINANT * np.ravel(magnitudes.sum(axis=0))
            return self._is_none_or_enough(np.minimum(filled, rows - filled)) & is_shared
        blocks = gen_batches(columns, max(2**22 // rows, 1))
        return np.concatenate([self._dense_columns(data.values[:, block]) for block in blocks])

    def _dense_columns(self, values: Floats) -> Any:
        ordered, observed = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
        # A value that half the cells share is one of the two in the middle.
        middles = np.take_along_axis(ordered, np.array([np.maximum(observed - 1, 0), observed]) // 2, axis=0)
        alike = np.maximum(*((values == middle).sum(axis=0) for middle in middles))
        magnitudes = np.nan_to_num(np.abs(values))
        is_shared = magnitudes.max(axis=0) <= _DOMINANT * magnitudes.sum(axis=0, dtype=np.float64)
        return is_shared & self.allows(observed) & ((2 * alike < observed) | self._is_none_or_enough(observed - alike))

    def _is_none_or_enough(self, counts: Any) -> Any:
        return (counts == 0) | self.allows(counts)

    def squares(self, terms: Floats) -> bool:
        """Whether what rests on the squares of these may be shown: a variance, or the loadings behind scores."""
        magnitudes = np.sort(np.abs(terms), kind="stable")[::-1].astype(np.float64)
        squares = np.square(magnitudes / (magnitudes[0] or 1))
        return bool(squares[: self.fewest - 1].sum() <= _DOMINANT * squares.sum())

    @staticmethod
    def without_count(means: Floats, deviations: Floats, count: int) -> Floats:
        """Means of a hidden number of rows. The digits of a mean of whole numbers would give that number away."""
        step = 10 ** np.ceil(np.log10(np.where(deviations > 0, 3 * deviations / count, 1)))
        return np.where(deviations > 0, np.round(means / step) * step, means)

    def histogram(self, points: Floats, bins: int) -> tuple[Integers, Floats, Floats]:
        """Counts of points in the plane, and the edges along each axis.

        Counts are rounded down, so that they do not add up to the total. The edges are round numbers around all but
        the outermost points.
        """
        low, high = np.sort(points, axis=0)[[self.fewest - 1, -self.fewest]].astype(np.float64)
        step = np.ldexp(1.0, np.frexp(np.where(high > low, high - low, 1))[1] - 2)
        limits = np.column_stack([np.floor(low / step), np.floor(high / step) + 1]) * step[:, None]
        counts, across, up = np.histogram2d(points[:, 0], points[:, 1], bins, limits)
        return (counts // self.fewest * self.fewest).astype(int), across, up
