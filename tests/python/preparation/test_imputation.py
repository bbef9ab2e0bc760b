import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lowdim
from lowdim._base.data import as_data
from lowdim._base.running import running
from lowdim.preparation.low_rank import fit_low_rank
from support import PENGUINS, blobs, normal


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def factors(rows, columns, rank=3, seed=0):
    return normal(rows, rank, seed=seed) @ normal(rank, columns, seed=99) * 0.5 + normal(
        rows, columns, seed=seed + 1000
    )


GAPPED = with_gaps(factors(200, 8), 0.2)


def test_the_residual_scatter_is_that_of_the_gaussian_conditionals():
    weights, data = 1.0 + np.arange(200) % 3, as_data(with_gaps(factors(200, 8), 0.45))
    with running(None) as run:
        model = fit_low_rank(run, data, weights)
        diagonal, found = model.residual_scatter(run, data, weights, model.coordinates.factor, np.eye(8))
    covariance, expected = model.loadings @ model.loadings.T + model.noise * np.eye(8), np.zeros((8, 8))
    for weight, gaps in zip(weights, np.isnan(data.values), strict=True):
        expected[np.ix_(gaps, gaps)] += weight * np.linalg.inv(np.linalg.inv(covariance)[np.ix_(gaps, gaps)])
    assert_allclose(found, expected, atol=1e-10)
    assert_allclose(diagonal, expected.diagonal())


WAYS = {
    "PCA": lambda X: lowdim.PCA(3, scale=True, missing="impute").fit(X),
    "impute": lambda X: lowdim.PCA(3, scale=True).fit(lowdim.impute(X)),
    "Preparation": lambda X: lowdim.PCA(3).fit(lowdim.Preparation().fit_transform(X)),
}


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", [(3000, 4), (1500, 25), (300, 250)])
def test_gaps_do_not_inflate_shares(way, shape):
    X = factors(*shape)
    assert_allclose(
        WAYS[way](with_gaps(X, 0.3)).explained_variance_ratio_, WAYS["PCA"](X).explained_variance_ratio_, atol=0.015
    )


@pytest.mark.parametrize("way", WAYS)
def test_bfi_with_30_percent_removed(data_folder, way):
    X = lowdim.read_table(data_folder / "bfi25.csv").X.to_numpy()
    complete = WAYS["PCA"](X).explained_variance_ratio_[0]
    assert WAYS[way](with_gaps(X, 0.3)).explained_variance_ratio_[0] == pytest.approx(complete, abs=0.01)


def test_the_interval_of_bfi_covers_the_complete_share(data_folder):
    X = lowdim.read_table(data_folder / "bfi25.csv").X.to_numpy()
    share = lowdim.bootstrap_pca(with_gaps(X, 0.3), scale=True, missing="impute", n_resamples=100).share.loc["PC1"]
    assert share["lower"] < WAYS["PCA"](X).explained_variance_ratio_[0] < share["upper"]


def test_gaps_widen_intervals():
    def width(X):
        loadings = lowdim.bootstrap_pca(X, 1, scale=True, missing="impute", n_resamples=200).loadings
        return (loadings["upper"] - loadings["lower"]).mean()

    X = factors(400, 8, rank=1)
    assert width(with_gaps(X, 0.3)) > 1.2 * width(X)


@pytest.mark.parametrize("residuals", [True, False])
def test_observed_cells_stay_and_units_play_no_part(residuals):
    units, offsets = 10.0 ** np.arange(-12, 12, 3), 10.0 ** np.arange(-12, 12, 3) * 50
    filled = lowdim.impute(GAPPED, residuals=residuals)
    assert_array_equal(filled[~np.isnan(GAPPED)], GAPPED[~np.isnan(GAPPED)])
    assert_allclose((lowdim.impute(GAPPED * units + offsets, residuals=residuals) - offsets) / units, filled, atol=1e-8)


def test_unscaled_pca_imputes_in_standardized_units_too():
    units = np.array([1000, *[1] * 7])
    model = lowdim.PCA(missing="impute").fit(GAPPED * units)
    assert_allclose(
        model.inverse_transform(model.transform(GAPPED * units)) / units,
        lowdim.impute(GAPPED, residuals=False),
        atol=1e-8,
    )


def test_a_mixed_frame_keeps_its_form_and_gets_its_categories():
    frame = pd.read_csv(PENGUINS).dropna().astype({"island": "category", "bill_depth_mm": "float32"})
    frame["name"] = [f"bird {row}" if row else np.nan for row in range(len(frame))]
    gapped = frame.mask(
        pd.DataFrame(
            {"species": np.arange(len(frame)) % 5 == 0, "bill_depth_mm": np.arange(len(frame)) % 7 == 0}, frame.index
        ).reindex(columns=frame.columns, fill_value=False)
    )
    filled = lowdim.impute(gapped, residuals=False)
    pd.testing.assert_frame_equal(filled.where(gapped.notna()), gapped)
    assert (filled["species"] == frame["species"]).mean() > 0.99
    assert list(filled.columns[filled.isna().any()]) == ["name"]


@pytest.mark.parametrize("X", [factors(60, 5), GAPPED[:60]], ids=["complete", "gaps"])
def test_weights_equal_repeated_rows(X):
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    models = (
        lowdim.PCA(3, scale=True, missing="impute").fit(rows, sample_weight=weights)
        for rows, weights in [(X, counts), (X.repeat(counts, axis=0), None)]
    )
    weighted, repeated = (np.r_[model.sdev_, model.transform(X).ravel()] for model in models)
    assert_allclose(weighted, repeated, atol=1e-4)


