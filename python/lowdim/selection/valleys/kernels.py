"""The core's K-means and neighbours, for the many small arrays that a search makes."""

from typing import Any

import numpy as np

from ..._base.data import Floats, Integers
from ..._native import core


def _rows(points: Floats) -> core.Rows:
    return core.Rows(core.dense_matrix(np.ascontiguousarray(points)))


def kmeans(run: core.Runner, points: Floats, count: int, seed: int, starts: int = 1, passes: int = 15) -> Integers:
    """Labels after a few of Lloyd's passes. Clusters that end empty leave no gap in the numbering."""
    labels = core.kmeans(
        run,
        _rows(points),
        weights=None,
        spherical=False,
        clusters=count,
        refinement=core.Refinement.lloyd,
        seeding=core.Seeding.plus_plus,
        centres=None,
        starts=starts,
        max_iterations=passes,
        tolerance=0,
        mean_variance=1,
        seed=seed,
    )[1]
    return renumbered(labels)


def renumbered(labels: Integers) -> Integers:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def means(points: Floats, labels: Integers) -> Floats:
    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    return np.add.reduceat(points[np.argsort(labels, kind="stable")], starts) / sizes[:, None]


def nearest(run: core.Runner, queries: Floats, items: Floats, count: int) -> tuple[Integers, Floats]:
    """The positions and distances of each query's nearest items, the nearest first."""
    index = core.NeighborIndex("euclidean", core.Side(_rows(items)))
    return index.query(run, core.Side(_rows(queries)), None, min(count, len(items)))


def squared_distances(first: Floats, second: Floats) -> Floats:
    return np.maximum(np.square(first).sum(axis=1)[:, None] - 2 * first @ second.T + np.square(second).sum(axis=1), 0)


def spaced(positions: Any, most: int) -> Any:
    """At most `most` of them, evenly spread."""
    return positions[:: -(-len(positions) // most) or 1]


def separations(points: Floats, groups: list[Integers]) -> Floats:
    """The distance between each two groups' centres, in standard deviations along the line that joins them."""
    centres = np.array([points[rows].mean(axis=0) for rows in groups])
    spreads = np.array(
        [
            (points[spaced(rows, 300)] @ (centres - centre).T).std(axis=0)
            for rows, centre in zip(groups, centres, strict=True)
        ]
    )
    return squared_distances(centres, centres) / np.maximum((spreads + spreads.T) / 2, 1e-100)
