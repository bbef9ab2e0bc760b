"""How distances behave in many dimensions, and how few would keep them."""

import math

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Floats, MatrixLike, align_rows, as_data
from .._base.memory import require_memory
from .._base.running import running
from .._native import core
from .metrics import read_metric
from .space import Space, read_rows

MOST_PAIRED_ROWS = 5000


def pair_distances(X: MatrixLike, metric: str, sample_size: int, seed: int, n_jobs: int | None) -> tuple[Floats, int]:
    """All distances among at most `sample_size` rows, in float64, and how many rows that was."""
    metric = read_metric(metric)
    data = read_rows(X, metric, min_rows=3)
    rows = arguments.sample_rows(data.shape[0], arguments.integer("sample_size", sample_size, 3, 20_000), seed)
    require_memory(12 * len(rows) ** 2, f"Measuring all pairs of {len(rows):,} rows", "Lower sample_size.")
    with running(n_jobs) as run:
        distances = core.condensed_distances(
            run, Space(run, data, metric).subspace(run, rows).pairs(run), False
        ).ravel()
    if not distances.any():
        raise ValueError("All rows are the same, so every distance is zero.")
    return distances, len(rows)


def distance_concentration(
    X: MatrixLike,
    *,
    metric: str = "euclidean",
    sample_size: int = MOST_PAIRED_ROWS,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> pd.Series:
    """Measure how alike the distances are. In many dimensions, near and far lose their meaning.

    Returns
    -------
    Series
        The distances' `mean` and `sd`; `relative_spread`, their ratio; `contrast`, the largest over the
        smallest that is not zero, less 1; and `rows`, the size of the sample whose pairs were measured.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.distance_concentration([[0], [1], [3]]).tolist()
    [2.0, 1.0, 0.5, 2.0, 3.0]
    """
    distances, rows = pair_distances(X, metric, sample_size, arguments.seed(random_state), n_jobs)
    mean = distances.mean()
    spread = (distances / mean).std(ddof=1)
    contrast = distances.max() / distances[distances > 0].min() - 1
    return pd.Series({"mean": mean, "sd": spread * mean, "relative_spread": spread, "contrast": contrast, "rows": rows})


def distance_distortion(
    X: MatrixLike,
    Y: MatrixLike,
    *,
    sample_size: int = MOST_PAIRED_ROWS,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> pd.Series:
    """Measure how a map `Y` of the rows of `X` changes their squared Euclidean distances.

    Returns
    -------
    Series
        `max_distortion`, the largest |ratio - 1|, which is the eps of Johnson and Lindenstrauss; the mean,
        smallest and largest ratio; and `rows`, the size of the sample. Pairs of copies are left out.

    Examples
    --------
    >>> import lowdim
    >>> float(lowdim.distance_distortion([[0], [1], [3]], [[0], [2], [6]])["max_distortion"])
    3.0
    """
    first, seed = as_data(X), arguments.seed(random_state)
    second = as_data(align_rows(Y, first.index, "Y"), "Y")
    if first.shape[0] != second.shape[0]:
        raise ValueError(f"X has {first.shape[0]} rows, but Y has {second.shape[0]}.")
    (before, rows), (after, _) = (
        pair_distances(data, "euclidean", sample_size, seed, n_jobs) for data in (first, second)
    )
    ratios = np.square(after[before > 0] / before[before > 0])
    figures = {"mean_ratio": ratios.mean(), "min_ratio": ratios.min(), "max_ratio": ratios.max(), "rows": rows}
    return pd.Series({"max_distortion": np.abs(ratios - 1).max(), **figures})


def jl_min_dim(n_samples: int, eps: float = 0.1) -> int:
    """Give the dimension in which some projection keeps all squared distances within a factor 1 +- `eps`.

    It is 4 ln n / (eps^2 / 2 - eps^3 / 3), rounded up (Dasgupta and Gupta, 2003). One random projection
    can exceed `eps` for a few pairs: `distance_distortion` measures it.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.jl_min_dim(500, 0.5)
    299
    """
    eps = arguments.number("eps", eps, 0, 1, strict=True)
    return max(
        math.ceil(4 * math.log(arguments.integer("n_samples", n_samples, 1, 2**63)) / (eps**2 / 2 - eps**3 / 3)), 1
    )
