"""Copies of a row share one point in a map, and one node in a graph, so each distinct row is seen once."""

from typing import Any, NamedTuple

import numpy as np

from .._base.data import Data, Floats, Integers
from .._native import core
from ..geometry.space import Space
from .graph import NeighborGraph, build_graph, read_graph, sparse_to_lists

# Where the search is approximate. The few neighbours missed are the farthest, whose edges are the weakest.
RECALL = 0.97
# So many exact queries cost less than a second approximate graph. Benchmark: umap-embed.
_MOST_SEARCHED_ALONE = 2000


class Copies(NamedTuple):
    distinct: Integers
    """The first row of each set of copies."""
    point: Integers
    """For each row, its place among the distinct ones."""


def find_copies(indices: Integers, distances: Floats) -> Copies:
    """Rows at distance zero are copies. Ties go to the lower index, so each points to the first of them."""
    rows = np.arange(len(indices))
    first = np.where(distances[:, 0] == 0, np.minimum(rows, indices[:, 0]), rows)
    while (first[first] != first).any():
        first = first[first]
    return _copies_from(first)


def _copies_from(first: Integers) -> Copies:
    is_first = first == np.arange(len(first))
    return Copies(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first].astype(np.int32))


def row_keys(values: Floats) -> list[bytes]:
    """Equal for rows with the same cells and the same gaps."""
    # NaN has many patterns of bytes, and zero has two.
    return [row.tobytes() for row in np.where(np.isnan(values), np.inf, values).astype(np.float64) + 0.0]


def equal_rows(values: Floats) -> Copies:
    first: dict[bytes, int] = {}
    return _copies_from(np.array([first.setdefault(key, row) for row, key in enumerate(row_keys(values))]))


def merge_copies(indices: Integers, distances: Floats, copies: Copies) -> tuple[Integers, Floats]:
    """The lists among distinct rows. Where repeats fall out, a list ends in infinite distances."""
    if len(copies.distinct) == len(indices):
        return indices, distances
    points = copies.point[indices[copies.distinct]]
    by_point = np.argsort(points, axis=1, kind="stable")
    repeated = np.zeros(points.shape, dtype=bool)
    np.put_along_axis(repeated, by_point[:, 1:], np.diff(np.take_along_axis(points, by_point, axis=1)) == 0, axis=1)
    repeated |= points == np.arange(len(points))[:, None]
    order = np.argsort(repeated, axis=1, kind="stable")
    remaining = np.where(repeated, np.inf, distances[copies.distinct])
    return np.take_along_axis(points, order, axis=1), np.take_along_axis(remaining, order, axis=1)


def reordered(copies: Copies, indices: Integers, distances: Floats, order: Integers) -> tuple[Copies, Integers, Floats]:
    """The same, with the distinct rows taken in another order."""
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return Copies(copies.distinct[order], place[copies.point]), place[indices[order]], distances[order]


def distinct_neighbors(
    run: core.Runner, data: Data, space: Space | None, graph: Any, count: int, seed: int
) -> tuple[NeighborGraph, Copies, Integers, Floats]:
    """The graph that was given or found, the copies, and the lists among the distinct rows."""
    if graph is None and space is not None:
        found = build_graph(run, space, count, recall=RECALL, seed=seed)
    else:
        # Without a graph, X is itself a sparse one, which `read_rows` has already checked.
        given = NeighborGraph(*sparse_to_lists(data, count, own_rows=True)) if graph is None else graph
        found = read_graph(given, data, count)
        if space is not None and found.metric not in (None, space.metric):
            raise ValueError(f"graph has the metric {found.metric!r}, but the estimator has {space.metric!r}.")
    # A row with gaps may be at distance zero from two that are far apart.
    has_gaps = space is not None and space.metric == "nan_euclidean"
    copies = equal_rows(data.values) if has_gaps else find_copies(found.indices, found.distances)
    indices, distances = merge_copies(found.indices, found.distances, copies)
    # Where copies crowd the real neighbours out of some list, search again without them.
    crowded = np.isinf(distances[:, 2 * count // 3]).any()
    if crowded and space is not None and len(copies.distinct) > 1 and (graph is None or found.metric is not None):
        distinct, short = (
            space.subspace(run, copies.distinct),
            np.flatnonzero(np.isinf(distances[:, 2 * count // 3])),
        )
        if found.exact or len(short) > min(_MOST_SEARCHED_ALONE, len(indices) // 100) or count >= len(indices):
            found = build_graph(run, distinct, min(count, len(indices) - 1), recall=RECALL, seed=seed)
            indices, distances = found.indices, found.distances
        else:
            queries = distinct.side(run, distinct.data.take(short))
            indices[short], distances[short] = distinct.neighbor_index.query(run, queries, short, count)
    return found, copies, indices, distances
