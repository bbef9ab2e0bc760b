"""What estimators accept, or refuse, because scikit-learn's or umap-learn's counterpart has it.

A class lists in `_tuning` the arguments that steer the peer's solver and cannot change our result, and in `_refused`
the arguments and attributes that we lack. docs/equivalents.md gives both lists.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import arguments

_Check = Callable[[str, Any], Any]


def _one_of(*options: str) -> _Check:
    return lambda name, value: arguments.choice(name, value, options)


def _or(special: Any, check: _Check) -> _Check:
    return lambda name, value: is_same(value, special) or check(name, value)


def _mapping(name: str, value: Any) -> None:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a dictionary, not {value!r}.")


def _cache(name: str, value: Any) -> None:
    if not (isinstance(value, str) or hasattr(value, "cache")):
        raise ValueError(f"{name} must be None, a path or a joblib.Memory, not {value!r}.")


_count = functools.partial(arguments.integer, lowest=0)

TUNING: dict[str, _Check] = {
    "algorithm": _one_of("auto", "ball_tree", "kd_tree", "brute"),
    "angular_rp_forest": arguments.flag,
    "compute_distances": arguments.flag,
    "compute_full_tree": _or("auto", arguments.flag),
    "copy": _or("warn", arguments.flag),
    "copy_X": arguments.flag,
    "copy_x": arguments.flag,
    "eigen_solver": _one_of("auto", "dense", "arpack", "randomized"),
    "force_approximation_algorithm": arguments.flag,
    "iterated_power": _or("auto", _count),
    "leaf_size": arguments.integer,
    "low_memory": arguments.flag,
    "max_iter": _or(None, arguments.integer),
    "memory": _or(None, _cache),
    "n_iter": _count,
    "n_oversamples": arguments.integer,
    "power_iteration_normalizer": _one_of("auto", "QR", "LU", "OR", "none"),
    "svd_method": _one_of("randomized", "lapack"),
    "tol": arguments.number,
    "tqdm_kwds": _or(None, _mapping),
    "transform_queue_size": arguments.number,
    "unique": arguments.flag,
    "verbose_interval": arguments.integer,
    "whiten_solver": _one_of("svd", "eigh"),
}


class Refusal(NamedTuple):
    way_out: str
    allowed: tuple[Any, ...] = ()
    """The values of an argument that ask for nothing, such as the peer's default."""


def is_same(value: Any, other: Any) -> bool:
    return value is other or (np.ndim(value) == 0 and value is not None and bool(value == other))


def without_refused(kind: type, given: dict[str, Any]) -> dict[str, Any]:
    refused: Mapping[str, Refusal] = getattr(kind, "_refused", {})
    for name in given.keys() & refused.keys():
        if not any(is_same(given[name], allowed) for allowed in refused[name].allowed):
            raise TypeError(f"lowdim's {kind.__name__} does not take {name}={given[name]!r}. {refused[name].way_out}")
    return {name: value for name, value in given.items() if name not in refused}
