import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score

from lowdim import GaussianMixture, KMeans, Notice
from support import blobs, normal, reference, run_r

every_type = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])


@every_type
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("columns", [5, 13])
@pytest.mark.parametrize(("steps", "precision"), [(2, 1e-9), (5000, 1e-5)], ids=["first steps", "optimum"])
def test_equals_scikit_learn_from_the_same_start(kind, columns, steps, precision):
    """The first two steps are plain EM. Later ones leap, to the same optimum."""
    X = blobs(1000, columns)[0] / 3 + normal(1000, columns, seed=1) @ normal(columns, columns, seed=2) / columns**0.5
    options = {
        "covariance_type": kind,
        "reg_covar": 0,
        "tol": 1e-14,
        "max_iter": steps,
        "means_init": blobs(3, columns)[0] / 3,
        "weights_init": [0.2, 0.3, 0.5],
        "precisions_init": {"full": [np.eye(columns)] * 3, "tied": np.eye(columns), "diag": np.ones((3, columns))}.get(
            kind, np.ones(3)
        ),
    }
    ours, theirs = GaussianMixture(3, **options).fit(X), sklearn.mixture.GaussianMixture(3, **options).fit(X)
    for name in ("lower_bound_", "weights_", "means_", "covariances_", "precisions_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=precision)
    for method in ("predict_proba", "score_samples", "aic", "bic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=10 * precision)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_vanishing_variance_is_a_lloyd_pass():
    X = normal(500, 5)
    mixture = GaussianMixture(
        3, covariance_type="spherical", means_init=X[:3], precisions_init=np.full(3, 1e9), max_iter=1
    )
    assert_allclose(
        mixture.fit(X).means_, KMeans(3, algorithm="lloyd", init=X[:3], max_iter=1).fit(X).cluster_centers_, atol=1e-12
    )


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_a_collapsing_component_is_held_up_in_any_units(kind, unit):
    X = np.vstack([normal(200, 3), np.full((30, 3), 9.0)]) * unit
    with pytest.warns(Notice, match="no spread"):
        model = GaussianMixture(2, covariance_type=kind).fit(X)
    assert sorted(model.weights_ * 230) == pytest.approx([30, 200])
    assert model.collapsed_.sum() == 1
    assert np.isfinite(model.score(X))


@every_type
def test_null_directions_and_samples(kind):
    X, _ = blobs(600)
    model = GaussianMixture(3, covariance_type=kind).fit(X)
    degenerate = GaussianMixture(3, covariance_type=kind).fit_predict(
        np.column_stack([X, np.ones(600), X[:, 0] + X[:, 1]])
    )
    assert len(set(zip(degenerate, model.predict(X), strict=True))) == 3
    drawn, labels = model.sample(20000)
    assert_array_equal(model.predict(drawn), labels)
    assert_allclose(np.cov(drawn.T), np.cov(X.T), atol=1)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
@pytest.mark.parametrize("unit", [10, 1e9, 1e-9])
def test_the_groups_do_not_depend_on_a_column_s_unit(kind, unit):
    groups = np.arange(400) % 2
    X = normal(400, 2) + np.outer(groups, [0, 6])
    plain, stretched = (GaussianMixture(2, covariance_type=kind).fit(rows) for rows in (X, X * [unit, 1]))
    assert adjusted_rand_score(groups, stretched.predict(X * [unit, 1])) > 0.98
    assert_allclose(stretched.means_ / [unit, 1], plain.means_, atol=1e-8)
    assert stretched.lower_bound_ == pytest.approx(plain.lower_bound_ - np.log(unit))


@pytest.mark.parametrize("seed", range(4))
def test_a_slow_climb_is_finished(seed):
    """The oracle is a direct search, from the true parameters."""
    x = normal(5000, seed=seed) + 2.5 * (np.arange(5000) < 750)

    def loss(parameters):
        share, *parts = parameters
        return -np.log(share * stats.norm.pdf(x, *parts[:2]) + (1 - share) * stats.norm.pdf(x, *parts[2:])).mean()

    best = optimize.minimize(
        loss, [0.85, 0, 1, 2.5, 1], method="Nelder-Mead", options={"fatol": 1e-12, "maxiter": 5000}
    )
    model = GaussianMixture(2).fit(x[:, None])
    assert model.converged_
    assert model.score(x[:, None]) > -best.fun - 1e-6
    assert model.weights_[0] == pytest.approx(best.x[0], abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_lie_across_the_long_axis(seed):
    """As in MASS::crabs: size dominates every measurement, and two small contrasts of shape make four groups."""
    groups = np.arange(200) % 4
    shape = np.column_stack([groups % 2, groups // 2]) @ [[1, -1, 0, 0, 0], [0, 0, 1, -1, 0]]
    X = 8 * normal(200, 1, seed=seed) + shape + normal(200, 5, seed=10 + seed) / 4
    assert adjusted_rand_score(groups, GaussianMixture(4).fit_predict(X)) > 0.9


def test_crabs():
    X = pd.read_csv(run_r("write.csv(MASS::crabs[, 4:8])"), index_col=0)
    assert GaussianMixture(4).fit(X).score(X) * len(X) > -1270


def test_a_component_with_no_spread_in_a_rating_is_avoided_or_flagged():
    groups, flagged = np.arange(600) % 2, 0
    X = np.column_stack([normal(600, 2) + 5 * groups[:, None], np.random.default_rng(0).integers(1, 6, 600)])
    assert adjusted_rand_score(groups, GaussianMixture(2).fit_predict(X * [1, 1, 100])) > 0.98
    for table, count in itertools.product((X, X[:, 2:], X[:, 1:] * [0.01, 1]), range(2, 8)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = GaussianMixture(count).fit(table)
        assert_array_equal(model.collapsed_, model.covariances_[:, -1, -1] < 1e-4)
        assert model.collapsed_.any() == any("no spread" in str(notice.message) for notice in caught)
        flagged += model.collapsed_.any()
    assert flagged > 0


def test_a_real_group_may_be_constant_in_a_column():
    groups = np.arange(400) % 2
    X = np.column_stack([normal(400) + 8 * groups, groups * (3 + normal(400, seed=1))])
    with pytest.warns(Notice, match="no spread"):
        assert adjusted_rand_score(groups, GaussianMixture(2).fit_predict(X)) == 1


def test_a_small_far_group_is_found_in_a_table_too_large_to_search_whole():
    X = np.vstack([blobs(60_000, 4)[0], normal(12, 4, seed=1) + 200])
    assert sorted(np.bincount(GaussianMixture(4).fit_predict(X))) == [12, 20_000, 20_000, 20_000]


@every_type
def test_means_that_start_on_one_spot_part(kind):
    X, groups = blobs(300, 3)
    model = GaussianMixture(2, covariance_type=kind, means_init=np.zeros((2, 3))).fit(X[groups < 2])
    assert adjusted_rand_score(groups[groups < 2], model.predict(X[groups < 2])) == 1


def test_without_a_floor_a_collapse_is_refused():
    with pytest.raises(ValueError, match="singular"):
        GaussianMixture(2, reg_covar=0).fit(np.vstack([normal(200, 3), np.full((30, 3), 9.0)]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("share", [0.1, 0.3])
def test_a_high_floor_is_no_collapse(share):
    assert not GaussianMixture(3, reg_covar=share).fit(sklearn.datasets.load_iris().data).collapsed_.any()


@pytest.mark.parametrize("outlier", [1e3, 1e9, 1e12])
def test_one_far_row_does_not_set_the_floor(outlier):
    groups = np.arange(400) % 2
    X = np.vstack([normal(400, 2) + np.outer(groups, [0, 6]), [0, outlier]])
    with pytest.warns(Notice, match="no spread"):
        assert adjusted_rand_score(groups, GaussianMixture(3).fit_predict(X)[:-1]) > 0.98


@pytest.mark.parametrize("name", ["faithful", "iris"])
def test_no_lower_than_the_best_of_mclust_s_starts(name):
    X = sklearn.datasets.load_iris().data if name == "iris" else pd.read_csv(run_r("write.csv(faithful)"), index_col=0)
    for fit in reference("mixtures")[name]:
        model = GaussianMixture(fit["k"], covariance_type=fit["covariance_type"]).fit(X)
        assert model.score(X) * len(X) > fit["log_likelihood"] - 1e-3, fit
