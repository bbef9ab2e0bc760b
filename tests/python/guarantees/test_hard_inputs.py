"""Inputs on which other tools fail, in every method that the kind of fault can touch.

The method in which a fault was first seen has its test beside its others. Offsets, units, weights, threads, batches,
constant data, precomputed input, fork, Ctrl-C and 64-bit indices are tried on every job by the files beside this one.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import lowdim
from contract import (
    ESTIMATORS,
    JOBS,
    TABLE,
    fitted,
    groups,
    numbers,
    outputs,
    takers_of,
)
from support import blobs, brute_neighbors, normal, scipy_distances

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")


CLUSTERERS = ["KMeans", "MiniBatchKMeans", "GaussianMixture"]
MAPS = ["TSNE", "UMAP"]
FAR_GROUPS = np.arange(400) % 4
FAR = (np.array([-1e5, -1e5 + 10, 1e5, 1e5 + 10])[FAR_GROUPS, None] + 0.5 * normal(400, 2)).astype(np.float32)
TIES = np.random.default_rng(0).integers(0, 3, (1500, 6))
GAPS = np.where(normal(120, 6, seed=5) > 1.3, np.nan, TABLE)
COPIES = np.vstack([blobs()[0], np.tile(blobs()[0][7], (100, 1))])


def in_batches(model, X):
    return model.partial_fit(X[: len(X) // 3]).partial_fit(X[len(X) // 3 :])


# Each gives the leading scores of a table whose columns have mean zero.
SCORES = {
    "PCA": lambda X, count: lowdim.PCA(count).fit_transform(X),
    "sparse PCA": lambda X, count: lowdim.PCA(count).fit_transform(sparse.csr_array(X)),
    "PCA.partial_fit": lambda X, count: in_batches(lowdim.PCA(count), X).transform(X),
    "TruncatedSVD": lambda X, count: lowdim.TruncatedSVD(count).fit_transform(X),
    "truncated_svd": lambda X, count: np.multiply(*lowdim.truncated_svd(X, count)[:2]),
    "ClassicalMDS": lambda X, count: lowdim.ClassicalMDS(count).fit_transform(X),
    "KernelPCA": lambda X, count: lowdim.KernelPCA(count).fit_transform(X),
    "precomputed MDS": lambda X, count: lowdim.ClassicalMDS(count, metric="precomputed").fit_transform(
        lowdim.pairwise_distances(X)
    ),
}
FROM_PRODUCTS = ["KernelPCA", "precomputed MDS"]


def centred(X):
    return X - X.mean(axis=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KernelPCA", {"kernel": "rbf"}),
        ("KernelPCA", {"n_landmarks": 30}),
        ("ClassicalMDS", {"metric": "manhattan"}),
        ("NearestNeighbors", {"metric": "chebyshev"}),
        ("GaussianMixture", {"covariance_type": "diag"}),
        ("KMeans", {"algorithm": "hartigan", "scale": True}),
        ("PCA", {"scale": True, "whiten": True}),
    ],
)
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e3), (np.float64, 1.7e9)])
def test_offsets_under_other_options(name, options, dtype, offset):
    expected, found = (JOBS[name](X.astype(dtype), **options) for X in (TABLE, TABLE + offset))
    assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_mini_batches_of_offset_float32_predict_their_own_labels():
    X = (normal(2000, 2) * 0.01 + [45, -122]).astype(np.float32)
    model = lowdim.MiniBatchKMeans(8, n_init=1).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)


@pytest.mark.parametrize("name", CLUSTERERS)
def test_far_groups_are_four_clusters(name):
    assert adjusted_rand_score(FAR_GROUPS, getattr(lowdim, name)(4).fit_predict(FAR)) == 1


@pytest.mark.parametrize("name", MAPS)
def test_far_groups_stay_apart_in_a_map(name):
    assert_array_equal(FAR_GROUPS[lowdim.knn_graph(JOBS[name](FAR), 1).indices[:, 0]], FAR_GROUPS)


def test_far_groups_in_the_functions():
    exact = scipy_distances(FAR, FAR)
    assert_allclose(lowdim.pairwise_distances(FAR), exact, rtol=1e-6)
    assert sorted(FAR_GROUPS[lowdim.kmeans_plusplus(FAR, 4)[1]]) == [0, 1, 2, 3]
    assert adjusted_rand_score(FAR_GROUPS, list(lowdim.kmeans_steps(FAR, 4))[-1].labels) == 1
    assert_allclose(
        lowdim.silhouette_samples(FAR, FAR_GROUPS),
        lowdim.silhouette_samples(exact, FAR_GROUPS, metric="precomputed"),
        atol=1e-6,
    )
    assert lowdim.trustworthiness(FAR, FAR.astype(float)) == lowdim.continuity(FAR, FAR.astype(float)) == 1


@pytest.mark.parametrize("X", [FAR, TIES, COPIES], ids=["far groups", "ties", "copies"])
@pytest.mark.parametrize("kind", [lowdim.NearestNeighbors, lowdim.KNeighborsTransformer])
def test_neighbour_estimators_equal_brute_force(kind, X):
    model = kind(15).fit(X)
    assert_array_equal(model.kneighbors()[1], brute_neighbors(X, 15)[0])
    assert_array_equal(model.kneighbors(X[:99])[1], np.argsort(scipy_distances(X[:99], X), kind="stable")[:, :15])


def test_ties_do_not_lower_the_quality_of_a_perfect_map():
    assert lowdim.embedding_quality(TIES[:400], TIES[:400]).table.loc["map"].tolist() == pytest.approx([1] * 4)


def test_copies_do_not_change_the_intrinsic_dimension():
    assert lowdim.intrinsic_dimension(COPIES) == pytest.approx(lowdim.intrinsic_dimension(blobs()[0]))


UNIT_FREE = [
    *((name, {"scale": True}) for name in takers_of("scale")),
    *(("GaussianMixture", {"covariance_type": kind}) for kind in ("full", "tied", "diag")),
    *(
        (name, {"metric": "gower"})
        for name in takers_of("metric")
        if name not in [*ESTIMATORS, "embedding_quality", "choose_k"]
    ),
    *((name, {"metric": "hamming"}) for name in ("NearestNeighbors", "ClassicalMDS", "pdist")),
    *((name, {"scale": False, "n_components": 6}) for name in ("PCR", "PLS")),
    ("FactorAnalysis", {}),
    ("FactorAnalysis", {"rotation": "oblimin", "scores": "bartlett"}),
    ("FastICA", {"n_components": None, "X": np.random.default_rng(0).exponential(size=(400, 6)) @ normal(6, 6)}),
    *((name, {"scale": True, "missing": "impute", "X": GAPS}) for name in ("PCA", "KMeans", "bootstrap_pca")),
    ("sensitivity", {"X": GAPS}),
    ("Preparation", {"X": GAPS}),
    ("FAMD", {"missing": "impute", "X": GAPS}),
]


@pytest.mark.parametrize(("name", "options"), UNIT_FREE, ids=lambda value: value if isinstance(value, str) else "")
@pytest.mark.parametrize("column", [0, 4])
def test_one_column_times_1000(name, options, column):
    job, options, X = JOBS[name], {key: value for key, value in options.items() if key != "X"}, options.get("X", TABLE)
    # The first row of sensitivity is the comparison with unscaled columns.
    first = int(name == "sensitivity")
    expected, found = (
        np.atleast_1d(job(X * units, **options)) for units in (1, np.where(np.arange(6) == column, 1000, 1))
    )
    assert_allclose(found[first:], expected[first:], atol=1e-6)


@pytest.mark.any_build
def test_a_report_with_gaps_ignores_the_unit_of_a_column():
    plain, stretched = (lowdim.report(X[:60]).analysis for X in (GAPS, GAPS * [1, 1000, 1, 1, 1, 1]))
    assert_allclose(stretched.scores, plain.scores, atol=1e-6)
    assert_array_equal(stretched.clusters, plain.clusters)


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("form", ["one spot", "far spot", "three spots", "one line"])
def test_rows_that_start_together_part(name, form):
    X, truth = blobs()
    start = {
        "one spot": 0 * X,
        "far spot": 0 * X + 50,
        "three spots": np.eye(3)[truth],
        "one line": X * [1, 0, 0, 0, 0],
    }
    points = getattr(lowdim, name)(init=start[form][:, :2]).fit_transform(X)
    assert len(np.unique(points, axis=0)) == len(X)
    assert lowdim.trustworthiness(X, points) > 0.95
    assert points.std(axis=0).min() > 0.05 * points.std(axis=0).max()


@pytest.mark.parametrize("name", [*CLUSTERERS, "kmeans_steps"])
def test_too_few_distinct_rows(name):
    X = np.tile([[0.1, 0.7], [0.3, 0], [1.3, 0.9]], (7, 1))
    if name == "kmeans_steps":
        labels = list(lowdim.kmeans_steps(X, 5))[-1].labels
    else:
        with pytest.warns(lowdim.Notice, match="distinct"):
            labels = getattr(lowdim, name)(5).fit_predict(X)
    assert adjusted_rand_score(groups(X), labels) == 1


def test_a_negative_zero_is_no_distinct_row():
    assert lowdim.choose_k([[0.0], [-0.0], [0.0], [5.0], [5.0], [5.0]], [2, 3]).table.index.tolist() == [1, 2]
    with pytest.raises(ValueError, match="All rows of X are the same"):
        lowdim.choose_k([[0.0], [-0.0]] * 3, [2])


def test_an_empty_cluster_is_moved():
    X, start = np.arange(1, 11)[:, None], [[2], [8], [100]]
    assert len(set(lowdim.MiniBatchKMeans(3, init=start).fit_predict(X))) == 3
    assert len(set(list(lowdim.kmeans_steps(X, 3, init=start))[-1].labels)) == 3


@pytest.mark.parametrize("name", CLUSTERERS)
def test_the_default_finds_a_grid_of_blobs(name):
    truth = np.arange(49).repeat(20)
    labels = getattr(lowdim, name)(49).fit_predict(8 * np.column_stack(np.divmod(truth, 7)) + normal(980, 2))
    assert len(set(np.median(labels.reshape(49, 20), axis=1))) == 49


@pytest.fixture(scope="module")
def flat():
    X = centred(normal(600, 520))
    left, values, _ = np.linalg.svd(X, full_matrices=False)
    return X, left[:, :5] * values[:5]


@pytest.mark.parametrize("name", SCORES)
def test_flat_spectrum(name, flat):
    assert_allclose(np.abs(SCORES[name](flat[0], 5)), np.abs(flat[1]), atol=1e-7)


@pytest.mark.parametrize("name", SCORES)
def test_tied_spectrum(name):
    """The indicators of equally large categories. LAPACK's search by index fails on some of these sizes."""
    for size in range(12, 64, 3):
        scores = SCORES[name](centred(np.eye(size)), 2)
        assert_allclose(scores.T @ scores, np.eye(2), atol=1e-10)


