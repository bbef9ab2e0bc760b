"""Rows for hierarchies and communities."""

import numpy as np
from scipy import sparse

import lowdim

from .. import generators, inputs, peers
from ..workload import OURS, Workload


def tree(name, job, target, data, ours, peer, theirs, lowest):
    return Workload(
        name,
        job,
        target,
        data,
        {OURS: lambda X: ours.fit(X).linkage_[:, 2], peer: theirs},
        lambda X, heights: {"sum of heights": float(heights.sum(dtype=np.float64))},
        lambda figures: lowest < figures[OURS]["sum of heights"] / figures[peer]["sum of heights"] < 1 + 1e-6,
        repeats=3,
        memory_is_target=False,
    )


def density_tree(name, job, target, data):
    """The peer measures in float32, and in 50 columns its tree is not the lightest. Ours must be no heavier."""
    return tree(name, job, target, data, lowdim.HDBSCAN(50, 10), "fast_hdbscan", peers.compute_fast_hdbscan_heights, 0)


def modularity(adjacency, labels):
    edges, labels = sparse.coo_array(adjacency, dtype=np.float64), np.asarray(labels)
    shares = np.bincount(labels[edges.row], edges.data) / edges.data.sum()
    return float(edges.data[labels[edges.row] == labels[edges.col]].sum() / edges.data.sum() - shares @ shares)


def as_igraph(adjacency):
    import igraph

    edges = sparse.triu(adjacency, 1).tocoo()
    return igraph.Graph(adjacency.shape[0], np.c_[edges.row, edges.col], edge_attrs={"weight": edges.data.tolist()})


def cell_graph():
    """Each side gets the graph in its own form beforehand."""
    adjacency = lowdim.UMAP(n_epochs=0, init="pca").fit(generators.cells(200_000)[0]).graph_
    return adjacency, as_igraph(adjacency)


WORKLOADS = [
    density_tree("hdbscan-5", "A 5-D UMAP of E, clusters of 50, 10 samples", 8, inputs.mapped_definitions),
    density_tree("hdbscan-50", "30,000 rows of E's first 50 components, the same", 2, inputs.definition_components),
    Workload(
        "leiden",
        "The fuzzy graph of 200,000 cells; the peer makes 2 iterations",
        3,
        cell_graph,
        {
            OURS: lambda graphs: lowdim.Leiden(metric="precomputed").fit_predict(graphs[0]),
            "igraph": lambda graphs: graphs[1].community_leiden("modularity", "weight", n_iterations=2).membership,
        },
        lambda graphs, labels: {"modularity in %": 100 * modularity(graphs[0], labels)},
        lambda figures: figures[OURS]["modularity in %"] >= figures["igraph"]["modularity in %"],
        repeats=3,
        memory_is_target=False,
    ),
    tree(
        "ward",
        "20,000 cells in float64",
        5,
        lambda: generators.cells(20_000)[0].astype(np.float64),
        lowdim.AgglomerativeClustering(),
        "fastcluster",
        peers.compute_fastcluster_heights,
        1 - 1e-6,
    ),
]
