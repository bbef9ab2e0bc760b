import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

from lowdim import PCA, TSNE, UMAP, KMeans, NeighborGraph, Notice, knn_graph, trustworthiness
from lowdim._native import core
from lowdim.manifold.umap import similarity_curve
from support import blobs, brute_neighbors, lehmer_table, normal, reference

both = pytest.mark.parametrize("method", [TSNE, UMAP])
RUN = core.Runner(2, None)


def tsne_edges(X, perplexity):
    indices, distances = brute_neighbors(X, 3 * perplexity)
    return core.Edges(RUN, indices, core.perplexity_weights(RUN, distances, perplexity), False)


def dense(edges):
    return sparse.csr_array(edges.arrays()).toarray().astype(float)


def finds(groups, points):
    return adjusted_rand_score(groups, KMeans(len(set(groups))).fit_predict(points)) == 1


def test_affinities_equal_the_peers():
    X, expected = lehmer_table(60, 5, 3, 1), reference("affinities")
    assert_allclose(dense(tsne_edges(X, 8)), expected["tsne"], atol=2e-8)
    indices, distances = brute_neighbors(X, 9)
    assert_allclose(
        dense(core.Edges(RUN, indices, core.membership_weights(RUN, distances), True)), expected["umap"], atol=1e-5
    )
    assert similarity_curve(0.1, 1) == pytest.approx((1.577, 0.895), abs=1e-3)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("spread", [1e-4, 0.3, 1, 30])
@pytest.mark.parametrize("strays", [0, 6])
@pytest.mark.parametrize(("angle", "tolerance"), [(0, 1e-5), (TSNE().angle, 1e-2)])
def test_tsne_gradient_equals_the_exact_one(dimensions, spread, strays, angle, tolerance):
    X = blobs(1500)[0]
    Y = (spread * blobs(1500, 3, seed=1)[0][:, :dimensions] / 6).astype(np.float32).astype(float)
    Y[:strays] *= 16
    kernel = 1 / (1 + cdist(Y, Y, "sqeuclidean")) - np.eye(len(Y))
    attraction, repulsion = (
        weights.sum(axis=1)[:, None] * Y - weights @ Y
        for weights in (dense(tsne_edges(X, 10)) * kernel, kernel**2 / kernel.sum())
    )
    found = core.tsne_gradient(RUN, tsne_edges(X, 10), Y, angle)
    assert np.linalg.norm(found - (attraction - repulsion)) < tolerance * np.linalg.norm(repulsion)


def test_tsne_reports_its_divergence_and_error():
    X = blobs(1200)[0]
    model = TSNE(perplexity=10).fit(X)
    P, kernel = dense(tsne_edges(X, 10)), 1 / (1 + cdist(model.embedding_, model.embedding_, "sqeuclidean"))
    exact = (P[P > 0] * np.log(P[P > 0] * (kernel.sum() - len(X)) / kernel[P > 0])).sum()
    assert model.kl_divergence_ == pytest.approx(exact, abs=2e-3)
    assert 0 < model.force_error_ < 0.01


@both
@pytest.mark.parametrize(
    "change", [lambda X: X + 1.7e9, lambda X: X * 1e-25, lambda X: (X * 1e20).astype(np.float32), sparse.csr_array]
)
def test_units_and_forms(method, change):
    X, groups = blobs()
    assert finds(groups, method().fit_transform(change(X)))


@pytest.mark.parametrize(
    "model",
    [
        TSNE(1),
        TSNE(3),
        TSNE(method="exact"),
        TSNE(init="spectral"),
        UMAP(15, 1),
        UMAP(15, 7),
        UMAP(init="pca"),
        UMAP(metric="cosine"),
    ],
    ids=repr,
)
def test_options(model):
    X, groups = blobs()
    points = model.fit_transform(X)
    assert points.shape == (300, model.n_components)
    assert trustworthiness(X, points) > 0.85
    assert (groups[knn_graph(points, 1).indices[:, 0]] == groups).mean() > 0.99


@both
def test_new_rows_join_their_group_whatever_their_batch(method):
    (X, groups), new = blobs(), blobs(30, seed=1)[0]
    model = method().fit(X)
    placed = model.transform(new)
    assert_array_equal(groups[cdist(placed, model.embedding_).argmin(axis=1)], groups[:30])
    assert_array_equal(model.transform(new[::-1])[::-1], placed)
    assert_array_equal(np.vstack([model.transform(row[None]) for row in new]), placed)
    assert_array_equal(model.transform(X[::7]), model.embedding_[::7])


@both
def test_constant_data(method):
    with pytest.warns(Notice):
        points = method().fit_transform(np.ones((50, 4)))
    assert np.isfinite(points).all()
    assert not np.ptp(points, axis=0).any()


@both
@pytest.mark.parametrize("ready", [False, True])
def test_copies_coincide_within_their_group(method, ready):
    X, groups = blobs()
    X, groups = np.vstack([X, np.tile(X[4], (100, 1))]), np.append(groups, [groups[4]] * 100)
    points = method().fit_transform(X, graph=knn_graph(X, 90) if ready else None)
    assert (points[300:] == points[4]).all()
    assert finds(groups, points)


@both
@pytest.mark.parametrize("rows", [2, 3, 4, 9, 14])
def test_tiny_tables_adapt(method, rows):
    with pytest.warns(Notice, match="using"):
        points = method().fit_transform(normal(rows, 3))
    assert np.isfinite(points).all()
    assert pdist(points).min() > 0


@both
@pytest.mark.parametrize("seed", range(3))
def test_disconnected_groups_keep_their_order(method, seed):
    groups = np.arange(800) % 8
    X = np.vstack([normal(800, 5, seed=seed) + 50 * groups[:, None] * np.eye(1, 5), 1e4 * np.eye(1, 5)])
    points = method(random_state=seed).fit_transform(X)
    centres = np.array([points[:800][groups == group].mean(axis=0) for group in range(8)])
    assert np.isfinite(points).all()
    # The groups zigzag to make room for each other, but follow one another along the map's long axis.
    assert abs(spearmanr(PCA(1).fit_transform(centres).ravel(), np.arange(8))[0]) > 0.9


@both
def test_precomputed_distances(method):
    X, groups = blobs()
    distances = cdist(X, X)
    model = method(metric="precomputed").fit(distances)
    assert_array_equal(distances, cdist(X, X))
    assert finds(groups, model.embedding_)
    assert_array_equal(model.transform(distances[:5]), model.embedding_[:5])
    assert trustworthiness(X, method(metric="precomputed").fit_transform(knn_graph(X, 90).to_sparse())) > 0.9


@both
def test_one_graph_feeds_both(method):
    X = blobs()[0]
    graph = knn_graph(X, 100)
    assert_array_equal(method().fit_transform(X, graph=graph), method().fit_transform(X))
    with pytest.raises(ValueError, match="too narrow"):
        method().fit(X, graph=knn_graph(X, 5))
    for indices, distances in [
        (graph.indices + 1, graph.distances),
        (graph.indices * 0, graph.distances),
        (graph.indices, -graph.distances),
    ]:
        with pytest.raises(ValueError, match=r"graph\."):
            method().fit(X, graph=NeighborGraph(indices, distances))


@pytest.mark.parametrize("model", [UMAP(n_epochs=20), TSNE(max_iter=20)], ids=repr)
def test_init_auto_is_the_default_start(model):
    X = blobs(100)[0]
    expected = model.fit_transform(X)
    assert_array_equal(model.set_params(init="auto").fit_transform(X), expected)
