"""check: run every check that applies to a fitted model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._base.data import Data, MatrixLike, as_data, check_series
from .._base.estimator import Estimator
from .._base.missing import empty_rows
from .._base.running import running
from .._base.summary import Summarized, Summary
from ..cluster import GaussianMixture, KMeans
from ..cluster.centres import CentreModel
from ..cluster.description import read_groups
from ..decomposition import PCA, FactorAnalysis
from ..geometry.metrics import OWN_SCALE
from ..manifold.embedding import GraphEmbedding
from ..manifold.names import is_map
from . import clusters, columns, components, factors, maps
from .boundaries import Labels, boundaries
from .finding import Finding

CHECKS: dict[str, tuple[Any, Callable[..., Finding]]] = {
    "activity": (PCA, components.activity),
    "few-rows": (PCA, components.few_rows),
    "scale": ((PCA, GraphEmbedding, Labels), columns.scale),
    "skew": ((PCA, GraphEmbedding, Labels), columns.skew),
    "trend": (PCA, components.trend),
    "near-tie": (PCA, components.near_tie),
    "no-clusters": (Labels, clusters.no_clusters),
    "local-minimum": (KMeans, clusters.local_minimum),
    "imputation": (KMeans, clusters.imputation),
    "map-distortion": (GraphEmbedding, maps.map_distortion),
    "boundaries": (Labels, boundaries),
    **{name: (FactorAnalysis, run_check) for name, run_check in factors.CHECKS.items()},
}


class Findings(Summarized, tuple[Finding, ...]):
    """A sequence of findings that can also be looked up by name."""

    def __new__(cls, findings: Iterable[Finding]) -> Findings:
        return super().__new__(cls, findings)

    def __getitem__(self, key: Any) -> Any:
        return {finding.name: finding for finding in self}[key] if isinstance(key, str) else super().__getitem__(key)

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self if finding.status == "warning"]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self)).set_index("name")[["status", "message"]]

    def summary(self) -> Summary:
        run = [
            f"{finding.status:8}{finding.name}: {finding.message}" for finding in self if finding.status != "not run"
        ]
        return Summary(f"Checks: {len(self.warnings)} of {len(run)} gave a warning", run)

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return Summary(
                self.summary().title, [], {"Findings": self.table.query("status != 'not run'")}
            )._repr_html_()


def check(model: Any, X: MatrixLike, *, series: bool | None = None) -> Findings:
    """Ask whether the structure that a model found could be an artefact.

    Parameters
    ----------
    model : fitted PCA, FactorAnalysis, TSNE, UMAP or clusterer, or an array of labels
        A clusterer may be another library's, if it has `labels_`. The label -1 is noise.
    X : array, frame or sparse matrix
        The rows that it was fitted to. For a clusterer of a map, pass the rows that were mapped: a map opens gaps of
        its own.
    series : bool, optional
        Whether the rows are in the order of time. By default they are only if the index holds dates.

    Returns
    -------
    Findings
        One per check, with `name`, `status` ("pass", "warning" or "not run") and `message`. That named
        "boundaries" also has a `table`, with the valley between each two neighbouring groups.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.make_twins(200)
    >>> lowdim.check(lowdim.KMeans(2).fit(X), X)["no-clusters"].status
    'warning'
    """
    if getattr(model, "metric", None) == "gower":
        return Findings(Finding(name, "not run", "It does not apply to Gower's distance.") for name in CHECKS)
    has_no_labels = isinstance(model, PCA | FactorAnalysis | GraphEmbedding)
    data = model._read_new(X) if has_no_labels else as_data(X)
    if not has_no_labels and _is_fitted_to_reduction(model, data):
        row_names = getattr(model, "_index", None)
        model = model.labels_ if row_names is None else pd.Series(model.labels_, row_names)
    data, labels = (data, None) if has_no_labels else _read_labels(model, data)
    if isinstance(model, Estimator) and not model.__sklearn_tags__().input_tags.allow_nan:
        with running(getattr(model, "n_jobs", None)) as run:
            data.require_finite(run)
    if (is_empty := empty_rows(data)).any() and not is_empty.all():
        data, labels = data.take(~is_empty), labels and replace(labels, codes=labels.codes[~is_empty])
    series = check_series(series, data)
    labels = labels and replace(labels, series=series)
    return Findings(_run(name, [model, labels], data, series) for name in CHECKS)


def _run(name: str, subjects: list[Any], data: Data, series: bool) -> Finding:
    kinds, run_check = CHECKS[name]
    for subject in subjects:
        if isinstance(subject, kinds):
            if isinstance(subject, Labels) and subject.metric == "precomputed":
                return Finding(name, "not run", "It needs the rows themselves: pass them as X.")
            return run_check(subject, data, series) if name == "trend" else run_check(subject, data)
    return Finding(name, "not run", f"It does not apply to {type(subjects[0]).__name__}.")


def _is_fitted_to_reduction(model: Any, data: Data) -> bool:
    """Return whether `model` clustered a map or components of the rows of `data`, so that only its labels apply."""
    if not (isinstance(model, Estimator) and hasattr(model, "labels_")) or getattr(model, "metric", 0) == "precomputed":
        return False
    if data.shape[0] != len(model.labels_):
        return False
    return data.shape[1] != model.n_features_in_ or (is_map(model._columns) and not is_map(data.columns))


def _read_labels(model: Any, data: Data) -> tuple[Data, Labels]:
    """A model that was fitted to distances or to a graph may be given the rows that they came from."""
    metric = getattr(model, "metric", "euclidean")
    if metric == "precomputed" and data.shape[0] != data.shape[1]:
        metric = "euclidean"
    elif isinstance(model, Estimator):
        data = model._read_new(data)
    if isinstance(model, CentreModel | GaussianMixture):
        labels = model.predict(data)
    elif not isinstance(model, BaseEstimator):
        labels = getattr(model, "labels_", model)
    elif (labels := getattr(model, "clusters_", getattr(model, "labels_", None))) is None:
        raise TypeError(
            f"check takes a fitted PCA, FactorAnalysis, TSNE, UMAP or clusterer, or labels, not {type(model).__name__}."
        )
    codes, names = read_groups(labels, data.index, data.shape[0])
    scale = isinstance(model, GaussianMixture) or getattr(model, "scale", False) is True or metric in OWN_SCALE
    n_jobs = model.n_jobs if isinstance(model, Estimator) else None
    return data, Labels(np.where(names.isin([-1])[codes], -1, codes), names, scale, metric, n_jobs)
