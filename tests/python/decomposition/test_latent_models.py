import numpy as np
import pytest
import sklearn.datasets
import sklearn.decomposition
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone

from lowdim import PCA, ClassicalMDS, FactorAnalysis, FastICA, KernelPCA, Notice, datasets, truncated_svd
from support import lehmer_table, normal, reference, standardized

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")


@pytest.mark.parametrize("case", reference("factanal"), ids=lambda case: case["file"])
@pytest.mark.parametrize("rotation", [None, "varimax", "promax"])
def test_factor_analysis_equals_factanal(real, case, rotation):
    model = FactorAnalysis(case["factors"], rotation=rotation).fit(real(case["file"]))
    assert_allclose(model.uniquenesses_, case["uniquenesses"], atol=1e-4)
    assert_allclose(model.loadings_, case[rotation or "unrotated"], atol=5e-3)
    assert (model.chi_square_, model.dof_, model.p_value_) == pytest.approx(
        (case["chi_square"], case["df"], case["p_value"]), rel=1e-4
    )
    assert model.heywood_.any() == case["at_lower_bound"]
    if rotation == "promax":
        assert_allclose(model.factor_correlations_, case["promax_factor_correlation"], atol=5e-3)


@pytest.mark.parametrize("rotation", ["oblimin", "quartimax"])
def test_other_rotations_equal_r_and_keep_the_fit(rotation):
    X = lehmer_table(200, 9, 5, 1)
    model, plain = FactorAnalysis(3, rotation=rotation).fit(X), FactorAnalysis(3).fit(X)
    expected = np.array(reference("rotations")[rotation])
    assert_allclose(model.loadings_.abs(), np.abs(expected[:, np.argsort(-np.square(expected).sum(axis=0))]), atol=1e-4)
    assert_allclose(
        model.loadings_ @ model.factor_correlations_ @ model.loadings_.T,
        plain.loadings_ @ plain.loadings_.T,
        atol=1e-12,
    )


@pytest.mark.parametrize("scores", ["regression", "bartlett"])
def test_factor_scores_equal_r(scores):
    found = FactorAnalysis(3, rotation="varimax", scores=scores).fit_transform(lehmer_table(200, 9, 5, 1))
    assert_allclose(found[:3], reference("rotations")[scores], atol=2e-2)


def test_factor_units_and_likelihood():
    X = datasets.make_factor_model(300, 6, 2, noise=0.8)[0].to_numpy()
    model = FactorAnalysis(2).fit(X)
    assert_allclose(FactorAnalysis(2).fit(X * [1e3, 1, 1, 1, 1, 1e-3]).uniquenesses_, model.uniquenesses_, atol=1e-6)
    theirs = sklearn.decomposition.FactorAnalysis(2, tol=1e-10, svd_method="lapack", max_iter=5000).fit(X)
    # scikit-learn's EM creeps, and stops a little short of the maximum.
    assert 0 <= model.score(X) - theirs.score(X) < 1e-4
    assert model.score(X) == pytest.approx(
        stats.multivariate_normal(X.mean(axis=0), model.get_covariance()).logpdf(X).mean()
    )


def test_factor_analysis_finds_the_optimum_that_one_start_misses():
    X = sklearn.datasets.load_diabetes().data
    assert FactorAnalysis(1).fit(X).chi_square_ == pytest.approx(2161.06, abs=0.01)
    assert FactorAnalysis(1, n_init=1).fit(X).chi_square_ == pytest.approx(2189.05, abs=0.01)


@pytest.mark.parametrize("method", ["regression", "bartlett"])
def test_factor_scores_come_as_a_frame(method):
    X = datasets.make_factor_model(100, 6, 2)[0].rename(index="row {}".format)
    model = clone(FactorAnalysis(2).set_params(scores=method)).set_output(transform="polars").fit(X)
    scores = model.scores(X)
    assert (model.get_params()["scores"], list(scores.columns)) == (method, ["Factor1", "Factor2"])
    assert scores.index.equals(X.index)
    assert_allclose(scores, FactorAnalysis(2, scores=method).fit_transform(X))


def test_heywood_cases_and_too_many_factors():
    white = PCA(whiten=True).fit_transform(normal(200, 3))
    with pytest.warns(Notice, match="Heywood"):
        model = FactorAnalysis(1).fit(white @ np.linalg.cholesky([[1, 0.85, 0.8], [0.85, 1, 0.55], [0.8, 0.55, 1]]).T)
    assert model.heywood_.tolist() == [True, False, False]
    with pytest.raises(ValueError, match="degrees of freedom"):
        FactorAnalysis(5).fit(normal(100, 6))
    assert FactorAnalysis().fit(normal(100, 6)).n_components_ == 3
    assert not FactorAnalysis().fit(normal(100, 2)).identified_


@pytest.mark.parametrize("model", [FactorAnalysis(2), FastICA(), KernelPCA(8), ClassicalMDS(8)], ids=repr)
@pytest.mark.parametrize("rows", [5, 200])
def test_null_directions_are_never_amplified(model, rows):
    X = np.random.default_rng(0).uniform(size=(rows + 10, 5))
    X = np.column_stack([X, X[:, 0] + X[:, 1], np.ones(rows + 10), np.tile(X, 3)[:, : 15 * (rows == 5)]])
    assert np.abs(model.fit(X).transform(X + 1e-3 * normal(*X.shape))).max() < 10


