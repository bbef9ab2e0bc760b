"""Valleys along a line."""

from typing import NamedTuple

import numpy as np

from ..._base.data import Floats
from ..._native import core

_BINS = 32


class Dip(NamedTuple):
    surprise: float
    """Twice the log-likelihood ratio against equal densities, less what trying every place would give by chance."""
    depth: float
    """The valley's density as a share of the lower peak's."""
    middle: float


NO_DIP = Dip(-np.inf, 1.0, 0.0)


def dip(values: Floats, boundary: float, worth: float, n_rows: int) -> Dip:
    """The clearest valley between the peaks on either side of `boundary`. Each value counts as `worth` of a row."""
    return Dip(*core.dip(np.sort(values), boundary, worth, n_rows))


def scan(lines: Floats) -> tuple[Floats, Floats]:
    """A quick look along each column: the z of its clearest valley, and where that is."""
    strays = min(len(lines) // 50, 4)
    low, high = np.partition(lines, [strays, -1 - strays], axis=0)[[strays, -1 - strays]]
    width = np.maximum(high - low, 1e-300) / _BINS
    bins = np.clip((lines - low) / width, 0, _BINS - 1).astype(np.intp) + _BINS * np.arange(lines.shape[1])
    counts = np.bincount(bins.ravel(), minlength=_BINS * lines.shape[1]).reshape(-1, _BINS)
    totals = np.cumsum(np.pad(counts, ((0, 0), (1, 0))), axis=1)
    depths, places = [], []
    for span in (1, 2, 4, 7):
        roots = np.sqrt(totals[:, span:] - totals[:, :-span] + 3 / 8)
        peaks = np.minimum(np.maximum.accumulate(roots, axis=1), np.maximum.accumulate(roots[:, ::-1], axis=1)[:, ::-1])
        depths.append(np.sqrt(2) * (peaks - roots))
        places.append(np.arange(roots.shape[1]) + span / 2)
    joined = np.hstack(depths)
    return joined.max(axis=1), low + width * np.concatenate(places)[joined.argmax(axis=1)]
