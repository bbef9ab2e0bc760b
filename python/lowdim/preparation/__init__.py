"""From a table to a matrix: logs, scaling, categories and imputation."""

from .completion import impute
from .transformer import Preparation

__all__ = ["Preparation", "impute"]
