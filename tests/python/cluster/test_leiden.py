import warnings

import networkx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import lowdim
from lowdim import Leiden
from support import blobs, normal

pytestmark = pytest.mark.any_build

GRAPHS = {
    "novel": networkx.les_miserables_graph,
    "hubs": lambda: networkx.barabasi_albert_graph(1500, 2, seed=0),
    "grid": lambda: networkx.grid_2d_graph(25, 25),
    "scattered": lambda: networkx.gnm_random_graph(900, 700, seed=0),
    "star": lambda: networkx.star_graph(50),
}
KARATE = networkx.to_scipy_sparse_array(networkx.karate_club_graph(), weight=None)


def on(adjacency, **options):
    return Leiden(metric="precomputed", **options).fit(adjacency)


def modularity(adjacency, labels, resolution=1):
    """By its definition."""
    weights = adjacency.toarray().astype(float)
    chance = np.outer(*[weights.sum(axis=1)] * 2) / weights.sum()
    return (weights - resolution * chance)[labels[:, None] == labels].sum() / weights.sum()


@pytest.mark.parametrize("seed", range(5))
def test_the_karate_club_gets_its_best_partition(seed):
    assert on(KARATE, random_state=seed).modularity_ == pytest.approx(0.4198, abs=5e-5)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("resolution", [0.3, 1, 4])
def test_communities_are_connected_and_no_worse_than_louvains(name, resolution):
    graph = GRAPHS[name]()
    adjacency = networkx.to_scipy_sparse_array(graph)
    model = on(adjacency, resolution=resolution)
    assert model.modularity_ == pytest.approx(modularity(adjacency, model.labels_, resolution), abs=1e-12)
    theirs = networkx.community.louvain_communities(graph, resolution=resolution, seed=0)
    assert model.modularity_ >= networkx.community.modularity(graph, theirs, resolution=resolution) - 1e-12
    inside = adjacency.multiply(model.labels_[:, None] == model.labels_) > 0
    assert connected_components(inside)[0] == model.n_clusters_


def test_a_triangle_the_unit_and_loops():
    expected = on(KARATE)
    for adjacency in (sparse.triu(KARATE), KARATE * 1e300, KARATE * 1e-300, KARATE > 0):
        assert_array_equal(on(adjacency).labels_, expected.labels_)
    loops = KARATE + sparse.eye_array(34) * 2
    assert on(loops).modularity_ == pytest.approx(modularity(loops, on(loops).labels_))
    assert_array_equal(on(sparse.csr_array((4, 4))).labels_, range(4))
    assert on(KARATE, resolution=0).n_clusters_ == 1


@pytest.mark.parametrize(
    ("adjacency", "cause"),
    [(-KARATE, "Negative"), (KARATE[:9], "square"), (KARATE * np.nan, "NaN"), (KARATE.toarray(), "as a sparse")],
)
def test_what_is_no_adjacency_matrix_is_refused(adjacency, cause):
    with pytest.raises(ValueError, match=cause):
        on(adjacency)


def test_rows_get_umaps_graph_and_copies_stay_together():
    X, known = blobs(300)
    X, known = np.vstack([X, X[[0] * 30 + [1, 2]]]), np.r_[known, [0] * 30, 1, 2]
    model = Leiden(0.2).fit(X)
    assert adjusted_rand_score(model.labels_, known) == 1
    finer, graph = Leiden(3).fit(X), lowdim.UMAP(n_epochs=0).fit(X).graph_
    assert (finer.labels_[300:330] == finer.labels_[0]).all()
    assert finer.modularity_ == pytest.approx(modularity(graph, finer.labels_, 3), abs=1e-6)
    assert_array_equal(Leiden(3).fit_predict(X, graph=lowdim.knn_graph(X, 20)), finer.labels_)


def test_a_graph_large_enough_for_batches_gives_the_same_bits_on_any_threads():
    graph = lowdim.knn_graph(normal(20_000, 3), 6).to_sparse().sign()
    one, many = (on(graph, n_init=1, n_iterations=2, n_jobs=threads) for threads in (1, 3))
    assert_array_equal(one.labels_, many.labels_)
    assert one.modularity_ == many.modularity_ > 0.85


@pytest.mark.parametrize("form", ["all pairs", "neighbours", "mutual neighbours", "radius"])
def test_sparse_distances_are_not_read_as_weights(form):
    X, groups = blobs()
    neighbors = lowdim.knn_graph(X, 20).to_sparse()
    distances = {
        "all pairs": sparse.csr_array(lowdim.pairwise_distances(X)),
        "neighbours": neighbors,
        "mutual neighbours": neighbors.maximum(neighbors.T),
        "radius": lowdim.NearestNeighbors(radius=4).fit(X).radius_neighbors_graph(mode="distance"),
    }[form]
    with pytest.warns(lowdim.Notice, match="read as distances"):
        labels = Leiden(0.5, metric="precomputed").fit_predict(distances)
    assert adjusted_rand_score(labels, groups) == 1


def test_weights_are_not_read_as_distances():
    X, sizes = blobs()[0], np.exp(normal(300))
    graphs = [
        lowdim.UMAP(n_epochs=0).fit(X).graph_,
        networkx.to_scipy_sparse_array(networkx.les_miserables_graph(), dtype=float),
        networkx.to_scipy_sparse_array(networkx.karate_club_graph(), dtype=float),
        sparse.csr_array(np.exp(-lowdim.pairwise_distances(X)) - np.eye(300)),
        sparse.csr_array(np.outer(sizes, sizes) * (1 - np.eye(300))),
        sparse.csr_array(np.triu(1 + np.abs(normal(300, 300)), 1)),
    ]
    with warnings.catch_warnings(action="error", category=lowdim.Notice):
        for graph in graphs:
            Leiden(metric="precomputed").fit(graph)
