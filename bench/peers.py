"""The jobs of the peers that run in build/peers, on Python 3.12. That environment has no lowdim."""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

# By side, the module that its job imports. Every other side runs in lowdim's own environment.
PEER_MODULES = {
    "faiss": "faiss",
    "fast_hdbscan": "fast_hdbscan",
    "fastcluster": "fastcluster",
    "scikit-learn-intelex": "sklearnex.neighbors",
    "scranpy": "scranpy",
    "rinnd": "rinnd",
    "rabitqlib": "rabitqlib",
    "similaripy": "similaripy",
    "SuperKMeans": "superkmeans",
    "tsne-h2pack": "tsne_h2pack",
    "umap-learn": "umap",
}
# The smallest number of rabitqlib's 512 cells that reaches a recall of 0.975, in steps of 8.
PROBED_CELLS = 64


class QueryData(NamedTuple):
    items: np.ndarray
    queries: np.ndarray
    indexes: dict
    """Where a side keeps its index between runs, so that the best run does not build it."""


def random_rows(X, count):
    return X[np.random.default_rng(0).choice(len(X), count, replace=False)]


def fit_ten_starts(library, X):
    model = library.KMeans(10, algorithm="lloyd", n_init=10, max_iter=1000, tol=0, random_state=0)
    return model.fit(X).cluster_centers_


def fit_intel_ten_starts(X):
    import sklearnex.cluster

    return fit_ten_starts(sklearnex.cluster, X)


def fit_faiss_lloyd(X, n_clusters, n_iter):
    import faiss

    model = faiss.Kmeans(X.shape[1], n_clusters, niter=n_iter, max_points_per_centroid=10**9)
    model.train(X, init_centroids=random_rows(X, n_clusters))
    return model.centroids


def fit_faiss_seeding(X):
    import faiss

    method = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
    model = faiss.Kmeans(X.shape[1], 256, niter=0, max_points_per_centroid=10**9, init_method=method)
    model.train(X)
    return model.centroids


def fit_scranpy_hartigan(X):
    import scranpy

    result = scranpy.cluster_kmeans(X.T, 50, init_method="random", hartigan_wong_iterations=1000, num_threads=2)
    return {"centres": np.asarray(result["centers"]).T}


def fit_super_kmeans(X, n_clusters, n_iter):
    import superkmeans

    options = {"hierarchical": False, "sampling_fraction": 1.0, "n_threads": 2, "early_termination": False}
    return superkmeans.SuperKMeans(n_clusters, X.shape[1], iters=n_iter, **options).train(X)


def time_on_dask(model, rows):
    """Return the centres and the better time of two fits, on two workers."""
    import dask.array
    from distributed import Client, wait

    times = []
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        X = dask.array.from_array(rows, (125_000, -1)).persist()
        wait(X)
        for _ in range(2):
            start = time.perf_counter()
            model.fit(X)
            times.append(time.perf_counter() - start)
    return model.cluster_centers_, min(times)


def time_dask_ml(rows, n_clusters):
    import dask_ml.cluster

    return time_on_dask(dask_ml.cluster.KMeans(n_clusters, random_state=0), rows)


def compute_fast_hdbscan_heights(X):
    import fast_hdbscan

    # It does not count the row itself.
    model = fast_hdbscan.HDBSCAN(min_cluster_size=50, min_samples=9).fit(X)
    return np.asarray(model._single_linkage_tree)[:, 2]


def compute_fastcluster_heights(X):
    import fastcluster

    return fastcluster.linkage_vector(X, "ward")[:, 2]


def build_rinnd_graph(X, n_neighbors):
    import rinnd

    return rinnd.RINND(X, n_neighbors=n_neighbors + 1, graph_only=True, n_jobs=2, random_state=0).neighbor_graph


def find_rinnd_neighbors(X, n_candidates=15):
    """Return each row and its 15 nearest, from a graph of `n_candidates` neighbours."""
    return build_rinnd_graph(X, n_candidates)[0][:, :16]


def find_intel_neighbors(X):
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=16, algorithm="brute", n_jobs=2).fit(X).kneighbors(X)[1]


def build_similaripy_graph(T):
    import similaripy

    return similaripy.dot_product(T, T.T, k=16, num_threads=2, verbose=False)


def build_rabitq_index(items):
    import rabitqlib

    index = rabitqlib.IvfIndex(items.shape[1], 512, nbits=32, seed=0)
    index.train(items)
    index.add(items)
    return lambda queries: index.search(queries, 15, PROBED_CELLS, num_threads=min(len(queries), 2))[0]


def query_in_batch(build_index, data):
    return build_index(data.items)(data.queries)


def query_one_by_one(build_index, data):
    if build_index not in data.indexes:
        data.indexes[build_index] = build_index(data.items)
    search = data.indexes[build_index]
    return np.vstack([search(data.queries[row : row + 1]) for row in range(2000)])


def fit_h2pack_tsne(X):
    import tsne_h2pack

    indices, distances = (part[:, 1:] for part in build_rinnd_graph(X, 90))
    graph = sparse.csr_matrix((distances.ravel(), indices.ravel(), np.arange(len(X) + 1) * 90), (len(X), len(X)))
    return tsne_h2pack.TSNE(perplexity=30, max_iter=750, metric="precomputed", n_jobs=2).fit_transform(graph)


def fit_umap_learn(X):
    import umap

    return umap.UMAP(n_neighbors=15, n_epochs=200, n_jobs=2, compatibility_layout=False).fit_transform(X)
