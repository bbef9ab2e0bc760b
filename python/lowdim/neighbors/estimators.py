"""Neighbour search with scikit-learn's conventions."""

import copy
from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._base import arguments
from .._base.data import Data, Floats, Integers, MatrixLike, as_array, as_data
from .._base.estimator import Estimator, Transformer
from .._base.memory import require_memory
from .._base.peers import Refusal, is_same
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import MINKOWSKI, MetricParams, completed_params, read_metric_with
from ..geometry.precomputed import read_distances_to_fitted
from ..geometry.space import Space, read_rows, require_measurable
from .graph import check_neighbor_count, lists_to_sparse, read_recall
from .searcher import Searcher

_MODES = ("connectivity", "distance")


def _read_radius(radius: Any, queries: int) -> Floats:
    """One for each query."""
    if np.ndim(radius) == 0:
        return np.full(queries, np.inf if is_same(radius, np.inf) else arguments.number("radius", radius))
    radii = as_array(radius, "radius", np.float64)
    if radii.shape != (queries,) or not (radii >= 0).all():
        raise ValueError(f"radius must be a number of at least 0, or one for each of the {queries} rows.")
    return radii


def _within(run: core.Runner, space: Space, queries: Data, radii: Floats) -> tuple[Integers, Integers, Floats]:
    """The query, the fitted row and the distance of each pair within the radius, by query and then nearest first."""
    pairs = space.pairs(run, queries)
    # Tiles round in their own way, so they only shortlist. What is near is measured as a neighbour would be.
    rows, columns = np.nonzero(radii[:, None] * (1 + 1e-6) >= core.pairwise_distances(run, pairs, False, False).T)
    distances = core.listed_distances(run, pairs, rows, columns)
    inside = np.flatnonzero(np.minimum(distances, distances.astype(queries.dtype)) <= radii[rows])
    order = inside[np.lexsort((distances[inside], rows[inside]))]
    return rows[order], columns[order], distances[order]


