"""What is reported around a factor analysis of items."""

from .adequacy import sampling_adequacy
from .scales import reliability

__all__ = ["reliability", "sampling_adequacy"]
