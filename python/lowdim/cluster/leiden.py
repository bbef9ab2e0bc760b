"""The Leiden estimator."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Integers, MatrixLike, as_data
from .._base.memory import require_memory
from .._base.messages import notify
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import read_metric
from ..geometry.precomputed import holds_distances, read_distances
from ..geometry.space import Space
from ..neighbors.copies import distinct_neighbors
from ..neighbors.fuzzy import among_all_rows, as_matrix, fuzzy_edges
from .labelling import Labelling, ranks_by_size, relabelled

# A small graph gets as many starts as make up this many edges. Benchmark: leiden, and bench.communities.
_EDGES_IN_ALL_STARTS, _MOST_STARTS = 2**17, 32
# By default, a start on so many edges ends once an iteration gains this much modularity. On fewer, it must gain less.
_MANY_EDGES, _TOLERANCE, _MOST_ITERATIONS = 2e5, 1e-3, 100
# With fewer, a graph of neighbours falls into fragments.
_MIN_STORED_NEIGHBORS = 3


def _check_adjacency(run: core.Runner, data: Data) -> None:
    if data.shape[0] != data.shape[1]:
        raise ValueError(f"As an adjacency matrix, X must be square, not {data.shape}.")
    data.require_finite(run, "Leave out the edges whose weight is unknown.")
    if data.values.data.min(initial=0) < 0:
        raise ValueError("Negative values in data passed to Leiden: the weights of an adjacency matrix cannot be.")


def _count_stored_neighbors(distances: Data) -> int:
    """Return the number of distances to other rows that every row of a sparse matrix has."""
    edges = distances.values.tocoo()
    count = int(np.bincount(edges.row[edges.row != edges.col], minlength=distances.shape[0]).min())
    if count < _MIN_STORED_NEIGHBORS:
        raise ValueError(
            f"X holds distances and not edge weights, but one row has only {count} of them. "
            "Pass each row's distances to its nearest neighbours, or weights that are larger for closer rows."
        )
    return count


class Leiden(Labelling):
    """Communities in the graph of neighbours, or in any weighted graph, by their modularity.

    Every community is connected. A graph of pure noise has communities too: `check` says which are real.

    Parameters
    ----------
    resolution : float, default 1
        More gives more and smaller communities.
    n_neighbors : int, default 15
        The graph is UMAP's, and this counts the row itself.
    metric : str, default "euclidean"
        Any of `pairwise_distances` but "gower". With "precomputed", a sparse matrix is an adjacency matrix of weights,
        such as `UMAP.graph_`, whose directions are ignored; and a dense matrix holds distances. A sparse one whose
        values plainly grow with the distance is read as distances too, with a notice.
    n_init : int or "auto", default "auto"
        The best of so many starts is kept. Small graphs get up to 32 by default, and large ones get 1.
    n_iterations : int or "auto", default "auto"
        The most iterations of a start; -1 for as many as gain anything. By default a large graph gets fewer.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0 for the largest community. `clusters_` has them with the rows' names. Copies of a row share one.
    modularity_ : float
        At this resolution.
    neighbor_recall_ : float
        Below 1 where the neighbours are approximate.
    n_clusters_, n_iter_ : int

    Examples
    --------
    >>> import lowdim
    >>> from scipy import sparse
    >>> triangles = sparse.coo_array(([1] * 7, ([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])), (6, 6))
    >>> model = lowdim.Leiden(metric="precomputed").fit(triangles)
    >>> model.labels_.tolist(), round(model.modularity_, 3)
    ([0, 0, 0, 1, 1, 1], 0.357)
    """

    _stored = fields("modularity_", "neighbor_recall_", "n_iter_")

    def __init__(
        self,
        resolution: float = 1.0,
        n_neighbors: int = 15,
        *,
        metric: str = "euclidean",
        n_init: int | str = "auto",
        n_iterations: int | str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_init = n_init
        self.n_iterations = n_iterations
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: Any = None, graph: Any = None) -> Self:
        """Find the communities of the rows of `X`. `graph`, from `knn_graph`, saves the search for neighbours."""
        metric, data = read_metric(self.metric, without=("gower",)), as_data(X, min_rows=2)
        count = min(arguments.integer("n_neighbors", self.n_neighbors, 2), data.shape[0]) - 1
        seed = arguments.seed(self.random_state)
        self._options(1)
        with running(self.n_jobs) as run:
            if metric == "precomputed" and data.is_sparse:
                if graph is not None:
                    raise ValueError("X is already an adjacency matrix, so graph must be None.")
                _check_adjacency(run, data)
            if metric == "precomputed" and data.is_sparse and not holds_distances(data):
                # An edge that is stored in one direction only, as in a triangle, has half of its weight in each.
                network, point, self.neighbor_recall_ = (data.values + data.values.T).tocsr(), slice(None), 1.0
            else:
                network, point = self._fuzzy_network(run, data, metric, graph, count, seed)
            # Modularity ignores the unit of the weights, and their squares must not overflow.
            network.data /= network.data.max(initial=0) or 1
            labels, self.modularity_, self.n_iter_ = core.leiden(
                run, as_data(network).native, **self._options(network.nnz), seed=seed
            )
        labels = labels[point]
        self._keep_labels(relabelled(labels, ranks_by_size(labels)), data)
        return self

    def fit_predict(self, X: MatrixLike, y: Any = None, graph: Any = None) -> Integers:
        """Fit, and give the labels."""
        return self.fit(X, graph=graph).labels_.copy()

    def _options(self, edges: int) -> dict[str, Any]:
        starts = np.clip(_EDGES_IN_ALL_STARTS // max(edges, 1), 1, _MOST_STARTS)
        is_auto = arguments.is_auto(self.n_iterations)
        if (most := _MOST_ITERATIONS if is_auto else arguments.integer("n_iterations", self.n_iterations, -1)) == 0:
            raise ValueError("n_iterations must be positive, -1 or 'auto', not 0.")
        return {
            "resolution": arguments.number("resolution", self.resolution, 0, 1e100),
            "starts": arguments.integer("n_init", starts if arguments.is_auto(self.n_init) else self.n_init),
            "most_iterations": most if most > 0 else 2**31,
            "tolerance": _TOLERANCE * min(edges / _MANY_EDGES, 1) ** 2 if is_auto else 1e-12 if most < 0 else -1,
        }

    def _fuzzy_network(
        self, run: core.Runner, data: Data, metric: str, graph: Any, count: int, seed: int
    ) -> tuple[sparse.csr_array, Any]:
        """UMAP's `graph_`, with the copies of each row as one node; and each row's node."""
        rows = data.shape[0]
        require_memory(120 * rows * count, f"A graph of {rows:,} rows", "Use fewer rows or neighbours.")
        try:
            data = read_distances(data) if metric == "precomputed" else data
        except ValueError as error:
            raise ValueError(f"{error} If X is an adjacency matrix of weights, pass it as a sparse one.") from None
        if is_distance_graph := metric == "precomputed" and data.is_sparse:
            count = min(count, _count_stored_neighbors(data))
            notify("The values of X grow as rows lie farther apart, so they were read as distances, not edge weights.")
        space = None if is_distance_graph else Space(run, data, metric)
        found, copies, indices, distances = distinct_neighbors(run, data, space, graph, count, seed)
        self.neighbor_recall_, network = found.recall, as_matrix(fuzzy_edges(run, indices, distances))
        if len(copies.distinct) < rows:
            nodes = sparse.csr_array((np.ones(rows), (np.arange(rows), copies.point)))
            network = (nodes.T @ among_all_rows(network, copies.point) @ nodes).tocsr()
        return network, copies.point

    def _describe(self) -> list[str]:
        approximate = f"Neighbours are approximate, with a measured recall of {self.neighbor_recall_:.3f}."
        return [
            f"Modularity {self.modularity_:.4f} at resolution {self.resolution:g}.",
            *[approximate] * (self.neighbor_recall_ < 1),
        ]
