"""PCA rows. Each side returns its singular values."""

import numpy as np
import sklearn.decomposition
import sklearn.preprocessing
from scipy.sparse.linalg import LinearOperator, svds

import lowdim

from .. import inputs
from ..r import in_r
from ..workload import OURS, Workload

SKLEARN = "scikit-learn"


def with_scores(model, X):
    model.fit_transform(X)
    return {"values": model.singular_values_}


def dense_error(X, result, scale=False):
    centred = X - X.mean(axis=0, dtype=np.float64)
    if scale:
        exact = np.linalg.svd(centred / centred.std(axis=0, ddof=1), compute_uv=False)
    else:
        exact = np.sqrt(np.linalg.eigvalsh(centred.T @ centred if len(X) > X.shape[1] else centred @ centred.T)[:0:-1])
    return {"error": float(np.abs(result["values"] / exact[: len(result["values"])] - 1).max())}


def sklearn_standardized(X):
    values = with_scores(
        sklearn.decomposition.PCA(svd_solver="covariance_eigh"), sklearn.preprocessing.StandardScaler().fit_transform(X)
    )
    return {"values": values["values"] * np.sqrt(1 - 1 / len(X))}


def r_irlba(X):
    seconds, values = in_r(X, "irlba(x, 20, center = colMeans(x))$d", "irlba")
    return {"seconds": seconds, "values": values}


def propack(X):
    mean = X.mean(axis=0)
    centred = LinearOperator(
        X.shape,
        matvec=lambda v: X @ v.ravel() - mean @ v.ravel(),
        rmatvec=lambda u: X.T @ u.ravel() - mean * u.sum(),
        dtype=X.dtype,
    )
    return {"values": np.sort(svds(centred, 50, solver="propack", rng=0)[1])[::-1]}


def within(tolerance):
    return lambda figures: figures[OURS]["error"] <= tolerance


WORKLOADS = [
    Workload(
        "pca-tall",
        "F, top 50, with scores",
        1.2,
        inputs.fashion,
        {
            OURS: lambda X: with_scores(lowdim.PCA(50), X),
            SKLEARN: lambda X: with_scores(sklearn.decomposition.PCA(50, svd_solver="covariance_eigh"), X),
        },
        dense_error,
        within(1e-6),
        compute_bound=True,
        repeats=5,
    ),
    Workload(
        "pca-full",
        "10,000 x 1,000, standardized, all components",
        1.2,
        lambda: inputs.low_rank(10_000, 1000, 100),
        {OURS: lambda X: with_scores(lowdim.PCA(scale=True), X), SKLEARN: sklearn_standardized},
        lambda X, result: dense_error(X, result, scale=True),
        within(1e-10),
        compute_bound=True,
        repeats=5,
    ),
    Workload(
        "pca-wide",
        "2,000 x 20,000, top 20",
        2,
        lambda: inputs.low_rank(2000, 20_000, 100),
        {
            OURS: lambda X: with_scores(lowdim.PCA(20), X),
            "R irlba": r_irlba,
            SKLEARN: lambda X: with_scores(sklearn.decomposition.PCA(20, svd_solver="arpack", random_state=0), X),
        },
        dense_error,
        within(1e-8),
        compute_bound=True,
    ),
    Workload(
        "pca-sparse",
        "100,000 x 20,000 at 1%, centred, top 50",
        3,
        inputs.planted_sparse,
        {
            OURS: lambda X: with_scores(lowdim.PCA(50), X),
            "SciPy PROPACK": propack,
            SKLEARN: lambda X: with_scores(sklearn.decomposition.PCA(50, svd_solver="arpack", random_state=0), X),
        },
        lambda X, result: {"first": result["values"][0], "last": result["values"][-1], "sum": result["values"].sum()},
        lambda figures: all(
            abs(value / figures["SciPy PROPACK"][name] - 1) < 1e-8 for name, value in figures[OURS].items()
        ),
        references=(SKLEARN,),
        compute_bound=True,
    ),
]