def test_tied_spectrum_where_the_core_calls_lapack():
    for size in range(64, 80):
        assert_allclose(lowdim.PCA(2).fit(np.eye(size)).singular_values_, 1)


# Inner products square the condition number before the method sees them.
@pytest.mark.parametrize("name", [name for name in SCORES if name not in FROM_PRODUCTS])
def test_ill_conditioning(name):
    values = np.logspace(0, -9, 10)
    left, right = np.linalg.qr(centred(normal(400, 10)))[0], np.linalg.qr(normal(10, 10, seed=1))[0]
    assert_allclose(np.linalg.norm(SCORES[name](left * values @ right, 10), axis=0), values, rtol=1e-6)


@pytest.mark.parametrize("name", SCORES)
def test_null_directions_are_zero(name):
    X = centred(normal(100, 3))
    for table in (np.column_stack([X, X[:, 0] + X[:, 1], np.zeros(100)]), centred(normal(4, 40)).repeat(2, axis=0)):
        assert np.abs(SCORES[name](table, 5)).any(axis=0).tolist() == [True] * 3 + [False] * 2


@pytest.mark.parametrize("name", SCORES)
def test_signs_survive_shuffling_and_tied_loadings(name):
    X = centred(normal(100, 2) @ [[1, -0.6], [0, 1]])
    X /= X.std(axis=0)
    expected = SCORES[name](X, 2)
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(100)
        assert_allclose(SCORES[name](X[order], 2), expected[order], atol=1e-10)