class _NeighborSearch(Estimator):
    _takes_sparse = True
    _stored = fields(searcher="_searcher", recall="_recall")
    _tuning = ("algorithm", "leaf_size")
    _recall = 1.0
    n_neighbors: int
    metric: str
    p: float
    recall: float | None
    algorithm: str
    leaf_size: int
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Keep a copy of the rows to search among."""
        self._check_arguments()
        given = self.metric_params
        if isinstance(self.metric, str) and self.metric in MINKOWSKI and (given is None or isinstance(given, Mapping)):
            given = {"p": self.p, **(given or {})}
        metric, params = read_metric_with(self.metric, given, "metric_params", without=("gower",), ranking_only=True)
        data = read_rows(X, metric, directed=True, keep_float16=True)
        with running(self.n_jobs) as run:
            require_measurable(run, data, metric)
            params = completed_params(run, data, metric, params)
            self._searcher = Searcher(data, metric, None, read_recall(self.recall), params)
            self._recall = self._searcher.measured_recall(run, self._usual_count)
        self._remember_columns(data)
        return self

    def _check_arguments(self) -> None:
        if self.n_neighbors is not None:
            arguments.integer("n_neighbors", self.n_neighbors)
        if self.p is not None and not (isinstance(self.p, Real) and float(self.p) > 0):
            raise ValueError(f"p must be a positive number, not {self.p!r}.")

    def _read(self, X: MatrixLike, min_rows: int = 1) -> Data:
        return as_data(X, min_rows=min_rows, keep_float16=self.metric != "precomputed")

    @property
    def _usual_count(self) -> int:
        return int(self.n_neighbors or 1)

    @property
    def recall_(self) -> float:
        self._require_fit()
        return self._recall

    @property
    def effective_metric_(self) -> str:
        self._require_fit()
        return self._searcher.metric

    @property
    def effective_metric_params_(self) -> MetricParams:
        self._require_fit()
        return copy.deepcopy(self._searcher.params or {})

    @property
    def n_samples_fit_(self) -> int:
        self._require_fit()
        return self._searcher.values.shape[0]

    def _queries(self, X: MatrixLike | None) -> Data | None:
        self._require_fit()
        return None if X is None else self._read_new(X)

    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Give the distances and the indices of each row's nearest fitted rows.

        Without `X`, those of the fitted rows themselves, each left out of its own list.
        """
        queries = self._queries(X)
        wanted = self.n_neighbors if n_neighbors is None else n_neighbors
        source = self._searcher.values if queries is None else queries.values
        count = check_neighbor_count(wanted, self.n_samples_fit_ - (queries is None), source.shape[0])
        with running(self.n_jobs) as run:
            indices, distances = self._searcher.search(run, queries, count)
        indices = indices.astype(np.intp)
        return (
            (distances.astype(np.promote_types(source.dtype, np.float32), copy=False), indices)
            if return_distance
            else indices
        )

    def kneighbors_graph(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sparse.csr_matrix:
        """Give the result of `kneighbors` as a sparse matrix of ones, or of distances."""
        weighted = arguments.choice("mode", mode, _MODES) == "distance"
        distances, indices = self.kneighbors(X, n_neighbors)
        return lists_to_sparse(indices, distances if weighted else np.ones_like(distances), self.n_samples_fit_)


class NearestNeighbors(_NeighborSearch):
    """Nearest neighbours, exact or to a measured recall, with ties going to the lower index.

    It keeps a copy of the rows, in float16 if they come so, and an index over them.

    Parameters
    ----------
    n_neighbors : int, default 5
    radius : float, default 1
        For `radius_neighbors`.
    metric : str, default "minkowski"
        Any of `pairwise_distances` but "gower"; "precomputed"; "minkowski" with `p`; or "inner_product", whose
        distance is minus the product.
    p : float, default 2
    metric_params : dict, optional
        The further arguments of `pairwise_distances`.
    recall : float, optional
        Asks `kneighbors` for this share of the true neighbours, from 0.6 to 1, and so for less time. By default it is
        exact, as it always is under a metric that `knn_graph` cannot approximate.
    n_jobs : int, optional
    algorithm, leaf_size
        Accepted as in scikit-learn, without effect.

    Attributes
    ----------
    recall_ : float
        The lowest that was measured at `n_neighbors`, on fitted rows and on generated queries unlike them.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]]).kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float = 1.0,
        metric: str = "minkowski",
        p: float = 2,
        recall: float | None = None,
        n_jobs: int | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.p = p
        self.recall = recall
        self.n_jobs = n_jobs
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric_params = metric_params

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.radius is not None:
            _read_radius(self.radius, np.size(self.radius))

    def radius_neighbors_graph(
        self,
        X: MatrixLike | None = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = True,
    ) -> sparse.csr_matrix:
        """Give the fitted rows within `radius` of each row, measuring every pair.

        They come nearest first, whatever `sort_results` says. A row is within any distance that `kneighbors` gives it.
        `radius` may hold a number for each row.
        """
        given = self._queries(X)
        queries = given or self._searcher.data
        if self.effective_metric_ == "inner_product":
            raise ValueError("metric='inner_product' is no distance, so it has no radius. Use kneighbors.")
        if self.effective_metric_ == "precomputed":
            queries = read_distances_to_fitted(queries)
        arguments.flag("sort_results", sort_results)
        radii = _read_radius(self.radius if radius is None else radius, queries.shape[0])
        weighted = arguments.choice("mode", mode, _MODES) == "distance"
        counts, indices, values = [], [], []
        with running(self.n_jobs) as run:
            space = self._searcher.index(run).space
            for batch in gen_batches(queries.shape[0], max(2**23 // self.n_samples_fit_, 1)):
                rows, columns, distances = _within(run, space, queries.take(batch), radii[batch])
                others = slice(None) if given is not None else rows + batch.start != columns
                if batch.start == 0:
                    # The number of pairs is not known beforehand, so the first rows stand for the rest.
                    expected = len(rows) / batch.stop * queries.shape[0]
                    require_memory(32 * expected, f"A graph of about {expected:,.0f} pairs", "Lower radius.")
                counts.append(np.bincount(rows[others], minlength=batch.stop - batch.start))
                indices.append(columns[others])
                values.append(distances[others] if weighted else np.ones(len(indices[-1])))
        parts = (
            np.concatenate(values, dtype=queries.dtype),
            np.concatenate(indices),
            np.concatenate([[0], *counts]).cumsum(),
        )
        return sparse.csr_matrix(parts, shape=(queries.shape[0], self.n_samples_fit_))

    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = True,
    ) -> Any:
        """Give the result of `radius_neighbors_graph` as an array of distances, and one of indices, per row."""
        graph = self.radius_neighbors_graph(X, radius, "distance", sort_results)
        distances, indices = (
            np.fromiter(np.split(cells, graph.indptr[1:-1]), dtype=object)
            for cells in (graph.data, graph.indices.astype(np.intp))
        )
        return (distances, indices) if return_distance else indices


class KNeighborsTransformer(_NeighborSearch, Transformer):
    """Turn rows into a sparse graph of their nearest fitted rows.

    As in scikit-learn, a fitted row is its own first neighbour, and mode "distance" stores one more
    neighbour to make up for that.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default "distance"
    n_neighbors, metric, p, recall, n_jobs, algorithm, leaf_size, metric_params
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    _refused: ClassVar = {"radius": Refusal("NearestNeighbors searches within a radius.")}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        metric: str = "minkowski",
        p: float = 2,
        recall: float | None = None,
        n_jobs: int | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.p = p
        self.recall = recall
        self.n_jobs = n_jobs
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric_params = metric_params

    def _check_arguments(self) -> None:
        super()._check_arguments()
        arguments.choice("mode", self.mode, _MODES)

    def transform(self, X: MatrixLike) -> sparse.csr_matrix:
        """Give the graph from the rows of `X` to the fitted rows."""
        return self.kneighbors_graph(X, self._usual_count, self.mode)

    @property
    def _usual_count(self) -> int:
        extra = arguments.choice("mode", self.mode, _MODES) == "distance"
        return arguments.integer("n_neighbors", self.n_neighbors) + extra

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
