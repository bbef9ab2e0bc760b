"""Matrices of correlations: Pearson's or polychoric, from weighted rows with gaps, or as they were published."""

from .matrix import polychoric

__all__ = ["polychoric"]
