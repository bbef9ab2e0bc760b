"""Is there a valley between two groups of rows?"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..._base.data import Floats, Integers
from ..._base.series import effective_share, memories
from ..._native import core
from .cloud import Cloud, Components, whitening
from .curves import Crossing, crossing_at, curved_dip, is_bent_sheet, is_thread
from .kernels import kmeans, nearest, separations, spaced
from .line import dip

# Groups are claimed below POSSIBLE. Once they are, a further valley counts below FURTHER.
FURTHER, POSSIBLE, CLEAR = 0.25, 0.05, 0.001
# The calibration says nothing about the farther tail.
SMALLEST_P = 0.0001
# The surprise whose p-value is FURTHER. The least favourable cloud, a uniform one, set it: see bench/verdicts.py.
_SURPRISE = 5.5
# Over the root of the rows, the surprise that each fitted dimension gives by chance.
_FITTING = 6.0
# What balls must add to a projection's evidence where the rows lie along a curve.
_SECOND_OPINION = 3
# A third group's theft alone leaves a valley at about 0.35 of the peaks, and so cannot explain a deeper one.
_BEYOND_THEFT = 0.22


class Valley(NamedTuple):
    surprise: float
    depth: float
    """The valley's density as a share of the lower peak's."""
    is_curved: bool = False

    @property
    def p_value(self) -> float:
        """A deviance's tail falls as exp(-x / 2)."""
        return float(np.exp(min(np.log(FURTHER) + (_SURPRISE - self.surprise) / 2, 0)))

    @property
    def counts(self) -> bool:
        return self.surprise > _SURPRISE


NO_VALLEY = Valley(-np.inf, 1.0)


class _Lines(NamedTuple):
    """Ways to project a pair of groups, a column each."""

    directions: Floats
    values: Floats
    costs: Floats
    """The surprise that fitting each direction gives by chance."""


