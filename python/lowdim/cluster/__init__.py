"""Clustering estimators."""

from .agglomerative import AgglomerativeClustering
from .description import describe_clusters
from .hdbscan import HDBSCAN
from .kmeans import KMeans
from .leiden import Leiden
from .minibatch import MiniBatchKMeans
from .mixture import GaussianMixture
from .silhouette import silhouette_samples, silhouette_score
from .steps import kmeans_plusplus, kmeans_steps

__all__ = [
    "HDBSCAN",
    "AgglomerativeClustering",
    "GaussianMixture",
    "KMeans",
    "Leiden",
    "MiniBatchKMeans",
    "describe_clusters",
    "kmeans_plusplus",
    "kmeans_steps",
    "silhouette_samples",
    "silhouette_score",
]
