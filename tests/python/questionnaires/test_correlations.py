import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

import lowdim
from lowdim import FactorAnalysis, Notice, datasets, polychoric
from support import normal, reference


def likeliest(table):
    """By quadrature over one variable, which shares nothing with the core's formula."""
    first, second = (stats.norm.ppf(np.r_[0, table.sum(axis).cumsum()] / table.sum()) for axis in (1, 0))

    def loss(rho):
        def strip(x):
            return stats.norm.pdf(x) * np.diff(stats.norm.cdf((second - rho * x) / np.sqrt(1 - rho**2)))

        edges = np.clip(first, -9, 9)
        chances = [integrate.quad_vec(strip, *edges[row : row + 2])[0] for row in range(len(table))]
        return -(table * np.log(np.maximum(chances, 1e-300))).sum()

    return optimize.minimize_scalar(loss, bounds=(-0.9995, 0.9995), options={"xatol": 1e-8}).x


def of_table(table):
    cells = np.indices(np.shape(table)).reshape(2, -1).T
    return polychoric(cells, sample_weight=np.ravel(table), frequency_weights=True).iloc[0, 1]


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
@pytest.mark.parametrize(
    ("rho", "levels", "shift"), [(0.3, 2, 1.5), (-0.7, 5, 1), (0.995, 7, 0), (0, 3, 2), (-0.98, 4, 0)]
)
def test_polychoric_is_the_likeliest(rho, levels, shift):
    latent = datasets.make_twins(3000, correlation=rho).to_numpy() + np.array([shift, -shift / 2])
    table = pd.crosstab(*np.searchsorted(np.linspace(-2, 2, levels + 1)[1:-1], latent).T).to_numpy()
    assert of_table(table) == pytest.approx(likeliest(table), abs=2e-6)


def test_polychoric_equals_psych(real):
    expected = reference("surveys")["polychoric"]
    assert_allclose(polychoric(real("bfi25.csv")).iloc[:5, :5], expected["correlations"], atol=2e-4)


def test_an_empty_cell_gets_half_a_row_and_not_a_correlation_of_one():
    corrected = likeliest(np.array([[29.5, 20.5], [0.5, 19.5]]))
    assert of_table([[30, 20], [0, 20]]) == pytest.approx(corrected, abs=1e-6)
    assert of_table([[20, 30], [20, 0]]) == pytest.approx(-corrected, abs=1e-6)
    assert of_table([[990, 5], [5, 0]]) == pytest.approx(0, abs=1e-6)
    assert of_table(np.diag([100, 200, 100])) > 0.999


def test_only_the_order_of_the_answers_counts_and_gaps_go_by_pairs():
    answers = datasets.make_questionnaire(400, 4, 1)[0].astype(float)
    expected = polychoric(answers)
    assert_allclose(polychoric(np.exp(answers)), expected, atol=1e-12)
    assert_allclose(polychoric(answers * [1, -1, 1, 1]).iloc[0, 1], -expected.iloc[0, 1], atol=1e-9)
    answers.iloc[::2, 3] = np.nan
    found = polychoric(answers)
    assert_allclose(found.iloc[:3, :3], expected.iloc[:3, :3], atol=1e-12)
    assert_allclose(found.iloc[3], expected.iloc[3], atol=0.1)


def test_a_measurement_is_grouped_with_a_notice():
    rows = datasets.make_twins(5000, correlation=0.6)
    with pytest.warns(Notice, match="'twin1' were grouped"):
        found = polychoric(rows.assign(twin1=np.exp(3 * rows["twin1"]), twin2=rows["twin2"] > 1))
    assert found.iloc[0, 1] == pytest.approx(0.6, abs=0.03)


def test_a_matrix_that_is_not_positive_definite_is_smoothed():
    with pytest.warns(Notice, match="smoothed"):
        found = polychoric(datasets.make_questionnaire(30, 20, 2, n_levels=3)[0])
    np.linalg.cholesky(found)
    assert_allclose(np.diagonal(found), 1)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ([1, 2] + [np.nan] * 4, "fewer than 3"),
        ([1, 2, 1] + [np.nan] * 3, "constant"),
    ],
)
def test_items_without_a_correlation_are_named(second, cause):
    with pytest.raises(ValueError, match=cause):
        polychoric(pd.DataFrame({"a": [1, 1, 1, 2, 2, 2], "b": second}))


def implied(model):
    """Three columns and one factor fit any correlations of a consistent sign exactly."""
    loadings = model.loadings_.to_numpy()
    return (loadings @ loadings.T)[np.triu_indices(3, 1)]


@pytest.mark.any_build
def test_gaps_by_pairs_and_by_likelihood():
    whole = normal(3000, 1, seed=1) + normal(3000, 3)
    # Answers go missing because of another answer, which biases the pairs and not the likelihood.
    rows = np.where((whole[:, :1] > 0) & [False, True, False], np.nan, whole)
    by_pairs, by_em = (
        implied(FactorAnalysis(1, missing=how).fit(rows * [1, 1e3, 1] + 1e9)) for how in ("pairwise", "impute")
    )
    assert_allclose(by_pairs, pd.DataFrame(rows).corr().to_numpy()[np.triu_indices(3, 1)], atol=1e-5)
    # With one incomplete column, the likelihood is the others' times that of a regression on them (Anderson, 1957).
    known, covariance = rows[~np.isnan(rows[:, 1])], np.cov(whole[:, [0, 2]].T, bias=True)
    slopes, (squares,), *_ = np.linalg.lstsq(np.c_[known[:, [0, 2]], np.ones(len(known))], known[:, 1], rcond=None)
    variance = slopes[:2] @ covariance @ slopes[:2] + squares / len(known)
    assert_allclose(by_em[[0, 2]], covariance @ slopes[:2] / np.sqrt(variance * np.diagonal(covariance)), atol=1e-5)
    assert by_pairs[0] < 0.4 < by_em[0]


@pytest.mark.parametrize("correlation", ["pearson", "polychoric"])
@pytest.mark.parametrize("level", [3, np.nan])
def test_a_constant_column_is_left_out_with_a_notice_everywhere(correlation, level):
    answers = lowdim.datasets.make_questionnaire(300, 6, 1)[0]
    wider = answers.copy()
    wider.insert(2, "same", np.r_[3, np.full(299, level)])
    for table in (
        lambda X: lowdim.polychoric(X),
        lambda X: lowdim.sampling_adequacy(X, correlation=correlation).items.to_frame(),
        lambda X: lowdim.reliability(X, reverse=["A4"], correlation=correlation).items,
        lambda X: (
            lowdim.FactorAnalysis(1, correlation=correlation, missing="pairwise").fit(X).loadings_.loc[answers.columns]
        ),
    ):
        with pytest.warns(lowdim.Notice, match="Left out as constant: 'same'"):
            found = table(wider)
        pd.testing.assert_frame_equal(found, table(answers), atol=1e-6)
