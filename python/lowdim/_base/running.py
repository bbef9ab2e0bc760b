"""Calls into the core and Python tasks: their threads, progress and cancellation."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any

from .._native import core
from .blas import serial_blas
from .progress import ProgressBar
from .system import unbound
from .threads import thread_count

# Inside a task of parallel_map, holds the function that raises once the task is cancelled.
_task_state = threading.local()
_exiting = threading.Event()


@contextmanager
def running(n_jobs: int | None) -> Iterator[core.Runner]:
    """Give the `run` argument that the core's functions take."""
    bar = ProgressBar()
    try:
        with unbound():
            yield core.Runner(thread_count(n_jobs), getattr(_task_state, "cancelled", bar))
    finally:
        bar.close()


def checkpoint() -> None:
    """Raise if this is a cancelled task of `parallel_map`. Long NumPy loops call it: Ctrl-C reaches no other thread."""
    if listen := getattr(_task_state, "cancelled", None):
        listen()


def parallel_map[Item, Result](
    task: Callable[[core.Runner, Item], Result], items: Sequence[Item], n_jobs: int | None, stage: str
) -> list[Result]:
    """Run independent tasks, one thread each, with the results in order. Ctrl-C cancels them all."""
    if _exiting.is_set():
        with serial_blas:
            return [task(core.Runner(1, None), item) for item in items]
    cancelled, bar = threading.Event(), ProgressBar()
    futures: list[Future[Result]] = [Future() for _ in items]
    waiting = iter(range(len(items)))

    def listen(*_: Any) -> None:
        if cancelled.is_set():
            raise CancelledError

    def work() -> None:
        _task_state.cancelled = listen
        with serial_blas:
            for place in waiting:
                try:
                    listen()
                    futures[place].set_result(task(core.Runner(1, listen), items[place]))
                except BaseException as error:
                    return futures[place].set_exception(error)

    # A ThreadPoolExecutor would hold up the exit of a program, and refuses work once the main thread has ended.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(thread_count(n_jobs), len(items)))]
    try:
        with unbound():
            for thread in threads:
                thread.start()
        for done, future in enumerate(futures, 1):
            # On Windows, Ctrl-C cannot break into a wait.
            while not wait([future], 0.1).done:
                pass
            future.result()
            bar(stage, done / len(items))
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        bar.close()
        for thread in threads:
            with suppress(RuntimeError):
                thread.join()


@atexit.register
def _end_daemon_threads_calls() -> None:
    """Python is about to kill its daemon threads, which aborts the process if one is in compiled code."""
    _exiting.set()
    deadline = time.monotonic() + 10
    while (not core.end_other_threads_calls() or serial_blas.is_held_elsewhere) and time.monotonic() < deadline:
        time.sleep(0.005)
