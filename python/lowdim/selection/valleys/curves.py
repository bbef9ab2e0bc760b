"""Valleys judged by counts in balls, which bend with the data: for rings, arms and sheets."""

from enum import Enum, auto
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._base.data import Floats, Integers
from ..._native import core
from .cloud import Components
from .kernels import nearest, renumbered, spaced
from .line import NO_DIP, Dip

# A ball on a bend holds more rows than one on a straight stretch.
_BEND = 1.15
_PROBES = 80
_NEIGHBOURS = 12
_STEPS = np.linspace(0.2, 0.8, 9)
# A ball's standard deviation, as a share of the distance between two groups, below which it can show a valley.
_SMALL_BALL = 0.15
# In standard errors of a log density.
_PERSISTENCE = 2.8
# A neighbourhood's thickness over its width, as a share of the whole's. A Gaussian has 0.7 or more.
_FLATTER = 0.6


def _counts(distances: Floats, radii: Floats) -> Integers:
    """A row per probe and a column per radius."""
    return np.array([np.searchsorted(row, radii, "right") for row in distances])


class Crossing(Enum):
    OPEN = auto()
    """Nothing speaks against the valley."""
    BENT = auto()
    """A few rows cross on a bend, where a chance gap would look the same."""
    BRIDGED = auto()
    """Rows cross about as densely as they lie at the peaks."""


