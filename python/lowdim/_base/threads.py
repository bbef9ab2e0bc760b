"""How many threads a call gets."""

from .arguments import is_integer
from .system import usable_cores
from .thread_limit import limit


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. None and negative values respect that limit and the container's."""
    if n_jobs is not None and (not is_integer(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), 4 * usable_cores())
    everything = min(limit.threads or usable_cores(), usable_cores())
    return everything if n_jobs is None else max(everything + 1 + int(n_jobs), 1)
