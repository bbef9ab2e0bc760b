"""The AgglomerativeClustering estimator."""

from typing import Any, Self

import numpy as np

from .._base import arguments
from .._base.data import Data, Floats, Integers, MatrixLike
from .._base.memory import require_memory
from .._base.running import running
from .._base.stored import fields
from .._base.summary import format_number
from .._native import core
from ..geometry.metrics import read_metric
from ..geometry.space import Space, read_rows
from .connectivity import link_within
from .dendrogram import labels_after, spans
from .labelling import Labelling, single_linkage

LINKAGES = ("ward", "average", "complete", "single")


def _dendrogram(run: core.Runner, data: Data, metric: str, linkage: str, connectivity: Any) -> core.Dendrogram:
    space, rows = Space(run, data, metric), data.shape[0]
    if connectivity is not None:
        return link_within(run, space, connectivity, linkage)
    if linkage == "single":
        return single_linkage(run, space)[0]
    if linkage == "ward" and metric == "euclidean" and not data.is_sparse:
        require_memory(12 * rows * (data.shape[1] + 16), f"Ward's method on {rows:,} rows", "Use fewer columns.")
        return core.link_by_ward(run, space.neighbor_index)
    require_memory(
        4 * rows**2,
        f"The {linkage} linkage of these {rows:,} rows",
        "Single linkage, and Ward's method on dense rows, need no matrix of distances.",
    )
    return core.link_by_chains(run, space.neighbor_index, getattr(core.Linkage, linkage))


class AgglomerativeClustering(Labelling):
    """Merge the two closest clusters until one is left, and cut the tree.

    Parameters
    ----------
    n_clusters : int or None, default 2
        None if `distance_threshold` is given.
    metric : str, default "euclidean"
        Any of `pairwise_distances`, or "precomputed". Ward's method takes only Euclidean distances.
    linkage : {"ward", "average", "complete", "single"}, default "ward"
        Single linkage, and Ward's method on dense rows, need memory linear in the rows. The others hold all distances.
    distance_threshold : float, optional
        Clusters at this distance or more stay apart.
    connectivity : matrix or callable, optional
        Only clusters with a non-zero cell between them may merge. Average and complete linkage still measure
        all pairs of their rows, where scikit-learn measures only the connected pairs. Under Ward's method or average
        linkage, a merge may be lower than an earlier one.
    n_jobs : int, optional
    memory, compute_full_tree, compute_distances
        Accepted as in scikit-learn, without effect: the whole tree and its heights are always found.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Numbered by first appearance, as by R's `cutree`. `clusters_` has them with the rows' names.
    linkage_ : ndarray of shape (n_samples - 1, 4)
        SciPy's linkage matrix. `children_` and `distances_` are its columns.
    order_ : ndarray of shape (n_samples,)
        The rows from left to right in the dendrogram.
    n_clusters_, n_leaves_, n_connected_components_ : int

    Examples
    --------
    >>> import lowdim
    >>> model = lowdim.AgglomerativeClustering(2, linkage="average").fit([[0], [1], [5], [8]])
    >>> model.labels_.tolist(), model.distances_.tolist()
    ([0, 0, 1, 1], [1.0, 3.0, 6.0])
    >>> model.cut(3).tolist()
    [0, 0, 1, 2]
    """

    _stored = fields("linkage_")
    _tuning = ("memory", "compute_full_tree", "compute_distances")

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str = "euclidean",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.n_jobs = n_jobs
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.compute_distances = compute_distances

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Build the tree of the rows of `X`, and cut it."""
        metric, linkage = read_metric(self.metric), arguments.choice("linkage", self.linkage, LINKAGES)
        if linkage == "ward" and metric not in ("euclidean", "precomputed"):
            raise ValueError(f"linkage='ward' needs Euclidean distances, not metric={metric!r}. Try linkage='average'.")
        data = read_rows(X, metric, min_rows=2)
        _check_cut(self.n_clusters, self.distance_threshold, data.shape[0])
        with running(self.n_jobs) as run:
            self.linkage_ = _dendrogram(run, data, metric, linkage, self.connectivity).linkage()
        self._keep_labels(self._cut(self.n_clusters, self.distance_threshold), data)
        return self

    def cut(self, n_clusters: int | None = None, distance_threshold: float | None = None) -> Integers:
        """Give the labels of another cut through the same tree."""
        _check_cut(n_clusters, distance_threshold, self.n_leaves_)
        return self._cut(n_clusters, distance_threshold)

    def _cut(self, n_clusters: int | None, distance_threshold: float | None) -> Integers:
        if n_clusters is None:
            # With connectivity, a merge can be lower than one that it contains. It is then not applied either.
            heights = np.maximum.accumulate(self.linkage_[:, 2])
            return labels_after(self.linkage_, int(np.count_nonzero(heights < distance_threshold)))
        return labels_after(self.linkage_, len(self.linkage_) + 1 - int(n_clusters))

    @property
    def n_leaves_(self) -> int:
        self._require_fit()
        return len(self.labels_)

    @property
    def n_connected_components_(self) -> int:
        self._require_fit()
        return 1

    @property
    def children_(self) -> Integers:
        self._require_fit()
        return self.linkage_[:, :2].astype(np.intp)

    @property
    def distances_(self) -> Floats:
        self._require_fit()
        return self.linkage_[:, 2].copy()

    @property
    def order_(self) -> Integers:
        self._require_fit()
        return np.argsort(spans(self.linkage_)[0][: self.n_leaves_])

    def _describe(self) -> list[str]:
        heights, merges = self.linkage_[:, 2], self.n_leaves_ - self.n_clusters_
        sentences = [f"{self.linkage.capitalize()} linkage, on {self.metric} distances."]
        if 0 < merges < len(heights) and heights[:merges].max() <= heights[merges]:
            below, above = map(format_number, (heights[:merges].max(), heights[merges]))
            sentences.append(f"The cut lies between the heights {below} and {above}.")
        return sentences


def _check_cut(n_clusters: Any, distance_threshold: Any, rows: int) -> None:
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError("Give exactly one of n_clusters and distance_threshold, and None for the other.")
    if n_clusters is None:
        arguments.number("distance_threshold", distance_threshold)
    elif arguments.integer("n_clusters", n_clusters) > rows:
        raise ValueError(f"n_clusters={n_clusters} is more than n_samples={rows}.")
