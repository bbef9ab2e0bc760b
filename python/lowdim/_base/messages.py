"""How the library speaks to its user."""

import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

_PACKAGE = str(Path(__file__).parents[1])
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


class Notice(UserWarning):
    """Something was adapted to the data, or a result needs care.

    Examples
    --------
    >>> import warnings, lowdim
    >>> with warnings.catch_warnings(action="ignore", category=lowdim.Notice):
    ...     model = lowdim.KMeans(3).fit([[0.0], [0.0], [1.0]])
    """


def notify(message: str, category: type[Warning] = Notice) -> None:
    """Warn at the first caller outside the library."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(items: Iterable[Any], most: int = 5) -> str:
    """Join items as in "a, b, c and 4 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def without_controls(text: str) -> str:
    """Without the invisible characters that reverse the text after them, or that no page can hold."""
    return _CONTROLS.sub("", text)


def name_text(name: Any) -> str:
    """The name of a row or a column as text. A date loses its time of day."""
    return f"{name:%Y-%m-%d}" if isinstance(name, pd.Timestamp) else without_controls(str(name))