@pytest.mark.parametrize("name", ["FactorAnalysis", "FastICA"])
def test_latent_signs_survive_shuffling(name):
    order = np.random.default_rng(0).permutation(len(TABLE))
    assert_allclose(JOBS[name](TABLE[order]), JOBS[name](TABLE)[order], atol=1e-4)


@pytest.mark.any_build
@pytest.mark.parametrize("rows", range(2, 21))
def test_defaults_adapt_to_few_rows(rows):
    """A count that is the question asked, such as K-means' clusters or a graph's neighbours, is never lowered."""
    X = normal(rows, 3)
    for name in [*MAPS, "PCA", "KernelPCA", "ClassicalMDS", "FactorAnalysis", "GaussianMixture", "PCR", "PLS"]:
        assert np.isfinite(outputs(fitted(name, X, getattr(lowdim, name)()), X)).all()
    if rows >= 3:
        assert np.isfinite(numbers([lowdim.embedding_quality(X, X[:, :2]), lowdim.intrinsic_dimension(X)])).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_one_cosine_rule_everywhere(form):
    X = form([[0, 0], [0, 0], [1e-20, 1e-20], [1, 1], [-1, -1]])
    rule = np.array([[0, 0, 1, 1, 1], [0, 0, 1, 1, 1], [1, 1, 0, 0, 2], [1, 1, 0, 0, 2], [1, 1, 2, 2, 0]])
    assert_allclose(lowdim.pdist(X, "cosine"), rule[np.triu_indices(5, 1)], atol=1e-15)
    assert_allclose(lowdim.knn_graph(X, 4, metric="cosine").to_sparse().toarray(), rule, atol=1e-15)
    assert_allclose(lowdim.NearestNeighbors(5, metric="cosine").fit(X).kneighbors(X)[0], np.sort(rule), atol=1e-15)
    for name in ("silhouette_samples", "ClassicalMDS")[: 1 + (form is np.array)]:
        found, expected = JOBS[name](X, metric="cosine"), JOBS[name](rule, metric="precomputed")
        assert_allclose(np.abs(found), np.abs(expected), atol=1e-7)
    for name in MAPS:
        points = JOBS[name](X, metric="cosine")
        assert_array_equal(points[0], points[1])
        assert np.isfinite(points).all()


