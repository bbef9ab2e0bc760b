import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from lowdim import PCA, Notice, bootstrap_pca, choose_rank, datasets, read_fredmd
from lowdim.decomposition.rank_rules import broken_stick, held_out_errors, leading_run
from support import normal, reference, standardized

every_table = pytest.mark.parametrize("name", ["protein", "usarrests", "mtcars"])


@every_table
def test_rules_equal_r(real, name):
    X, expected = real(f"{name}.csv"), reference("rank_selection")[name]
    choice = choose_rank(X)
    assert_allclose(choice.components["eigenvalue"], expected["eigenvalues"], rtol=1e-10)
    assert_allclose(choice.components["broken_stick"], expected["broken_stick"])
    assert_allclose(choice.components["parallel_95"], expected["parallel_95"], atol=0.08)
    ranks = [expected[key] for key in ("kaiser", "keep_broken_stick", "keep_parallel")]
    assert choice.table.loc[["kaiser", "broken-stick", "parallel"], "rank"].tolist() == ranks
    assert PCA("kaiser", scale=True).fit(X).n_components_ == expected["kaiser"]
    folds = np.array(expected["cv_folds"])
    errors = [held_out_errors(standardized(X), folds == fold, X.shape[1] - 1, refills=1)[1:] for fold in range(10)]
    assert_allclose(np.mean(errors, axis=0), expected["cv_mean_fill"]["mse"], rtol=1e-8)


@every_table
def test_percentile_bootstrap_equals_r(real, name):
    expected = reference("rank_selection")[name]["bootstrap"]
    found = bootstrap_pca(real(f"{name}.csv"), expected["k"], scale=True, method="percentile").cumulative_share.iloc[-1]
    assert found["estimate"] == pytest.approx(expected["estimate"])
    assert_allclose(found[["lower", "upper"]], expected["ci95"], atol=0.015)


def test_the_chapters_table_keeps_one_component():
    printed, computed = reference("ppmi_printed").values()
    values = np.array(printed["correlation_eigenvalues"])
    assert leading_run(values / 6 > broken_stick(6)) == computed["keep_broken_stick"]
    assert_allclose(
        choose_rank(normal(33, 6)).components["parallel_95"], computed["parallel_95_gaussian_33x6"], atol=0.08
    )


def test_refilling_finds_a_weak_fifth_factor():
    X = normal(200, 5) * [3, 2, 1.5, 1, 0.5] @ normal(5, 12, seed=1) + 0.1 * normal(200, 12, seed=2)
    assert choose_rank(X).table.loc["cv", "rank"] == 5


def test_noise_has_no_component_and_a_planted_rank_is_found():
    assert choose_rank(normal(200, 30)).table.loc[["parallel", "cv", "bai-ng-2"], "rank"].tolist() == [0, 0, 0]
    assert set(choose_rank(datasets.make_factor_model(200, 40, 4)[0]).table["rank"].drop("variance")) == {4}
    with pytest.warns(Notice, match="no component"):
        assert PCA("parallel").fit(normal(200, 30)).n_components_ == 1


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_bai_ng_on_the_macro_panel(data_folder):
    panel = read_fredmd(data_folder / "2024-07-fredmd.csv", 1960, 2019)
    choice = choose_rank(panel)
    assert choice.table["rank"].iloc[-3:].tolist() == [9, 7, 11]
    assert 6 <= choice.best <= 10 < choice.detectable


def test_loadings_are_aligned(real):
    cereals = bootstrap_pca(real("protein.csv"), 2, scale=True).loadings.loc["PC1", "Cereals"]
    assert_allclose(cereals[["lower", "upper"]], [0.28, 0.47], atol=0.04)


