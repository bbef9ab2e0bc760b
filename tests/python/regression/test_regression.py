import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, PredefinedSplit

from lowdim import PCR, PLS, compare_regressions
from lowdim._base.data import as_data
from lowdim.regression.paths import make_folds
from support import normal, reference

both = pytest.mark.parametrize("method", [PCR, PLS])


@both
@pytest.mark.parametrize("case", reference("regression")["cases"], ids=lambda case: case["file"])
def test_equals_r(real, method, case):
    X, expected = real(case["file"]), case["pcr" if method is PCR else "plsr"]
    y = X.pop(case["response"])
    for rank, slopes, intercept in zip(case["ranks"], expected["coefficients"], expected["intercept"], strict=True):
        model = method(rank, scale=case["scaled"]).fit(X, y)
        assert_allclose(model.coef_, slopes, atol=1e-8)
        assert model.intercept_ == pytest.approx(intercept, rel=1e-8)
    path = method(scale=case["scaled"], cv=PredefinedSplit(np.arange(len(y)) % 5), max_components=10).fit(X, y).cv_path_
    assert_allclose(path["mse"][1:], expected["cv_mse"], rtol=1e-8)


@pytest.mark.parametrize("scale", [True, False])
def test_sparse_phrase_shares_equal_r(real, scale):
    counts, y = real("congress109.csv").to_numpy(), real("congress109members.csv")["repshare"]
    X, held_out = (
        sparse.csr_array(100 * counts / counts.sum(axis=1, keepdims=True)),
        np.where(np.arange(529) % 5, -1, 0),
    )
    path = PCR(scale=scale, cv=PredefinedSplit(held_out), max_components=50).fit(X, y).cv_path_
    assert_allclose(
        path["r2"][1:], reference("regression")["congress109"]["scaled" if scale else "unscaled"]["r2"], atol=1e-8
    )


@both
def test_noise_is_not_predictable(method):
    scores = [
        method().fit(normal(60, 200, seed=seed), normal(60, seed=100 + seed)).cv_path_["r2"] for seed in range(12)
    ]
    assert np.mean(scores, axis=0)[1:].max() < 0


@both
def test_all_components_are_least_squares_even_with_null_columns(method):
    X = normal(50, 4)
    X, y = np.column_stack([X, X[:, 0] + X[:, 1], np.ones(50)]), X @ [1, 2, 3, 4] + normal(50, seed=1)
    assert_allclose(method(6).fit(X, y).predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-9)


def test_dated_folds_only_look_forward():
    dates = pd.date_range("2000", periods=30).repeat(2)[np.random.default_rng(0).permutation(60)]
    folds = make_folds(5, as_data(pd.DataFrame(normal(60, 2), dates)), np.zeros(60), 0)
    assert len(folds) == 5
    assert all(dates[train].max() < dates[test].min() for train, test in folds)


def test_groups_and_misaligned_outcomes():
    X, y = pd.DataFrame(normal(40, 3)), pd.Series(normal(40, seed=1))
    assert len(PCR(cv=GroupKFold(4)).fit(X, y, groups=np.arange(40) // 5).cv_path_) == 4
    with pytest.raises(ValueError, match="different orders"):
        PCR().fit(X, y[::-1])


def test_comparison_on_a_hold_out():
    X = pd.DataFrame(normal(150, 40))
    y = 3 * X[0] - 2 * X[1] + normal(150, seed=1)
    found = compare_regressions(X, y, test_size=0.2, repeats=1)
    assert found.best.startswith("lasso on")
    assert found.table.loc["null", "test_r2"] == 0
    assert found.table.loc["lasso on columns", "columns"] < 20
    train, test = X.index.difference(found.test_rows), found.test_rows
    plain = LinearRegression().fit(X.loc[train], y[train])
    assert found.table.loc["OLS", "test_mse"] == pytest.approx(np.square(plain.predict(X.loc[test]) - y[test]).mean())
    assert_allclose(found.coefficients["PCR"], PCR().fit(X.loc[train], y[train]).coef_, atol=1e-10)
    # The hold-out rows inform nothing but their own score.
    changed = compare_regressions(X, y.mask(X.index.isin(test), 99), test_size=0.2, repeats=1)
    assert changed.coefficients.equals(found.coefficients)


def test_pls_of_a_long_table_equals_scikit_learn():
    """Such a table is first replaced by the triangle of its QR factorization."""
    X = normal(60_000, 20) @ normal(20, 20, seed=1) + 1e4
    y = X[:, 0] - X[:, 3] + normal(60_000, 1, seed=2).ravel()
    assert_allclose(PLS(4).fit(X, y).predict(X[:50]), PLSRegression(4).fit(X, y).predict(X[:50]), atol=1e-8)
