"""Partitions that may follow valleys. A wrong one costs only time, since the judge has the last word."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..._base.data import Floats, Integers
from ..._native import core
from .cloud import Components
from .curves import basins
from .kernels import kmeans, means, nearest, squared_distances
from .line import scan

_CELL_COUNTS = (240, 150, 96, 60, 38, 24, 15, 10, 7, 5, 4, 3)
_ROWS_PER_CELL = 10
_MOST_WHITENED = 10


def _joined_cells(points: Floats, cells: Integers) -> Integers:
    """Join the K-means cells whose common face is crowded."""
    centres, rows = means(points, cells), np.arange(len(points))
    count = len(centres)
    squares = squared_distances(points, centres)
    apart = squared_distances(centres, centres) + 1e-300
    # How far each row is from its own centre toward each other one, where the face is at a half.
    toward = 0.5 - (squares - squares[rows, cells][:, None]) / (2 * apart[cells])
    toward[rows, cells] = -np.inf
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    starts, near_face = np.cumsum(sizes) - sizes, toward > 1 / 3
    faces = np.add.reduceat(near_face[order], starts, dtype=np.intp)
    middles = np.add.reduceat((np.abs(toward) < 1 / 6)[order], starts, dtype=np.intp)
    crowding = (
        faces + faces.T + 0.01 * apart.min(where=apart > 1e-200, initial=1) / (apart + np.eye(count))
    ) / np.maximum(np.minimum(middles, middles.T), 5)
    np.fill_diagonal(crowding, 0)
    # Small cells have too few rows to tell, so those that touch are joined unless a valley shows.
    spans = np.where(np.eye(count, dtype=bool), np.inf, apart)
    touch = spans <= np.minimum(2 * spans.min(axis=1)[:, None], 2 * spans.min(axis=1))
    shallow = np.sqrt(np.minimum(middles, middles.T)) - np.sqrt(faces + faces.T) < 2
    is_spread = np.maximum(middles / sizes[:, None], middles.T / sizes) < 0.75
    joined = (crowding > 0.55) | (touch & shallow & is_spread)
    at_face, faced = np.nonzero(near_face)
    while True:
        pieces, owners = connected_components(joined, directed=False)
        labels = owners[cells]
        # In many dimensions a cut cell has many faces, and none of them is crowded.
        exposed = np.bincount(labels[np.unique(at_face[owners[faced] != labels[at_face]])], minlength=pieces)
        loose = np.flatnonzero((exposed > 0.3 * np.bincount(labels)) | (np.bincount(labels) < 5))
        if pieces == 1 or not len(loose):
            return labels
        outward = np.where(owners[:, None] == owners, -1, crowding)
        for piece in loose:
            own = np.flatnonzero(owners == piece)
            cell, other = np.unravel_index(outward[own].argmax(), (len(own), count))
            joined[own[cell], other] = True


def _flattest_directions(white: Floats) -> Floats:
    """Rows on the eigenvectors of the fourth moments, before and after steps of FastICA. Groups are not Gaussian."""
    axes = np.linalg.eigh((white * np.minimum(np.square(white).sum(axis=1), 4 * white.shape[1])[:, None]).T @ white)[1]
    lines = [white @ axes]
    for _ in range(12):
        slopes = np.tanh(white @ axes)
        axes = white.T @ slopes / len(white) - axes * (1 - np.square(slopes).mean(axis=0))
        axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-300)
    return np.hstack([*lines, white @ axes])


def straight_partitions(run: core.Runner, points: Floats, seed: int) -> Iterator[Integers]:
    """The finest first."""
    components = Components.of(points)
    white = components.scores[:, : max(min(_MOST_WHITENED, len(points) // 15), 2)]
    views = [components.leading()]
    views += [points] * (views[0].shape[1] < components.scores.shape[1]) + [white] * (white.shape[1] > 1)
    joined = [
        _joined_cells(view, kmeans(run, view, count, seed))
        for place, view in enumerate(views)
        for count in _CELL_COUNTS[place % 2 :: 1 + (place > 0)]
        if count * _ROWS_PER_CELL <= len(points)
    ]
    yield from sorted((labels for labels in joined if labels.any()), key=lambda labels: -labels.max())[:5]
    # Many leading components suggest as many groups, even where their cells' faces are crowded.
    if (count := min(views[0].shape[1], 12, len(points) // 50)) >= 5:
        yield kmeans(run, views[0], count, seed, starts=3)
    lines = np.hstack(
        [points, components.scores, _flattest_directions(components.scores[:, : max(len(points) // 20, 2)])]
    )
    depths, places = scan(lines)
    for line in np.argsort(-depths, kind="stable")[:3]:
        if depths[line] > 2:
            yield (lines[:, line] > places[line]).astype(np.intp)
    for view, count in [(views[0], 2), (views[0], 3), (views[-1], 2)]:
        yield kmeans(run, view, count, seed, starts=3)


def curved_partitions(run: core.Runner, points: Floats) -> Iterator[Integers]:
    if points.shape[1] < 2 or len(points) < 60:
        return
    view = Components.of(points).leading()
    counts = [count for count in (8, 24, 60) if 12 * count <= len(view) or count == 8]
    neighbours, distances = nearest(run, view, view, counts[-1] + 1)
    logs = np.log(np.maximum(distances, 1e-300))
    dimension = 1 / max(float((logs[:, -1:] - logs[:, 2:-1]).mean()), 1e-9)
    # Beyond that, a ball that holds enough rows is as wide as a group.
    if dimension > 5:
        return
    for count in counts:
        labels = basins(neighbours, distances, count, dimension)
        if labels.any():
            yield labels
