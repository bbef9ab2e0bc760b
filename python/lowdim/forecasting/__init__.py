"""Forecasts from the factors of a panel of series."""

from .evaluation import forecast

__all__ = ["forecast"]
