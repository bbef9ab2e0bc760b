"""Holds BLAS to one thread, since its rounding varies with their number."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from scipy.linalg import cython_lapack
from threadpoolctl import LibController, ThreadpoolController

from .._native import core
from .system import after_fork


class _Limit(NamedTuple):
    get: Callable[[], int]
    set: Callable[[int], Any]
    is_per_thread: bool


def _limit_of(library: LibController) -> _Limit:
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        # threadpoolctl lets only one Python thread set this limit, and ignores the others in silence.
        getter = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
        return _Limit(library.get_num_threads, getattr(library.dynlib, getter.replace("_get_", "_set_")), False)
    is_per_thread = library.info(debugging_info=True)["thread_limit_scope"] == "current_thread"
    return _Limit(library.get_num_threads, library.set_num_threads, is_per_thread)


class _Hold:
    """Sets limits to 1 for as long as it has users."""

    def __init__(self) -> None:
        self.users = 0
        self._before: list[tuple[_Limit, int]] = []

    def join(self, limits: list[_Limit]) -> None:
        if self.users == 0:
            self._before = [(limit, threads) for limit in limits if (threads := limit.get()) != 1]
            for limit, _ in self._before:
                limit.set(1)
        self.users += 1

    def leave(self, users: int = 1) -> None:
        self.users -= users
        while self.users == 0 and self._before:
            limit, threads = self._before.pop()
            limit.set(threads)


class _ThreadHold(_Hold, threading.local):
    """Each thread has its own."""


class SerialBlas:
    """Some libraries have one limit for the process, which the last Python thread to leave lifts. Others have one for
    each thread."""

    def __init__(self, limits: list[_Limit]) -> None:
        self._for_process = [limit for limit in limits if not limit.is_per_thread]
        self._for_thread = [limit for limit in limits if limit.is_per_thread]
        self._lock, self._process, self._thread = threading.Lock(), _Hold(), _ThreadHold()

    @property
    def is_held_elsewhere(self) -> bool:
        return self._process.users > self._thread.users

    def forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._process.leave(self._process.users - self._thread.users)

    def __enter__(self) -> None:
        with self._lock:
            self._process.join(self._for_process)
            self._thread.join(self._for_thread)

    def __exit__(self, *exception: Any) -> None:
        with self._lock:
            self._thread.leave()
            self._process.leave()


def _thread_setters(libraries: list[LibController]) -> list[int]:
    """The addresses by which the core's own threads set the limits that hold for one thread."""
    names = {"mkl": "MKL_Set_Num_Threads_Local", "openblas": "omp_set_num_threads"}
    found = (getattr(library.dynlib, names.get(library.internal_api, "?"), None) for library in libraries)
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in found if function]


# threadpoolctl gives no limit for a library whose functions it cannot find.
_libraries = [found for found in ThreadpoolController().select(user_api="blas").lib_controllers if found.num_threads]
serial_blas = SerialBlas([_limit_of(library) for library in _libraries])
after_fork(serial_blas.forget_other_threads)
core.use_lapack(
    [cython_lapack.__pyx_capi__[name] for name in ("dstedc", "dstemr", "dgesdd", "dgeqrf")], _thread_setters(_libraries)
)
