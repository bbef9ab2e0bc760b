"""What the clusterers that give only labels share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from .._base.data import Data, Integers, MatrixLike
from .._base.estimator import Estimator
from .._base.messages import counted
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from ..geometry.metrics import METRICS
from ..geometry.space import Space, read_rows
from ..neighbors.index import NeighborIndex

# The more of a spanning tree the neighbour lists hold, the less is searched for. Benchmarks: hdbscan-5, hdbscan-50.
_FEWEST_NEIGHBORS = 8


def ranks_by_size(labels: Integers) -> Integers:
    """For each label from 0, its place among the largest clusters. Ties go to the one with the lower first row."""
    clustered = labels[labels >= 0]
    sizes, first_rows = np.bincount(clustered), np.zeros(labels.max() + 1, np.intp)
    first_rows[pd.unique(clustered)] = np.arange(np.count_nonzero(sizes))
    return np.argsort(np.lexsort((first_rows, -sizes)))


def relabelled(labels: Integers, numbers: Integers) -> Integers:
    """Noise stays -1."""
    return np.append(numbers, -1)[labels].astype(np.int32)


def single_linkage(run: core.Runner, space: Space, core_rank: int = 0, alpha: float = 1) -> tuple[core.Dendrogram, Any]:
    """That of mutual reachability, with each row's core distance: the one to its `core_rank`-th neighbour."""
    rows = space.data.shape[0]
    count = min(max(core_rank, _FEWEST_NEIGHBORS), rows - 1)
    lists = NeighborIndex(run, space).graph(run, count, "exact", 1, 0, single=False)
    stretch = alpha**2 if METRICS[space.metric] in ("euclidean", "hellinger") else alpha
    tree = core.link_by_tree(run, space.neighbor_index, lists.indices, core_rank, stretch)
    return tree, lists.distances[:, core_rank - 1].copy() if core_rank else np.zeros(rows)


class Labelling(ClusterMixin, Estimator):
    """A model whose result is a label for each row that it was fitted to."""

    _takes_sparse = True
    _stored = fields("labels_", row_names="_index")
    _index: pd.Index | None
    labels_: Integers
    metric: str
    n_jobs: int | None

    def _read(self, X: MatrixLike, min_rows: int = 1) -> Data:
        return read_rows(X, "gower", min_rows) if self.metric == "gower" else super()._read(X, min_rows)

    def _keep_labels(self, labels: Integers, data: Data) -> None:
        self.labels_, self._index = labels, data.index
        self._remember_columns(data)

    def _describe(self) -> list[str]:
        raise NotImplementedError

    @property
    def n_clusters_(self) -> int:
        """The number of clusters. Noise is none."""
        self._require_fit()
        return int(self.labels_.max()) + 1

    @property
    def clusters_(self) -> pd.Series:
        """The labels, with the rows' names."""
        self._require_fit()
        return pd.Series(self.labels_.copy(), self._index, name="cluster")

    def summary(self) -> Summary:
        """Summarize the fit, with the clusters' sizes."""
        sizes = self.clusters_.value_counts().sort_index().rename("size")
        title = f"{type(self).__name__}: {counted(self.n_clusters_, 'cluster')} of {counted(len(self.labels_), 'row')}"
        return Summary(title, self._describe(), {"Clusters": sizes.to_frame()})