def test_a_row_with_no_cell_has_no_cluster_no_score_and_no_effect():
    X = pd.DataFrame(with_gaps(blobs(60)[0], 0.1))
    padded = X.reindex([*range(7), "empty", *range(7, 60)])
    with pytest.warns(lowdim.Notice, match="1 row with no observed cell"):
        clusters = lowdim.KMeans(3, missing="impute").fit(padded)
    with pytest.warns(lowdim.Notice, match="1 row with no observed cell"):
        scores = lowdim.PCA(2, missing="impute").fit_transform(padded)
    assert_array_equal(clusters.labels_, np.insert(lowdim.KMeans(3, missing="impute").fit(X).labels_, 7, -1))
    assert_array_equal(scores, np.insert(lowdim.PCA(2, missing="impute").fit_transform(X), 7, np.nan, axis=0))
    assert (clusters.sizes_.sum(), sum(map(len, clusters.members().values()))) == (60, 60)
    assert "empty" not in [name for names in clusters.members().values() for name in names]
    assert clusters.crosstab(np.insert(np.arange(60) % 3, 7, 0)).attrs["adjusted_rand"] > 0.8


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_gaps_make_no_components_and_hide_none():
    def rank(X, seed):
        return lowdim.choose_rank(with_gaps(X, 0.3, seed), missing="impute", max_rank=1, n_permutations=40).best

    assert sum(rank(normal(150, 8, seed=seed), seed) > 0 for seed in range(30)) <= 4
    assert rank(factors(600, 20), 0) == 3


def test_long_runs_on_sparse_evidence_keep_the_variances():
    X = normal(500, 5) @ normal(5, 100, seed=1) + normal(500, 100, seed=2) * np.linspace(0.3, 2, 100)
    assert_allclose(lowdim.impute(with_gaps(X, 0.6)).std(axis=0), X.std(axis=0), rtol=0.2)


def test_rare_levels_are_filled_as_often_as_they_occur():
    random = np.random.default_rng(0)
    levels = np.where(random.random(8000) < 0.5, None, random.choice(["no", "yes"], 8000, p=[0.95, 0.05]))
    filled = lowdim.impute(pd.DataFrame({"ill": levels, "age": normal(8000)}))["ill"]
    assert (filled[pd.isna(levels)] == "yes").mean() == pytest.approx(0.05, abs=0.012)


def test_a_long_table_with_a_column_that_its_sample_finds_constant():
    X = np.column_stack([factors(12_000, 6), np.arange(12_000) == 0])
    gapped = np.vstack([X[:1], with_gaps(X[1:], 0.2)])
    found, expected = (WAYS["PCA"](rows[~np.isnan(rows).all(axis=1)]).explained_variance_ratio_ for rows in (gapped, X))
    assert_allclose(found, expected, atol=0.01)


def make_bounded_columns(row_count=4000):
    latent = normal(row_count, 1) + 0.8 * normal(row_count, 7, seed=1)
    columns = {
        "income": np.exp(10 + 0.7 * latent[:, 0]),
        "flag": latent[:, 1] > 1,
        "rating": np.clip(np.round(4 + latent[:, 2]), 1, 5),
        "visits": np.floor(np.exp(1 + 0.6 * latent[:, 3])),
        "share": 1 / (1 + np.exp(-2 * latent[:, 4])),
        "debt": -np.exp(latent[:, 5] / 2),
        "score": latent[:, 6],
    }
    complete = pd.DataFrame(columns, dtype=float)
    return complete, complete.mask(np.random.default_rng(2).random(complete.shape) < 0.2)


IMPUTERS = {
    "impute": lowdim.impute,
    "Preparation": lambda frame: lowdim.Preparation(False).fit(frame).frame(frame),
    "best guess": lambda frame: lowdim.impute(frame, residuals=False),
}


@pytest.mark.parametrize("name", IMPUTERS)
def test_imputed_values_lie_in_the_support(name):
    filled = IMPUTERS[name](make_bounded_columns()[1])
    assert filled["income"].min() > 0 > filled["debt"].max()
    assert set(filled["flag"]) == {0, 1}
    assert set(filled["rating"]) == {1, 2, 3, 4, 5}
    assert (filled["visits"] == filled["visits"].round().abs()).all()
    assert filled["share"].between(0, 1).all()


@pytest.mark.parametrize("name", ["impute", "Preparation"])
def test_the_support_keeps_means_and_variances(name):
    complete, incomplete = make_bounded_columns()
    imputed = IMPUTERS[name](incomplete).where(incomplete.isna())
    assert_allclose((imputed.mean() - complete.mean()) / complete.std(), 0, atol=0.12)
    assert_allclose(imputed.std() / complete.std(), 1, atol=0.2)


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_preparation_imputes_one_level_of_a_category():
    matrix = (
        lowdim.Preparation().fit(frame := pd.read_csv(PENGUINS).assign(island=lambda f: f["island"][::2])).frame(frame)
    )
    assert ((matrix.filter(like="island=") > 0).sum(axis=1) == 1).all()
    assert (matrix.filter(like="island=").nunique() == 2).all()
