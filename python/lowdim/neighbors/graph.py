"""The graph of every row's nearest neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Floats, Integers, MatrixLike, as_data
from .._base.distance_matrix import warn_if_distance_matrix
from .._base.memory import require_memory
from .._base.running import running
from .._base.summary import Summary
from .._native import core
from ..geometry.metrics import read_metric_with
from ..geometry.precomputed import read_distances
from ..geometry.space import Space, read_rows
from .index import METHODS, NeighborIndex

DEFAULT_RECALL = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class NeighborGraph:
    """Each row's nearest other rows, nearest first, with ties going to the lower index.

    Attributes
    ----------
    indices, distances : ndarray of shape (n_samples, n_neighbors)
    recall : float
        The share of the true neighbours that it holds: 1 if `exact`, otherwise measured on a sample.
    exact : bool
    metric : str or None
    index : Index or None
        The rows' names.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.knn_graph([[0], [1], [5]], 1)
    NeighborGraph(3 rows, 1 neighbours, exact)
    """

    indices: Integers
    distances: Floats
    recall: float = 1.0
    exact: bool = True
    metric: str | None = None
    index: pd.Index | None = None

    def to_sparse(self) -> sparse.csr_matrix:
        """Give the n x n matrix of distances. A copy of a row is a stored zero."""
        return lists_to_sparse(self.indices, self.distances, len(self.indices))

    def __repr__(self) -> str:
        quality = "exact" if self.exact else f"approximate, recall {self.recall:.3f}"
        return f"NeighborGraph({len(self.indices):,} rows, {self.indices.shape[1]} neighbours, {quality})"

    def _repr_html_(self) -> str:
        names = pd.RangeIndex(len(self.indices)) if self.index is None else self.index
        parts = {"Neighbours": np.asarray(names)[self.indices[:10]], "Distances": self.distances[:10]}
        tables = {f"{name} of the first rows": pd.DataFrame(cells, names[:10]) for name, cells in parts.items()}
        return Summary(repr(self), [], tables)._repr_html_()


def lists_to_sparse(indices: Integers, values: Floats, columns: int) -> sparse.csr_matrix:
    offsets = np.arange(len(indices) + 1) * indices.shape[1]
    return sparse.csr_matrix((values.flatten(), indices.flatten(), offsets), shape=(len(indices), columns))


def sparse_to_lists(graph: Data, count: int, *, own_rows: bool) -> tuple[Integers, Floats]:
    """The `count` smallest stored distances of each row, without the diagonal if `own_rows`."""
    matrix = graph.values
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(matrix.indptr))
    columns, distances = matrix.indices[: len(rows)], matrix.data[: len(rows)]
    kept = np.flatnonzero(rows != columns) if own_rows else np.arange(len(rows))
    widths = np.bincount(rows[kept], minlength=graph.shape[0])
    if widths.min() < count:
        raise ValueError(
            f"{count} neighbours per row are needed, but row {widths.argmin()} of the graph has {widths.min()}."
        )
    order = kept[np.lexsort((distances[kept], rows[kept]))]
    chosen = order[(np.cumsum(widths) - widths)[:, None] + np.arange(count)]
    return columns[chosen].astype(np.int32), distances[chosen]


def read_graph(graph: Any, data: Data, count: int) -> NeighborGraph:
    """Check a ready graph, and take its leading columns."""
    rows = data.shape[0]
    if sparse.issparse(graph):
        graph = NeighborGraph(*sparse_to_lists(read_distances(as_data(graph, "graph")), count, own_rows=True))
    if not isinstance(graph, NeighborGraph):
        raise TypeError("graph must be the result of knn_graph, or a sparse matrix of distances.")
    indices, distances = np.asarray(graph.indices), np.asarray(graph.distances)
    if indices.ndim != 2 or indices.shape != distances.shape or len(indices) != rows:
        raise ValueError(f"graph must have a row for each of the {rows} rows of X.")
    if graph.index is not None and data.index is not None and not graph.index.equals(data.index):
        raise ValueError("graph was built on other rows than those of X, or on another order of them.")
    if indices.shape[1] < count:
        raise ValueError(f"graph is too narrow: it has {indices.shape[1]} neighbours per row, and {count} are needed.")
    indices, distances = indices[:, :count], distances[:, :count]
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= rows:
        raise ValueError(f"graph.indices must be integers from 0 to {rows - 1}.")
    if (indices == np.arange(rows)[:, None]).any() or (np.diff(np.sort(indices)) == 0).any():
        raise ValueError("graph.indices must list other rows, each once: a row is not its own neighbour.")
    if not np.isfinite(distances).all() or distances.min() < 0 or (np.diff(distances) < 0).any():
        raise ValueError("graph.distances must be finite, not negative, and in increasing order in each row.")
    return NeighborGraph(indices.astype(np.int32), distances, graph.recall, graph.exact, graph.metric)


def check_neighbor_count(n_neighbors: Any, available: int, queries: int) -> int:
    count = arguments.integer("n_neighbors", n_neighbors)
    if count > available:
        raise ValueError(f"n_neighbors={count} is too many: only n_samples={available} can be a neighbour.")
    require_memory(
        20 * queries * count, f"A graph of {queries:,} rows by {count:,} neighbours", "Ask for fewer neighbours."
    )
    return count


def build_graph(
    run: core.Runner, space: Space, count: int, method: str = "auto", recall: float = DEFAULT_RECALL, seed: int = 0
) -> NeighborGraph:
    arguments.choice("method", method, METHODS)
    lists = NeighborIndex(run, space).graph(run, count, method, recall, seed, single=space.data.dtype == np.float32)
    return NeighborGraph(*lists, space.metric, space.data.index)


def read_recall(recall: Any) -> float | None:
    return None if recall is None else arguments.number("recall", recall, 0.6, 1)


def knn_graph(
    X: MatrixLike,
    n_neighbors: int = 15,
    *,
    metric: str = "euclidean",
    method: str = "auto",
    recall: float | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **metric_params: Any,
) -> NeighborGraph:
    """Find every row's nearest other rows.

    Parameters
    ----------
    X : array, frame or sparse matrix
        A float16 array is read as it is, and gives float32 distances.
    n_neighbors : int, default 15
        The row itself is left out, but its copies are not.
    metric : str, default "euclidean"
        Any of `pairwise_distances`; "precomputed"; or "inner_product", whose distance is minus the product.
    method : {"auto", "exact", "approximate"}, default "auto"
        "auto" is exact wherever that is about as fast. The Euclidean and cosine metrics, those that are one of them
        on transformed rows, and inner products have an approximate search; the others are always exact.
    recall : float, optional
        An approximate search widens until a sample of rows has this share of its true neighbours: 0.99 by default.
    random_state : int, generator or None, default 0
        Draws that sample.
    n_jobs : int, optional
    **metric_params
        As in `pairwise_distances`.

    Returns
    -------
    NeighborGraph

    Examples
    --------
    >>> import lowdim
    >>> graph = lowdim.knn_graph([[0], [1], [5]], 1)
    >>> graph.indices.ravel().tolist(), graph.distances.ravel().tolist()
    ([1, 0, 1], [1.0, 1.0, 4.0])
    """
    metric, params = read_metric_with(metric, metric_params, "The call", ranking_only=True)
    data = read_rows(X, metric, min_rows=2, directed=True, keep_float16=True)
    warn_if_distance_matrix(data, metric)
    count = check_neighbor_count(n_neighbors, data.shape[0] - 1, data.shape[0])
    goal = read_recall(recall) or DEFAULT_RECALL
    with running(n_jobs) as run:
        if metric == "precomputed" and data.is_sparse:
            return NeighborGraph(*sparse_to_lists(data, count, own_rows=True), index=data.index)
        return build_graph(
            run, Space(run, data, metric, None, params), count, method, goal, arguments.seed(random_state)
        )
