"""From files to tables."""

from .fredmd import read_fredmd
from .reader import read_table
from .table import Table
from .triplets import read_triplets

__all__ = ["Table", "read_fredmd", "read_table", "read_triplets"]
