"""The values that each column can take, to which imputed values are restricted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from .._base.data import Data, Floats, Integers
from .._base.missing import incomplete_rows
from .._base.stored import fields
from .._native import core
from .low_rank import LowRankModel

# A scale from 0 to 10 is the longest in common use. Each level must recur this often on average.
_MAX_LEVELS, _MIN_ROWS_PER_LEVEL = 11, 3
# An extreme value that this share of the rows have is a floor or a ceiling, such as 100%.
_MIN_BOUND_SHARE = 0.01
# In residual standard deviations. A normal draw crosses so distant a bound once in 30,000 times, and is clipped.
_MAX_BOUND_DISTANCE = 4
# In the same unit. An expectation at or beyond its bound is moved this far inside, since a gamma mean must be positive.
_MIN_BOUND_DISTANCE = 0.05


def _find_lower_bound(values: Floats, counts: Integers) -> float:
    """`values` are distinct and sorted. A positive column stays positive, so that its logarithm exists."""
    if counts[0] >= max(_MIN_ROWS_PER_LEVEL, _MIN_BOUND_SHARE * counts.sum()):
        return float(values[0])
    return float(values[0] / 2) if values[0] >= 0 else -np.inf


def _draw_within_bound(distances: Floats, scores: Floats) -> Floats:
    """Turn standard normal `scores` into gamma draws with the means `distances` and a standard deviation of 1."""
    means = np.maximum(distances, _MIN_BOUND_DISTANCE)
    return special.gammaincinv(means**2, special.ndtr(np.minimum(scores, 8))) / means


@dataclass(frozen=True, eq=False)
class Support:
    """Each field has an entry for each column."""

    lower: Floats
    upper: Floats
    levels: list[Floats]
    """The values of a flag, a rating or an indicator. Empty for other columns."""
    steps: Floats
    """The spacing of the values in a column of integers, and otherwise 0."""
    origins: Floats
    """One value on that grid."""
    sources: Integers
    """Equal for the indicators of one category."""
    residual_deviations: Floats

    _stored = fields(
        lower="lower",
        upper="upper",
        levels="levels",
        steps="steps",
        origins="origins",
        sources="sources",
        residual_deviations="residual_deviations",
    )

    @classmethod
    def from_data(cls, data: Data, sources: Integers) -> Self:
        """Infer the support from the observed values of dense, unscaled columns."""
        lower, upper, steps = np.zeros((3, data.shape[1]))
        levels = []
        for index, column in enumerate(data.values.T):
            values, counts = np.unique(column[~np.isnan(column)].astype(np.float64), return_counts=True)
            is_discrete = len(values) <= min(_MAX_LEVELS, max(counts.sum() / _MIN_ROWS_PER_LEVEL, 1))
            is_discrete |= set(values[:3]) == {0, 1}
            levels.append(values if is_discrete else values[:0])
            lower[index] = values[0] if is_discrete else _find_lower_bound(values, counts)
            upper[index] = values[-1] if is_discrete else -_find_lower_bound(-values[::-1], counts[::-1])
            # Every value above 2^24 is an integer in float32, and so is no evidence of a grid.
            steps[index] = not is_discrete and not (values % 1).any() and np.abs(values).max() < 2**24
            if values[0] >= 0 and 0.5 < values[-1] <= 1:
                upper[index] = min(upper[index], 1)
        lower, upper = np.where(steps > 0, [np.ceil(lower), np.floor(upper)], [lower, upper])
        return cls(lower, upper, levels, steps, np.zeros_like(steps), sources, np.zeros_like(steps))

    def rescale(self, means: Floats, factors: Floats) -> Self:
        """Return the support of the columns (x - means) * factors."""
        with np.errstate(invalid="ignore"):
            lower, upper, origins = np.where(
                factors > 0, (np.array([self.lower, self.upper, self.origins]) - means) * factors, 0
            )
        levels = [(own - mean) * factor for own, mean, factor in zip(self.levels, means, factors, strict=True)]
        return replace(self, lower=lower, upper=upper, levels=levels, steps=self.steps * factors, origins=origins)

    def add_residuals(self, run: core.Runner, model: LowRankModel, data: Data, weights: Floats | None) -> Self:
        """Return the support with each column's mean residual deviation under `model`, over its missing values."""
        factor, rows = model.coordinates.factor, incomplete_rows(data)
        variances = np.full(data.shape[1], model.noise)
        if len(rows):
            sums = model.residual_scatter(run, data, weights, factor, np.zeros((data.shape[1], 1)))[0]
            row_weights = np.ones(len(rows)) if weights is None else weights[rows]
            totals = np.einsum("i,ij->j", row_weights, np.isnan(data.values[rows]))
            np.divide(sums, totals, out=variances, where=totals > 0)
        deviations = np.divide(np.sqrt(variances), factor, out=np.zeros_like(factor), where=factor > 0)
        return replace(self, residual_deviations=deviations)

    def clip(self, data: Data, expected: Data) -> Data:
        """Return `expected`, which completes `data`, with its imputed values clipped to the bounds."""
        rows, columns = np.nonzero(np.isnan(data.values))
        values = expected.values.copy()
        values[rows, columns] = np.clip(values[rows, columns], self.lower[columns], self.upper[columns])
        return data.with_values(values, data.index)

    def restrict(self, data: Data, expected: Data, drawn: Data | None) -> Data:
        """Complete `data` with values in the support, from the expectations and, if given, the normal draws.

        A draw keeps its quantile, in a distribution on the support with the same mean and variance.
        """
        values, is_missing = (drawn or expected).values.copy(), np.isnan(data.values)
        for source in np.unique(self.sources[is_missing.any(axis=0)]):
            columns = np.flatnonzero(self.sources == source)
            block = np.ix_(np.flatnonzero(is_missing[:, columns[0]]), columns)
            means = expected.values[block].astype(np.float64)
            deviation = self.residual_deviations[columns[0]]
            scores = (values[block][:, 0] - means[:, 0]) / deviation if drawn and deviation > 0 else None
            if len(columns) > 1 or len(self.levels[columns[0]]) == 2:
                values[block] = self._choose_level(columns, means, scores)
            else:
                draws = values[block][:, 0].astype(np.float64)
                values[block] = self._restrict_measurement(int(columns[0]), means[:, 0], draws, scores)[:, None]
        return data.with_values(values, data.index)

    def _choose_level(self, columns: Integers, means: Floats, scores: Floats | None) -> Floats:
        """For a flag, or for the indicators of one category. The expectations give each level's probability."""
        lower, upper = self.lower[columns], self.upper[columns]
        probabilities = np.clip((means - lower) / np.where(upper > lower, upper - lower, np.inf), 0, 1)
        if len(columns) == 1:
            probabilities = np.c_[probabilities, 1 - probabilities]
        if scores is None:
            chosen = probabilities.argmax(axis=1)
        else:
            cumulative = probabilities.cumsum(axis=1)
            chosen = (cumulative >= special.ndtr(-scores)[:, None] * cumulative[:, -1:]).argmax(axis=1)
        return np.where(chosen[:, None] == np.arange(len(columns)), upper, lower)

    def _restrict_measurement(self, column: int, means: Floats, draws: Floats, scores: Floats | None) -> Floats:
        lower, upper, levels = self.lower[column], self.upper[column], self.levels[column]
        step = np.diff(levels).mean() if len(levels) > 1 else self.steps[column]
        if scores is not None and (np.isfinite(lower) or np.isfinite(upper) or step > 0):
            # Rounding adds the variance step^2 / 12, and maps half a step beyond each bound to that bound.
            deviation = self.residual_deviations[column]
            shrinkage = np.sqrt(max(1 - (step / deviation) ** 2 / 12, 0.25))
            deviation *= shrinkage
            draws = means + shrinkage * (draws - means) if step > 0 else draws
            is_nearer_lower = means - lower <= upper - means
            bounds, signs = np.where(is_nearer_lower, lower - step / 2, upper + step / 2), 2 * is_nearer_lower - 1
            distances = signs * (means - bounds) / deviation
            near = np.flatnonzero(distances < _MAX_BOUND_DISTANCE)
            offsets = deviation * _draw_within_bound(distances[near], signs[near] * scores[near])
            draws[near] = bounds[near] + signs[near] * offsets
        if len(levels):
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, draws)]
        if step > 0:
            draws = self.origins[column] + step * np.round((draws - self.origins[column]) / step)
        return np.clip(draws, lower, upper)
