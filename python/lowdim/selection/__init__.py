"""How many clusters, how many components, and how sure."""

from .bootstrap import bootstrap_pca
from .clusters import choose_k
from .mixtures import choose_mixture
from .rank import choose_rank
from .stability import cluster_stability

__all__ = ["bootstrap_pca", "choose_k", "choose_mixture", "choose_rank", "cluster_stability"]
