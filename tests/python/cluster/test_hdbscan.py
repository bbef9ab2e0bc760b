import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score

import lowdim
from lowdim import HDBSCAN
from support import METRICS, blobs, normal, scipy_distances


def with_noise(X):
    return np.vstack([X, np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (len(X) // 10, X.shape[1]))])


def unequal_blobs(rows=900, columns=3):
    return with_noise(datasets.make_blobs(rows, columns, centers=5, cluster_std=[0.2, 0.5, 1, 1, 2], random_state=1)[0])


SHAPES = {
    "moons": lambda: with_noise(datasets.make_moons(800, noise=0.06, random_state=0)[0]),
    "unequal blobs": unequal_blobs,
    "many columns": lambda: unequal_blobs(1200, 60).astype(np.float32),
    "offset": lambda: unequal_blobs() + 1.7e9,
    "far apart": lambda: unequal_blobs(1500, 30) + 1e7 * (np.arange(1650) % 2)[:, None],
    "copies": lambda: unequal_blobs()[np.random.default_rng(0).zipf(1.2, 1200) % 990],
    "line": lambda: np.random.default_rng(0).exponential(size=(1000, 1)) ** 3,
    "lattice": lambda: np.random.default_rng(0).integers(12, size=(1000, 3)),
    "noise": lambda: normal(700, 20),
}


def heights_by_brute_force(distances, samples, alpha=1):
    core = np.sort(distances)[:, samples - 1]
    reachability = np.maximum(distances / alpha, np.maximum.outer(core, core))
    return hierarchy.linkage(squareform(reachability, checks=False), "single")[:, 2]


def theirs(X, *arguments, **options):
    return cluster.HDBSCAN(*arguments, algorithm="kd_tree", copy=True, **options).fit(X)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_tree_is_the_minimum_one(shape):
    X = SHAPES[shape]()
    distances = scipy_distances(X, X)
    for samples, alpha in ((1, 1), (4, 1), (25, 1), (4, 0.6), (12, 1.5)):
        model = HDBSCAN(10, samples, alpha=alpha).fit(X)
        assert hierarchy.is_valid_linkage(model.linkage_)
        assert_allclose(model.linkage_[:, 2], heights_by_brute_force(distances, samples, alpha), rtol=1e-10)
        assert_allclose(model.core_distances_, np.sort(distances)[:, samples - 1], rtol=1e-10)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_tree_under_every_metric(metric, form):
    X = np.maximum(unequal_blobs(300, 12).round(1), 0)
    X[:, 0], X[::9] = X[:, 0] + 1, X[1] + 1
    alpha = 1 if metric == "dice" else 0.8
    expected = heights_by_brute_force(scipy_distances(X, X, metric), 3, alpha)
    assert_allclose(HDBSCAN(5, 3, metric=metric, alpha=alpha).fit(form(X)).linkage_[:, 2], expected, atol=1e-9)


@pytest.mark.any_build
@pytest.mark.parametrize("shape", ["moons", "unequal blobs", "many columns", "copies", "line"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 150},
        {"allow_single_cluster": True, "min_cluster_size": 500},
    ],
    ids=str,
)
def test_without_ties_everything_is_scikit_learns(shape, options):
    """With one sample, no core distance ties two links."""
    X, options = SHAPES[shape](), {"min_cluster_size": 12, "min_samples": 1} | options
    found, expected = HDBSCAN(**options).fit(X), theirs(X, **options)
    assert_array_equal(found.labels_ < 0, expected.labels_ < 0)
    assert adjusted_rand_score(found.labels_, expected.labels_) == 1
    assert_allclose(found.probabilities_, expected.probabilities_, atol=1e-9)


@pytest.mark.any_build
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "lattice"])
def test_labels_are_scikit_learns_up_to_ties(shape):
    X = SHAPES[shape]()
    found, expected = HDBSCAN(30, 6).fit(X), theirs(X, 30, 6)
    assert_allclose(found.linkage_[:, 2].sum(), expected._single_linkage_tree_["value"].sum(), rtol=1e-10)
    assert adjusted_rand_score(found.labels_, expected.labels_) > 0.97
    assert (np.diff(np.bincount(found.labels_ + 1)[1:]) <= 0).all()
    cut = np.quantile(found.linkage_[:, 2], 0.8) * 1.0001
    assert adjusted_rand_score(found.dbscan_clustering(cut), expected.dbscan_clustering(cut)) == 1


