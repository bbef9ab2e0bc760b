"""cluster_stability: do the clusters come back in resampled data?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Floats, Integers, MatrixLike, as_data, as_weights, without_zero_weights
from .._base.running import parallel_map
from .._base.summary import Summarized, Summary
from ..cluster import KMeans


@dataclass(frozen=True, eq=False, repr=False)
class ClusterStability(Summarized):
    table: pd.DataFrame
    """Per cluster: its size, its mean Jaccard overlap with its best match, and how often that fell to a half or less.
    """
    n_resamples: int

    @property
    def mean(self) -> float:
        return float(self.table["jaccard"].mean())

    def summary(self) -> Summary:
        sentences = [
            f"Mean overlap {self.mean:.2f} over {self.n_resamples} resamples; above 0.75 counts as stable.",
            "Stable clusters need not have gaps between them: one stretched cloud is cut the same way every time.",
        ]
        return Summary("Stability of the clusters", sentences, {"Clusters": self.table})


def best_overlaps(labels: Integers, others: Integers, count: int, weights: Floats | None = None) -> Floats:
    """Each cluster's largest Jaccard overlap with a cluster of `others`; NaN if it has no rows."""
    shared = np.bincount(labels * count + others, weights, count * count).reshape(count, count)
    sizes = shared.sum(axis=1, keepdims=True)
    return np.where(
        sizes[:, 0] > 0, (shared / np.maximum(sizes + shared.sum(axis=0) - shared, 1e-300)).max(axis=1), np.nan
    )


def _draw_weights(random: np.random.Generator, row_count: int, weights: Floats | None, are_frequencies: bool) -> Floats:
    """Return each row's weight in one bootstrap sample."""
    if weights is not None and are_frequencies:
        return random.multinomial(int(np.clip(weights.sum(), 2, 2**62)), weights / weights.sum()).astype(np.float64)
    counts = np.bincount(random.integers(row_count, size=row_count), minlength=row_count).astype(np.float64)
    return counts if weights is None else counts * (weights / weights.mean())


def cluster_stability(
    X: MatrixLike,
    n_clusters: int | KMeans,
    *,
    scale: bool = False,
    sample_weight: Any = None,
    frequency_weights: bool = False,
    n_resamples: int = 50,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> ClusterStability:
    """Cluster bootstrap samples of the rows, and see how well each cluster comes back (Hennig, 2007).

    Parameters
    ----------
    X : array, frame or sparse matrix
    n_clusters : int or KMeans
        A fitted model has its own clusters and settings assessed.
    scale : bool, default False
    sample_weight : array, optional
        For the fits and the overlaps. It is required for a model that was fitted with weights.
    frequency_weights : bool, default False
        Whether each weight counts identical rows, which are then drawn one by one. By default rows are drawn with
        equal chances and keep their weights.
    n_resamples : int, default 50
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_mixture(150, 2, 3, separation=20)
    >>> lowdim.cluster_stability(X, 3).mean
    1.0
    """
    data, seed = as_data(X, min_rows=2), arguments.seed(random_state)
    if isinstance(n_clusters, KMeans) and arguments.flag("scale", scale) and not n_clusters.scale:
        raise ValueError("scale=True contradicts the given model, which does not scale. Pass KMeans(scale=True).")
    model = (
        n_clusters
        if isinstance(n_clusters, KMeans)
        else KMeans(n_clusters, scale=scale, random_state=seed, n_jobs=n_jobs)
    )
    if model._is_weighted and sample_weight is None:
        raise ValueError("The model was fitted with sample_weight. Pass the same sample_weight to cluster_stability.")
    data, weights = without_zero_weights(data, as_weights(sample_weight, data))
    are_frequencies = arguments.flag("frequency_weights", frequency_weights) and weights is not None
    model = model if model.__sklearn_is_fitted__() else clone(model).fit(data, sample_weight=weights)
    labels, count, rows = model.predict(data), len(model.cluster_centers_), data.shape[0]

    def resample(_: object, number: int) -> Floats:
        drawn = _draw_weights(np.random.default_rng([seed, number]), rows, weights, are_frequencies)
        seen = np.flatnonzero(drawn)
        refit = clone(model).set_params(
            n_clusters=min(count, len(seen)), init="k-means++", n_init=2, random_state=number, n_jobs=1
        )
        others = refit.fit(data.take(seen), sample_weight=drawn[seen]).labels_
        return best_overlaps(labels[seen], others, count, None if weights is None else weights[seen])

    overlaps = pd.DataFrame(
        parallel_map(resample, range(arguments.integer("n_resamples", n_resamples, 2)), n_jobs, "Stability")
    )
    table = {
        "size": np.bincount(labels, minlength=count),
        "jaccard": overlaps.mean().fillna(0),
        "dissolved": (overlaps <= 0.5).sum() / np.maximum(overlaps.count(), 1),
    }
    return ClusterStability(pd.DataFrame(table).rename_axis("cluster"), n_resamples)
