"""Checks of scalar arguments. Each returns the value in its plain Python form."""

import math
import secrets
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

type Seed = int | np.random.RandomState | np.random.Generator | None


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def integer(name: str, value: Any, lowest: int = 1, highest: int = 2**31 - 1) -> int:
    if not is_integer(value) or value < lowest:
        raise ValueError(f"{name} must be an integer of at least {lowest}, not {value!r}.")
    if value > highest:
        raise ValueError(f"{name} must be at most {highest}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, lowest: float = 0, highest: float = math.inf, *, strict: bool = False) -> float:
    """Accept a finite number between the limits, which are themselves excluded if `strict`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        plain = float(value)
        if math.isfinite(plain) and (lowest < plain < highest if strict else lowest <= plain <= highest):
            return plain
    limits = f"above {lowest}" if strict else f"of at least {lowest}"
    if highest < math.inf:
        limits += f" and below {highest}" if strict else f" and at most {highest}"
    raise ValueError(f"{name} must be a number {limits}, not {value!r}.")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def seed(random_state: Seed) -> int:
    """Turn `random_state` into a seed for the core. Generators advance, as in scikit-learn."""
    if random_state is None:
        return secrets.randbits(63)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8)) >> 1
    return integer("random_state", random_state, 0, 2**64 - 1)


def check_seed(random_state: Seed) -> None:
    """For a fit that may draw nothing, and then leaves a generator as it is."""
    if not isinstance(random_state, np.random.RandomState | np.random.Generator):
        seed(random_state)


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(seed(random_state))


def sample_rows(rows: int, most: int, random_state: Seed) -> Any:
    """The positions, in order, of all the rows or of a random `most` of them."""
    return np.arange(rows) if rows <= most else np.sort(generator(random_state).choice(rows, most, replace=False))
