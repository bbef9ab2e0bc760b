import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_allclose

import lowdim
from lowdim import FactorAnalysis, Notice, datasets, reliability, sampling_adequacy
from support import normal, reference

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]
EXPECTED = reference("surveys")
ANSWERS, LOADINGS = datasets.make_questionnaire(800, 12, 3)


def test_adequacy_reliability_and_fit_equal_psych(real):
    items = real("bfi25.csv")
    adequacy, scale, model = sampling_adequacy(items), reliability(items.filter(like="N")), FactorAnalysis(5).fit(items)
    assert_allclose([adequacy.kmo, *adequacy.items], [EXPECTED["kmo"]["overall"], *EXPECTED["kmo"]["per_item"]], 1e-8)
    for name, value in EXPECTED["bartlett"].items():
        assert getattr(adequacy, name) == pytest.approx(value, rel=1e-8)
    for name in ("alpha", "alpha_standardized", "omega"):
        assert getattr(scale, name) == pytest.approx(EXPECTED["reliability"][name], abs=1e-5)
    assert_allclose(scale.items["loading"], EXPECTED["reliability"]["loadings"], atol=1e-4)
    for name in ("chi_square", "dof", "rmsea", "rmsea_interval", "tli", "rmsr"):
        assert_allclose(getattr(model, f"{name}_"), EXPECTED["fit"][name], rtol=1e-4)


def test_the_polychoric_fit_equals_psych(real):
    """psych 2.2.9: fa(bfi25, 5, fm = "ml", cor = "poly", correct = 0)."""
    model = FactorAnalysis(5, rotation="oblimin", correlation="polychoric").fit(real("bfi25.csv"))
    assert_allclose(
        [model.chi_square_, model.rmsea_, model.tli_, model.rmsr_], [2145.75, 0.06596, 0.86134, 0.03113], 2e-4
    )
    assert_allclose(np.sort(model.importance_["variance"]), [2.0137, 2.3771, 2.4020, 2.4574, 2.7504], atol=1e-3)


def test_adequacy_by_regressions():
    def partial(first, second):
        others = np.c_[np.ones(len(ANSWERS)), ANSWERS.drop(columns=[first, second])]
        pair = ANSWERS[[first, second]].to_numpy(float)
        return np.corrcoef((pair - others @ np.linalg.lstsq(others, pair, rcond=None)[0]).T)[0, 1]

    whole = np.square(ANSWERS.corr()["A1"][1:]).sum()
    expected = whole / (whole + sum(partial("A1", other) ** 2 for other in ANSWERS.columns[1:]))
    assert sampling_adequacy(ANSWERS).items["A1"] == pytest.approx(expected)
    assert "not suited" in sampling_adequacy(normal(200, 6)).finding
    with pytest.raises(ValueError, match="total of others"):
        sampling_adequacy(ANSWERS.assign(total=ANSWERS.sum(axis=1)))


def test_reliability_by_its_definition_with_an_item_reversed():
    items = ANSWERS.iloc[:, :4] * [1, 3, 1, 1]

    def alpha(frame):
        return frame.shape[1] / (frame.shape[1] - 1) * (1 - frame.var().sum() / frame.sum(axis=1).var())

    with pytest.warns(Notice, match="Reversed 'A1'"):
        found = reliability(flipped := items.assign(A1=6 - items["A1"]))
    assert_allclose([found.alpha, found.alpha_as_given], [alpha(items), alpha(flipped)])
    assert found.alpha_interval[0] < found.alpha < found.alpha_interval[1]
    assert reliability(flipped, reverse=False).alpha == found.alpha_as_given
    assert reliability(flipped, reverse="A1").alpha == found.alpha
    for name, item in found.items.iterrows():
        rest = items.drop(columns=name)
        assert_allclose(
            item[["alpha_if_dropped", "item_rest"]].astype(float), [alpha(rest), rest.sum(axis=1).corr(items[name])]
        )
        assert item["omega_if_dropped"] == pytest.approx(reliability(rest).omega, abs=1e-6)


def test_reliability_does_not_flatter_noise_or_several_scales():
    assert sum(bool(reliability(normal(60, 8, seed=seed)).reversed) for seed in range(40)) <= 2
    assert "more than one thing" in str(reliability(ANSWERS))
    assert "more than one thing" not in str(reliability(ANSWERS.iloc[:, :4]))