def crossing_at(run: core.Runner, points: Floats, is_second: Any, positions: Floats, cut: float) -> Crossing:
    """How rows cross a cut. `positions` are along the line.

    The projection of a curve piles up where the curve turns, and so has valleys that the curve has not.
    """
    line = points[is_second].mean(axis=0) - points[~is_second].mean(axis=0)
    count = int(np.clip(min(is_second.sum(), (~is_second).sum()) // 2, 8, 160))
    crossing = np.argsort(np.abs(positions - cut), kind="stable")[:_PROBES]
    neighbours, distances = nearest(run, points[crossing], points, count + 1)
    if not (is_second[neighbours[:, : count * 2 // 3 + 1]] != is_second[crossing, None]).any():
        return Crossing.OPEN
    sides = [np.flatnonzero(side) for side in (~is_second, is_second)]
    middles = [np.median(positions[side]) for side in sides]
    central = [
        spaced(side[np.argsort(np.abs(positions[side] - middle), kind="stable")[: len(side) // 3 + 1]], _PROBES)
        for side, middle in zip(sides, middles, strict=True)
    ]
    around = [nearest(run, points[rows], points, count + 1) for rows in central]
    for size in (count * 2 // 3, count // 3, count // 6, count // 12):
        balls = neighbours[:, : size + 1]
        crosses = np.abs(is_second[balls].mean(axis=1) - 0.5) <= 0.35
        if not crosses.any():
            return Crossing.OPEN
        # Only balls much smaller than the groups could show a valley between them.
        mixed = np.mean(
            [(is_second[found[:, : size + 1]] != side).any(axis=1).mean() for side, (found, _) in enumerate(around)]
        )
        is_resolved = mixed < 0.3 and np.median((points[balls[crosses]] @ line).std(axis=1)) <= _SMALL_BALL * (
            line @ line
        )
        if is_resolved or size < 16:
            break
    crossing, peaks = crossing[crosses], [found[:, 1:] for _, found in around]
    apart = positions[is_second].mean() - positions[~is_second].mean()
    shifted = [
        nearest(run, points[crossing] + np.outer((middle - positions[crossing]) / apart, line), points, count)[1]
        for middle in middles
    ]
    radius = max(np.median(found[:, size - 1]) for found in peaks)
    at_cut = (distances[crosses, 1:] <= radius).sum(axis=1).mean()
    at_peaks, ahead = (np.array([(found <= radius).sum(axis=1).mean() for found in part]) for part in (peaks, shifted))
    # Between two convex groups, a row at the cut finds more company straight ahead and behind. On a bend it finds less.
    gain = ahead[at_peaks <= 1.5 * at_peaks.min()].min() / max(at_cut, 1e-9)
    fullness = at_cut / max(at_peaks.min(), 1e-9)
    if (gain < 1.15 and fullness > 0.44) if is_resolved else (mixed < 0.5 and gain < 0.8 and fullness > 0.75):
        return Crossing.BRIDGED
    return Crossing.BENT if is_resolved and gain < 0.5 else Crossing.OPEN


def is_thread(run: core.Runner, points: Floats, *, or_sheet: bool = False) -> bool:
    """Whether the rows lie along a curve that is not a line: their count grows about as a ball's radius does.

    `or_sheet` also admits sheets, flat ones too, and curves that noise has thickened.
    """
    if len(points) < 36 or points.shape[1] < 2:
        return False
    deviations = Components.of(points).deviations
    if len(deviations) < 2 or deviations[1] < 0.2 * deviations[0]:
        return False
    points = spaced(points, 600)
    ranks = np.outer(sorted({max(len(points) // part, 3) for part in (200, 50, 16, 8)}), [1, 2, 4])
    squares = np.median(nearest(run, spaced(points, 150), points, ranks.max() + 1)[1][:, ranks] ** 2, axis=0)
    # Noise adds the same to every square. As the count doubles, the rest grows 4-fold on a curve, 2-fold on a sheet.
    inner, outer = np.diff(squares).T
    return bool((outer > (2 if or_sheet else 2.9) * inner).any())


def is_bent_sheet(run: core.Runner, points: Floats) -> bool:
    """Whether the rows lie on a surface that is not a plane: each neighbourhood is much flatter than the whole."""
    if len(points) < 36 or len(whole := Components.of(points).deviations) < 3:
        return False
    points = spaced(points, 600)
    near = points[nearest(run, spaced(points, 150), points, _NEIGHBOURS)[0]]
    local = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(np.median(local[:, 2] / np.maximum(local[:, 1], 1e-300)) < _FLATTER * whole[2] / whole[1])


def _head_on(neighbourhoods: Floats, routes: Floats) -> Floats:
    """The variance of each neighbourhood along its route, as a share of that along its own longest axis."""
    centred = neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True)
    longest = np.linalg.norm(centred, 2, axis=(1, 2)) * np.linalg.norm(routes, axis=1)
    return np.square(centred @ routes[:, :, None]).sum(axis=(1, 2)) / np.maximum(longest**2, 1e-300)


def curved_dip(run: core.Runner, points: Floats, is_second: Any, worth: float, n_rows: int) -> Dip:
    """Compare the fullest ball on the boundary with balls within each group, at the most telling radius."""
    first, second = points[~is_second], points[is_second]
    if min(len(first), len(second)) < _NEIGHBOURS:
        return NO_DIP
    across, gaps = nearest(run, first, second, 1)
    closest = np.argsort(gaps[:, 0], kind="stable")[: _PROBES // 2]
    # Each route runs between the middles of two neighbourhoods, so that it passes the lowest place between them.
    around = [
        side[nearest(run, side[chosen], side, 3 * _NEIGHBOURS)[0]]
        for side, chosen in ((first, closest), (second, across[closest, 0]))
    ]
    starts, ends = (rows[:, :_NEIGHBOURS].mean(axis=1) for rows in around)
    middles = np.vstack([starts + step * (ends - starts) for step in _STEPS])
    count = int(np.clip(min(len(first), len(second)) // 2, _NEIGHBOURS, 200))
    boundary = nearest(run, middles, points, 2 * count)[1]
    within = [
        nearest(run, side[spaced(np.arange(len(side)), _PROBES)], side, count + 1)[1][:, 1:] for side in (first, second)
    ]
    sizes = np.geomspace(6, within[0].shape[1] if len(first) < len(second) else within[1].shape[1], 20).astype(int) - 1
    radii = np.maximum(*(np.quantile(found[:, sizes], 0.4, axis=0) for found in within))
    valleys = _counts(boundary, radii).reshape(len(_STEPS), len(starts), -1).min(axis=0)
    peaks = sizes + 1.0
    # The peak is that of several balls side by side.
    balls = np.clip(min(len(first), len(second)) / (3 * peaks), 1, 4)
    # A curve breaks at any one empty place, but a sheet only where many lie in a row.
    dimension = np.clip(np.polyfit(np.log(radii + 1e-300), np.log(peaks), 1)[0], 1, 2)
    # Chance breaks it into ends that point at each other, so a route that meets a flank had few places to choose from.
    head_on = np.minimum(*(_head_on(rows, ends - starts) for rows in around))
    surprises = (
        worth * core.deviance(balls * peaks, valleys + 0.1, balls * _BEND / (1 + balls * _BEND))
        - 2 * np.log(n_rows / peaks) * np.minimum(1 / dimension, 2 * head_on)[:, None]
    ).min(axis=0)
    valley_counts = valleys.max(axis=0)
    # A large ball may span two turns of one curve. A real valley is as deep in the smaller balls.
    surprises[np.maximum.accumulate((valley_counts - np.sqrt(valley_counts)) / peaks) > 0.8] = -np.inf
    best = surprises.argmax()
    return Dip(surprises[best], min(valley_counts[best] / peaks[best], 1), 0.0)


def basins(neighbours: Integers, distances: Floats, count: int, dimension: float) -> Integers:
    """Let rows climb to peaks of the density, and join those whose saddle is as high (Chazal and others, 2013)."""
    rows = np.arange(len(neighbours))
    # Averaging over neighbours keeps one lucky row from making a peak.
    heights = -dimension * np.log(np.maximum(distances[:, count], 1e-300))
    heights = heights[neighbours[:, :5]].mean(axis=1)
    close = neighbours[:, : min(count, _NEIGHBOURS) + 1]
    uphill = close[rows, heights[close].argmax(axis=1)]
    labels = connected_components(
        sparse.coo_array((np.ones(len(rows)), (rows, uphill)), (len(rows),) * 2), directed=False
    )[1]
    peaks, sizes = np.full(labels.max() + 1, -np.inf), np.bincount(labels)
    np.maximum.at(peaks, labels, heights)
    start, step = np.nonzero(labels[close] != labels[:, None])
    end = close[start, step]
    # A long edge is a low saddle, however dense its ends.
    lengths = -dimension * np.log(np.maximum(distances[start, step], 1e-300))
    saddles = np.minimum(np.minimum(heights[start], heights[end]), lengths)
    order = np.argsort(-saddles, kind="stable")
    order = order[np.sort(np.unique((labels[start] * len(peaks) + labels[end])[order], return_index=True)[1])]
    owners = np.arange(len(peaks))
    for first, second, saddle in zip(labels[start[order]], labels[end[order]], saddles[order], strict=True):
        first, second = owners[first], owners[second]
        if first != second and (
            min(peaks[first], peaks[second]) - saddle < _PERSISTENCE / np.sqrt(count)
            or min(sizes[first], sizes[second]) < 2 * count
        ):
            owners[owners == second] = first
            peaks[first], sizes[first] = max(peaks[first], peaks[second]), sizes[first] + sizes[second]
    return renumbered(owners[labels])