def _lines(points: Floats, components: Components, is_second: Any, n_columns: int, steps: int) -> _Lines:
    """The best single coordinate, and Fisher's discriminant on ever more components.

    Each row is projected on the discriminant of the others. Otherwise any cut through many columns would open a gap.
    Each of `steps` revises the groups as EM does for two Gaussians with one covariance.
    """
    scores, rows = components.scores, len(points)
    most = min(scores.shape[1], max(rows // 5, 2))
    counts = np.array(sorted({count for count in (2, 4, 10) if 1.4 * count < most} | {most}))
    used = np.arange(scores.shape[1])[:, None] < counts
    leverages = np.minimum(np.square(scores) @ used / rows, 0.9)
    chances = np.repeat(is_second[:, None].astype(np.float64), len(counts), axis=1)
    for _ in range(steps + 1):
        shares = np.clip(chances.mean(axis=0), 1e-9, 1 - 1e-9)
        targets = chances - shares
        slopes = scores.T @ targets / rows * used
        fitted = (scores @ slopes - leverages * targets) / (1 - leverages)
        apart = (fitted * targets).mean(axis=0) / (shares * (1 - shares))
        within = np.maximum(fitted.var(axis=0) - shares * (1 - shares) * apart**2, 1e-12)
        chances = expit(apart * (fitted - apart * (0.5 - shares)) / within + logit(shares))
    # Where the groups part along no leading component, any of many directions could have been tried.
    patterns = np.square(slopes * components.deviations[:, None])
    stands_out = components.deviations**2 @ patterns > (1.15 * components.edge) ** 2 * patterns.sum(axis=0)
    costs = _FITTING * (counts - 1) / np.sqrt(rows) + np.where(stands_out, 0, 2.5 * np.log(min(n_columns, 20)))
    correlations = (is_second - is_second.mean()) @ points / np.maximum(np.linalg.norm(points, axis=0), 1e-300)
    coordinate = np.sign(correlations) * (np.arange(len(correlations)) == np.abs(correlations).argmax())
    return _Lines(
        np.column_stack([coordinate, components.axes / components.deviations @ slopes]),
        np.column_stack([points @ coordinate, fitted]),
        np.r_[2 * np.log(n_columns), costs],
    )


class _Cut(NamedTuple):
    valley: Valley
    direction: Floats
    values: Floats
    """Each row's place along the direction."""
    middle: float
    cost: float
    blur: float
    worth: float


def _in_prism(points: Floats, between: Floats, ends: Floats, components: Components) -> Any:
    """Which points lie nearer to the line through `ends` than to its parallels through the centres in `between`."""
    variances = components.deviations**2
    metric = components.axes / np.sqrt(variances + variances.mean() * len(variances) / len(components.scores))
    line, middle = (ends[1] - ends[0]) @ metric, ends.mean(axis=0)
    offsets = (between - middle) @ metric
    along = offsets @ line / max(line @ line, 1e-300)
    offsets -= along[:, None] * line
    offsets = offsets[(np.abs(along) < 0.5) & (np.square(offsets).sum(axis=1) > line @ line / 16)]
    normals = metric @ offsets.T
    return (points @ normals - middle @ normals < np.square(offsets).sum(axis=1) / 2).all(axis=1)


class Judge:
    def __init__(self, run: core.Runner, cloud: Cloud, seed: int) -> None:
        self.run, self.cloud, self._seed = run, cloud, seed
        # More rows get more proposals.
        self._search_cost = float(np.clip(2 * np.log(cloud.n_rows / 180), 0, 3))
        self._noise = np.random.default_rng([seed, 2]).normal(size=len(cloud.points))

    def _worth(self, values: Floats, is_second: Any) -> float:
        if not self.cloud.is_series:
            return 1.0
        centres = np.array([values[~is_second].mean(axis=0), values[is_second].mean(axis=0)])
        return effective_share(values - centres[is_second.astype(int)])

    def _is_swept(self, points: Floats, is_second: Any) -> bool:
        """Whether the rows are in order only as they were traced: noise about two paths, with a leap between them."""
        steps, found = np.linalg.norm(np.diff(points, axis=0), axis=1), memories(points)
        gap = nearest(self.run, points[is_second], points[~is_second], 1)[1].min()
        return bool(len(found) and np.median(found) < 0.6 and gap > 1.5 * np.quantile(steps, 0.9))

    def _best_cut(self, rows: Integers, points: Floats, lines: _Lines, is_second: Any) -> _Cut:
        steps = self.cloud.steps(lines.directions, rows[~is_second], rows[is_second])
        low, high = lines.values[~is_second].mean(axis=0), lines.values[is_second].mean(axis=0)
        # Noise of half two steps hides them, and of one whole step a rating that few chose. It is needed as far as
        # those steps make up the distance.
        shares = 3 * steps / np.maximum(np.maximum(np.abs(high - low), 3 * steps), 1e-300)
        blurs = (steps * [[1], [0.5]] * shares**2).max(axis=0)
        pooled, cuts = self._worth(points, is_second), []
        for direction, values, cost, blur, boundary in zip(
            lines.directions.T, lines.values.T, lines.costs + self._search_cost, blurs, (low + high) / 2, strict=True
        ):
            worth = min(pooled, self._worth(values, is_second))
            found = dip(values + blur * self._noise[rows], boundary, worth, self.cloud.n_rows)
            cuts.append(
                _Cut(Valley(found.surprise - cost, found.depth), direction, values, found.middle, cost, blur, worth)
            )
        return max(cuts, key=lambda cut: cut.valley)

    def _among_others(self, cut: _Cut, rows: Integers, others: list[Integers], components: Components) -> Valley:
        """A third group that takes rows from between two leaves a valley of its own making. So count those rows too."""
        points, is_second = self.cloud.points, cut.values > cut.middle
        ends = np.array([points[rows[~is_second]].mean(axis=0), points[rows[is_second]].mean(axis=0)])
        centres = np.array([points[spaced(other, 200)].mean(axis=0) for other in others])
        low, high = ends @ cut.direction
        between = np.flatnonzero((low < centres @ cut.direction) & (centres @ cut.direction < high))
        if not len(between):
            return cut.valley
        everyone = np.concatenate([rows, *(others[place] for place in between)])
        values = np.r_[cut.values, (points[everyone[len(rows) :]] - points[rows].mean(axis=0)) @ cut.direction]
        inside = _in_prism(points[everyone], centres[between], ends, components)
        found = dip((values + cut.blur * self._noise[everyone])[inside], cut.middle, cut.worth, self.cloud.n_rows)
        return min(cut.valley, Valley(found.surprise - cut.cost, found.depth))

    def straight(self, rows: Integers, is_second: Any, others: list[Integers]) -> tuple[Valley, Any]:
        """The valley across a hyperplane, and each row's side of it. `others` are the remaining groups."""
        points = self.cloud.points[rows] - self.cloud.points[rows].mean(axis=0)
        components, side, cuts = Components.of(points), is_second, []
        for steps in (0, 6, 2):
            cuts.append(
                self._best_cut(rows, points, _lines(points, components, side, self.cloud.n_columns, steps), side)
            )
            before, side = side, cuts[-1].values > cuts[-1].middle
            smaller, surprise = min(side.sum(), (~side).sum()), cuts[-1].valley.surprise
            if smaller < 4 or surprise < _SURPRISE - (7 if steps else 10):
                break
            if np.count_nonzero(side != before) <= 0.02 * smaller and (steps or surprise > 4 * _SURPRISE):
                break
        cut = max(cuts, key=lambda cut: cut.valley)
        valley, side = cut.valley, cut.values > cut.middle
        if not valley.counts or min(side.sum(), (~side).sum()) < 4:
            return min(valley, Valley(_SURPRISE, 1.0)), is_second
        if (
            others
            and valley.depth > _BEYOND_THEFT
            and not (valley := self._among_others(cut, rows, others, components)).counts
        ):
            return valley, is_second
        view = components.showing(side)
        crossing = crossing_at(self.run, view, side, cut.values, cut.middle)
        if crossing is Crossing.BRIDGED or not self._balls_agree(view, side, cut.worth, crossing is Crossing.BENT):
            return NO_VALLEY, is_second
        return valley, side

    def _balls_agree(self, view: Floats, is_second: Any, worth: float, is_bent: bool) -> bool:
        """A discriminant turns any chance gap in a winding curve or sheet into a step, so balls must show it too."""
        is_larger = is_second == (is_second.mean() > 0.5)

        def winds(points: Floats) -> bool:
            larger = points[is_larger]
            return is_thread(self.run, larger, or_sheet=is_bent) or is_bent_sheet(self.run, larger)

        def balls_show_it(points: Floats) -> bool:
            return curved_dip(self.run, points, is_second, worth, self.cloud.n_rows).surprise >= _SECOND_OPINION

        if not winds(view) or balls_show_it(view):
            return True
        # Long, straight groups pass for curves too, and side by side their gap is narrower than any ball. Whitening
        # makes them round, and leaves a curve a curve.
        white = view @ whitening(view, is_second.astype(np.intp))
        return not winds(white) and balls_show_it(white)

    def piecewise(self, small: Integers, large: Integers, others: list[Integers]) -> Valley:
        """The weakest valley between a group and the nearest pieces of a larger one, which may reach around it."""
        points = self.cloud.points
        labels = kmeans(self.run, points[large], min(round(len(large) / max(len(small), 20)), 10), self._seed)
        pieces = [piece for label in range(labels.max() + 1) if len(piece := large[labels == label]) >= 8]
        weakest = Valley(np.inf, 0.0) if len(pieces) > 1 else NO_VALLEY
        gaps = [nearest(self.run, points[spaced(small, 300)], points[piece], 1)[1].min() for piece in pieces]
        closest = np.argsort(separations(points, [small, *pieces])[0, 1:], kind="stable")
        for place in dict.fromkeys([*closest[:1], *np.argsort(gaps, kind="stable")[:2], *closest[1:3]]):
            if not weakest.counts:
                break
            rows = np.union1d(small, pieces[place])
            is_second = np.isin(rows, small)
            valley, side = self.straight(rows, is_second, others + pieces[:place] + pieces[place + 1 :])
            weakest = min(weakest, valley if np.count_nonzero(side != is_second) <= 0.15 * len(small) else NO_VALLEY)
        rows = np.union1d(small, large)
        if weakest.counts and (
            is_thread(self.run, Components.of(points[small]).leading())
            or is_bent_sheet(self.run, Components.of(points[large]).leading())
        ):
            return weakest if self.curved(rows, np.isin(rows, small)).surprise >= _SECOND_OPINION else NO_VALLEY
        return weakest

    def curved(self, rows: Integers, is_second: Any) -> Valley:
        points = self.cloud.points[rows][:, self.cloud.is_fine]
        if points.shape[1] < 2:
            return NO_VALLEY
        worth = 1.0 if not self.cloud.is_series or self._is_swept(points, is_second) else self._worth(points, is_second)
        found = curved_dip(self.run, Components.of(points).leading(), is_second, worth, self.cloud.n_rows)
        return Valley(found.surprise, found.depth, True)
