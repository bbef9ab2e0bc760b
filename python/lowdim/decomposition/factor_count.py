"""How many common factors a table has, when its rows may be unequal, heavy-tailed or a series."""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from .._base.blas import serial_blas
from .._base.data import Floats
from .._base.running import checkpoint, parallel_map
from .._base.series import autocorrelations, is_series, is_trending, memories

# No column's own variance is taken as less than this share of its whole.
_LEAST_UNIQUENESS = 1e-8
# The threshold is this many standard deviations above the mean of the tables with flipped signs.
_MARGIN = 3.0


class FactorCount(NamedTuple):
    detectable: int
    """Those that explain correlations beyond chance, however slight."""
    interpretable: int
    """Up to the last of those that is large or set off by a gap."""
    is_trending: bool
    """If so, the counts are those of the changes."""
    of_difficulty: int = 0
    """How many more would be interpretable, but come only from the unequal skew of ordinal items."""


def _common_memory(table: Floats) -> float:
    """The median column's, or 0 if that could be chance."""
    found = memories(table)
    if len(table) < 12 or len(found) == 0:
        return 0.0
    memory = min(float(np.median(found)), 0.99)
    return memory if abs(memory) > 4 * np.sqrt(2 / len(table) / min(len(found), 25)) else 0.0


def _filtered(table: Floats, memory: float) -> Floats:
    """One filter for all columns. A filter for each would split every factor into itself and its lag."""
    filtered = table[1:] - memory * table[:-1] if memory > 0 else table
    return filtered[:, filtered.std(axis=0) > 1e-9 * table.std(axis=0)]


def _with_equal_rows(table: Floats) -> Floats:
    """Shrink the longest quarter of the rows to the length of the next, which keeps the direction of each."""
    weights = np.ones(len(table))
    for _ in range(4):
        centred = table - weights**2 @ table / (weights @ weights)
        deviations = np.sqrt(np.square(weights) @ np.square(centred))
        lengths = np.linalg.norm(centred / np.where(deviations > 0, deviations, np.inf), axis=1)
        # Most rows may be all but alike, as in a table of rare flags, and are then no measure for the others.
        limit = max(np.quantile(lengths, 0.75), np.quantile(lengths, 0.97) / 2.5)
        weights = limit / np.maximum(lengths, limit) if limit > 0 else weights
    return centred * weights[:, None]


def _gram(table: Floats) -> Floats:
    return table @ table.T if len(table) < table.shape[1] else table.T @ table


def _beyond(table: Floats, rank: int) -> Floats:
    """What the first components of the standardized columns leave of the first 5,000 rows."""
    centred = table[:5000] - table[:5000].mean(axis=0)
    standard = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    vectors = np.linalg.eigh(_gram(standard))[1][:, -rank:]
    is_wide = len(standard) < standard.shape[1]
    return standard - (vectors @ (vectors.T @ standard) if is_wide else standard @ vectors @ vectors.T)


