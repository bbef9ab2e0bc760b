"""Regression on components."""

from .comparison import compare_regressions
from .estimators import PCR, PLS

__all__ = ["PCR", "PLS", "compare_regressions"]
