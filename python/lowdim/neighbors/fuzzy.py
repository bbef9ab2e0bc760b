"""UMAP's fuzzy graph: among the distinct rows, among all of them, and with what a target says of it."""

import numpy as np
from scipy import sparse

from .._base.data import Floats, Integers, as_data
from .._native import core

# As in umap-learn, a row of unknown class is this far from all others.
_UNKNOWN_DISTANCE = 1.0


def _directed(indices: Integers, values: Floats) -> sparse.csr_array:
    """A row for each list, without the values that are zero or infinite."""
    rows, places = np.nonzero((values > 0) & np.isfinite(values))
    return sparse.csr_array((values[rows, places], (rows, indices[rows, places])), shape=(len(indices),) * 2)


def fuzzy_edges(
    run: core.Runner,
    indices: Integers,
    distances: Floats,
    connectivity: float = 1,
    union: float = 1,
    cut: float = np.inf,
) -> core.Edges:
    """`union` is the share of the fuzzy union beside the intersection. Neighbours at `cut` or beyond get no edge."""
    distances = np.where(distances < cut, distances, np.inf) if cut < np.inf else distances
    weights = core.membership_weights(run, distances, connectivity)
    if union == 1:
        return core.Edges(run, indices, weights, True)
    one_way = _directed(indices, weights)
    both = one_way.multiply(one_way.T)
    mixed = (union * (one_way + one_way.T - both) + (1 - union) * both).astype(np.float32).tocsr()
    mixed.eliminate_zeros()
    return core.Edges(as_data(mixed).native)


def log_radii(graph: sparse.csr_array, indices: Integers, distances: Floats) -> Floats:
    """densMAP's: the log of each row's mean squared distance along its edges. A row without edges gets the mean."""
    unit = np.max(distances, where=np.isfinite(distances), initial=0) or 1
    squares = _directed(indices, np.square(distances / np.float64(unit)))
    totals = graph.multiply(squares.maximum(squares.T)).sum(axis=1)
    known = totals > 0
    logs = np.log(totals[known] / graph.sum(axis=1)[known]) + 2 * np.log(unit)
    radii = np.full(len(totals), logs.mean() if known.any() else 0.0)
    radii[known] = logs
    return radii


def as_matrix(edges: core.Edges) -> sparse.csr_array:
    weights, targets, offsets = edges.arrays()
    offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
    return sparse.csr_array((weights, targets, offsets), shape=(len(offsets) - 1,) * 2)


def among_all_rows(graph: sparse.csr_array, point: Integers) -> sparse.csr_matrix:
    """`point` is each row's node. A later copy of a row has that row's edges, and one of weight 1 to the row itself."""
    rows, first = len(point), np.unique(point, return_index=True)[1]
    own = graph[point]
    whole = sparse.csr_matrix((own.data, first[own.indices], own.indptr), shape=(rows, rows))
    if len(later := np.flatnonzero(first[point] != np.arange(rows))):
        whole += sparse.csr_matrix((np.ones(len(later), whole.dtype), (later, first[point[later]])), whole.shape)
        whole = whole.maximum(whole.T)
    whole.sort_indices()
    return whole


def with_classes(graph: sparse.csr_array, classes: Integers, weight: float) -> sparse.csr_array:
    """Weaken the edges between classes. A class of -1 is unknown."""
    edges = graph.tocoo().astype(np.float64)
    first, second = classes[edges.row], classes[edges.col]
    apart = np.exp(-2.5 / (1 - weight)) if weight < 1 else 0
    edges.data *= np.where((first < 0) | (second < 0), np.exp(-_UNKNOWN_DISTANCE), np.where(first == second, 1, apart))
    return _reconnected(edges.tocsr())


def with_target_graph(graph: sparse.csr_array, target: sparse.csr_array, weight: float) -> sparse.csr_array:
    """A weighted product of two graphs. An edge that one of them lacks counts there as half of its weakest."""
    edges = (graph + target).tocoo().astype(np.float64)
    if edges.nnz == 0:
        return graph
    floors = (max(graph.data.min(initial=1) / 2, 1e-8), np.clip(target.data.min(initial=1) / 2, 1e-8, 1e-4))
    own, given = (
        np.maximum(matrix[edges.row, edges.col].astype(np.float64), floor)
        for matrix, floor in zip((graph, target), floors, strict=True)
    )
    larger = max(weight, 1 - weight)
    edges.data = own ** ((1 - weight) / larger) * given ** (weight / larger)
    return _reconnected(edges.tocsr())


def _reconnected(graph: sparse.csr_array) -> sparse.csr_array:
    """Each row's strongest edge gets a weight of 1 again."""
    graph.eliminate_zeros()
    graph.data /= np.repeat(graph.max(axis=1).toarray().ravel(), np.diff(graph.indptr))
    union = (graph + graph.T - graph.multiply(graph.T)).astype(np.float32).tocsr()
    union.eliminate_zeros()
    return union