@pytest.mark.parametrize("fun", ["logcosh", "exp", "cube"])
def test_ica_unmixes_what_pca_cannot(fun):
    random = np.random.default_rng(0)
    sources = np.column_stack([random.exponential(size=5000), random.laplace(size=5000), random.uniform(size=5000)])
    X = standardized(sources) @ [[1, 1, 1], [0.5, 2, 1], [1.5, 1, 2]]
    model = FastICA(fun=fun).fit(X)
    assert np.abs(np.corrcoef(sources.T, model.transform(X).T)[:3, 3:]).diagonal().min() > 0.99
    assert np.abs(np.corrcoef(sources.T, PCA().fit_transform(X).T)[:3, 3:]).max(axis=1).min() < 0.9
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-10)
    assert_allclose(FastICA(fun=fun, random_state=5).fit(X[::-1]).mixing_, model.mixing_, atol=0.03)
    assert not model.non_gaussianity_["looks_gaussian"].any()


def test_gaussian_sources_get_a_notice():
    with pytest.warns(Notice, match="IC2 and IC3 look Gaussian"):
        FastICA().fit(np.column_stack([normal(3000, 2), np.random.default_rng(1).uniform(size=3000)]))


@pytest.mark.parametrize("case", reference("kpca"), ids=lambda case: case["file"])
def test_kernel_pca_equals_kernlab(real, case):
    X, settings = real(case["file"]), case["parameters"]
    options = (
        {"kernel": "rbf", "gamma": settings["sigma"]}
        if "sigma" in settings
        else {"kernel": "poly", "gamma": 1, "degree": 2}
    )
    model = KernelPCA(4, **options)
    assert_allclose(
        model.fit_transform(standardized(X) if case["scaled"] else X) * len(X) ** 0.5, case["rotated"], atol=1e-8
    )
    assert_allclose(model.eigenvalues_ / len(X), case["eigenvalues"], rtol=1e-10)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine"])
@pytest.mark.parametrize("rows", [60, 700])
def test_kernel_pca_equals_scikit_learn(kernel, rows):
    X, new = normal(rows, 5) * [2, 1.5, 1, 0.7, 0.5], normal(9, 5, seed=1)
    ours, theirs = (
        kind(3, kernel=kernel, eigen_solver="dense").fit(X) for kind in (KernelPCA, sklearn.decomposition.KernelPCA)
    )
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-8)
    assert_allclose(ours.transform(X), ours.fit_transform(X), atol=1e-8)


def test_precomputed_kernels_landmarks_and_the_way_back():
    X = normal(600, 3) * [2, 1.5, 1] + 40
    exact = KernelPCA(3, kernel="rbf", gamma=0.05, fit_inverse_transform=True, alpha=1e-6)
    scores = exact.fit_transform(X)
    assert_allclose(
        KernelPCA(3, kernel="precomputed").fit_transform(np.exp(-0.05 * cdist(X, X, "sqeuclidean"))), scores, atol=1e-8
    )
    assert np.abs(exact.inverse_transform(scores) - X).mean() < 0.3
    rough = KernelPCA(3, kernel="rbf", gamma=0.05, n_landmarks=100).fit(X)
    assert_allclose(rough.transform(X), scores, atol=0.01)
    assert 0 < rough.approximation_error_ < 0.01
    with pytest.raises(MemoryError, match="n_landmarks"):
        KernelPCA(2).fit(np.zeros((10**6, 1)))


@pytest.mark.parametrize("name", ["protein_scaled", "eurodist"])
def test_classical_scaling_equals_cmdscale(real, name):
    expected = reference("cmdscale")[name]
    model = ClassicalMDS(2, metric="precomputed") if name == "eurodist" else ClassicalMDS(3)
    X = real("eurodist.csv") if name == "eurodist" else standardized(real("protein.csv"))
    assert_allclose(model.fit_transform(X), expected["points"], atol=1e-8)
    assert_allclose(model.transform(X), expected["points"], atol=1e-8)
    assert_allclose(model.all_eigenvalues_, expected["eigenvalues"], atol=1e-12 * expected["eigenvalues"][0])
    assert model.goodness_of_fit_ == pytest.approx(expected["goodness_of_fit"])


def test_four_roads_to_the_same_scores():
    X = normal(80, 6) @ normal(6, 6, seed=1)
    U, s, _ = truncated_svd(X, 3, center=True)
    for scores in (
        U * s,
        ClassicalMDS(3, metric="precomputed").fit_transform(cdist(X, X)),
        KernelPCA(3).fit_transform(X),
    ):
        assert_allclose(np.abs(scores), np.abs(PCA(3).fit_transform(X)), atol=1e-10)


def test_the_first_component_is_the_orthogonal_regression_line():
    X = datasets.make_twins(correlation=0.6).to_numpy()
    (xx, xy), (_, yy) = np.cov(X.T)
    run, rise = PCA(1).fit(X).components_[0]
    assert rise / run == pytest.approx((yy - xx + np.hypot(yy - xx, 2 * xy)) / (2 * xy))
    assert rise / run > 1.4 * xy / xx


def test_full_pca_keeps_distances_and_truncation_is_eckart_young():
    X = normal(40, 7)
    full, part = PCA().fit(X), PCA(3).fit(X)
    assert_allclose(pdist(full.transform(X)), pdist(X))
    assert np.square(X - part.inverse_transform(part.transform(X))).sum() == pytest.approx(
        39 * full.explained_variance_[3:].sum()
    )
