"""The HDBSCAN estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from .._base import arguments
from .._base.data import Data, Floats, Integers, MatrixLike
from .._base.memory import require_memory
from .._base.messages import counted
from .._base.missing import observed_means
from .._base.peers import is_same
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import read_metric_with
from ..geometry.space import Space, read_rows, to_unit_sphere
from ..neighbors.searcher import Searcher
from .dendrogram import labels_after
from .labelling import Labelling, ranks_by_size, relabelled, single_linkage


class HDBSCAN(Labelling):
    """Clusters of any shape and density, with the rows between them left as noise.

    Parameters
    ----------
    min_cluster_size : int, default 5
    min_samples : int, optional
        A row's core distance is that to this many rows, itself included. It is `min_cluster_size` by default.
        More makes the clusters smoother, and leaves more rows as noise.
    cluster_selection_epsilon : float, default 0
        Clusters are not split below this distance.
    max_cluster_size : int, optional
        A larger cluster gives way to its parts, under "eom".
    metric : str, default "euclidean"
        Any of `pairwise_distances` but "gower", or "precomputed" for a dense matrix of distances.
    alpha : float, default 1
        The distances between rows are divided by it, and the core distances are not.
    cluster_selection_method : {"eom", "leaf"}, default "eom"
        The clusters with the greatest excess of mass, or the finest ones.
    allow_single_cluster : bool, default False
    store_centers : {"centroid", "medoid", "both"}, optional
    n_jobs : int, optional
    algorithm, leaf_size, copy
        Accepted as in scikit-learn, without effect: the tree is exact.
    metric_params : dict, optional
        The further arguments of `pairwise_distances`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0 for the largest cluster, and -1 for noise. `clusters_` has them with the rows' names.
    probabilities_ : ndarray of shape (n_samples,)
        A row's density as a share of its cluster's highest, and 0 for noise.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: near 1 for a row that is far less dense than the peak that it lies under.
    core_distances_ : ndarray of shape (n_samples,)
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The spanning tree of mutual reachability, as SciPy's linkage matrix.
    condensed_tree_ : DataFrame
        The `distance` at which each `child` of that `size` leaves its `parent`. Numbers below n_samples are rows.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        If asked for. Rows count by their probabilities. Under "haversine" the centroid is the spherical mean.
    n_clusters_ : int

    Examples
    --------
    >>> import lowdim
    >>> model = lowdim.HDBSCAN(3).fit([[0], [1], [2], [3], [20], [21], [22], [90]])
    >>> model.labels_.tolist(), model.predict([[19], [60]]).tolist()
    ([0, 0, 0, 0, 1, 1, 1, -1], [1, -1])
    """

    _stored = fields(
        "probabilities_",
        "outlier_scores_",
        "core_distances_",
        "linkage_",
        "centroids_",
        "medoids_",
        condensed_tree="_condensed",
        reaches="_reaches",
        core_rank="_core_rank",
        alpha="_alpha",
        searcher="_searcher",
    )
    _tuning = ("algorithm", "leaf_size", "copy")

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Find the clusters of the rows of `X`."""
        metric, params = read_metric_with(self.metric, self.metric_params, "metric_params", without=("gower",))
        self._check_options(metric)
        smallest, selection = arguments.integer("min_cluster_size", self.min_cluster_size, 2), self._selection()
        samples = smallest if self.min_samples is None else arguments.integer("min_samples", self.min_samples)
        self._core_rank, self._alpha = samples - 1, arguments.number("alpha", self.alpha, 1e-100, 1e100)
        selection["smallest_split"] *= self._alpha
        data = read_rows(X, metric, min_rows=2)
        if samples > (rows := data.shape[0]):
            raise ValueError(f"min_samples, or else min_cluster_size, is {samples}, but n_samples={rows}.")
        require_memory(
            rows * (32 * samples + 400), f"The {samples:,} neighbours of {rows:,} rows", "Lower min_samples."
        )
        with running(self.n_jobs) as run:
            space = Space(run, data, metric, None, params)
            tree, self.core_distances_ = single_linkage(run, space, self._core_rank, self._alpha)
            condensed = core.CondensedTree(tree, smallest)
            found, self.probabilities_, self.outlier_scores_, reaches = condensed.select(**selection)
            labels = relabelled(found, ranks := ranks_by_size(found))
            self._store_centres(run, space, labels)
        # The core's heights are `alpha` times too large: it stretches the core distances, and divides none.
        self._reaches = reaches[np.argsort(ranks)] / self._alpha
        self.linkage_ = tree.linkage() / [1, 1, self._alpha, 1]
        self._condensed = list(condensed.arrays())
        self._searcher = Searcher(
            data, metric, np.arange(rows) if metric == "precomputed" else None, None, space.params
        )
        self._keep_labels(labels, data)
        return self

    def _check_options(self, metric: str) -> None:
        if metric in ("haversine", "dice") and not is_same(self.alpha, 1):
            raise ValueError(f"alpha must be 1 under the metric {metric!r}.")
        if self.store_centers is not None:
            arguments.choice("store_centers", self.store_centers, ("centroid", "medoid", "both"))
            if metric == "precomputed":
                raise ValueError("store_centers needs the rows themselves, not precomputed distances.")

    def _selection(self) -> dict[str, Any]:
        largest = 2**31 - 1 if self.max_cluster_size is None else self.max_cluster_size
        method = arguments.choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        return {
            "leaves": method == "leaf",
            "allow_root": arguments.flag("allow_single_cluster", self.allow_single_cluster),
            "smallest_split": arguments.number("cluster_selection_epsilon", self.cluster_selection_epsilon),
            "largest_cluster": arguments.integer("max_cluster_size", largest),
        }

    def _store_centres(self, run: core.Runner, space: Space, labels: Integers) -> None:
        self._forget("centroids_", "medoids_")
        if self.store_centers is None:
            return
        data, members = space.data, [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        require_memory(16 * len(members) * data.shape[1], "The centres", "Leave store_centers at None.")
        weights = [self.probabilities_[rows] / self.probabilities_[rows].sum() for rows in members]
        if self.store_centers != "medoid":
            means = [_compute_centroid(space, rows, own) for rows, own in zip(members, weights, strict=True)]
            self.centroids_ = np.array(means, data.dtype).reshape(-1, data.shape[1])
        if self.store_centers != "centroid":
            chosen = [
                rows[_medoid(run, space.subspace(run, rows), own)] for rows, own in zip(members, weights, strict=True)
            ]
            self.medoids_ = data.take(chosen).dense() if chosen else np.empty((0, data.shape[1]), data.dtype)

    def predict(self, X: MatrixLike) -> Integers:
        """Give each row the cluster that it would join, if the clusters stayed as they are, or -1.

        It joins through the neighbour that is nearest in mutual reachability. A fitted row gets its own label.
        """
        data = self._read_new(X)
        count = min(2 * (self._core_rank + 1), len(self.labels_))
        with running(self.n_jobs) as run:
            indices, distances = self._searcher.search(run, data, count)
        own_core = distances[:, self._core_rank - 1, None] if self._core_rank else 0
        reachability = np.maximum(np.maximum(self.core_distances_[indices], own_core), distances / self._alpha)
        # Rounding may leave a fitted row a little way from itself.
        rows, is_fitted = np.arange(len(indices)), distances[:, 0] <= 1e-3 * self.core_distances_[indices[:, 0]]
        nearest = np.where(is_fitted, 0, reachability.argmin(axis=1))
        labels = self.labels_[indices[rows, nearest]]
        return np.where(is_fitted | (reachability[rows, nearest] <= np.append(self._reaches, 0)[labels]), labels, -1)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """Give the clusters of DBSCAN at this distance, without its border rows, from the same tree."""
        self._require_fit()
        merges = int(np.count_nonzero(self.linkage_[:, 2] < arguments.number("cut_distance", cut_distance)))
        labels = labels_after(self.linkage_, merges)
        is_large = np.bincount(labels) >= arguments.integer("min_cluster_size", min_cluster_size)
        return relabelled(labels, np.where(is_large, ranks_by_size(labels), -1))

    @property
    def condensed_tree_(self) -> pd.DataFrame:
        self._require_fit()
        (parents, sizes, births, last_branches, exits), rows = self._condensed, len(self.labels_)
        return pd.DataFrame(
            {
                "parent": rows + np.r_[parents[1:], last_branches],
                "child": np.r_[rows + np.arange(1, len(parents)), np.arange(rows)],
                "distance": np.r_[births[1:], exits] / self._alpha,
                "size": np.r_[sizes[1:], np.ones(rows, sizes.dtype)],
            }
        )

    def _describe(self) -> list[str]:
        noise = int(np.count_nonzero(self.labels_ < 0))
        return [
            f"Clusters have at least {self.min_cluster_size} rows, and density is judged by {self._core_rank + 1}.",
            f"Noise, with the label -1: {counted(noise, 'row')} ({noise / len(self.labels_):.1%}).",
        ]


def _compute_centroid(space: Space, rows: Integers, weights: Floats) -> Floats:
    if space.metric != "haversine":
        return observed_means(sparse.csr_array(weights[None]), space.data.values[rows])
    members = space.data.take(rows)
    x, y, z = (weights[:, None] * to_unit_sphere(members).values).sum(axis=0)
    longitude = np.arctan2(y, x)
    # Longitudes keep the input's range, which is either -pi to pi or 0 to 2 pi.
    is_positive_range = members.dense()[:, 1].max() > np.pi
    return np.array([np.arctan2(z, np.hypot(x, y)), longitude % (2 * np.pi) if is_positive_range else longitude])


def _medoid(run: core.Runner, space: Space, weights: Floats) -> int:
    """The row with the least weighted distance to all."""
    data: Data = space.data
    totals = [
        (core.pairwise_distances(run, space.pairs(run, data.take(block)), False, False) * weights[:, None]).sum(axis=0)
        for block in gen_batches(len(weights), max(2**22 // len(weights), 1))
    ]
    return int(np.concatenate(totals).argmin())
