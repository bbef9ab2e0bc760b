"""The metrics that take parameters, or only some tables, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

import lowdim
from support import PARTICULAR_METRICS, normal

X = normal(150, 5) @ normal(5, 5, seed=1)
GAPS = np.where(normal(150, 5, seed=2) * [0, 1, 1, 1, 1] > 1.3, np.nan, X)
PLACES = np.random.default_rng(3).uniform([-1.5, -3], [1.5, 3], (150, 2))
WEIGHTS = np.arange(1.0, 6)


def hellinger(A, B):
    roots = [np.sqrt(rows / rows.sum(axis=1, keepdims=True)) for rows in (A, B)]
    return cdist(*roots) / np.sqrt(2)


# The table, the metric, its parameters, and the oracle if it is not SciPy.
CASES = [
    (X, "minkowski", {"p": 3}, None),
    (X, "minkowski", {"p": 0.5}, None),
    (X, "minkowski", {"p": 1.5, "w": WEIGHTS}, None),
    (X, "minkowski", {"p": 2, "w": WEIGHTS}, None),
    (X, "seuclidean", {"V": WEIGHTS}, None),
    (X, "mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))}, None),
    (GAPS, "nan_euclidean", {}, metrics.pairwise.nan_euclidean_distances),
    (PLACES, "haversine", {}, metrics.pairwise.haversine_distances),
    (np.abs(X), "hellinger", {}, hellinger),
]
each_case = pytest.mark.parametrize(("rows", "metric", "params", "oracle"), CASES, ids=[case[1] for case in CASES])


def expected(A, B, metric, params, oracle):
    return oracle(A, B) if oracle else cdist(A, B, metric, **params)


def test_each_has_a_case():
    assert {case[1] for case in CASES} == set(PARTICULAR_METRICS)


@each_case
def test_distances(rows, metric, params, oracle):
    found = lowdim.pairwise_distances(rows[:40], rows[40:], metric=metric, **params)
    assert_allclose(found, expected(rows[:40], rows[40:], metric, params, oracle), rtol=1e-9)


@each_case
def test_neighbours_of_new_rows_also_after_saving(rows, metric, params, oracle, tmp_path):
    model = lowdim.NearestNeighbors(4, metric=metric, metric_params=params).fit(rows[40:])
    lowdim.save(model, tmp_path / "model")
    distances, indices = lowdim.load(tmp_path / "model").kneighbors(rows[:40])
    truth = expected(rows[:40], rows[40:], metric, params, oracle)
    assert_array_equal(indices, np.argsort(truth, axis=1)[:, :4])
    assert_allclose(distances, np.sort(truth, axis=1)[:, :4], rtol=1e-9)


@each_case
def test_clusters_and_scores_equal_those_of_the_distances(rows, metric, params, oracle):
    distances, labels = lowdim.pairwise_distances(rows, metric=metric, **params), np.arange(150) % 3
    found = lowdim.HDBSCAN(4, metric=metric, metric_params=params).fit_predict(rows)
    assert_array_equal(found, lowdim.HDBSCAN(4, metric="precomputed").fit_predict(distances))
    score = lowdim.silhouette_score(rows, labels, metric=metric, **params)
    assert score == pytest.approx(metrics.silhouette_score(distances, labels, metric="precomputed"))


@each_case
def test_maps_keep_the_metrics_neighbours(rows, metric, params, oracle):
    distances = lowdim.pairwise_distances(rows, metric=metric, **params)
    for model in (lowdim.UMAP(metric=metric, metric_kwds=params), lowdim.TSNE(metric=metric, metric_params=params)):
        assert lowdim.trustworthiness(distances, model.fit_transform(rows), metric="precomputed") > 0.85
        assert np.isfinite(model.transform(rows[:3] * 0.99)).all()


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_the_default_spread_is_the_tables_whatever_its_units(metric):
    found = lowdim.pairwise_distances(X * [1e-6, 1, 1e6, 1, 1] + [0, 1e3, 0, 0, 0], metric=metric)
    assert_allclose(found, metrics.pairwise_distances(X, metric=metric), atol=1e-8)


@pytest.mark.parametrize(("metric", "params"), [("minkowski", {"p": 3}), ("hellinger", {}), ("dice", {})])
def test_sparse_rows(metric, params):
    rows = np.where(X > 0, X, 0)
    found = lowdim.pairwise_distances(sparse.csr_array(rows), metric=metric, **params)
    assert_allclose(found, lowdim.pairwise_distances(rows, metric=metric, **params), atol=1e-7)


@pytest.mark.parametrize("metric", ["mahalanobis", "hellinger", "minkowski"])
def test_an_approximate_graph_has_its_recall_under_the_metric(metric):
    rows, params = np.exp(normal(3000, 6)), {"p": 3} if metric == "minkowski" else {}
    found = lowdim.knn_graph(rows, 10, metric=metric, method="approximate", **params).indices
    truth = np.argsort(lowdim.pairwise_distances(rows, metric=metric, **params), axis=1)[:, 1:11]
    assert (found[:, :, None] == truth[:, None]).any(axis=2).mean() > 0.94


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (np.degrees(PLACES), {"metric": "haversine"}, "radians"),
        (X, {"metric": "hellinger"}, "negative"),
        (X, {"metric": "euclidean", "p": 3}, "does not take"),
        (X, {"metric": "minkowski", "p": 0}, "p must be"),
        (X, {"metric": "seuclidean", "V": [1, 2]}, "shape"),
        (X, {"metric": "mahalanobis", "VI": 2 - np.eye(5)}, "positive definite"),
        (X, {"metric": lambda x, y: 0}, "precomputed"),
    ],
)
def test_refusals(rows, options, cause):
    with pytest.raises(ValueError, match=cause):
        lowdim.NearestNeighbors(metric=options.pop("metric"), metric_params=options).fit(rows)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_the_default_spread_of_two_tables_is_scipys_and_a_vast_one_is_refused(metric):
    assert_allclose(lowdim.pairwise_distances(X[:1], X[1:], metric), cdist(X[:1], X[1:], metric))
    with pytest.raises(ValueError, match="Rescale"):
        lowdim.pdist(X * 1e160, metric)


def test_checks_know_that_a_metric_has_no_units():
    rows = (normal(200, 3) + np.outer(np.arange(200) % 2, [10, 0, 0])) * [1, 1e3, 1e3]
    findings = lowdim.check(lowdim.HDBSCAN(20, metric="seuclidean").fit(rows), rows)
    assert findings["scale"].status == findings["no-clusters"].status == "pass"


@pytest.mark.parametrize("kind", [lowdim.UMAP, lowdim.TSNE])
def test_a_row_with_gaps_does_not_merge_rows_that_differ(kind):
    rows = np.vstack([[[0, np.nan], [0, -50], [0, 50], [0, np.nan]], normal(100, 2)])
    model = kind(metric="nan_euclidean").fit(rows)
    assert len(np.unique(model.embedding_, axis=0)) == 103
    assert_array_equal(model.transform(rows), model.embedding_)


def test_means_leave_gaps_out():
    clusters = lowdim.HDBSCAN(4, metric="nan_euclidean", store_centers="centroid").fit(GAPS)
    rows, weights = (values[clusters.labels_ == 0] for values in (GAPS, clusters.probabilities_))
    assert_allclose(clusters.centroids_[0], np.ma.average(np.ma.masked_invalid(rows), 0, weights))
    model = lowdim.UMAP(metric="nan_euclidean").fit(GAPS)
    assert np.isfinite(model.inverse_transform(model.embedding_)).all()