def test_polychoric_loadings_are_not_attenuated():
    answers, truth = datasets.make_questionnaire(6000, 6, 1, n_levels=3, skew=1.5)
    ours, pearson = (FactorAnalysis(1, correlation=kind).fit(answers).loadings_ for kind in ("polychoric", "pearson"))
    assert_allclose(ours, truth, atol=0.04)
    assert (truth - pearson).mean(axis=None) > 0.1


def test_the_corrected_test_keeps_a_true_model_that_the_plain_one_rejects():
    def p_values(seed, count):
        answers = datasets.make_questionnaire(400, 10, 2, random_state=seed)[0]
        return FactorAnalysis(count, correlation="polychoric", n_init=1).fit(answers).fit_indices_["p_value"]

    plain, corrected = np.mean([p_values(seed, 2) < 0.05 for seed in range(30)], axis=0)
    assert corrected <= 0.14 < 0.4 < plain
    assert p_values(0, 1)["corrected"] < 1e-6


@pytest.mark.parametrize(
    "form",
    [
        lambda matrix: matrix,
        lambda matrix: matrix.where(np.tri(12, dtype=bool)),
        lambda matrix: matrix.where(np.tri(12, k=-1, dtype=bool).T),
        lambda matrix: matrix.where(np.tri(12, dtype=bool), 0).iloc[::-1],
        lambda matrix: ANSWERS.cov(),
    ],
)
def test_a_given_matrix_equals_its_rows(form):
    given = {"correlation": "precomputed", "n_samples": len(ANSWERS)}
    found, expected = FactorAnalysis(3, **given).fit(matrix := form(ANSWERS.corr())), FactorAnalysis(3).fit(ANSWERS)
    assert_allclose(found.loadings_, expected.loadings_, atol=1e-6)
    assert_allclose(found.fit_indices_, expected.fit_indices_, atol=1e-6)
    assert sampling_adequacy(matrix, **given).chi_square == pytest.approx(sampling_adequacy(ANSWERS).chi_square)
    assert_allclose(
        ((ANSWERS - ANSWERS.mean()) / ANSWERS.std()) @ found.score_weights_, expected.scores(ANSWERS), atol=1e-5
    )
    with pytest.raises(ValueError, match="score_weights_"):
        found.transform(ANSWERS)


def test_what_is_no_matrix_of_correlations_is_refused():
    with pytest.raises(ValueError, match="correlation='precomputed'"):
        FactorAnalysis(2).fit(ANSWERS.corr())
    for cell, cause in [(0.9, "mirror"), (np.nan, "missing")]:
        matrix = ANSWERS.corr()
        matrix.loc["A1", "C1"] = cell
        with pytest.raises(ValueError, match=f"'A1', 'C1'.*{cause}"):
            FactorAnalysis(2, correlation="precomputed").fit(matrix)
    assert "n_samples was not given" in str(FactorAnalysis(3, correlation="precomputed").fit(ANSWERS.corr()).summary())


def test_relative_weights_add_no_evidence():
    weights = np.random.default_rng(0).lognormal(size=len(ANSWERS))
    small, large = (FactorAnalysis(3).fit(ANSWERS, sample_weight=weights * unit) for unit in (1e-3, 1e4))
    assert_allclose(small.fit_indices_, large.fit_indices_, rtol=1e-5)


def test_a_row_with_gaps_is_scored_by_its_other_answers():
    model, rows = FactorAnalysis(3, rotation="oblimin", missing="pairwise").fit(ANSWERS), ANSWERS[:2].astype(float)
    rows.iloc[0, :3] = rows.iloc[1] = np.nan
    loadings, between = model.loadings_.to_numpy()[3:], model.factor_correlations_.to_numpy()
    covariance = loadings @ between @ loadings.T + np.diag(model.uniquenesses_[3:])
    standard = ((rows - ANSWERS.mean()) / ANSWERS.std()).iloc[0, 3:]
    assert_allclose(model.transform(rows), [between @ loadings.T @ np.linalg.solve(covariance, standard), [np.nan] * 3])


