import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from lowdim import PCA
from support import lehmer_table, normal, reference, standardized

every_solver = pytest.mark.parametrize("solver", ["auto", "gram", "krylov", "direct"])


@pytest.mark.parametrize("scale", [True, False])
def test_protein_equals_prcomp(real, scale):
    X, expected = real("protein.csv"), reference("protein")["pca_scaled" if scale else "pca_unscaled"]
    model = PCA(scale=scale).fit(X)
    assert_allclose(model.sdev_, expected["sdev"], rtol=1e-10)
    assert_allclose(model.loadings_, expected["rotation"], atol=1e-10)
    assert_allclose(model.scores(X), expected["scores"], atol=1e-9)
    assert model.extremes(X, "PC2", 1).index[-1] == ("Portugal" if scale else model.scores(X)["PC2"].idxmax())


@every_solver
def test_roll_calls_equal_prcomp(real, data_folder, solver):
    X, expected = real("rollcall-votes.csv"), reference("rollcall")
    model = PCA(20, scale=True, svd_solver=solver)
    scores = model.fit_transform(X)
    assert_allclose(model.explained_variance_ratio_, expected["share"], rtol=1e-10)
    assert_allclose(scores[:, :3], expected["scores"], atol=1e-8)
    party = pd.read_csv(data_folder / "rollcall-members.csv")["party"].to_numpy()
    assert pd.crosstab(scores[:, 0] > 0, party)[["D", "R"]].max().sum() == 435


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("case", reference("generated")["pca"], ids=lambda case: str(case["seed"]))
def test_generated_tables_equal_prcomp(case, form):
    X = form(lehmer_table(case["rows"], 12, 4, case["seed"]))
    model = PCA(3, center=case["center"], scale=case["scale"]).fit(X)
    signs = np.sign((model.loadings_.to_numpy() * case["rotation"]).sum(axis=0))
    assert_allclose(model.sdev_, case["sdev"], rtol=1e-10)
    assert_allclose(model.loadings_ * signs, case["rotation"], atol=1e-10)
    assert_allclose(model.transform(X)[0] * signs, case["first_scores"], atol=1e-10)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("n_components", [3, 0.8])
def test_equals_scikit_learn(whiten, n_components):
    X = normal(80, 7) @ normal(7, 7, seed=1) + 5
    ours, theirs = (
        PCA(n_components, whiten=whiten).fit(X),
        sklearn.decomposition.PCA(n_components, whiten=whiten).fit(X),
    )
    for name in ("components_", "explained_variance_", "singular_values_", "mean_", "noise_variance_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-10)
    assert_allclose(
        ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)), atol=1e-10
    )
    if not whiten:
        assert_allclose(ours.score_samples(X), theirs.score_samples(X))
        assert_allclose(ours.get_covariance(), theirs.get_covariance())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e3), (np.float64, 1.7e9)])
def test_offsets(dtype, offset, form):
    X = normal(2000, 3) * [3, 2, 1]
    model = PCA().fit(form((X + offset).astype(dtype)))
    assert_allclose(model.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[::-1], rtol=1e-5)


@every_solver
def test_flat_spectrum(solver):
    X = normal(600, 520)
    model = PCA(5, svd_solver=solver)
    scores = model.fit_transform(X)
    assert_allclose(np.abs(model.components_), np.abs(np.linalg.svd(X - X.mean(axis=0))[2][:5]), atol=1e-8)
    assert_array_equal(scores, model.transform(X))


@every_solver
@pytest.mark.parametrize("shape", [(400, 10), (900, 200), (30, 300)])
def test_ill_conditioning(shape, solver):
    values = np.logspace(0, -9, 10)
    left, right = (np.linalg.qr(normal(size, 10, seed=size))[0] for size in shape)
    found = PCA(10, center=False, svd_solver=solver).fit(left * values @ right.T).singular_values_
    assert_allclose(found, values, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [False, True])
def test_null_directions_are_dropped_or_zero(dtype, scale):
    X = (normal(100, 3) + 50).astype(dtype)
    X = np.column_stack([X, X[:, 0] + X[:, 1], np.full(100, 0.1, dtype)])
    assert PCA(scale=scale).fit(X).n_components_ == 3
    model = PCA(5, scale=scale, whiten=True).fit(X)
    assert_array_equal(model.explained_variance_[3:], 0)
    assert_array_equal(model.transform(X + dtype(1))[:, 3:], 0)
    assert_array_equal(model.components_[:3, 4], 0)
    assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-6)
    assert PCA(scale=scale).fit(normal(6, 40).astype(dtype)).n_components_ == 5


