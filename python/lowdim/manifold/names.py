"""Recognizes the coordinates of a UMAP or t-SNE map by their column names."""

import re
from collections.abc import Iterable
from typing import Any

MAP_MESSAGE = (
    "The columns are a UMAP or t-SNE map, which opens gaps of its own, so its gaps are no evidence of clusters. "
    "Test the rows that were mapped."
)
_AXIS_NAME = re.compile(r"(x_)?(umap|t[-_ ]?sne|densmap)[-_. ]?(\d+|[xyz])", re.IGNORECASE)


def is_map(column_names: Iterable[Any] | None) -> bool:
    return column_names is not None and all(_AXIS_NAME.fullmatch(str(name)) for name in column_names)