def test_sorted_loadings():
    table = FactorAnalysis(3, rotation="oblimin").fit(ANSWERS.sample(frac=1, axis=1, random_state=0)).sorted_loadings()
    for place, (_, column) in enumerate(table.iloc[:, :3].items()):
        assert column.notna().tolist() == [row // 4 == place for row in range(12)]
        assert column.dropna().is_monotonic_decreasing
        assert column.dropna().index.str[0].nunique() == 1


@pytest.mark.parametrize("rotation", [None, "oblimin"])
@pytest.mark.parametrize(
    ("items", "count", "expected"),
    [
        (ANSWERS, 3, set()),
        (ANSWERS.assign(copy=ANSWERS["A1"] + normal(800) / 99), 3, {"heywood", "misfit"}),
        (
            normal(800, 2, seed=5) @ [[1, 1, 1, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, 1]] + normal(800, 7),
            2,
            {"cross-loadings"},
        ),
        (ANSWERS.iloc[:, :10], 3, {"few-items", "heywood"}),
        (ANSWERS.assign(noise=normal(800)), 3, {"weak-items"}),
        (ANSWERS, 1, {"misfit", "weak-items"}),
    ],
)
def test_checks(items, count, expected, rotation):
    findings = lowdim.check(FactorAnalysis(count, rotation=rotation).fit(items), items)
    assert {finding.name for finding in findings.warnings} == expected


@pytest.mark.parametrize("count", [1, 2, 4])
def test_difficulty_is_no_factor(count):
    factors = normal(3000, count, seed=count).repeat(10, axis=1)
    latent = 0.88 * factors + 0.47 * normal(3000, 10 * count, seed=9) + np.resize([1.7, -1.7], 10 * count)
    answers = np.searchsorted([-1.2, -0.4, 0.4, 1.2], latent)
    choice = lowdim.choose_rank(answers, max_rank=1, n_permutations=20)
    assert (choice.best, choice.of_difficulty) == (count, count)
    assert "easy" in choice.finding


def test_the_five_factors_of_personality_stand_out_in_part_of_the_rows_too(real):
    items = real("bfi25.csv")
    assert [lowdim.choose_rank(items[part::3], max_rank=1, n_permutations=20).best for part in range(3)] == [5] * 3


def test_integer_weights_are_sampling_weights_unless_declared_frequencies():
    X, weights = datasets.make_factor_model(400, 8, 2)[0], np.random.default_rng(0).integers(800, 1200, 400)
    integers, fractions = (FactorAnalysis(2).fit(X, sample_weight=weights + shift) for shift in (0, 0.001))
    assert integers.p_value_ == pytest.approx(fractions.p_value_, rel=1e-4)
    assert integers.p_value_ > 0.01
    counts = weights % 3
    frequencies = FactorAnalysis(2, frequency_weights=True).fit(X, sample_weight=counts)
    assert frequencies.p_value_ == pytest.approx(FactorAnalysis(2).fit(np.repeat(X, counts, axis=0)).p_value_, rel=1e-4)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_categories_count_as_their_codes(library, tmp_path):
    codes = datasets.make_questionnaire(300, 6, 1)[0] - 1
    words = ["never", "seldom", "sometimes", "often", "always"]
    ordered = codes.apply(lambda column: pd.Categorical.from_codes(column.astype(int), words, ordered=True))
    answers = ordered if library == "pandas" else polars.from_pandas(ordered.astype(str)).cast(polars.Enum(words))
    assert_allclose(lowdim.polychoric(answers), lowdim.polychoric(codes))
    assert reliability(answers).alpha == pytest.approx(reliability(codes).alpha)
    assert sampling_adequacy(answers).kmo == pytest.approx(sampling_adequacy(codes).kmo)
    assert lowdim.choose_rank(answers).best == 1
    lowdim.save(FactorAnalysis(1).fit(answers), tmp_path / "model")
    # New rows are coded by the categories of the fit, whichever of them they have.
    new_rows = ordered[:2].apply(lambda column: column.cat.remove_unused_categories())
    assert_allclose(lowdim.load(tmp_path / "model").transform(new_rows), FactorAnalysis(1).fit_transform(codes)[:2])
