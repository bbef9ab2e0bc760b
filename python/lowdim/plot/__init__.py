"""Figures from fitted models and their tables. Each returns its Matplotlib axes or Plotly figure.

Examples
--------
>>> import lowdim
>>> X = lowdim.datasets.make_twins()
>>> lowdim.plot.scores(lowdim.PCA().fit(X), X).get_xlabel()
'PC1 (97...%)'
"""

from .clusters import clusters, k_evidence, silhouettes, steps
from .columns import correlations
from .components import biplot, bootstrap, cumulative_share, cv_curve, loadings, scores, scree
from .geometry import concentration_curve, distances, embedding
from .interactive import concentration_surface, hover_map, scores_3d
from .mixtures import bic, ellipses, mixture
from .projections import principal_line, principal_plane
from .series import factor, forecasts, r_squared
from .trees import dendrogram, heat_map, markers

__all__ = [
    "bic",
    "biplot",
    "bootstrap",
    "clusters",
    "concentration_curve",
    "concentration_surface",
    "correlations",
    "cumulative_share",
    "cv_curve",
    "dendrogram",
    "distances",
    "ellipses",
    "embedding",
    "factor",
    "forecasts",
    "heat_map",
    "hover_map",
    "k_evidence",
    "loadings",
    "markers",
    "mixture",
    "principal_line",
    "principal_plane",
    "r_squared",
    "scores",
    "scores_3d",
    "scree",
    "silhouettes",
    "steps",
]