@pytest.mark.any_build
@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_a_split_below_epsilon_is_undone(method):
    X = np.add.outer([0, 10, 100, 130], [0, 0.1, 0.2, 0.3]).reshape(-1, 1)

    def groups(epsilon, **options):
        model = HDBSCAN(3, 1, epsilon, cluster_selection_method=method, **options).fit(X)
        return model.labels_[::4].tolist()

    assert [groups(9), groups(10), groups(30), groups(99)] == [[0, 1, 2, 3], [0, 0, 1, 2], [0, 0, 1, 1], [0, 0, 1, 1]]
    assert groups(99, allow_single_cluster=True) == [0] * 4


@pytest.mark.any_build
def test_centres_are_scikit_learns():
    X = unequal_blobs()
    found, expected = HDBSCAN(40, 1, store_centers="both").fit(X), theirs(X, 40, 1, store_centers="both")
    order = [expected.labels_[found.labels_ == label][0] for label in range(found.n_clusters_)]
    assert_allclose(found.centroids_, expected.centroids_[order])
    assert_array_equal(found.medoids_, expected.medoids_[order])


@pytest.mark.any_build
def test_outlier_scores_compare_a_row_with_the_peak_that_it_lies_under():
    X = np.array([0, 1, 2, 6, 100, 110, 120, 160, 1000.0])[:, None]
    model = HDBSCAN(3, 1).fit(X)
    assert_allclose(model.outlier_scores_, [0, 0, 0, 3 / 4, 0, 0, 0, 3 / 4, 1 - 1 / 840])
    tree = model.condensed_tree_.set_index("child")
    assert_array_equal(tree.loc[[10, 11, 8], ["parent", "distance", "size"]], [[9, 94, 4], [9, 94, 4], [9, 840, 1]])


@pytest.mark.any_build
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_new_rows_join_their_cluster_and_far_ones_are_noise(metric):
    (X, known), new = blobs(600), np.vstack([blobs(90, seed=1)[0], np.full(5, 50)])
    X, new = (scipy_distances(rows, X) if metric == "precomputed" else rows for rows in (X, new))
    model = HDBSCAN(30, metric=metric).fit(X)
    assert_array_equal(model.labels_, known)
    assert_array_equal(model.predict(new), [*known[:90], -1])
    assert_array_equal(model.predict(X), known)


def test_tied_links_do_not_depend_on_the_threads():
    X = np.random.default_rng(0).integers(6, size=(9000, 4)) + 20 * np.random.default_rng(1).integers(3, size=(9000, 4))
    one, many = (HDBSCAN(20, 5, n_jobs=threads).fit(X) for threads in (1, 4))
    assert_array_equal(one.linkage_, many.linkage_)
    assert_array_equal(lowdim.HDBSCAN(20, 5).fit(X).predict(X), one.labels_)


@pytest.mark.parametrize("columns", [2, 3])
def test_the_sign_of_zero_changes_no_label(columns):
    X = normal(200, columns).round()
    assert np.signbit(X[X == 0]).any()
    assert_array_equal(HDBSCAN(5).fit_predict(X), HDBSCAN(5).fit_predict(X + 0.0))
    distances, model = scipy_distances(X, X), HDBSCAN(5, metric="precomputed")
    expected = model.fit_predict(distances)
    for zeros in (distances == 0, np.triu(distances == 0)):
        assert_array_equal(model.fit_predict(np.where(zeros, -0.0, distances)), expected)


@pytest.mark.parametrize("X", [normal(100, 2), np.ones((100, 2))], ids=["Gaussian", "identical"])
def test_leaf_selection_allows_a_single_cluster(X):
    labels = HDBSCAN(30, cluster_selection_method="leaf", allow_single_cluster=True).fit_predict(X)
    assert labels.max() == 0
    assert_array_equal(labels, HDBSCAN(30, allow_single_cluster=True).fit_predict(X))


@pytest.mark.parametrize("lowest_longitude", [-180, 0])
def test_a_haversine_centroid_is_the_spherical_mean(lowest_longitude):
    centres = np.array([[10, 180], [-40, 0]])
    degrees = centres.repeat(80, axis=0) + normal(160, 2)
    degrees[:, 1] = (degrees[:, 1] - lowest_longitude) % 360 + lowest_longitude
    model = HDBSCAN(10, metric="haversine", store_centers="centroid").fit(np.radians(degrees))
    distances = lowdim.pairwise_distances(np.radians(centres), model.centroids_, "haversine")
    assert np.degrees(distances.min(axis=1)).max() < 0.5
    assert np.degrees(model.centroids_[:, 1]).min() >= lowest_longitude
