"""The limit on threads that the environment and threadpoolctl set. `import lowdim` loads it, so it must stay light."""

import os
import threading

import threadpoolctl

from .. import _native  # noqa: F401


class _Limit(threading.local):
    """As OpenMP's, it starts from OMP_NUM_THREADS, which joblib and Dask set in their workers, and is per thread."""

    _given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    threads = int(_given) if _given.isdecimal() else 0


limit = _Limit()


class _Controller(threadpoolctl.LibController):
    """Presents the core's threads as OpenMP's, which is the name by which programs limit compiled loops."""

    user_api, internal_api = "openmp", "lowdim"
    filename_prefixes, check_symbols = ("_lowdim_cpu",), ("PyInit__lowdim_cpu",)

    def get_num_threads(self) -> int:
        from .system import usable_cores

        return limit.threads or usable_cores()

    def set_num_threads(self, num_threads: int) -> None:
        limit.threads = max(num_threads, 1)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
