"""sensitivity: do the clusters and the components survive other reasonable choices?"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from .._base import arguments
from .._base.arguments import Seed
from .._base.blas import serial_blas
from .._base.data import Data, Floats, MatrixLike, as_data, as_weights
from .._base.messages import Notice
from .._base.missing import empty_rows, incomplete_rows
from ..cluster import KMeans
from ..decomposition import PCA
from ..preparation.encoding import as_table, take_rows
from ..preparation.transformer import Preparation, check_preparation, refitted
from ..selection.segments import careful_starts


def _agreement(first: Floats, second: Floats) -> float:
    """The smallest canonical correlation of two sets of scores: 1 if they span the same space."""
    with serial_blas:
        angles = subspace_angles(*(scores - scores.mean(axis=0, dtype=np.float64) for scores in (first, second)))
    return float(np.cos(angles.max())) if len(angles) else 1.0


def sensitivity(
    X: MatrixLike,
    n_clusters: int,
    n_components: int = 2,
    *,
    scale: bool = True,
    preparation: Preparation | None = None,
    sample_weight: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Refit K-means and PCA under other choices, and compare with the fits as asked.

    The choices are the other scaling, mean filling where cells are missing, another seed, one cluster fewer
    and more, and leaving out the 5% most extreme rows. Missing cells get their expectations.

    Parameters
    ----------
    X : array or frame
    n_clusters, n_components : int
    scale : bool, default True
    preparation : Preparation, optional
        For its categories and logs. A copy is fitted for each choice. Its `scale` must be the same as this function's.
    sample_weight : array, optional
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    DataFrame
        A row per choice: the adjusted Rand index of the `clusters`, the smallest canonical correlation of the
        `components`, and whether each survives, at 0.7 and 0.9.

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_mixture(150, 2, 3, separation=20)
    >>> float(lowdim.sensitivity(X, 3).loc["another seed", "clusters"])
    1.0
    """
    seed, scale = arguments.seed(random_state), arguments.flag("scale", scale)
    n_clusters = arguments.integer("n_clusters", n_clusters)
    n_components = arguments.integer("n_components", n_components)
    check_preparation(preparation, scale)
    source = as_data(X, dense_only="sensitivity") if preparation is None else as_table(X)
    template = clone(preparation or Preparation(scale)).set_params(n_jobs=n_jobs)
    weights = as_weights(sample_weight, source)
    with_gaps = refitted(template, source, weights, missing="keep")._matrix(source)
    counts = ~empty_rows(with_gaps) & (weights is None or weights > 0)
    with_gaps = as_data(with_gaps.take(counts), min_rows=4, dense_only="sensitivity")
    source, weights = take_rows(source, counts), None if weights is None else weights[counts]
    everyone = np.arange(with_gaps.shape[0])

    def weights_of(rows: Any) -> Floats | None:
        return None if weights is None else weights[rows] / weights[rows].mean()

    def prepared(rows: Any = everyone, **changes: Any) -> Data:
        missing = "expected" if len(incomplete_rows(with_gaps)) or with_gaps.shape != source.shape else "keep"
        with warnings.catch_warnings(action="ignore", category=Notice):
            return refitted(template, take_rows(source, rows), weights_of(rows), missing=missing, **changes)._matrix(
                source
            )

    complete = prepared()

    def fit(table: Data = complete, rows: Any = everyone, **changes: Any) -> tuple[Any, Floats]:
        options: dict[str, Any] = {
            "n_clusters": n_clusters,
            "n_init": careful_starts(table.values.size),
            "random_state": seed,
        } | changes
        part, mass = table.take(rows), weights_of(rows)
        components = PCA(min(n_components, *part.shape), whiten=True, n_jobs=n_jobs).set_output(transform="default")
        clusters = KMeans(**options, n_jobs=n_jobs).fit(part, sample_weight=mass)
        return clusters.predict(table), components.fit(part, sample_weight=mass).transform(table)

    working = complete.values.astype(np.float64)
    extremity = np.square(working - working.mean(axis=0)).sum(axis=1)
    ordinary = np.sort(np.argsort(extremity, kind="stable")[: max(int(0.95 * len(everyone)), n_clusters)])
    # A column that only the extreme rows have would be left with nothing to fit.
    can_refit = not np.isnan(with_gaps.values[ordinary]).all(axis=0).any()
    choices: dict[str, dict[str, Any]] = {
        "unscaled columns" if scale else "standardized columns": {"table": prepared(scale=not scale)}
    }
    if len(incomplete_rows(with_gaps)):
        means = np.nanmean(with_gaps.values, axis=0)
        choices["gaps filled with means"] = {
            "table": as_data(np.where(np.isnan(with_gaps.values), means, with_gaps.values))
        }
    choices["another seed"] = {"random_state": (seed + 1) % 2**64}
    choices |= {
        f"K = {count}": {"n_clusters": count}
        for count in (n_clusters - 1, n_clusters + 1)
        if 1 < count <= len(everyone)
    }
    choices["without the 5% most extreme rows"] = {
        "rows": ordinary,
        "table": prepared(ordinary) if can_refit else complete,
    }

    labels, scores = fit()
    with warnings.catch_warnings(action="ignore", category=Notice):
        refits = {name: fit(**changes) for name, changes in choices.items()}
    agreements = {
        name: (adjusted_rand_score(labels, other), _agreement(scores, other_scores))
        for name, (other, other_scores) in refits.items()
    }
    table = pd.DataFrame.from_dict(agreements, orient="index", columns=["clusters", "components"]).rename_axis("choice")
    return table.assign(clusters_survive=table["clusters"] >= 0.7, components_survive=table["components"] >= 0.9)
