"""Rows as the search sees them: ties spread out, and at most a few dozen coordinates."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.data import Floats, Integers
from ..._native import core
from .kernels import means, spaced
from .line import scan

MOST_COORDINATES = 50
_MOST_KEPT_COLUMNS = 12
# A column is coarse if its steps are this large beside its standard deviation.
_COARSE = 0.4


def tie_widths(column: Floats) -> Floats:
    """How far each cell may be from what it stands for: 0 if it has no tie, and the step of a rounded column.

    That is the distance within which there are as many other cells as ties, so it also covers heaps, zeros and
    top-coded values.
    """
    # Cells that differ only by the rounding of some calculation are ties too.
    grain = np.ptp(column) / 2**24 or 1
    values, places, counts = np.unique(
        np.round((column - column.min()) / grain), return_inverse=True, return_counts=True
    )
    widths, tied = np.zeros(len(values)), np.flatnonzero(counts > 1)
    if len(values) == 1 or len(tied) == 0:
        return widths[places]
    # Counted from 1, with no cell beyond the last.
    ordered, ends = np.r_[np.nan, np.repeat(values, counts), np.inf], np.cumsum(counts)[tied]
    wanted = np.minimum(counts[tied] - 1, np.maximum((len(column) - counts[tied]) // 2, 1))
    lower = np.minimum(np.outer([0, 0.25, 0.5, 0.75, 1], wanted).astype(int), ends - counts[tied])
    below = values[tied] - ordered[ends - counts[tied] + 1 - lower]
    above = ordered[np.minimum(ends + wanted - lower, len(column) + 1)] - values[tied]
    reaches, gaps = np.maximum(below, above), np.diff(values, prepend=-np.inf, append=np.inf)
    # The cells may all lie on one side. If they lie on both, their span is twice the reach, less the tie's own step.
    one_sided = np.minimum(np.where(lower[-1] == wanted, reaches[-1], np.inf), reaches[0])
    widths[tied] = grain * np.minimum(one_sided, 2 * reaches.min(axis=0) - np.minimum(gaps[tied], gaps[tied + 1]))
    return widths[places]


class Components(NamedTuple):
    scores: Floats
    """With unit variance."""
    deviations: Floats
    axes: Floats

    @classmethod
    def of(cls, points: Floats) -> Self:
        centred = points - points.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
        count = min(max(np.count_nonzero(variances > 1e-13 * variances[-1]), 1), len(points) - 1)
        deviations, axes = np.sqrt(np.maximum(variances[::-1][:count], 1e-300)), axes[:, ::-1][:, :count]
        return cls(centred @ (axes / deviations), deviations, axes)

    @property
    def edge(self) -> float:
        """The largest deviation that noise would give, after Marchenko and Pastur, if most components are noise."""
        return float(np.median(self.deviations) * (1 + np.sqrt(len(self.deviations) / len(self.scores))))

    def leading(self, fewest: int = 3) -> Floats:
        """The rows on the components that stand above the Marchenko-Pastur edge of the rest."""
        count = max(fewest, np.count_nonzero(self.deviations > self.edge))
        return self.scores[:, :count] * self.deviations[:count]

    def showing(self, is_second: Any) -> Floats:
        """`leading`; and the line between two groups, if most of it lies in the other components."""
        leading, rows = self.leading(), self.scores * self.deviations
        line = rows[is_second].mean(axis=0) - rows[~is_second].mean(axis=0)
        rest = line * (np.arange(len(line)) >= leading.shape[1])
        return (
            np.column_stack([leading, rows @ rest / np.linalg.norm(rest)]) if 3 * rest @ rest > line @ line else leading
        )


def whitening(points: Floats, labels: Integers) -> Floats:
    """The matrix that gives the rows unit covariance within their groups."""
    within = Components.of(points - means(points, labels)[labels])
    return within.axes / within.deviations


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Floats
    centre: Floats
    basis: Floats | None
    """What turns the columns into `points`, where they are too many to keep."""
    widths: Floats | None
    """The width of each cell's tie, or None if there is none."""
    is_fine: Any
    """For each coordinate, whether it is close enough to continuous for distances between neighbours to count."""
    is_series: bool
    n_rows: int
    """How many rows the whole search has. The more there are, the more valleys chance makes."""

    @classmethod
    def of(cls, run: core.Runner, table: Floats, is_series: bool, n_rows: int, seed: int) -> Self:
        widths = np.column_stack([tie_widths(column) for column in table.T])
        is_fine = np.sqrt(np.square(widths).mean(axis=0)) <= _COARSE * table.std(axis=0)
        share = min(np.sqrt(6 / max(int((~is_fine).sum()), 1)), 1)
        points = table + share * widths * np.random.default_rng([seed, 1]).uniform(-0.5, 0.5, table.shape)
        centre = points.mean(axis=0)
        points -= centre
        basis = None
        if table.shape[1] > MOST_COORDINATES:
            rows = core.Rows(core.dense_matrix(np.ascontiguousarray(points)))
            count = min(MOST_COORDINATES, len(points) - 1)
            axes = core.truncated_svd(run, rows, count, core.SvdRoute.auto, len(points) - 1)[1]
            # Groups that only a few of many columns show have too little variance to make a component.
            depths = scan(points)[0]
            kept = np.argsort(-depths, kind="stable")[: min(np.count_nonzero(depths > 2.2), _MOST_KEPT_COLUMNS)]
            basis = np.hstack([axes, np.arange(table.shape[1])[:, None] == kept])
            points, is_fine = points @ basis, np.r_[np.ones(count, bool), is_fine[kept]]
        return cls(points, centre, basis, widths if widths.any() else None, is_fine, is_series, n_rows)

    def place(self, table: Floats) -> Floats:
        """Other rows, as points."""
        return table - self.centre if self.basis is None else (table - self.centre) @ self.basis

    @property
    def n_columns(self) -> int:
        return self.points.shape[1] if self.basis is None else len(self.basis)

    def steps(self, directions: Floats, *groups: Integers) -> Floats:
        """For each direction, the longest step that the ties of one column make along it, and of two.

        Two, because the indicators of a category, or a question and its follow-up, step together.
        """
        if self.widths is None:
            return np.zeros((2, directions.shape[1]))
        widths = np.max([np.sqrt(np.square(self.widths[spaced(rows, 64)]).mean(axis=0)) for rows in groups], axis=0)
        steps = np.abs(directions if self.basis is None else self.basis @ directions) * widths[:, None]
        return np.cumsum(np.sort(np.pad(steps, ((1, 0), (0, 0))), axis=0)[:-3:-1], axis=0)
