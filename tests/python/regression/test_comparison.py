import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

from lowdim import compare_regressions
from support import normal

pytestmark = pytest.mark.any_build

X = pd.DataFrame(normal(120, 4) * [1, 10, 100, 1] + 5, columns=list("abcd"))
SIGNAL = X["a"] - X["b"] / 10 - 4.5
DATES = pd.date_range("2000", periods=200, freq="MS")


def test_every_row_is_scored_and_the_models_are_fitted_to_all():
    y, folds = SIGNAL + normal(120, seed=1), KFold(5, shuffle=True, random_state=0)
    found = compare_regressions(X, y, cv=folds)
    expected = np.square(cross_val_predict(LinearRegression(), X, y, cv=folds) - y).mean()
    assert found.table.loc["OLS", "test_mse"] == pytest.approx(expected)
    assert found.test_rows.equals(X.index)
    plain, model = LinearRegression().fit(X, y), found.models["OLS"]
    assert_allclose([*model.coef_, model.intercept_], [*plain.coef_, plain.intercept_])
    assert_allclose(model.predict(X[:5] * 2), plain.predict(X[:5] * 2))
    with pytest.raises(ValueError, match="order"):
        model.predict(X[list("dcba")])


def test_the_seed_hardly_moves_the_score_of_mtcars(real):
    cars = real("mtcars.csv")
    mpg = cars.pop("mpg")
    results = [compare_regressions(cars, mpg, random_state=seed) for seed in range(0, 40, 10)]
    assert np.ptp([found.table.loc[found.best, "test_r2"] for found in results]) < 0.05


def test_the_interval_covers_and_noise_scores_nothing():
    tables = [
        compare_regressions(
            Z := normal(100, 3, seed=seed), Z[:, 0] * share + normal(100, seed=99 + seed), cv=5, repeats=1
        ).table
        for share in (1, 0)
        for seed in range(20)
    ]
    # With 80 rows to fit 4 coefficients, the error is 5% above the noise's.
    assert (
        sum(table.loc["OLS", "test_r2_lower"] < 0.48 < table.loc["OLS", "test_r2_upper"] for table in tables[:20]) >= 17
    )
    assert np.mean([table["test_r2"].iloc[1:].mean() for table in tables[20:]]) < 0


def test_drifting_walks_do_not_beat_the_last_value():
    walks = pd.DataFrame((normal(200, 6) + 0.4).cumsum(axis=0), DATES).iloc[::-1]
    found = compare_regressions(walks.iloc[:, 1:], walks[0])
    assert found.best == found.baseline == "last value"
    assert (found.table["test_r2"].drop("last value") < 0).all()
    steps = walks[0].sort_index().diff()[found.test_rows]
    assert found.table.loc["last value", "test_mse"] == pytest.approx(np.square(steps).mean())
    assert_allclose(found.models[found.best].predict(walks.iloc[:2, 1:]), walks.loc[DATES[-1], 0])
    assert found.test_rows.min() > DATES[90]


def test_a_real_relation_between_walks_beats_the_last_value():
    walks = pd.DataFrame(normal(200, 3).cumsum(axis=0), DATES)
    found = compare_regressions(walks, walks[0] + walks[1] + 0.2 * normal(200, seed=1))
    assert found.baseline == "last value"
    assert found.table.loc[found.best, "test_r2_lower"] > 0.9


def test_a_binary_outcome_gets_logistic_models():
    y = np.where(SIGNAL + np.random.default_rng(1).logistic(size=120) > 0, "yes", "no")
    test = np.arange(80, 120)
    found = compare_regressions(X, y, cv=[(np.arange(80), test)])
    plain, model = LogisticRegression(alpha=1e-12, tol=1e-10, solver="newton-cholesky"), found.models["logistic"]
    auc = roc_auc_score(y[test], plain.fit(X[:80], y[:80]).decision_function(X[80:]))
    assert found.table.loc["logistic", "test_auc"] == pytest.approx(auc)
    assert_allclose(model.predict_proba(X), plain.fit(X, y).predict_proba(X), atol=1e-7)
    assert_array_equal(model.predict(X), plain.predict(X))
    assert "OLS" in compare_regressions(X, y == "yes", cv=2, repeats=1, outcome="numeric").models


def test_the_logistic_lasso_is_at_its_optimum():
    """There, no column's gradient exceeds the penalty, which those of the columns in use equal."""
    y = (SIGNAL + np.random.default_rng(2).logistic(size=120) > 0).to_numpy()
    model = compare_regressions(X, y, cv=3, repeats=1).models["lasso on columns"]
    gradients = np.abs((y - model.predict_proba(X)[:, 1]) @ ((X - X.mean()) / X.std()).to_numpy())
    assert (model.coef_[:2] != 0).all()
    assert_allclose(gradients[model.coef_ != 0], gradients.max(), rtol=1e-5)


@pytest.mark.parametrize("y", [SIGNAL > 0, X.index == 7], ids=["no overlap", "one case"])
def test_degenerate_binary_outcomes_stay_finite(y):
    found = compare_regressions(X, y, cv=3, repeats=1)
    assert np.isfinite(found.table).all(axis=None)
    assert np.isfinite(found.coefficients).all(axis=None)


def test_a_single_split_scores_the_tuned_models():
    found = compare_regressions(X, SIGNAL + 0.1 * normal(120, seed=1), cv=[(np.arange(80), np.arange(80, 120))])
    assert (found.table["test_r2"].iloc[1:] > 0.95).all()
