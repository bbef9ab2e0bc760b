"""Rows for text embeddings, sparse documents and a million cells."""

from functools import partial

import numpy as np

import lowdim

from .. import inputs, peers
from ..workload import OURS, Workload
from .clustering import centres_cost, lloyd, no_higher
from .embeddings import map_quality
from .neighbors import overlap, sample_of, true_neighbors

SUPER = "SuperKMeans"
QUERY_RECALL = 0.975


def recall_at_least(share):
    return lambda figures: figures[OURS]["recall"] >= share


def graph(name, job, target, data, asked_of_peer):
    return Workload(
        name,
        job,
        target,
        data,
        {
            OURS: lambda X: lowdim.knn_graph(X, 15).indices,
            "rinnd": partial(peers.find_rinnd_neighbors, n_candidates=asked_of_peer),
        },
        lambda X, found: {"recall": overlap(true_neighbors(X, sample_of(X), 15), found[sample_of(X)])},
        recall_at_least(0.985),
    )


def sparse_recall(T, found):
    rows = sample_of(range(T.shape[0]))
    products = (T[rows] @ T.T).toarray()
    products[np.arange(len(rows)), rows] = -np.inf
    lists = found[rows] if isinstance(found, np.ndarray) else found.tocsr()[rows].indices.reshape(len(rows), -1)
    return {"recall": overlap(np.argpartition(-products, 15)[:, :15], lists)}


def split_definitions():
    return peers.QueryData(*np.split(inputs.definitions(), [len(inputs.definitions()) * 9 // 10]), {})


def our_search(items):
    index = lowdim.NearestNeighbors(15, recall=QUERY_RECALL).fit(items)
    return lambda queries: index.kneighbors(queries)[1]


def query_recall(split, found):
    items = split.items.astype(np.float64)
    norms = (items**2).sum(axis=1)
    truth = [np.argpartition(norms - 2 * part @ items.T, 15)[:, :15] for part in np.split(split.queries[:2000], 10)]
    return {"recall": overlap(np.vstack(truth), found[:2000])}


def queries(name, job, target, run_queries):
    sides = {OURS: partial(run_queries, our_search), "rabitqlib": partial(run_queries, peers.build_rabitq_index)}
    return Workload(name, job, target, split_definitions, sides, query_recall, recall_at_least(QUERY_RECALL))


def many_centres(name, job, target, data, clusters):
    sides = {
        OURS: lambda X: lloyd(lowdim, clusters, 10)(X).cluster_centers_,
        SUPER: partial(peers.fit_super_kmeans, n_clusters=clusters, n_iter=10),
    }
    return Workload(name, job, target, data, sides, centres_cost, no_higher(0.003, SUPER))


def umap(name, job, target, data, labels):
    return Workload(
        name,
        job,
        target,
        data,
        {OURS: lambda X: lowdim.UMAP(n_epochs=200).fit_transform(X), "umap-learn": peers.fit_umap_learn},
        lambda X, Y: map_quality(X, Y, labels),
        lambda figures: all(value >= figures["umap-learn"][name] for name, value in figures[OURS].items()),
    )


WORKLOADS = [
    graph("knn-embed", "E, 15 neighbours", 3, inputs.definitions, 29),
    graph("knn-embed-768", "G768, 15 neighbours", 2, inputs.long_embeddings, 15),
    graph("knn-million", "C, 15 neighbours", 4, inputs.cells, 15),
    Workload(
        "knn-sparse",
        "T, 15 neighbours, cosine",
        4,
        inputs.documents,
        {OURS: lambda T: lowdim.knn_graph(T, 15, metric="cosine").indices, "similaripy": peers.build_similaripy_graph},
        sparse_recall,
        recall_at_least(0.98),
    ),
    queries("queries", "Index 90% of E, and ask for the rest", 2, peers.query_in_batch),
    queries("one-query", "The same index, 2,000 calls of one row", 1, peers.query_one_by_one),
    many_centres("kmeans-1024", "E, k = 1,000, 10 Lloyd passes", 3, inputs.definitions, 1000),
    many_centres("kmeans-4096", "G768, k = 4,096, 10 Lloyd passes", 1.5, inputs.long_embeddings, 4096),
    Workload(
        "kmeans-codebook",
        "E, k = 1,000, defaults against 25 passes",
        1,
        inputs.definitions,
        {
            OURS: lambda X: lowdim.KMeans(1000).fit(X).cluster_centers_,
            SUPER: partial(peers.fit_super_kmeans, n_clusters=1000, n_iter=25),
        },
        centres_cost,
        no_higher(0, SUPER),
    ),
    umap("umap-embed", "E, 200 epochs", 4, inputs.definitions, inputs.definition_classes),
    umap("umap-million", "C, 200 epochs", 5, inputs.cells, inputs.cell_types),
]