def _has_seasonal_noise(table: Floats) -> bool:
    """Whether the changes recur at some lag of up to a year of weeks, in what the first components leave."""
    table = table[:1000, :60]
    if len(table) < 40 or table.shape[1] < 3:
        return False
    steps = np.diff(_beyond(table, min(table.shape) // 3), axis=0)
    found = max(np.median(autocorrelations(steps, lag)) for lag in range(2, min(len(table) // 5, 53)))
    return bool(found > max(0.15, 7 / np.sqrt(steps.size)))


class _FactorModel:
    """Columns divided by the roots of their uniquenesses, so that what no factor explains has equal variance."""

    def __init__(self, table: Floats) -> None:
        self._standard = table / np.linalg.norm(table, axis=0)
        self._is_wide = len(table) < table.shape[1]
        self._correlations = None if self._is_wide else _gram(self._standard)
        self._uniquenesses = np.ones(table.shape[1])

    def fit(self, rank: int) -> tuple[Floats, Floats]:
        """The eigenvalues beyond `rank`, and the residuals. The fixed point is that of maximum likelihood."""
        for _ in range(int(np.clip(3e8 / min(self._standard.shape) ** 3, 3, 60))):
            checkpoint()
            roots = np.sqrt(self._uniquenesses)
            gram = (
                _gram(self._standard / roots)
                if self._correlations is None
                else self._correlations / np.outer(roots, roots)
            )
            values, vectors = (part[..., ::-1] for part in np.linalg.eigh(gram))
            axes = vectors[:, :rank]
            if self._is_wide:
                axes = (self._standard / roots).T @ axes / np.sqrt(values[:rank])
            unexplained = 1 - self._uniquenesses * (np.square(axes) @ values[:rank])
            revised = np.clip(unexplained / np.maximum(1 - np.square(axes).sum(axis=1), 1e-9), _LEAST_UNIQUENESS, 1)
            change, self._uniquenesses = np.abs(np.log(revised / self._uniquenesses)).max(), revised
            if change < 0.003:
                break
        scaled = self._standard / roots
        return np.maximum(values[rank:], 0), scaled - scaled @ axes @ axes.T


def _chance_share(residuals: Floats, seed: list[int], n_jobs: int | None) -> float:
    """The share that the first component will hardly reach once the cells' signs are flipped at random.

    Flipping keeps the variance of every row and column (Hong, Sheng and Dobriban, 2020).
    """
    if _common_memory(residuals) or is_series(residuals) or _has_seasonal_noise(residuals):
        # The filter leaves some memory, and more in some columns. As cosine waves, that is one more unequal variance.
        residuals = fft.dct(residuals, axis=0, norm="ortho")
    residuals = (residuals / np.maximum(np.linalg.norm(residuals, axis=0), 1e-300)).astype(np.float32)
    order = min(residuals.shape)

    def first(_: object, draw: int) -> float:
        signs = np.random.default_rng([*seed, draw]).integers(2, size=residuals.shape, dtype=np.int8) * 2 - 1
        return float(linalg.eigvalsh(_gram(residuals * signs), subset_by_index=[order - 1, order - 1])[0])

    draws = int(np.clip(2e9 / (residuals.size * (order + 100)), 6, 40))
    shares = np.array(parallel_map(first, range(draws), n_jobs, "Flipping signs")) / residuals.shape[1]
    return float(shares.mean() + _MARGIN * shares.std(ddof=1))


def _edge(rows: float, columns: int) -> float:
    """The share of the first component of noise, after Marchenko and Pastur."""
    return float((rows**-0.5 + columns**-0.5) ** 2)


def _detectable(table: Floats, paired: float, seed: int, n_jobs: int | None) -> int:
    """Add factors while what is left beats chance. Taking out the strong ones stops them hiding the weak."""
    (rows, columns), model, rank = table.shape, _FactorModel(table), 0
    most = min(rows - 2, columns - 1)
    while rank < most:
        values, residuals = model.fit(rank)
        if values.sum() < 1e-4:
            break
        # Flipping spreads over all the cells a variance that lay in fewer dimensions, and in fewer observed rows.
        threshold = (
            _chance_share(residuals, [seed, rank], n_jobs)
            * _edge(max((rows - 1 - rank) * paired, 1), columns - rank)
            / _edge(rows, columns)
        )
        if not (above := int(np.count_nonzero(values > threshold * values.sum()))):
            break
        rank = min(rank + above, most)
    return rank


def _interpretable(values: Floats, detectable: int, rows: int, columns: int) -> int:
    remaining = np.cumsum(values[::-1])[::-1]
    # The penalty of Bai and Ng's (2002) second criterion.
    penalty = (rows + columns) / (rows * columns) * np.log(min(rows, columns))
    least = np.maximum(-np.expm1(-penalty) * remaining, remaining[1] / (columns - 1))
    # Well above where noise of the table's whole variance would reach, a component is large in any case.
    least = np.minimum(least, 1.3 * _edge(rows, columns) * remaining[0])
    substantial = int(np.cumprod((values > least)[:detectable]).sum())
    for rank in range(detectable, substantial, -1):
        # Near their edge, the eigenvalues of any noise fall in a line with their number to the 2/3 (Onatski, 2010).
        beyond = values[rank : rank + 5]
        slope = -np.polyfit((rank + np.arange(len(beyond))) ** (2 / 3), beyond, 1)[0] if len(beyond) > 1 else 0
        if values[rank - 1] - values[rank] > 2 * slope:
            return rank
    return substantial


def _least_partial(correlations: Floats, most: int) -> int:
    """Velicer's (1976) count: the components that leave the least mean squared partial correlation."""
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(correlations))
    left, squares = correlations.copy(), []
    for value, vector in zip(values[: most + 1], vectors.T, strict=False):
        checkpoint()
        variances = np.maximum(np.diagonal(left), _LEAST_UNIQUENESS)
        squares.append(
            (left**2 / variances / variances[:, None]).sum() - np.square(np.diagonal(left) / variances).sum()
        )
        left -= value * np.outer(vector, vector)
    return int(np.argmin(squares))


def count_factors(
    table: Floats, *, scale: bool, is_dated: bool, of_items: bool, paired: float, seed: int, n_jobs: int | None
) -> FactorCount:
    """For centred rows in their order. `paired` is the share of them in which two columns were both observed."""
    with serial_blas:
        if trends := is_trending(table, is_dated):
            table = _filtered(table, 1)
            # The changes of what grows by a share still trend.
            table = _filtered(table, 1) if is_trending(table, True) else table
        memory = _common_memory(table)
        while True:
            filtered = _filtered(table, memory)
            if min(filtered.shape) < 2:
                return FactorCount(0, 0, trends)
            filtered = _with_equal_rows(filtered)
            detectable = _detectable(filtered, paired, seed, n_jobs)
            # Strong factors hide the memory of the noise, which is the one that counts.
            noise = _common_memory(_beyond(table, detectable)) if 0 < 3 * detectable <= min(table.shape) else 0
            if noise < memory + 0.25:
                break
            memory = noise
        values = np.linalg.eigvalsh(_gram(filtered / np.linalg.norm(filtered, axis=0) if scale else filtered))[::-1]
        best = _interpretable(values[: len(filtered) - 1], detectable, *filtered.shape)
        if of_items and scale and len(filtered) > filtered.shape[1]:
            # Items are noisy, so a scale of five may be neither large nor set off. Velicer's rule seldom adds too many.
            best = max(best, _least_partial(_gram(filtered / np.linalg.norm(filtered, axis=0)), detectable))
        return FactorCount(detectable, best, trends)
