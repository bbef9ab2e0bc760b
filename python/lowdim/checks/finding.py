"""The result of one check."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Finding:
    name: str
    status: str
    """One of "pass", "warning" and "not run"."""
    message: str
    """Never names a row."""
    rows: tuple[Any, ...] = ()
    """The rows behind a warning, if a few are."""
    basis: int | None = None
    """How many rows the figures in `message` rest on, where that is not all of them."""
    gist: str = ""
    """The message without its figures, where they could tell of a few values."""
    table: pd.DataFrame | None = field(default=None, compare=False, repr=False)
    """The details, where there are any."""


def verdict(name: str, failed: Any, warning: str, reassurance: str) -> Finding:
    return Finding(name, "warning", warning) if failed else Finding(name, "pass", reassurance)
