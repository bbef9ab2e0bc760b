"""Trees in which only clusters that a graph connects may merge."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from .._base.data import Data, Integers, as_data
from .._base.messages import notify
from .._native import core
from ..geometry.space import Space

_MOST_PARTS = 500


def _read_edges(connectivity: Any, data: Data) -> tuple[Integers, Integers]:
    """Each pair once, with the lower row first."""
    graph, rows = (
        as_data(connectivity(data.values.copy()) if callable(connectivity) else connectivity, "connectivity"),
        data.shape[0],
    )
    if graph.shape != (rows, rows):
        raise ValueError(f"connectivity must have the shape {(rows, rows)}, not {graph.shape}.")
    marks = sparse.csr_array(graph.values != 0)
    pairs = sparse.triu(marks + marks.T, 1).tocoo()
    return pairs.row, pairs.col


def _bridges(run: core.Runner, space: Space, part: Integers) -> tuple[Integers, Integers]:
    """For each two parts of the graph, their two nearest rows."""
    ends: list[Any] = []
    for number in range(part.max()):
        own, later = np.flatnonzero(part == number), np.flatnonzero(part > number)
        if space.metric == "precomputed":
            block = space.data.values[np.ix_(later, own)]
            nearest, lengths = block.argmin(axis=1), block.min(axis=1)
        else:
            inside = space.subspace(run, own)
            nearest, lengths = map(
                np.ravel, inside.neighbor_index.query(run, inside.side(run, space.data.take(later)), None, 1)
            )
        order = np.lexsort((lengths, part[later]))
        best = order[np.unique(part[later][order], return_index=True)[1]]
        ends.append([own[nearest[best]], later[best]])
    return tuple(np.hstack(ends))


def link_within(run: core.Runner, space: Space, connectivity: Any, linkage: str) -> core.Dendrogram:
    """As in scikit-learn, a graph that falls into parts is first completed by the shortest edges between them."""
    (first, second), rows = _read_edges(connectivity, space.data), space.data.shape[0]
    count, part = connected_components(
        sparse.coo_array((np.ones(len(first)), (first, second)), (rows, rows)), directed=False
    )
    if count > _MOST_PARTS:
        raise ValueError(
            f"connectivity falls into {count:,} parts, and at most {_MOST_PARTS} can be joined. Add edges."
        )
    if count > 1:
        notify(f"connectivity falls into {count} parts, which were joined at their nearest rows.")
        first, second = np.hstack([[first, second], _bridges(run, space, part)])
    lengths = core.listed_distances(run, space.pairs(run), first, second)
    if linkage == "single":
        # Single linkage is the linkage of a spanning tree, in which no two clusters share two edges.
        ranks = sparse.coo_array((np.argsort(np.argsort(lengths, kind="stable")) + 1.0, (first, second)), (rows, rows))
        kept = np.argsort(lengths, kind="stable")[minimum_spanning_tree(ranks).data.astype(int) - 1]
        first, second, lengths = first[kept], second[kept], lengths[kept]
    if linkage == "ward" and (space.data.is_sparse or space.metric != "euclidean"):
        raise ValueError("With connectivity, linkage='ward' needs dense rows, and not distances.")
    return core.link_along_edges(run, space.neighbor_index, first, second, lengths, getattr(core.Linkage, linkage))
