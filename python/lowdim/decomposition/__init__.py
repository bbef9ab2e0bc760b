"""Linear and kernel decompositions."""

from .factor import FactorAnalysis
from .famd import FAMD
from .ica import FastICA
from .kernel_pca import KernelPCA
from .pca import PCA
from .random_projection import RandomProjection
from .truncated import TruncatedSVD, truncated_svd

__all__ = ["FAMD", "PCA", "FactorAnalysis", "FastICA", "KernelPCA", "RandomProjection", "TruncatedSVD", "truncated_svd"]
