"""What `lowdim cluster` fits, describes and checks."""

from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Integers, as_data
from .._base.running import running
from ..checks import clusters
from ..checks.boundaries import Labels, boundaries
from ..checks.finding import Finding
from ..cluster import HDBSCAN, AgglomerativeClustering, GaussianMixture, KMeans, Leiden
from ..cluster.description import ClusterDescription, build_description, read_groups
from ..cluster.v_tests import RowWeights
from ..preparation.study import MOST_LEVELS, Study
from ..selection import choose_k, choose_mixture
from ..selection.segments import MOST_ROWS, fit_segments

# Each method's estimator, and its arguments by the options that set them.
METHODS: dict[str, tuple[Any, dict[str, str]]] = {
    "kmeans": (KMeans, {"--clusters": "n_clusters", "--metric": "metric"}),
    "ward": (AgglomerativeClustering, {"--clusters": "n_clusters"}),
    "hdbscan": (
        HDBSCAN,
        {"--min-cluster-size": "min_cluster_size", "--min-samples": "min_samples", "--metric": "metric"},
    ),
    "leiden": (Leiden, {"--resolution": "resolution", "--neighbors": "n_neighbors", "--metric": "metric"}),
    "mixture": (GaussianMixture, {"--clusters": "n_components"}),
}


def set_options(model: Any, method: str, arguments_by_option: dict[str, str], given: dict[str, Any]) -> Any:
    """Options that are None were not given."""
    for option, value in given.items():
        if value is not None:
            if option not in arguments_by_option:
                raise ValueError(f"{option} does not apply to --method {method}.")
            model.set_params(**{arguments_by_option[option]: value})
    return model


def clusterer(method: str, given: dict[str, Any], seed: int, threads: int | None) -> Any:
    kind, arguments_by_option = METHODS[method]
    model = kind(n_jobs=threads, **({"random_state": seed} if "random_state" in kind().get_params() else {}))
    return set_options(model, method, arguments_by_option, given)


def fit(model: Any, method: str, given: dict[str, Any], study: Study, rows: Data, series: bool, seed: int) -> Integers:
    """What the options leave open is chosen from the rows, and noted."""
    size, has_segments = rows.shape[0], False
    if method == "mixture" and given["--clusters"] is None:
        best = choose_mixture(rows.dense(), random_state=seed, n_jobs=study.n_jobs).best
        # The choice's own fit may be a better optimum than a fresh one.
        start = {"weights_init": best.weights_, "means_init": best.means_, "precisions_init": best.precisions_}
        model.set_params(n_components=best.n_components, covariance_type=best.covariance_type, **start)
        study.notes.append(
            f"K = {best.n_components} and {best.covariance_type} covariances were chosen by BIC (-k sets K)."
        )
    elif (count_argument := METHODS[method][1].get("--clusters")) and given["--clusters"] is None:
        sample = as_data(rows.take(arguments.sample_rows(size, MOST_ROWS, seed)).dense()) if rows.is_sparse else rows
        metric = getattr(model, "metric", "euclidean")
        choice = choose_k(sample, metric=metric, series=series, random_state=seed, n_jobs=study.n_jobs)
        has_segments = choice.best == 1
        model.set_params(**{count_argument: choice.segments})
        basis = "the valleys in the density" if choice.best > 1 else "the silhouettes, since there are no valleys"
        study.notes.append(f"K = {choice.segments} was chosen by {basis} (-k sets it).")
    if method == "hdbscan" and given["--min-cluster-size"] is None:
        model.set_params(min_cluster_size=int(np.clip(np.sqrt(size), min(5, size), 100)))
        study.notes.append(f"The smallest cluster was set to {model.min_cluster_size} rows (--min-cluster-size).")
    if method == "hdbscan" and given["--min-samples"] is None:
        model.set_params(min_samples=min(model.min_cluster_size, 10, size))
    if method == "kmeans" and has_segments:
        fit_segments(model, rows, study.weights)
        return model.labels_
    if method == "kmeans":
        return model.fit(rows, sample_weight=study.weights).labels_
    if study.weights is not None:
        study.notes.append("The weights set the scaling. In the clusters, every row counts once.")
    return model.fit_predict(rows.dense() if method == "mixture" else rows)


def describe(study: Study, labels: Integers) -> ClusterDescription:
    """By the measurements in their own units, and by the categories, whether or not they were analysed."""
    aside, roles = study.table.aside, study.table.columns["role"]
    known = {name: study.frame[name] for name in study.categories} | {
        name: cells
        for name, cells in aside.items()
        if roles.get(name) == "category" and 1 < cells.nunique() <= MOST_LEVELS
    }
    categories = [cells[study.is_analysed] for cells in known.values()]
    data = study.measured if len(study.measurements) else None
    codes, names = read_groups(labels, None, len(labels))
    with running(study.n_jobs) as run:
        weights = RowWeights(study.weights, study.frequency_weights)
        return build_description(run, data, categories, weights, codes, names, study.raw.row_names)


def verdict(study: Study, model: Any, rows: Data, labels: Integers, series: bool) -> list[Finding]:
    if study.categories:
        return [clusters.GAPS_BY_CONSTRUCTION]
    metric = getattr(model, "metric", "euclidean")
    found = Labels(labels, pd.RangeIndex(labels.max() + 1), False, metric, study.n_jobs, series)
    findings = [clusters.no_clusters(found, rows), boundaries(found, rows)]
    return findings + [clusters.follows_gaps(labels, study.matrix)] * (study.missing == "impute")
