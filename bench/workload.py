"""What a benchmark row is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Figures = dict[str, float]
OURS = "lowdim"


@dataclass(frozen=True)
class Workload:
    name: str
    job: str
    target: float
    """The fastest peer's time over ours."""
    data: Callable[[], Any]
    sides: dict[str, Callable[[Any], Any]]
    """Ours and the peers, each from the data to a result. They import their libraries themselves."""
    quality: Callable[[Any, Any], Figures]
    """From the data and any side's result."""
    holds: Callable[[dict[str, Figures]], bool]
    """From every side's figures, whether our quality is good enough."""
    references: tuple[str, ...] = ()
    """Sides that are there for their quality or memory alone. They run once."""
    repeats: int = 2
    memory_limit: float | None = None
    """In MB. By default our extra peak must be below scikit-learn's or, without it, the fastest peer's."""
    compute_bound: bool = False
    """Whether to time our side on one thread too."""
    memory_is_target: bool = True
    """False shows the peer's memory for comparison only."""
