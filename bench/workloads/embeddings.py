"""t-SNE and UMAP rows."""

import numpy as np
from scipy.spatial.distance import cdist

import lowdim

from .. import inputs, peers
from ..workload import OURS, Workload
from .neighbors import overlap, sample_of, single_components, true_neighbors


def map_quality(X, Y, read_labels=inputs.fashion_labels):
    rows, labels = sample_of(X), read_labels()
    shown = true_neighbors(np.asarray(Y), rows, 15)
    votes = np.array([np.bincount(labels[neighbors[:10]]).argmax() for neighbors in shown])
    return {"recall": overlap(true_neighbors(X, rows, 15), shown), "accuracy": float((votes == labels[rows]).mean())}


def tsne_quality(X, Y):
    """Adds the KL divergence, from openTSNE's affinities on exact neighbours and the exact normalizer."""
    from openTSNE.affinity import joint_probabilities_nn

    graph, Y = lowdim.knn_graph(X, 90, method="exact"), np.asarray(Y, dtype=np.float64)
    P = joint_probabilities_nn(graph.indices, graph.distances.astype(np.float64), [30], n_jobs=2).tocoo()
    normalizer = sum(
        (1 / (1 + cdist(Y[start : start + 50], Y[start + 50 :], "sqeuclidean"))).sum() * 2
        + (1 / (1 + cdist(Y[start : start + 50], Y[start : start + 50], "sqeuclidean"))).sum()
        for start in range(0, len(Y), 50)
    ) - len(Y)
    softened = 1 + ((Y[P.row] - Y[P.col]) ** 2).sum(axis=1)
    return {"KL": float((P.data * np.log(P.data * softened * normalizer)).sum()), **map_quality(X, Y)}


WORKLOADS = [
    Workload(
        "tsne",
        "P, perplexity 30, 750 steps",
        3,
        single_components,
        {OURS: lambda X: lowdim.TSNE().fit_transform(X), "tsne-h2pack": peers.fit_h2pack_tsne},
        tsne_quality,
        lambda figures: (
            figures[OURS]["KL"] <= 2.6 and figures[OURS]["recall"] >= 0.375 and figures[OURS]["accuracy"] >= 0.835
        ),
        compute_bound=True,
    ),
    Workload(
        "umap",
        "P, 15 neighbours, 200 epochs",
        1.5,
        single_components,
        {OURS: lambda X: lowdim.UMAP(n_epochs=200).fit_transform(X), "umap-learn": peers.fit_umap_learn},
        map_quality,
        lambda figures: figures[OURS]["recall"] >= 0.17 and figures[OURS]["accuracy"] >= 0.78,
        repeats=3,
        compute_bound=True,
    ),
]