@pytest.mark.parametrize("seed", range(10))
def test_rounding_is_not_taken_for_noise(seed):
    X = normal(30, 2, seed=seed) @ normal(2, 5, seed=1)
    with pytest.raises(ValueError, match="singular"):
        PCA(2).fit(X).score(X)


def test_sparse_rows_are_measured_from_a_far_centre():
    X = np.column_stack([normal(50, 4) * (normal(50, 4, seed=1) > 0), normal(50, seed=2) + 1.7e9])
    model = PCA().fit(sparse.csr_array(X))
    assert_allclose(model.row_cos2(sparse.csr_array(X)).sum(axis=1), 1, rtol=1e-5)


def test_constant_data():
    model = PCA(scale=True, whiten=True).fit(np.ones((50, 4)))
    assert_array_equal(model.transform(np.ones((2, 4))), 0)
    assert_array_equal(model.correlations_, 0)


def test_signs_survive_shuffling_and_tied_loadings():
    X = normal(100, 2) @ [[1, -0.6], [0, 1]]
    for seed in range(40):
        shuffled = np.random.default_rng(seed).permutation(X)
        assert_array_equal(np.sign(PCA(scale=True).fit(shuffled).components_), [[1, -1], [1, 1]])


def test_weights_are_frequencies():
    X, counts = normal(60, 5), np.random.default_rng(0).integers(0, 4, 60)
    weighted, repeated = PCA(scale=True).fit(X, sample_weight=counts), PCA(scale=True).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.sdev_, repeated.sdev_, rtol=1e-12)
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-11)


def test_tables():
    X = pd.DataFrame(normal(50, 4) @ normal(4, 4, seed=1), columns=list("abcd"), index=[f"r{i}" for i in range(50)])
    model = PCA().fit(X)
    scores = model.scores(X)
    assert scores.index.equals(X.index)
    assert_allclose(model.correlations_, np.corrcoef(X.T, scores.T)[:4, 4:], atol=1e-12)
    assert_allclose(model.cos2_.sum(axis=1), 1)
    assert_allclose(model.row_cos2(X).sum(axis=1), 1)
    assert_allclose(model.row_contributions(X), standardized(scores) ** 2 / 49)
    lowest = model.loadings_["PC2"].idxmin()
    assert_allclose(model.orient(PC2=lowest).scores(X), scores * [1, -1, 1, 1])


@pytest.mark.parametrize("scale", [False, True])
def test_imputation_recovers_the_subspace_better_than_means(scale):
    axes = normal(3, 20, seed=1)
    complete = normal(150, 3) @ axes + 0.1 * normal(150, 20, seed=2)
    X = np.where(np.random.default_rng(0).random(complete.shape) < 0.1, np.nan, complete)
    truth = PCA(3, scale=scale).fit(complete)
    model = PCA(3, scale=scale, missing="impute")
    scores = model.fit_transform(X)
    by_means = PCA(3, scale=scale).fit(np.where(np.isnan(X), np.nanmean(X, axis=0), X))
    angle, mean_angle = (linalg.subspace_angles(fit.components_.T, truth.components_.T)[0] for fit in (model, by_means))
    assert angle < mean_angle / 4
    assert_array_equal(scores[:7], model.transform(X[:7]))
    assert np.abs(model.inverse_transform(scores) - complete).max() < 0.6


@pytest.mark.parametrize("rank", [2, 800])
def test_few_components_of_a_large_gram_matrix(rank):
    """They come from Krylov iteration on it."""
    X = normal(800, 1000) if rank == 800 else normal(800, rank) @ normal(rank, 1000, seed=1)
    model = PCA(4, svd_solver="covariance_eigh").fit(X)
    _, values, vectors = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    assert_allclose(model.singular_values_, values[:4], rtol=1e-11, atol=1e-10)
    assert_allclose(np.abs(model.components_[:2] @ vectors[:2].T), np.eye(2), atol=1e-8)
