"""Checks that catch false structure."""

from .findings import check
from .sensitivity import sensitivity

__all__ = ["check", "sensitivity"]
