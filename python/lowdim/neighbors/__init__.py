"""Nearest neighbours."""

from .dimension import intrinsic_dimension
from .estimators import KNeighborsTransformer, NearestNeighbors
from .graph import NeighborGraph, knn_graph

__all__ = ["KNeighborsTransformer", "NearestNeighbors", "NeighborGraph", "intrinsic_dimension", "knn_graph"]
