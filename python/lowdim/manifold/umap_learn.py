"""Where umap-learn's interface differs from ours."""

from typing import Any

import numpy as np

from .._base.data import as_array
from .._base.peers import Refusal
from ..neighbors.graph import NeighborGraph

_LAYOUT = {
    "compatibility_layout": None,
    "optimizer": None,
    "negative_selection_range": "auto",
    "negative_sample_scale": None,
    "negative_sample_scale_adaptation_samples": 128,
    "exclude_graph_neighbors": False,
}
_START = {
    "recursive_coarsening_ratio": 4,
    "recursive_init_kwds": None,
    "coarse_layout_weights": "transition",
    "coarsen_on_layout_weights": True,
    "init_rescale": "balance",
    "init_scale_factor": 1.0,
}
_UMATO = {
    "umato": False,
    "umato_n_hubs": None,
    "umato_global_epochs": None,
    "umato_hubs_": None,
    "umato_hub_info_": None,
}


def _refusals(defaults: dict[str, Any], way_out: str) -> dict[str, Refusal]:
    return {name: Refusal(way_out, (default,)) for name, default in defaults.items()}


UMAP_REFUSALS = {
    **_refusals(_LAYOUT, "It has one layout, which repulsion_strength and negative_sample_rate steer."),
    **_refusals(_START, "Choose the start by init, which also takes an array."),
    **_refusals(_UMATO, "For a map that keeps more of the large distances, use init='pca' and more neighbours."),
    **_refusals(
        {"output_metric": "euclidean", "output_metric_kwds": None}, "Its maps are flat. Use umap-learn for others."
    ),
    "target_metric_kwds": Refusal("No target_metric has parameters: transform y beforehand.", (None, {})),
    "transform_mode": Refusal("The fuzzy graph is graph_.", ("embedding",)),
    "nearest_neighbor_backend": Refusal("It has its own search. Pass another's result as precomputed_knn.", ("auto",)),
    "embedding_list_": Refusal("Fit once for each number of epochs."),
    "update": Refusal("transform places new rows. To move the others too, fit again with their places as init."),
}


def read_precomputed_knn(given: Any) -> NeighborGraph:
    """Each row is taken out of its own list. Where its copies have crowded it out, the last entry goes."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise ValueError("precomputed_knn must be a tuple of the neighbours' indices and their distances.")
    indices, distances = (as_array(part, "precomputed_knn") for part in given[:2])
    if indices.ndim != 2 or indices.shape != distances.shape or indices.size == 0:
        raise ValueError("precomputed_knn must have two arrays of one shape, with a row for each row of X.")
    if (indices < 0).any():
        raise ValueError("precomputed_knn marks missing neighbours by -1. Pass fewer columns, so that all are found.")
    is_own = indices == np.arange(len(indices))[:, None]
    if not is_own.any():
        return NeighborGraph(indices, distances)
    others = np.argsort(is_own, axis=1, kind="stable")[:, :-1]
    return NeighborGraph(np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1))
