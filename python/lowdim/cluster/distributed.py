"""K-means on blocks of rows: k-means|| seeding (Bahmani and others, 2012), and Lloyd by tree reduction."""

import functools
import hashlib
import operator
from typing import NamedTuple

import numpy as np

from .._base.blocks import Blocks
from .._base.coordinates import Coordinates, column_scale, working_coordinates
from .._base.data import Data, Floats, Integers
from .._base.tally import Tally
from .._native import core


class Totals(NamedTuple):
    """One pass, per cluster. Sums are taken about the centres that the pass used."""

    sizes: Floats
    sums: Floats
    within: Floats
    fingerprint: int
    """Changes if any label does, so that no labels need be kept between passes."""

    def merged(self, other: Totals) -> Totals:
        return Totals(*map(operator.add, self, other, strict=True))


class LloydRun(NamedTuple):
    centres: Floats
    totals: Totals
    """Those of the last pass."""
    iterations: int
    converged: bool


def grid_coordinates(tally: Tally, standardize: bool) -> Coordinates:
    """An origin near the mean but on a coarse grid leaves whole numbers exact, so ties fall as they do in memory."""
    moments = tally.moments
    centred = working_coordinates(moments, moments.mean, column_scale(moments, tally.weight, standardize))
    step = np.ldexp(1.0, np.frexp(moments.deviation)[1] - 2)
    origin = np.where(moments.deviation > 0, np.round(moments.mean / step) * step, moments.mean)
    return Coordinates(origin, centred.scale, centred.gain)


def _nearest(run: core.Runner, data: Data, coordinates: Coordinates, centres: Floats) -> tuple[Integers, Floats]:
    return core.nearest_centres(run, *coordinates.beside(data, centres), True)


def _assign(run: core.Runner, data: Data, number: int, coordinates: Coordinates, centres: Floats) -> Totals:
    rows, centres = coordinates.beside(data, centres)
    labels, distances = core.nearest_centres(run, rows, centres, True)
    means, sizes = core.label_means(run, rows, centres, labels, None)
    fingerprint = int.from_bytes(hashlib.blake2b(labels.tobytes(), digest_size=16, salt=number.to_bytes(8)).digest())
    return Totals(
        sizes,
        (means - centres) * sizes[:, None],
        np.bincount(labels, distances, len(centres)).astype(float),
        fingerprint,
    )


def _farthest(
    run: core.Runner, data: Data, number: int, coordinates: Coordinates, centres: Floats, means: Floats
) -> Floats:
    """Per cluster: the largest squared distance from its centre, then that row. Rows on the mean do not count."""
    (labels, distances), found = _nearest(run, data, coordinates, centres), np.zeros((len(centres), 1 + data.shape[1]))
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        farthest = members[distances[members].argmax()]
        row = coordinates.to_working(data.take([farthest]).dense()[0])
        found[cluster] = np.r_[distances[farthest] * (np.square(row - means[cluster]).sum() > 1e-28), row]
    return found


def _keep_farther(first: Floats, second: Floats) -> Floats:
    return np.where(second[:, :1] > first[:, :1], second, first)


def _next_centres(blocks: Blocks, coordinates: Coordinates, centres: Floats, totals: Totals) -> Floats:
    """The means. As in memory, each empty cluster takes over the row that lies farthest from its centre."""
    means = centres + totals.sums / np.maximum(totals.sizes, 1)[:, None]
    if totals.sizes.all():
        return means
    found = blocks.reduce(_farthest, _keep_farther, coordinates, centres, means)
    donors = [
        donor for donor in np.argsort(-found[:, 0], kind="stable") if found[donor, 0] > 0 and totals.sizes[donor] > 1
    ]
    for empty, donor in zip(np.flatnonzero(totals.sizes == 0), donors, strict=False):
        means[empty] = found[donor, 1:]
        means[donor] -= (means[empty] - means[donor]) / (totals.sizes[donor] - 1)
    return means


def lloyd(blocks: Blocks, coordinates: Coordinates, centres: Floats, passes: int, tolerance: float) -> LloydRun:
    totals = blocks.reduce(_assign, Totals.merged, coordinates, centres)
    for iteration in range(1, passes + 1):
        before, previous = centres, totals
        centres = _next_centres(blocks, coordinates, centres, totals)
        totals = blocks.reduce(_assign, Totals.merged, coordinates, centres)
        if totals.fingerprint == previous.fingerprint:
            return LloydRun(centres, totals, min(iteration + 1, passes), True)
        if np.square(centres - before).sum() <= tolerance and totals.sizes.all():
            return LloydRun(centres, totals, iteration, True)
    return LloydRun(centres, totals, passes, False)


def _draw(
    run: core.Runner,
    data: Data,
    number: int,
    coordinates: Coordinates,
    seeds: Floats | None,
    count: int,
    stream: tuple[int, int],
) -> Floats:
    """The block's `count` smallest exponential keys, each followed by its row.

    Over all blocks these are a sample in proportion to squared distance from the seeds, without the
    separate pass that would find the total.
    """
    weights = np.ones(data.shape[0]) if seeds is None else _nearest(run, data, coordinates, seeds)[1]
    rows = np.flatnonzero(weights)
    keys = np.random.default_rng([*stream, number]).exponential(size=len(rows)) / weights[rows]
    chosen = np.argpartition(keys, count)[:count] if len(rows) > count else np.arange(len(rows))
    values = data.values[rows[chosen]]
    return np.column_stack([keys[chosen], coordinates.to_working(values.toarray() if data.is_sparse else values)])


def _smallest(count: int, first: Floats, second: Floats) -> Floats:
    both = np.vstack([first, second])
    return both[np.argsort(both[:, 0], kind="stable")[:count]]


def draw_rows(
    blocks: Blocks, coordinates: Coordinates, seeds: Floats | None, count: int, stream: tuple[int, int]
) -> Floats:
    return blocks.reduce(_draw, functools.partial(_smallest, count), coordinates, seeds, count, stream)[:, 1:]


def weighted_candidates(blocks: Blocks, coordinates: Coordinates, clusters: int, seed: int) -> tuple[Floats, Floats]:
    """As in Spark, rounds of 2k rows, each weighted in the end by the rows that it attracts."""
    candidates = draw_rows(blocks, coordinates, None, 1, (seed, 0))
    for round_number in range(1, 4):
        candidates = np.vstack(
            [candidates, draw_rows(blocks, coordinates, candidates, 2 * clusters, (seed, round_number))]
        )
    return candidates, blocks.reduce(_assign, Totals.merged, coordinates, candidates).sizes