def test_default_interval_covers():
    variances = np.array([3.2, 1.2, 0.6, 0.4, 0.3, 0.3])
    tables = (
        bootstrap_pca(normal(33, 6, seed=seed) * variances**0.5, 3, n_resamples=100).cumulative_share
        for seed in range(100)
    )
    truth = np.cumsum(variances)[:3] / 6
    assert np.mean([(table["lower"] <= truth) & (truth <= table["upper"]) for table in tables], axis=0).min() >= 0.9


def test_series_are_resampled_in_blocks():
    slow = pd.DataFrame(normal(620, 4) * [2, 1, 1, 1]).rolling(21).mean().dropna()
    dated, plain = (
        bootstrap_pca(slow.set_axis(pd.date_range("2000", periods=600)), 1),
        bootstrap_pca(slow, 1, block_length=1),
    )
    assert dated.block_length == bootstrap_pca(slow, 1).block_length > 21
    assert bootstrap_pca(slow.sample(frac=1, random_state=0).sort_values(0), 1).block_length == 1
    assert dated.replicates.std().item() > 2 * plain.replicates.std().item()


def remembering(X, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], np.vstack([X[::-1], X]), axis=0)[len(X) :]


NOISES = {
    "unequal rows": normal(200, 50) * np.geomspace(0.3, 3, 200)[np.random.default_rng(0).permutation(200), None],
    "heavy tails": normal(200, 50) / np.sqrt(np.random.default_rng(1).chisquare(3, (200, 1)) / 3),
    "autocorrelation": remembering(normal(200, 50), 0.8),
    "unequal memories": np.hstack([remembering(normal(200, 10, seed=part), 0.22 * part) for part in range(5)]),
}


@pytest.mark.any_build
@pytest.mark.parametrize("kind", NOISES)
def test_the_default_rule_holds_where_parallel_analysis_fails(kind):
    choice = choose_rank(NOISES[kind], n_permutations=40, max_rank=1)
    assert choice.best == 0 < choice.table.loc["parallel", "rank"]
    assert (
        PCA("factors", scale=True).fit(NOISES[kind] + normal(200, 2, seed=7) @ normal(2, 50, seed=8)).n_components_ == 2
    )


@pytest.mark.any_build
def test_seasonal_noise_has_no_factor():
    years = lfilter([1], [1, -0.7], normal(25, 12 * 40), axis=0)
    assert choose_rank(years.reshape(300, 40), scale=True, max_rank=1, n_permutations=20).best == 0


def test_a_dominant_factor_hides_no_weak_one():
    X = normal(400, 3) * [5, 0.5, 0.4] @ np.sign(normal(3, 30, seed=1)) + normal(400, 30, seed=2)
    assert choose_rank(X, max_rank=1).table.loc[["factors", "parallel"], "rank"].tolist() == [3, 1]


@pytest.mark.any_build
def test_walks_get_a_finding_and_sorted_rows_do_not():
    walks = choose_rank(normal(200, 20).cumsum(axis=0), max_rank=1)
    assert (walks.best, walks.is_trending, "trend" in repr(walks)) == (0, True, True)
    X = normal(200, 1) + 0.3 * normal(200, 8, seed=1)
    ordered = choose_rank(X[np.argsort(X[:, 0])], max_rank=1)
    assert (ordered.best, ordered.is_trending) == (1, False)


def test_a_questionnaire_of_five_traits(real):
    assert choose_rank(real("bfi25.csv").dropna(), max_rank=1).best in (5, 6)


@pytest.mark.any_build
def test_intervals_cover_at_an_autocorrelation_of_nine_tenths():
    variances = np.array([3.2, 1.2, 0.6, 0.4, 0.3, 0.3])
    results = [
        bootstrap_pca(remembering(normal(250, 6, seed=seed), 0.9) * variances**0.5, 1, n_resamples=100)
        for seed in range(60)
    ]
    assert np.mean([found.share["lower"].item() < 3.2 / 6 < found.share["upper"].item() for found in results]) >= 0.9
    assert np.mean([(found.loadings["lower"] * found.loadings["upper"]).iloc[1:] < 0 for found in results]) >= 0.9
