import numpy as np
import pytest
import sklearn.metrics
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lowdim import KNeighborsTransformer, NearestNeighbors, knn_graph
from support import METRICS, blobs, brute_neighbors, normal, scipy_distances

HARD = {
    "float32 offset": lambda: (normal(1100, 128) + 1e3).astype(np.float32),
    "one far column": lambda: normal(1100, 128) + np.eye(1, 128) * 1.7e9,
    "far groups": lambda: (np.tile([-1e5, -1e5 + 10, 1e5, 1e5 + 10], 200)[:, None] + normal(800, 3) / 2).astype(
        np.float32
    ),
    "ties": lambda: np.random.default_rng(0).integers(0, 3, (1500, 6)),
    "copies": lambda: np.vstack([blobs()[0], np.tile(blobs()[0][7], (100, 1))]),
    "constant": lambda: np.ones((300, 4)),
    "an outlier": lambda: np.vstack([normal(500, 4), np.full(4, 1e30)]),
    "tiny units": lambda: normal(500, 4) * 1e-25,
}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kind", HARD)
def test_hard_inputs_equal_brute_force(kind, form):
    X = HARD[kind]()
    graph, (indices, distances) = knn_graph(form(X), 15), brute_neighbors(X, 15)
    assert graph.exact
    assert_array_equal(graph.indices, indices)
    assert_allclose(graph.distances, distances, rtol=1e-6 if X.dtype == np.float32 else 1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(metric, form):
    X = normal(400, 30) * (normal(400, 30, seed=1) > 0)
    graph, (indices, distances) = knn_graph(form(X), 7, metric=metric), brute_neighbors(X, 7, metric)
    assert_array_equal(graph.indices, indices)
    assert_allclose(graph.distances, distances, rtol=1e-12)
    assert_array_equal(knn_graph(scipy_distances(X, X, metric), 7, metric="precomputed").indices, indices)
    assert_array_equal(knn_graph(graph.to_sparse(), 5, metric="precomputed").distances, graph.distances[:, :5])


@pytest.mark.parametrize("metric", ["euclidean", "inner_product"])
def test_a_search_in_bytes_is_exact(metric):
    """Long rows with a flat spectrum are coded in 8 bits."""
    X, queries = normal(8200, 8) @ normal(8, 200, seed=1) / 4 + normal(8200, 200, seed=2), normal(40, 200, seed=3)
    queries = np.vstack([queries, X[:2000] + queries[0] / 9])
    distances = -queries @ X.T if metric == "inner_product" else sklearn.metrics.pairwise_distances(queries, X)
    found = NearestNeighbors(5, metric=metric).fit(X).kneighbors(queries)[1]
    assert_array_equal(found[:200], np.argsort(distances[:200])[:, :5])


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cosine"}])
def test_estimators_equal_scikit_learn(options):
    X, new = normal(900, 6), normal(50, 6, seed=1)
    ours, theirs = NearestNeighbors(**options).fit(X), sklearn.neighbors.NearestNeighbors(**options).fit(X)
    for queries in (new[:1], new, None, X):
        assert_array_equal(ours.kneighbors(queries)[1], theirs.kneighbors(queries)[1])
        assert_allclose(ours.kneighbors(queries)[0], theirs.kneighbors(queries)[0], atol=1e-12)
        assert (ours.radius_neighbors_graph(queries, 0.9) != theirs.radius_neighbors_graph(queries, 0.9)).nnz == 0
    assert_array_equal(ours.radius_neighbors(new, 3)[1][4], theirs.radius_neighbors(new, 3, sort_results=True)[1][4])
    for mode in ("distance", "connectivity"):
        found = KNeighborsTransformer(mode=mode, **options).fit_transform(X)
        expected = sklearn.neighbors.KNeighborsTransformer(mode=mode, **options).fit_transform(X)
        assert_array_equal(found.indices, expected.indices)
        assert_allclose(found.data, expected.data, atol=1e-12)


def test_too_many_neighbors():
    with pytest.raises(ValueError, match="n_neighbors=5"):
        knn_graph(normal(5, 2), 5)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine", "correlation"])
@pytest.mark.parametrize("form", [np.float64, np.float32, sparse.csr_array])
def test_a_neighbour_is_within_its_own_distance(metric, form):
    X, queries = form(normal(200, 30)), form(normal(20, 30, seed=1))
    model = NearestNeighbors(5, metric=metric).fit(X)
    for row, (distances, indices) in enumerate(zip(*model.kneighbors(queries), strict=True)):
        within = model.radius_neighbors(queries[[row]], distances[-1])
        assert_array_equal(within[1][0], indices)
        assert_array_equal(within[0][0], distances)
        assert len(model.radius_neighbors(queries[[row]], distances[-1] * (1 - 1e-6))[1][0]) == 4
    distances, indices = model.kneighbors()
    assert_array_equal(model.radius_neighbors(radius=distances[7, -1])[1][7], indices[7])


def test_an_infinite_radius_does_not_stand_in_the_way_of_neighbours():
    assert NearestNeighbors(1, radius=np.inf).fit([[0], [1], [5]]).kneighbors()[1].ravel().tolist() == [1, 0, 1]
