"""Resampling, regression and the other latent-variable models."""

import numpy as np
import sklearn.decomposition
import sklearn.manifold
import sklearn.mixture
import sklearn.random_projection
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lowdim

from .. import inputs, peers
from ..workload import OURS, Workload

SKLEARN = "scikit-learn"
FOLDS = KFold(10, shuffle=True, random_state=0)


def against(name, job, target, data, ours, theirs, figure, holds, measure=lambda data, value: value, repeats=2):
    """A row with one peer and one figure of quality."""
    return Workload(
        name,
        job,
        target,
        data,
        {OURS: ours, SKLEARN: theirs},
        lambda data, result: {figure: float(measure(data, result))},
        lambda figures: holds(figures[OURS][figure], figures[SKLEARN][figure]),
        repeats=repeats,
        memory_is_target=False,
    )


def close(tolerance):
    return lambda ours, theirs: abs(ours / theirs - 1) <= tolerance


def no_lower(ours, theirs):
    return ours >= theirs - 1e-9 * abs(theirs)


def panel():
    X = sparse.csr_matrix(inputs.planted_sparse(10_000, 1000, 40, 0.05))
    return X, X @ inputs.noise(1000, 1).ravel() + 5 * inputs.noise(10_000, 1).ravel()


def grid_search(data):
    pipeline = make_pipeline(
        StandardScaler(with_mean=False), sklearn.decomposition.PCA(svd_solver="covariance_eigh"), LinearRegression()
    )
    search = GridSearchCV(
        pipeline, {"pca__n_components": range(20, 201, 20)}, cv=FOLDS, scoring="neg_mean_squared_error"
    )
    return -search.fit(*data).cv_results_["mean_test_score"][-1]


def eigenvalues(X):
    return sklearn.decomposition.PCA().fit(StandardScaler().fit_transform(X)).explained_variance_ * (1 - 1 / len(X))


def permutation_loop(X):
    random = np.random.default_rng(0)
    return np.quantile([eigenvalues(random.permuted(X, axis=0))[0] for _ in range(1000)], 0.95)


def our_permutations(X):
    from lowdim._base.data import as_data
    from lowdim._base.running import running
    from lowdim.decomposition.rank_rules import RankEvidence

    with running(None) as run:
        return RankEvidence(run, as_data(X), scale=True, seed=0, n_jobs=None, n_permutations=1000).null_quantile(0.95)[
            0
        ]


def bootstrap_loop(X):
    random = np.random.default_rng(0)
    return np.mean([eigenvalues(X[random.integers(len(X), size=len(X))])[:3].sum() / X.shape[1] for _ in range(1000)])


def mixture_fit(library):
    def fit(X):
        start = {
            "means_init": peers.random_rows(X, 10),
            "weights_init": np.full(10, 0.1),
            "precisions_init": np.tile(np.eye(20), (10, 1, 1)),
        }
        return library.GaussianMixture(10, reg_covar=0, **start).fit(X).lower_bound_

    return fit


def mixed_sources():
    return np.random.default_rng(0).laplace(size=(100_000, 20)) @ inputs.noise(20, 20)


def pair(name, job, target, data, ours, theirs, figure, holds, measure):
    return against(name, job, target, data, lambda X: ours().fit(X), lambda X: theirs().fit(X), figure, holds, measure)


WORKLOADS = [
    against(
        "pcr-path",
        "10,000 x 1,000 sparse, 10 folds: 200 ranks against a grid of 10",
        10,
        panel,
        lambda data: lowdim.PCR(cv=FOLDS, max_components=200).fit(*data).cv_path_["mse"].iloc[-1],
        grid_search,
        "error at 200",
        close(1e-6),
        repeats=1,
    ),
    against(
        "parallel-analysis",
        "500 x 30, 1,000 permutations",
        3,
        lambda: inputs.low_rank(500, 30, 3),
        our_permutations,
        permutation_loop,
        "first threshold",
        close(0.01),
    ),
    against(
        "bootstrap",
        "500 x 30, 1,000 resamples",
        3,
        lambda: inputs.low_rank(500, 30, 3),
        lambda X: lowdim.bootstrap_pca(X, 3, scale=True, n_resamples=1000).replicates["PC3"].mean(),
        bootstrap_loop,
        "mean share",
        close(0.01),
    ),
    against(
        "mixture",
        "200,000 x 20, 10 full components, same start",
        2,
        lambda: inputs.mixture(200_000, 20, 10),
        mixture_fit(lowdim),
        mixture_fit(sklearn.mixture),
        "log-likelihood",
        no_lower,
    ),
    pair(
        "mixture-default",
        "20,000 rows of P, 10 full components, defaults",
        1,
        lambda: inputs.components()[:20_000].copy(),
        lambda: lowdim.GaussianMixture(10),
        lambda: sklearn.mixture.GaussianMixture(10, random_state=0),
        "log-likelihood",
        no_lower,
        lambda X, model: model.score(X),
    ),
    pair(
        "kernel-pca",
        "10,000 rows of P, RBF, 10 components",
        2,
        lambda: inputs.components()[:10_000].copy(),
        lambda: lowdim.KernelPCA(10, kernel="rbf"),
        lambda: sklearn.decomposition.KernelPCA(10, kernel="rbf", eigen_solver="arpack"),
        "last eigenvalue",
        close(1e-9),
        lambda X, model: model.eigenvalues_[-1],
    ),
    pair(
        "factor-analysis",
        "20,000 x 100, 10 factors",
        1,
        lambda: inputs.low_rank(20_000, 100, 10),
        lambda: lowdim.FactorAnalysis(10),
        lambda: sklearn.decomposition.FactorAnalysis(10),
        "log-likelihood",
        no_lower,
        lambda X, model: model.score(X),
    ),
    pair(
        "ica",
        "100,000 x 20",
        1,
        mixed_sources,
        lowdim.FastICA,
        lambda: sklearn.decomposition.FastICA(random_state=0),
        "kurtosis",
        close(1e-3),
        lambda X, model: (model.transform(X) ** 4).mean(),
    ),
    pair(
        "mds",
        "2,000 rows of P, Manhattan",
        1,
        lambda: inputs.components()[:2000].copy(),
        lambda: lowdim.ClassicalMDS(metric="manhattan"),
        lambda: sklearn.manifold.ClassicalMDS(metric="manhattan"),
        "second eigenvalue",
        close(1e-9),
        lambda X, model: model.eigenvalues_[1],
    ),
    against(
        "random-projection",
        "5,000 x 10,000 to 500, Gaussian",
        1,
        lambda: inputs.noise(5000, 10_000),
        lambda X: lowdim.RandomProjection(500).fit_transform(X),
        lambda X: sklearn.random_projection.GaussianRandomProjection(500, random_state=0).fit_transform(X),
        "variance kept",
        close(0.01),
        lambda X, Y: np.square(Y).sum() / np.square(X).sum(),
    ),
]
