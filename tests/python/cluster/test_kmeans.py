import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from lowdim import KMeans, Notice, kmeans_plusplus
from support import blobs, normal, standardized

every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "lloyd", "hartigan"])


def best_single_move(X, labels, weights=None):
    """The most that moving one row could lower W, by brute force."""
    weights = np.ones(len(X)) if weights is None else weights
    mass = np.bincount(labels, weights)
    centres = np.array([np.average(X[labels == c], axis=0, weights=weights[labels == c]) for c in range(len(mass))])
    squares, rows = cdist(X, centres, "sqeuclidean"), np.arange(len(X))
    movable = np.bincount(labels)[labels] > 1
    saving = squares[rows, labels] * mass[labels] / np.where(movable, mass[labels] - weights, np.inf)
    cost = squares * mass / (mass + weights[:, None])
    cost[rows, labels] = np.inf
    return (weights * (saving - cost.min(axis=1))).max()


@given(
    st.integers(0, 10**6),
    st.integers(10, 200),
    st.integers(1, 9),
    st.integers(2, 8),
    st.sampled_from(["auto", "hartigan"]),
    st.booleans(),
)
def test_ends_where_no_single_move_helps(seed, rows, columns, clusters, algorithm, weighted):
    X = normal(rows, columns, seed=seed)
    weights = np.exp(normal(rows, seed=seed + 1)) if weighted else None
    model = KMeans(clusters, algorithm=algorithm, n_init=1, random_state=seed).fit(X, sample_weight=weights)
    assert best_single_move(X, model.labels_, weights) < 1e-9
    assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("max_iter", [1, 3, 300])
def test_lloyd_equals_scikit_learn(max_iter):
    X = normal(3000, 7)
    options = {"init": X[:20], "max_iter": max_iter, "tol": 0, "algorithm": "lloyd", "n_init": 1}
    ours, theirs = KMeans(20, **options).fit(X), sklearn.cluster.KMeans(20, **options).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert_allclose(ours.transform(X), cdist(X, ours.cluster_centers_), rtol=1e-12)
    assert ours.n_iter_ == theirs.n_iter_


def test_tolerance_means_what_it_does_in_scikit_learn():
    X = normal(5000, 3) * 100
    options = {"init": X[:9], "tol": 1e-3, "algorithm": "lloyd", "n_init": 1}
    assert KMeans(9, **options).fit(X).n_iter_ == sklearn.cluster.KMeans(9, **options).fit(X).n_iter_


@every_algorithm
def test_offset_float32_predicts_its_own_labels(algorithm):
    X = (normal(2000, 2) * 0.01 + [45, -122]).astype(np.float32)
    model = KMeans(8, algorithm=algorithm, n_init=2).fit(X)
    assert model.cluster_centers_.dtype == np.float32
    assert_array_equal(model.predict(X), model.labels_)


@every_algorithm
def test_far_groups(algorithm):
    groups = np.arange(400) % 4
    X = (np.array([-1e5, -1e5 + 10, 1e5, 1e5 + 10])[groups, None] + 0.5 * normal(400, 2)).astype(np.float32)
    assert adjusted_rand_score(groups, KMeans(4, algorithm=algorithm).fit_predict(X)) == 1


@every_algorithm
def test_a_row_of_weight_zero_has_no_effect(algorithm):
    X = normal(500, 2)
    model = KMeans(4, algorithm=algorithm).fit(np.vstack([X, [1e6, 1e6]]), sample_weight=[1] * 500 + [0])
    assert_array_equal(model.cluster_centers_, KMeans(4, algorithm=algorithm).fit(X).cluster_centers_)
    assert len(model.labels_) == 501
    with pytest.raises(ValueError, match="negative"):
        KMeans(4).fit(X, sample_weight=-np.ones(500))


def test_weights_equal_repeated_rows_under_lloyd():
    X, counts = normal(200, 3), np.random.default_rng(0).integers(1, 5, 200)
    model = KMeans(6, algorithm="lloyd", init=X[:6], scale=True)
    weighted = model.fit(X, sample_weight=counts).cluster_centers_, model.inertia_, model.total_ss_
    repeated = model.fit(X.repeat(counts, axis=0)).cluster_centers_, model.inertia_, model.total_ss_
    for first, second in zip(weighted, repeated, strict=True):
        assert_allclose(first, second, rtol=1e-11)


@pytest.mark.parametrize("seed", range(10))
def test_hartigan_wong_finishes_where_r_gives_up(seed):
    X = normal(20000, 5, seed=seed)
    model = KMeans(10, algorithm="hartigan", init="random", n_init=1, random_state=seed).fit(X)
    assert model.converged_
    assert best_single_move(X, model.labels_) < 1e-9


def test_hartigan_wong_does_not_cycle_on_rounding():
    for seed in range(50):
        random = np.random.default_rng(seed)
        values = np.repeat([0.1, 0.7, 1.3], 20)
        X = (values + np.spacing(values) * random.integers(-2, 3, 60))[:, None]
        model = KMeans(5, algorithm="hartigan", init="random", n_init=1, random_state=seed).fit(X)
        assert model.converged_
        assert best_single_move(X, model.labels_) < 1e-25


