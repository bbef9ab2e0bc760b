"""Where a layout starts. Every start of ours is centred, with a spread of about 1."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from .._base.axes import component_coordinates, principal_axes
from .._base.blas import serial_blas
from .._base.data import Floats, Integers, as_data
from .._native import core
from ..neighbors.fuzzy import as_matrix


def _tamed(points: Floats) -> Floats:
    """Scale by the bulk of the rows, and draw in far outliers, which would squeeze the rest into a point."""
    points = points - np.median(points, axis=0)
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    bulk = np.quantile(lengths, 0.9, method="lower") or lengths.max() or 1
    radii = np.maximum(lengths / bulk, 1e-12)
    return points / bulk * np.where(radii > 2, (2 + np.log1p(np.log(np.maximum(radii / 2, 1)))) / radii, 1)


def principal_start(run: core.Runner, features: Any, dimensions: int) -> Floats:
    data = as_data(features)
    moments = data.moments(run)
    coordinates = component_coordinates(moments, data.shape[0], True, False)
    values, vectors, _ = principal_axes(run, data, moments, coordinates, min(dimensions, *data.shape))
    scores = core.project(run, coordinates.rows(data), vectors * (values > 0), 1.0).astype(np.float64)
    return _tamed(np.pad(scores, ((0, 0), (0, dimensions - len(values)))))


def loosened(given: Floats, usual_spread: float, random: np.random.Generator) -> Floats:
    """A user's start in float32. Rows on one spot, or all on one line, would never leave it, so are shaken."""
    points = given.astype(np.float32)
    centred = points - points.mean(axis=0, dtype=np.float64)
    _, spot, sharers = np.unique(points + 0, axis=0, return_inverse=True, return_counts=True)
    with serial_blas:
        is_flat = np.linalg.matrix_rank(centred, 1e-6 * np.linalg.norm(centred)) < min(len(points) - 1, points.shape[1])
    stuck = is_flat | (sharers[spot.ravel()] > 1)
    # Far from the origin, a shake must be larger than float32's steps to count.
    shake = np.maximum(1e-3 * centred.std() or usual_spread, 1e-5 * np.abs(points[stuck]))
    points[stuck] += shake * random.normal(size=shake.shape)
    return points


def locality_order(points: Floats) -> Integers:
    """Strip by strip across the first two axes, which keeps most neighbours near each other in memory."""
    strips = np.searchsorted(np.quantile(points[:, 0], np.linspace(0, 1, 13)[1:-1]), points[:, 0])
    return np.lexsort((points[:, min(1, points.shape[1] - 1)], strips))


def _separating_shifts(centres: Floats, shortest: float) -> Floats:
    """Moves that part groups which start on top of each other, and would stay tangled.

    Each short edge of the centres' spanning tree is lengthened in its own direction, which keeps their order.
    """
    shifts = np.zeros_like(centres)
    if not 2 <= len(centres) <= 1000:
        return shifts
    # SciPy reads tiny weights as missing edges. A constant added to all of them leaves the tree alone.
    order, parents = breadth_first_order(minimum_spanning_tree(1 + cdist(centres, centres)), 0, directed=False)
    for group in order[1:]:
        edge = centres[group] - centres[parents[group]]
        length = np.linalg.norm(edge)
        direction = edge / length if length > 0 else np.eye(len(edge))[0]
        shifts[group] = shifts[parents[group]] + max(shortest - length, 0) * direction
    return shifts


def _component(graph: sparse.csr_array, rows: Integers) -> sparse.csr_array:
    """No edge leaves these rows, so their targets need only be renumbered."""
    if len(rows) == graph.shape[0]:
        return graph
    part, place = graph[rows], np.empty(graph.shape[0], np.int32)
    place[rows] = np.arange(len(rows))
    return sparse.csr_array((part.data, place[part.indices], part.indptr), shape=(len(rows), len(rows)))


def spectral_start(
    run: core.Runner, edges: core.Edges, guide: Floats | None, dimensions: int, random: np.random.Generator
) -> Floats:
    """Lay out each connected component by its own eigenvectors, in the place that `guide` gives it.

    The graph says nothing of how its components lie to each other. Without a guide they lie at random.
    """
    graph = as_matrix(edges)
    size = graph.shape[0]
    count, component = connected_components(graph, connection="strong")
    if guide is None:
        places = random.normal(size=(count, dimensions))
        guide = places[component] + random.normal(size=(size, dimensions)) / (4 * count)
    points = guide.copy()
    groups = np.split(np.argsort(component, kind="stable"), np.cumsum(np.bincount(component))[:-1])
    groups = [rows for rows in groups if len(rows) >= 10 * dimensions]
    # A group that starts as a speck, or a step away from another, is scrambled by the first steps.
    room = 0.8 / np.sqrt(max(len(groups), 1))
    shifts = _separating_shifts(np.array([guide[rows].mean(axis=0) for rows in groups]), room)
    for rows, shift in zip(groups, shifts, strict=True):
        with serial_blas:
            layout = _tamed(core.spectral_layout(run, as_data(_component(graph, rows)).native, dimensions))
            layout -= layout.mean(axis=0)
            centre = guide[rows].mean(axis=0)
            # Turn and size the layout to agree with the guide as far as it can.
            left, _, right = np.linalg.svd(layout.T @ (guide[rows] - centre))
            stretch = max(np.linalg.norm(guide[rows] - centre), room / 4 * np.sqrt(len(rows))) / np.linalg.norm(layout)
            points[rows] = centre + shift + stretch * layout @ (left @ right)
    return _tamed(points)
