"""Maps of high-dimensional rows, and measures of how faithful they are."""

from .mds import ClassicalMDS
from .quality import continuity, embedding_quality, trustworthiness
from .tsne import TSNE
from .umap import UMAP

__all__ = ["TSNE", "UMAP", "ClassicalMDS", "continuity", "embedding_quality", "trustworthiness"]
