"""Each command's results under the keys that scanpy reads."""

from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Integers
from ..decomposition import PCA
from ..io.annotated import Annotations
from ..manifold import UMAP
from ..neighbors import NeighborGraph, knn_graph
from ..neighbors.copies import RECALL
from ..preparation.study import Study


def annotations(study: Study) -> Annotations:
    return Annotations(np.flatnonzero(study.is_analysed))


def add_labels(found: Annotations, key: str, labels: Integers) -> None:
    found.obs[key] = pd.Categorical(labels).rename_categories(str)


def add_components(found: Annotations, study: Study, model: PCA, scores: Any) -> None:
    found.obsm["X_pca"] = scores
    params: dict[str, Any] = {"zero_center": True}
    if study.count_total is not None:
        params["target_sum"] = study.count_total
    found.uns["pca"] = {
        "params": params,
        "variance": model.explained_variance_,
        "variance_ratio": model.explained_variance_ratio_,
    }
    if not study.table.is_coordinates:
        # scanpy projects new rows as (X - mean) @ PCs, so the standardization belongs in PCs.
        found.varm["PCs"] = model.loadings_.div(study.preparation.scale_, axis=0)
        found.varm["PCs_standardized"] = model.loadings_


def add_reduction(found: Annotations, study: Study, model: PCA | None, rows: Data) -> None:
    """Components of a file's own coordinates would replace them, and say nothing new."""
    if model is not None and not study.table.is_coordinates:
        add_components(found, study, model, rows.values)


def add_umap(found: Annotations, study: Study, model: UMAP, graph: NeighborGraph) -> None:
    params = {"n_neighbors": model.n_neighbors_, "method": "umap", "metric": model.metric}
    if study.table.origin.obsm is not None:
        params["use_rep"] = study.table.origin.obsm
    elif "X_pca" in found.obsm:
        params["n_pcs"] = found.obsm["X_pca"].shape[1]
    else:
        params["use_rep"] = "X"
    found.uns["umap"] = {"params": {"a": model._settings.a, "b": model._settings.b}}
    found.obsm["X_umap"] = model.embedding_
    found.obsp |= {"connectivities": model.graph_, "distances": graph.to_sparse()}
    found.uns["neighbors"] = {
        "connectivities_key": "connectivities",
        "distances_key": "distances",
        "params": params,
    }


def map_with_graph(found: Annotations, study: Study, model: UMAP, rows: Data) -> None:
    count = min(arguments.integer("--neighbors", model.n_neighbors, 2), rows.shape[0]) - 1
    graph = knn_graph(
        rows, count, metric=model.metric, recall=RECALL, random_state=model.random_state, n_jobs=model.n_jobs
    )
    add_umap(found, study, model.fit(rows, graph=graph), graph)