@every_algorithm
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_too_few_distinct_rows(algorithm, form):
    with pytest.warns(Notice, match="distinct"):
        model = KMeans(5, algorithm=algorithm).fit(form(np.tile([[0.1, 0.7], [0.3, 0], [1.3, 0.9]], (7, 1))))
    assert model.inertia_ == 0
    assert sorted(model.sizes_) == [0, 0, 7, 7, 7]


@every_algorithm
def test_an_empty_cluster_is_moved(algorithm):
    model = KMeans(3, algorithm=algorithm, init=[[2], [8], [100]]).fit(np.arange(1, 11)[:, None])
    assert model.sizes_.min() > 0
    assert model.cluster_centers_.max() <= 10


@pytest.mark.parametrize("seed", range(20))
def test_default_finds_a_grid_of_blobs(seed):
    groups = np.arange(49).repeat(20)
    X = 8 * np.column_stack(np.divmod(groups, 7)) + normal(980, 2, seed=seed)
    truth = (pd.DataFrame(X).groupby(groups).var(ddof=0) * 20).to_numpy().sum()
    assert KMeans(49, random_state=seed).fit(X).inertia_ <= truth * (1 + 1e-12)


def test_ties_go_to_the_lower_index():
    X = np.random.default_rng(0).integers(0, 3, (1500, 6))
    model = KMeans(9, algorithm="lloyd", init=X[:9] * 1.0).fit(np.tile(X[:9], (2, 1)))
    assert_array_equal(model.predict(X), cdist(X, X[:9], "sqeuclidean").argmin(axis=1))


def test_scaling_ignores_units_and_constant_columns():
    X = normal(200, 3)
    model = KMeans(4, scale=True).fit(np.column_stack([X * [1e-9, 1, 1e9], np.full(200, 0.1)]))
    assert_array_equal(model.labels_, KMeans(4).fit(standardized(X)).labels_)
    assert_array_equal(model.cluster_centers_[:, 3], 0.1)
    assert model.total_ss_ == pytest.approx(199 * 3)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_cosine(form):
    X, groups = blobs()
    X = np.vstack([X * np.logspace(-20, 20, 300)[:, None], np.zeros(5)])
    model = KMeans(3, metric="cosine").fit(form(X))
    assert adjusted_rand_score(groups, model.labels_[:300]) == 1
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    distances = np.vstack([cdist(X[:300], model.cluster_centers_, "cosine"), np.ones(3)])
    assert_allclose(model.transform(form(X)), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())
    with pytest.raises(ValueError, match="euclidean"):
        KMeans(3, metric="cosine", algorithm="hartigan").fit(X)


@pytest.mark.parametrize("init", ["k-means++", "random", "random-labels"])
def test_every_seeding_can_give_each_row_its_own_cluster(init):
    assert KMeans(12, init=init, algorithm="lloyd").fit(normal(12, 2)).inertia_ == 0


def test_seeding_draws_in_proportion_to_squared_distance():
    X, weights = np.array([[0.0], [1], [3]]), [1e9, 1, 1]
    seconds = [
        kmeans_plusplus(X, 2, sample_weight=weights, n_local_trials=1, random_state=s)[1][1] for s in range(2000)
    ]
    assert np.mean(np.equal(seconds, 2)) == pytest.approx(0.9, abs=0.02)


def test_seeding_is_as_good_as_scikit_learns():
    X = normal(1500, 4) * [4, 2, 1, 1]

    def mean_cost(seeding):
        return np.mean(
            [cdist(X, seeding(X, 30, random_state=s)[0], "sqeuclidean").min(axis=1).sum() for s in range(30)]
        )

    assert mean_cost(kmeans_plusplus) == pytest.approx(mean_cost(sklearn.cluster.kmeans_plusplus), rel=0.02)


def test_predict_follows_edited_centres():
    X, _ = blobs()
    model = KMeans(3).fit(X)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert_array_equal(model.predict(X), 2 - model.labels_)


def test_unfinished_runs_say_so():
    with pytest.warns(ConvergenceWarning):
        assert not KMeans(30, algorithm="hartigan", max_iter=1, n_init=1).fit(normal(2000, 5)).converged_


def test_imputation_minimizes_over_observed_cells():
    X, groups = blobs(columns=3)
    X = np.tile(X, 3) + normal(300, 9, seed=1)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    model = KMeans(3, missing="impute").fit(X)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert_allclose(model.cluster_centers_, pd.DataFrame(X).groupby(model.labels_).mean(), atol=1e-6)
    assert model.inertia_ == pytest.approx(np.nansum((X - model.cluster_centers_[model.labels_]) ** 2))
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_summary_has_the_share_where_sums_of_squares_leave_the_range_of_floats(unit):
    model, expected = (KMeans(3).fit(normal(100, 4) * factor) for factor in (unit, 1))
    assert model.summary().sentences[0].endswith(expected.summary().sentences[0].partition(";")[2])
    assert model.best_start_count_ == expected.best_start_count_
    assert not np.isnan(model.between_ss_)
