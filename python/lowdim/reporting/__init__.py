"""From a table to one page that says what can be trusted."""

from .report import report

__all__ = ["report"]
