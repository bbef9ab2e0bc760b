import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lowdim
from lowdim import Preparation
from support import PENGUINS, make_counts, normal, standardized

pytestmark = pytest.mark.any_build

FRAME = pd.read_csv(PENGUINS).drop(columns="year")


def test_measurements_are_standardized_and_indicators_weighted_by_their_shares():
    frame = FRAME.dropna()
    found = Preparation(log="Body_Mass_G").fit(frame).frame(frame)
    assert_allclose(found["body_mass_g"], standardized(np.log(frame["body_mass_g"])))
    share = (frame["island"] == "Dream").mean()
    assert_allclose(found["island=Dream"], ((frame["island"] == "Dream") - share) / np.sqrt(share * 333 / 332))
    assert found.index.equals(frame.index)


def test_a_row_does_not_depend_on_its_batch():
    model = Preparation().fit(FRAME)
    whole = model.transform(FRAME)
    assert np.isfinite(whole).all()
    assert_array_equal(np.vstack([model.transform(FRAME.iloc[[row]]) for row in range(12)]), whole[:12])
    assert list(model.set_output(transform="pandas").transform(FRAME))[-2:] == ["sex=female", "sex=male"]


def test_ids_and_dates_are_left_out_with_a_notice():
    frame = FRAME.assign(tag=[f"t{row}" for row in FRAME.index], seen=pd.Timestamp("2020"))
    with pytest.warns(lowdim.Notice, match="'tag' and 'seen'"):
        assert_array_equal(Preparation().fit_transform(frame), Preparation().fit_transform(FRAME))


def test_numbers_can_be_categories():
    frame = pd.DataFrame({"region": np.arange(30) % 3, "wage": normal(30)})
    assert Preparation(categorical=["region"]).fit(frame).categories_ == {"region": [0, 1, 2]}
    assert list(Preparation(categorical=["region"]).fit(frame).get_feature_names_out())[:2] == ["wage", "region=0"]


def test_an_unseen_level_is_missing_or_refused():
    known, new = FRAME.dropna(), FRAME.dropna().head(3).assign(island="Anvers")
    model = Preparation().fit(known)
    with pytest.warns(lowdim.Notice, match="'Anvers'"):
        assert_array_equal(model.transform(new), model.transform(new.assign(island=None)))
    with pytest.raises(ValueError, match=r"'island'.*'Anvers'"):
        Preparation(missing="error").fit(known).transform(new)


def test_logs_of_zeros_and_negatives():
    counts = np.arange(12.0).reshape(6, 2)
    assert_allclose(Preparation(False, [0, 1]).fit_transform(counts), np.log(counts + np.array([1, 0])))
    assert_allclose(
        Preparation(False, [0]).fit_transform(sparse.csr_array(counts)).toarray()[:, 0], np.log1p(counts[:, 0])
    )
    with pytest.raises(ValueError, match=r"'x0'.*negative"):
        Preparation(log=[0]).fit(counts - 1)


def test_regressions_refit_it_in_each_fold():
    """The rows held out change nothing that was learnt, however their gaps would be filled."""
    frame = FRAME.dropna(subset="body_mass_g").reset_index(drop=True)
    X, y = frame.drop(columns="body_mass_g"), frame["body_mass_g"]
    X.loc[::4, "flipper_length_mm"] = np.nan
    first = lowdim.compare_regressions(X, y, cv=3, test_size=0.2, preparation=Preparation(missing="expected"))
    X.loc[first.test_rows, "flipper_length_mm"] *= 3
    second = lowdim.compare_regressions(X, y, cv=3, test_size=0.2, preparation=Preparation(missing="expected"))
    pd.testing.assert_frame_equal(first.coefficients, second.coefficients)
    assert first.table.loc["OLS", "test_r2"] > 0.8 > second.table.loc["OLS", "test_r2"]


def test_regression_coefficients_are_in_the_input_units():
    X = normal(60, 3) * [1, 100, 0.01]
    plain, prepared = (
        lowdim.compare_regressions(X, X @ [1, 0.02, 300] + normal(60, seed=1), cv=3, preparation=way)
        for way in (None, Preparation())
    )
    assert_allclose(prepared.coefficients, plain.coefficients, rtol=1e-6, atol=1e-9)
    for model in prepared.models.values():
        assert_allclose(model.predict(X + 1), (X + 1) @ model.coef_ + model.intercept_)


def test_a_skewed_column_is_named_until_it_is_logged():
    frame = pd.DataFrame({"income": np.exp(1.3 * normal(300)), "age": 40 + 9 * normal(300, seed=1)})
    finding = lowdim.check(lowdim.PCA().fit(frame), frame)["skew"]
    assert (finding.status, "'income' is" in finding.message, "--log" in finding.message) == ("warning", True, True)
    assert lowdim.report(frame[:90], log=["income"]).findings["skew"].status == "pass"


@pytest.mark.parametrize("seed", range(3))
def test_identical_rows_invent_no_correlations(seed):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"sex": random.choice(["f", "m"], 8000), "wage": np.where(random.random(8000) < 0.4, np.nan, normal(8000))}
    )
    found = Preparation(random_state=seed).fit(frame).frame(frame)
    assert max(abs(found["wage"].mean()), abs(found["wage"].corr(found["sex=f"]))) < 0.07


def test_a_zero_that_the_fit_did_not_see_stays_below_its_values():
    model = Preparation(False, [0]).fit([[4.0], [10.0]])
    with pytest.warns(lowdim.Notice, match="no zero in 'x0'"):
        assert_allclose(model.transform([[0.0], [4.0]]).ravel(), np.log([2, 4]))


def test_weights_may_be_shares_and_a_level_may_have_none():
    frame = FRAME.dropna()
    weights = (frame["island"] != "Dream") * np.linspace(1, 2, len(frame))
    found, expected = (
        lowdim.FAMD(3).fit(rows, sample_weight=mass)
        for rows, mass in [(frame, weights / weights.sum()), (frame[weights > 0], weights[weights > 0])]
    )
    assert_allclose(found.explained_variance_, expected.explained_variance_)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_counts_are_normalized_for_row_totals_and_logged(form, tmp_path):
    counts = make_counts(200, 60)[0]
    totals = counts.sum(axis=1, keepdims=True)
    lowdim.save(Preparation(False, counts="auto").fit(form(counts)), tmp_path / "model")
    actual = lowdim.load(tmp_path / "model").transform(form(counts[:50]))
    assert sparse.issparse(actual) == (form is not np.array)
    assert_allclose(sparse.csr_array(actual).toarray(), np.log1p(counts / totals * np.median(totals))[:50])


def test_counts_are_cut_to_the_variable_columns():
    counts, _, is_marker = make_counts(300, 5000)
    kept = Preparation(counts="auto").fit(sparse.csr_array(counts)).get_feature_names_out()
    assert len(kept) == 2000
    assert np.isin([f"x{column}" for column in np.flatnonzero(is_marker)], kept).mean() > 0.9


@pytest.mark.parametrize("X", [np.exp(normal(50, 20)), np.arange(1000).reshape(50, 20) % 7, normal(50, 20) > 1])
def test_amounts_ratings_and_flags_are_not_taken_for_counts(X):
    assert_array_equal(Preparation(False, counts="auto").fit_transform(X), X)


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match=r"counts needs.*'x1'"):
        Preparation(counts=True).fit([[1, -1], [2, 3]])