def test_kernel_pca_finds_the_way_back_in_large_units():
    X = TABLE * 1e10
    model = lowdim.KernelPCA(fit_inverse_transform=True).fit(X)
    assert_allclose(model.inverse_transform(model.transform(X)) / 1e10, TABLE, atol=1e-6)
    with pytest.raises(ValueError, match="overflowed"):
        lowdim.KernelPCA(2, kernel="poly", fit_inverse_transform=True).fit(TABLE * 1e20)


def test_a_sparse_matrix_of_more_than_2_to_the_31_cells():
    size = 47_000
    rows, heights = np.arange(size, dtype=np.int64), np.repeat([0.0, 9.0], size // 2)
    # All that matters lies in the last column, whose last cells are past 2^31.
    X = sparse.csr_array((heights, np.full(size, size - 1), np.append(rows, size)), (size, size))
    assert X.indices.dtype == np.int64
    for name in ("KMeans", "MiniBatchKMeans"):
        assert adjusted_rand_score(heights, getattr(lowdim, name)(2, n_init=1, max_iter=1).fit_predict(X)) == 1
    assert_allclose(lowdim.PCA(1).fit_transform(X).ravel(), heights - 4.5)
    assert_allclose(lowdim.TruncatedSVD(1).fit_transform(X).ravel(), heights)
    assert_allclose(lowdim.PCR(1).fit(X, heights).predict(X), heights, atol=1e-9)
    projection = lowdim.RandomProjection(1).fit(X)
    assert_allclose(projection.transform(X).ravel(), heights * projection.components_[0, -1])
    assert_allclose(lowdim.pairwise_distances(X, X[:1]).ravel(), heights)
    assert_array_equal(lowdim.NearestNeighbors(1).fit(X).kneighbors(X[-1:])[1], [[size // 2]])


@pytest.mark.any_build
@pytest.mark.parametrize("unit", [1e200, 1e-200])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_goodness_of_fit_where_eigenvalues_leave_the_range_of_floats(unit, metric):
    actual, expected = (lowdim.ClassicalMDS(metric=metric).fit(normal(40, 4) * factor) for factor in (unit, 1))
    assert_allclose(actual.goodness_of_fit_, expected.goodness_of_fit_)
