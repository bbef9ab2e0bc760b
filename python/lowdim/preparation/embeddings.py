"""Recognises a matrix of embeddings, whose rows are directions and whose columns mean nothing alone."""

import re

import numpy as np
import pandas as pd

from .._base.arguments import sample_rows

_FEWEST_COLUMNS = 32
_TELLING_STEM = re.compile(r"emb|dim|vec", re.IGNORECASE)


def is_embedding(frame: pd.DataFrame) -> bool:
    """Signed, continuous columns on one scale; and rows of one length, or numbered columns as a model would give."""
    width = frame.shape[1]
    if width < _FEWEST_COLUMNS or any(isinstance(dtype, pd.SparseDtype) or dtype.kind != "f" for dtype in frame.dtypes):
        return False
    cells = frame.iloc[sample_rows(len(frame), 1000, 0)].to_numpy(np.float64, na_value=np.nan)
    cells = cells[np.isfinite(cells).all(axis=1) & cells.any(axis=1)]
    if 2 * len(cells) < min(len(frame), 1000):
        return False
    cells /= np.abs(cells).max()
    narrow, wide = np.quantile(cells.std(axis=0), [0.1, 0.9])
    if not (0.3 < np.mean(cells < 0) < 0.7 and wide < 3 * narrow and len(np.unique(cells[0])) > min(width / 2, 30)):
        return False
    lengths, stems = np.linalg.norm(cells, axis=1), {re.sub(r"\d+$", "", str(name)) for name in frame.columns}
    is_numbered_by_a_model = len(stems) == 1 and (
        _TELLING_STEM.search(stems.pop()) is not None or width == 300 or (width >= 128 and width % 64 == 0)
    )
    return bool(lengths.std() < 0.01 * lengths.mean() or is_numbered_by_a_model)
