"""The metrics' names, and the parameters that some of them take."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._base import arguments
from .._base.blas import serial_blas
from .._base.data import Data, Floats, as_array, as_data
from .._base.memory import require_memory
from .._native import core

type MetricParams = dict[str, Any]

_ALIASES = {
    **dict.fromkeys(["l2", "minkowski"], "euclidean"),
    **dict.fromkeys(["l1", "cityblock", "taxicab"], "manhattan"),
    **dict.fromkeys(["linf", "linfty", "linfinity", "infinity"], "chebyshev"),
    "standardised_euclidean": "seuclidean",
    "matching": "hamming",
}
# Each metric's name in the core. `Space` prepares the rows of those that need more than their raw cells.
METRICS = {
    "euclidean": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "seuclidean": "euclidean",
    "mahalanobis": "euclidean",
    "nan_euclidean": "nan_euclidean",
    "manhattan": "manhattan",
    "chebyshev": "chebyshev",
    "minkowski": "minkowski",
    "haversine": "haversine",
    "cosine": "cosine",
    "correlation": "cosine",
    "hellinger": "hellinger",
    "hamming": "hamming",
    "jaccard": "jaccard",
    "dice": "dice",
    "canberra": "canberra",
    "braycurtis": "braycurtis",
    "gower": "gower",
    "precomputed": "precomputed",
    "inner_product": "inner_product",
}
OWN_SCALE = ("seuclidean", "mahalanobis")
MINKOWSKI = ("minkowski", "wminkowski", "weighted_minkowski")
TAKE_GAPS = ("gower", "nan_euclidean")
_BY_POWER = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_PARAMETERS = {"minkowski": ("p", "w"), "seuclidean": ("V",), "mahalanobis": ("VI", "V")}
# As umap-learn calls them.
_OTHER_NAMES = {"vinv": "VI", "sigma": "V"}


def read_metric(metric: Any, *, without: tuple[str, ...] = (), ranking_only: bool = False) -> str:
    """An inner product ranks neighbours, but is no distance: it can be negative, and a row is not nearest to itself."""
    without = without if ranking_only else (*without, "inner_product")
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    try:
        return arguments.choice("metric", name, [option for option in METRICS if option not in without])
    except ValueError as error:
        way_out = " For any other, pass its distances with metric='precomputed'." * ("precomputed" not in without)
        raise ValueError(f"{error}{way_out}") from None


def read_metric_with(metric: Any, given: Any, argument: str, **options: Any) -> tuple[str, MetricParams]:
    """The name and the parameters, of which `Space` checks the arrays. `argument` is what the caller calls them."""
    if not (given is None or isinstance(given, Mapping)):
        raise ValueError(f"{argument} must be a dictionary, not {given!r}.")
    params = {_OTHER_NAMES.get(key, str(key)): value for key, value in (given or {}).items() if value is not None}
    is_minkowski = isinstance(metric, str) and metric in MINKOWSKI
    name = "minkowski" if is_minkowski else read_metric(metric, **options)
    if unknown := sorted(map(str, params.keys() - _PARAMETERS.get(name, ()))):
        raise ValueError(f"{argument} has {unknown[0]!r}, which the metric {name!r} does not take.")
    if is_minkowski:
        power = params.pop("p", 2)
        if not (isinstance(power, Real) and 0.01 <= float(power) <= np.inf):
            raise ValueError(f"p must be a number from 0.01 to infinity, not {power!r}.")
        name = _BY_POWER.get(float(power), name)
        params |= {"p": float(power)} if params or name == "minkowski" else {}
    return name, params


def _array(params: MetricParams, name: str, shape: tuple[int, ...]) -> Floats:
    values = as_array(params[name], name, np.float64).copy()
    if (
        values.shape != shape
        or not np.isfinite(values).all()
        or (np.diag(values) if values.ndim == 2 else values).min() < 0
    ):
        raise ValueError(f"The metric's {name} must be finite and not negative, with shape {shape}.")
    return values


def _spectrum(symmetric: Floats) -> tuple[Floats, Floats, Floats]:
    """The roots of the diagonal, and the eigenvalues and eigenvectors in those units."""
    units = np.sqrt(np.where(np.diag(symmetric) > 0, np.diag(symmetric), np.inf))
    with serial_blas:
        return units, *np.linalg.eigh((symmetric + symmetric.T) / 2 / units / units[:, None])


def _root(symmetric: Floats, exponent: float) -> Floats:
    """An R with R R' = symmetric^(2 exponent), whatever the units. Null directions get no weight."""
    units, values, vectors = _spectrum(symmetric)
    powers = np.where(values > 1e-12, np.maximum(values, 1e-12) ** exponent, 0)
    return vectors * powers * np.where(np.isinf(units), 0, units ** np.sign(exponent))[:, None]


def completed_params(run: core.Runner, data: Data, metric: str, params: MetricParams) -> MetricParams:
    """With copies of the arrays. A variance or covariance that was not given is that of `data`, as in SciPy."""
    rows, columns = data.shape
    if metric in OWN_SCALE and not params:
        deviations = data.moments(run).deviation
        if ((deviations > 1e145) | ((deviations > 0) & (deviations < 1e-145))).any():
            raise ValueError(f"{data.name} has a column whose variance is too large or small for float64. Rescale it.")
    if metric == "seuclidean":
        found = data.moments(run).deviation ** 2 * rows / max(rows - 1, 1)
        return {"V": _array(params, "V", (columns,)) if params else found}
    if metric != "mahalanobis":
        return params | ({"w": _array(params, "w", (columns,))} if "w" in params else {})
    data = as_data(data, dense_only="Mahalanobis's distance")
    require_memory(
        48 * columns**2 + 16 * rows * columns, "Mahalanobis's distance", "Reduce the columns with PCA first."
    )
    if name := next((name for name in ("VI", "V") if name in params), None):
        matrix = _array(params, name, (columns, columns))
        if _spectrum(matrix)[1][0] < -1e-6:
            raise ValueError(f"The metric's {name} must be positive definite.")
        return {name: matrix}
    centred = data.values - data.moments(run).mean
    return {"V": core.back_project(run, core.Rows(as_data(centred).native), centred) / max(rows - 1, 1)}


def linear_map(metric: str, params: MetricParams) -> Floats | None:
    """What the rows are multiplied by before they are measured: a factor for each column, or a matrix."""
    if metric == "mahalanobis":
        return _root(params["VI"], 0.5) if "VI" in params else _root(params["V"], -0.5)
    if metric == "seuclidean":
        return 1 / np.sqrt(np.where(params["V"] > 0, params["V"], np.inf))
    return np.where(params["w"] > 0, params["w"] ** (1 / params["p"]), 0) if "w" in params else None
