"""A model in every state that a file can hold, and everything that a user can ask of one.

`python -m saved_models FOLDER` writes the fixtures that a folder lacks, with a further file of answers. Existing
ones are never rewritten.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import model_selection as splitters
from sklearn.base import is_regressor

import lowdim
from contract import ESTIMATORS, LABELLERS, fitted
from support import lehmer_table

FIRST_ESTIMATORS = [name for name in ESTIMATORS if name not in ("FAMD", "Preparation", *LABELLERS)]
"""Those that format version 1 could hold."""
ROWS, NEW_ROWS = lehmer_table(40, 6, 3, 1), lehmer_table(40, 6, 3, 1)[:4] + lehmer_table(4, 6, 1, 2) / 10
OUTCOME, GROUPS = ROWS @ np.arange(6) + np.cos(np.arange(40)), np.arange(40) % 4


def with_gaps(X):
    return np.where(np.arange(X.size).reshape(X.shape) % 11 == 3, np.nan, X)


def named(X, index=None):
    return pd.DataFrame(X, [f"é{row}" for row in range(len(X))] if index is None else index, list("abcdef"))


def mixed(X):
    frame = named(with_gaps(X))
    return frame.assign(a=np.exp(frame["a"]), e=frame["e"].gt(1).map({True: "x", False: "é"}), f=frame["f"] > 1)


def by_blocks(X):
    import dask.array

    return dask.array.from_array(X, (15, -1))


FORMS = {
    "array": np.array,
    "float32": np.float32,
    "frame": named,
    "gaps": with_gaps,
    "mixed": mixed,
    "sparse": lambda X: sparse.csr_array(X * (X > 0.6)),
    "distances": lambda X: cdist(X, ROWS),
    "graph": lambda X: sparse.csr_array(cdist(X, ROWS) * (cdist(X, ROWS).argsort().argsort() < 32)),
    "kernel": lambda X: np.exp(-cdist(X, ROWS, "sqeuclidean")),
}
INDEXES = {
    "dates": pd.date_range("2000", periods=40, tz="Europe/Oslo", name="day"),
    "periods": pd.period_range("2000", periods=40, freq="M"),
    "levels": pd.MultiIndex.from_product([list("xy"), range(20)], names=["site", "visit"]),
    "range": pd.RangeIndex(5, 85, 2),
    "days": pd.Index(pd.date_range("2000", periods=40).date),
}


def in_batches(model, X):
    return model.partial_fit(X[:25]).partial_fit(X[25:])


def annotated(model):
    model.source, model.waves_ = "survey", np.array([2019, 2021])
    return model


def with_fewer_centres(model):
    model.cluster_centers_ = model.cluster_centers_[:2]
    return model


def regression(cv, **given):
    return lambda X: lowdim.PCR(cv=cv, max_components=3).fit(X, OUTCOME, **given)


def cases():
    """Name: the form of the table, and how to fit it."""
    tsne, umap = {"perplexity": 5, "max_iter": 300}, {"n_neighbors": 8, "n_epochs": 80}
    precomputed = {"metric": "precomputed"}
    found = {name: ("array", lambda X, name=name: fitted(name, X)) for name in ESTIMATORS}
    found |= {
        "KMeans-named": ("frame", lowdim.KMeans(3, scale=True, init=named(ROWS)[:3]).fit),
        "KMeans-cosine": ("sparse", lowdim.KMeans(3, metric="cosine", random_state=np.random.default_rng(0)).fit),
        "KMeans-imputing": ("gaps", lowdim.KMeans(3, missing="impute").fit),
        "KMeans-weighted": ("float32", lambda X: lowdim.KMeans(3).fit(X, sample_weight=GROUPS)),
        "KMeans-dask": ("array", lambda X: lowdim.KMeans(3, algorithm="lloyd").fit(by_blocks(X))),
        "KMeans-edited": ("array", lambda X: with_fewer_centres(lowdim.KMeans(3).fit(X))),
        "MiniBatchKMeans-streaming": ("frame", lambda X: in_batches(lowdim.MiniBatchKMeans(3), X)),
        "MiniBatchKMeans-unlabelled": ("sparse", lowdim.MiniBatchKMeans(3, compute_labels=False).fit),
        "GaussianMixture-given": ("frame", lowdim.GaussianMixture(2, means_init=ROWS[:2], weights_init=[0.5] * 2).fit),
        "PCA-named": ("frame", lambda X: lowdim.PCA(3, scale=True, whiten=True).fit(X).orient(PC2="b")),
        "PCA-constant": ("array", lambda X: lowdim.PCA(2, scale=True).fit(X * [1, 1, 1, 1, 1, 0])),
        "PCA-imputing": ("gaps", lowdim.PCA(2, missing="impute", scale=True).fit),
        "PCA-streaming": ("frame", lambda X: in_batches(lowdim.PCA(2), X)),
        "PCA-dask": ("array", lambda X: lowdim.PCA(0.9).fit(by_blocks(X))),
        "PCA-sparse": ("sparse", lowdim.PCA(2, center=False).fit),
        "PCA-float32": ("float32", lowdim.PCA().fit),
        "PCA-annotated": ("frame", lambda X: annotated(lowdim.PCA(2).set_output(transform="pandas").fit(X))),
        "Preparation-mixed": ("mixed", lowdim.Preparation(log=["a"], random_state=3).fit),
        "Preparation-sparse": ("sparse", lowdim.Preparation(missing="error").fit),
        "FAMD-mixed": ("mixed", lambda X: lowdim.FAMD(3, missing="impute").fit(X, sample_weight=GROUPS + 1)),
        "TruncatedSVD-sparse": ("sparse", lowdim.TruncatedSVD(2).fit),
        "FactorAnalysis-oblique": ("frame", lowdim.FactorAnalysis(2, rotation="oblimin", scores="bartlett").fit),
        "FactorAnalysis-polychoric": (
            "gaps",
            lowdim.FactorAnalysis(2, rotation="oblimin", correlation="polychoric", missing="pairwise").fit,
        ),
        "FactorAnalysis-precomputed": (
            "array",
            lambda X: lowdim.FactorAnalysis(1, correlation="precomputed", n_samples=40).fit(np.corrcoef(X.T)),
        ),
        "FactorAnalysis-singular": ("array", lambda X: lowdim.FactorAnalysis(1).fit(X[:5])),
        "FastICA-whole": ("frame", lowdim.FastICA().fit),
        "KernelPCA-invertible": ("frame", lowdim.KernelPCA(2, kernel="rbf", fit_inverse_transform=True).fit),
        "KernelPCA-landmarks": ("array", lowdim.KernelPCA(2, kernel="poly", n_landmarks=15).fit),
        "KernelPCA-precomputed": ("kernel", lowdim.KernelPCA(2, kernel="precomputed").fit),
        "KernelPCA-refitted": (
            "array",
            lambda X: lowdim.KernelPCA(3, n_landmarks=9).fit(X).set_params(n_components=2, n_landmarks=None).fit(X),
        ),
        "RandomProjection-sparse": ("sparse", lowdim.RandomProjection(3, kind="sparse").fit),
        "ClassicalMDS-manhattan": ("frame", lowdim.ClassicalMDS(metric="manhattan").fit),
        "ClassicalMDS-precomputed": ("distances", lowdim.ClassicalMDS(**precomputed).fit),
        "ClassicalMDS-refitted": (
            "array",
            lambda X: lowdim.ClassicalMDS(metric="cosine").fit(X[:30]).set_params(metric="euclidean").fit(X),
        ),
        "TSNE-named": ("frame", lambda X: lowdim.TSNE(3, **tsne).fit(pd.concat([X, X[:3]]))),
        "TSNE-precomputed": ("distances", lowdim.TSNE(**tsne, **precomputed).fit),
        "TSNE-graph": ("graph", lowdim.TSNE(**tsne, **precomputed).fit),
        "UMAP-sparse": ("sparse", lowdim.UMAP(**umap, metric="cosine").fit),
        "UMAP-precomputed": ("distances", lowdim.UMAP(**umap, **precomputed).fit),
        "UMAP-tuned": ("float32", lowdim.UMAP(**umap, init=ROWS[:, :2], negative_sample_rate=10).fit),
        "NearestNeighbors-sparse": ("sparse", lowdim.NearestNeighbors(3, p=np.inf, radius=0.7).fit),
        "NearestNeighbors-precomputed": ("distances", lowdim.NearestNeighbors(3, **precomputed).fit),
        "NearestNeighbors-recall": ("float32", lowdim.NearestNeighbors(3, metric="inner_product", recall=0.9).fit),
        "KNeighborsTransformer-graph": ("graph", lowdim.KNeighborsTransformer(3, **precomputed).fit),
        "UMAP-supervised": ("frame", lambda X: lowdim.UMAP(**umap).fit(pd.concat([X, X[:3]]), np.arange(43) % 4 - 1)),
        "HDBSCAN-centres": ("frame", lowdim.HDBSCAN(4, 2, alpha=1.5, store_centers="both").fit),
        "HDBSCAN-sparse": ("sparse", lowdim.HDBSCAN(3, metric="cosine").fit),
        "HDBSCAN-precomputed": ("distances", lowdim.HDBSCAN(**precomputed).fit),
        "AgglomerativeClustering-gower": (
            "mixed",
            lowdim.AgglomerativeClustering(None, metric="gower", linkage="average", distance_threshold=0.3).fit,
        ),
        "Leiden-adjacency": ("graph", lowdim.Leiden(**precomputed).fit),
        "NearestNeighbors-mahalanobis": ("array", lowdim.NearestNeighbors(3, metric="mahalanobis").fit),
        "HDBSCAN-minkowski": ("array", lowdim.HDBSCAN(4, metric="minkowski", metric_params={"p": 3}).fit),
        "ClassicalMDS-seuclidean": ("array", lowdim.ClassicalMDS(metric="seuclidean").fit),
        "UMAP-densmap": ("array", lowdim.UMAP(**umap, densmap=True, metric="seuclidean", local_connectivity=2).fit),
        "FastICA-deflation": ("array", lowdim.FastICA(2, algorithm="deflation").fit),
        "GaussianMixture-warm": ("array", lambda X: lowdim.GaussianMixture(2, warm_start=True).fit(X).fit(X)),
        "PLS-transforming": ("array", lambda X: lowdim.PLS(3).fit(X, OUTCOME)),
        "PLS-fixed": ("frame", lambda X: lowdim.PLS(2).fit(X, OUTCOME)),
        "PCR-folds": ("sparse", regression([(np.arange(30), np.arange(30, 40)), (GROUPS > 0, GROUPS == 0)])),
        "PCR-KFold": ("array", regression(splitters.KFold(3, shuffle=True, random_state=4))),
        "PCR-GroupKFold": ("array", regression(splitters.GroupKFold(2), groups=GROUPS)),
        "PCR-TimeSeriesSplit": ("array", regression(splitters.TimeSeriesSplit(3, gap=1))),
        "PCR-ShuffleSplit": ("array", regression(splitters.ShuffleSplit(3, test_size=0.3, random_state=1))),
        "PCR-PredefinedSplit": ("array", regression(splitters.PredefinedSplit(GROUPS - 1))),
        "PCR-LeaveOneOut": ("array", regression(splitters.LeaveOneOut())),
        "PCR-LeaveOneGroupOut": ("array", regression(splitters.LeaveOneGroupOut(), groups=GROUPS)),
    }
    for kind in ("tied", "diag", "spherical"):
        found[f"GaussianMixture-{kind}"] = ("array", lowdim.GaussianMixture(3, covariance_type=kind).fit)
    for kind, index in INDEXES.items():
        found[f"KMeans-{kind}"] = ("frame", lambda X, index=index: lowdim.KMeans(3).fit(X.set_axis(index)))
    return found


def plain(value):
    """As JSON holds it. Tables keep their names, and arrays their type."""
    if hasattr(value, "__dask_graph__") or isinstance(value, np.random.Generator):
        return None
    if isinstance(value, pd.DataFrame | pd.Series):
        return {"axes": [[axis.names, list(map(repr, axis))] for axis in value.axes], "cells": plain(value.to_numpy())}
    if sparse.issparse(value):
        return plain(value.toarray())
    if isinstance(value, np.ndarray):
        return {value.dtype.name: plain(value.tolist())}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "get_n_splits"):
        return [type(value).__name__, [test.tolist() for _, test in value.split(ROWS, groups=GROUPS)]]
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, int | float | str) else str(value)


def questions(model, form):
    """Everything that can be asked of the model, by name. Those that change it come last."""
    X, fitted_rows = FORMS[form](NEW_ROWS), FORMS[form](ROWS)
    attributes = [name for name in object.__dir__(model) if name.endswith("_") and not name.startswith("_")]
    asked = {name: lambda name=name: getattr(model, name) for name in [*attributes, "source"]}
    asked |= {f"argument {name}": lambda value=value: value for name, value in model.get_params().items()}
    for name in ("summary", "members", "profile", "distinctions", "get_feature_names_out", "get_covariance", "sample"):
        asked[name] = lambda name=name: getattr(model, name)()
    for name in ("transform", "predict", "predict_proba", "score_samples", "bic", "kneighbors", "radius_neighbors"):
        asked[name] = lambda name=name: getattr(model, name)(X)
    asked["score"] = lambda: model.score(X, OUTCOME[:4] if is_regressor(model) else None)
    asked["inverse_transform"] = lambda: model.inverse_transform(model.transform(X))
    asked["own neighbours"] = lambda: model.kneighbors()
    if hasattr(model, "embedding_"):
        asked["own places"] = lambda: model.transform(fitted_rows)
    asked["partial_fit"] = lambda: model.partial_fit(X).transform(X)
    return asked


def answers(model, form):
    """Of the questions that the model answers."""
    found = {}
    for name, ask in questions(model, form).items():
        try:
            found[name] = plain(ask())
        except AttributeError, ValueError, TypeError:
            continue
    return found


def assert_same_answers(found, expected, where=""):
    """Numbers may differ by the rounding of another instruction set. Maps are laid out in float32."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for key in expected:
            assert_same_answers(found[key], expected[key], f"{where}/{key}")
    elif isinstance(expected, list):
        for item, expected_item in zip(found, expected, strict=True):
            assert_same_answers(item, expected_item, where)
    elif isinstance(expected, float):
        single = any(word in where for word in ("TSNE", "UMAP", "float32"))
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-5 if single else 1e-9, nan_ok=True), where
    else:
        assert found == expected, where


def write_fixtures(folder):
    expected = {}
    for name, (form, fit) in cases().items():
        if not (path := folder / f"{name}.lowdim").exists():
            lowdim.save(fit(FORMS[form](ROWS)), path)
            expected[name] = {"form": form, "answers": answers(lowdim.load(path), form)}
    earlier = len(list(folder.glob("answers*.json")))
    with (folder / (f"answers-{earlier + 1}.json" if earlier else "answers.json")).open("x") as stream:
        json.dump(expected, stream, separators=(",", ":"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_fixtures(Path(sys.argv[1]))
