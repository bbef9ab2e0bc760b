"""Distances, and what they say about a cloud of points."""

from .dimension import distance_concentration, distance_distortion, jl_min_dim
from .distances import pairwise_distances, pdist

__all__ = [
    "distance_concentration",
    "distance_distortion",
    "jl_min_dim",
    "pairwise_distances",
    "pdist",
]
