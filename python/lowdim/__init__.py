"""Fast, exact clustering and dimension reduction on a C++ core."""

# joblib needs these, and Python refuses to load them once the main thread has ended, when a first use may still come.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import importlib
import sys
from typing import TYPE_CHECKING, Any

# Loaded now, so that threadpoolctl can limit a first call too.
from ._base import thread_limit  # noqa: F401

if TYPE_CHECKING:
    from . import datasets, plot
    from ._base.configuration import VERSION as __version__
    from ._base.configuration import show_config
    from ._base.messages import Notice
    from .checks.findings import check
    from .checks.sensitivity import sensitivity
    from .cluster import (
        HDBSCAN,
        AgglomerativeClustering,
        GaussianMixture,
        KMeans,
        Leiden,
        MiniBatchKMeans,
        describe_clusters,
        kmeans_plusplus,
        kmeans_steps,
        silhouette_samples,
        silhouette_score,
    )
    from .correlation import polychoric
    from .decomposition import (
        FAMD,
        PCA,
        FactorAnalysis,
        FastICA,
        KernelPCA,
        RandomProjection,
        TruncatedSVD,
        truncated_svd,
    )
    from .forecasting import forecast
    from .geometry import (
        distance_concentration,
        distance_distortion,
        jl_min_dim,
        pairwise_distances,
        pdist,
    )
    from .io import Table, read_fredmd, read_table, read_triplets
    from .manifold import TSNE, UMAP, ClassicalMDS, continuity, embedding_quality, trustworthiness
    from .neighbors import KNeighborsTransformer, NearestNeighbors, NeighborGraph, intrinsic_dimension, knn_graph
    from .persistence import load, save
    from .preparation import Preparation, impute
    from .questionnaires import reliability, sampling_adequacy
    from .regression import PCR, PLS, compare_regressions
    from .reporting.report import report
    from .selection import bootstrap_pca, choose_k, choose_mixture, choose_rank, cluster_stability

__all__ = [
    "FAMD",
    "HDBSCAN",
    "PCA",
    "PCR",
    "PLS",
    "TSNE",
    "UMAP",
    "AgglomerativeClustering",
    "ClassicalMDS",
    "FactorAnalysis",
    "FastICA",
    "GaussianMixture",
    "KMeans",
    "KNeighborsTransformer",
    "KernelPCA",
    "Leiden",
    "MiniBatchKMeans",
    "NearestNeighbors",
    "NeighborGraph",
    "Notice",
    "Preparation",
    "RandomProjection",
    "Table",
    "TruncatedSVD",
    "__version__",
    "bootstrap_pca",
    "check",
    "choose_k",
    "choose_mixture",
    "choose_rank",
    "cluster_stability",
    "compare_regressions",
    "continuity",
    "datasets",
    "describe_clusters",
    "distance_concentration",
    "distance_distortion",
    "embedding_quality",
    "forecast",
    "impute",
    "intrinsic_dimension",
    "jl_min_dim",
    "kmeans_plusplus",
    "kmeans_steps",
    "knn_graph",
    "load",
    "pairwise_distances",
    "pdist",
    "plot",
    "polychoric",
    "read_fredmd",
    "read_table",
    "read_triplets",
    "reliability",
    "report",
    "sampling_adequacy",
    "save",
    "sensitivity",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "truncated_svd",
    "trustworthiness",
]

# SciPy, pandas and scikit-learn take over a second to import, so each name is loaded on its first use.
_HOMES = {
    "_base.configuration": "show_config",
    "_base.messages": "Notice",
    "checks": "check sensitivity",
    "cluster": "HDBSCAN AgglomerativeClustering GaussianMixture KMeans Leiden MiniBatchKMeans "
    "describe_clusters kmeans_plusplus kmeans_steps silhouette_samples silhouette_score",
    "correlation": "polychoric",
    "decomposition": "FAMD PCA FactorAnalysis FastICA KernelPCA RandomProjection TruncatedSVD truncated_svd",
    "forecasting": "forecast",
    "geometry": "distance_concentration distance_distortion jl_min_dim pairwise_distances pdist",
    "io": "Table read_fredmd read_table read_triplets",
    "manifold": "TSNE UMAP ClassicalMDS continuity embedding_quality trustworthiness",
    "neighbors": "KNeighborsTransformer NearestNeighbors NeighborGraph intrinsic_dimension knn_graph",
    "persistence": "load save",
    "preparation": "Preparation impute",
    "questionnaires": "reliability sampling_adequacy",
    "regression": "PCR PLS compare_regressions",
    "reporting": "report",
    "selection": "bootstrap_pca choose_k choose_mixture choose_rank cluster_stability",
}

# What serves for a class of scikit-learn's that has no namesake here.
_RELATIVES = {
    "DBSCAN": "HDBSCAN, whose dbscan_clustering gives the clusters at one distance",
    "GaussianRandomProjection": "RandomProjection(kind='gaussian')",
    "IncrementalPCA": "PCA, which has partial_fit",
    "MDS": "ClassicalMDS",
    "OPTICS": "HDBSCAN",
    "PLSRegression": "PLS",
    "SparseRandomProjection": "RandomProjection(kind='sparse')",
    "SpectralClustering": "Leiden",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        found: Any = importlib.import_module("importlib.metadata").version(__name__)
    elif home := next((home for home, names in _HOMES.items() if name in names.split()), None):
        found = getattr(importlib.import_module(f".{home}", __name__), name)
    elif name in ("datasets", "plot", *_HOMES):
        found = importlib.import_module(f".{name}", __name__)
    elif name in _RELATIVES:
        # An import statement drops the words of an AttributeError, and `hasattr` needs one.
        error = ImportError if sys._getframe(1).f_code.co_name == "_handle_fromlist" else AttributeError
        raise error(f"lowdim has no {name}. Keep scikit-learn's, or use lowdim.{_RELATIVES[name]}.")
    else:
        raise AttributeError(f"module 'lowdim' has no attribute {name!r}")
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return __all__
