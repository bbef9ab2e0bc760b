"""A progress bar for work that turns out to be long, and lines for those who ask with `verbose`."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import arguments

# `name` is that of the verbose estimator that this thread is fitting.
_narrator = threading.local()


def _someone_is_watching() -> bool:
    if os.environ.get("LOWDIM_PROGRESS") == "0" or threading.current_thread() is not threading.main_thread():
        return False
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def narrating(name: str, verbose: Any) -> Iterator[None]:
    if not isinstance(verbose, bool | np.bool_):
        arguments.integer("verbose", verbose, 0)
    if not verbose or hasattr(_narrator, "name"):
        yield
        return
    _narrator.name, start = name, time.monotonic()
    print(f"[{name}] Fitting.", flush=True)
    try:
        yield
    finally:
        del _narrator.name
    print(f"[{name}] Done in {time.monotonic() - start:.2f} s.", flush=True)


class ProgressBar:
    """Appears on a terminal or in a notebook after a second, and leaves no trace."""

    def __init__(self) -> None:
        self._show_at = time.monotonic() + 1
        self._display: Any = None
        self._narrator, self._told = getattr(_narrator, "name", None), ("", 0)

    def __call__(self, stage: str, done: float) -> None:
        if self._narrator:
            if stage and self._told != (stage, int(10 * done)):
                self._told = stage, int(10 * done)
                print(f"[{self._narrator}] {stage}: {done:.0%}", flush=True)
            return
        if self._display is None:
            if time.monotonic() < self._show_at or not _someone_is_watching():
                return
            from rich.console import Console
            from rich.progress import Progress

            # No refresh thread and no redirection: both would outlive a fork.
            self._display = Progress(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._display.add_task(stage, total=1)
            self._display.start()
        self._display.update(self._task, description=stage, completed=done, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def announce(step: str) -> None:
    """Name a step of a long job."""
    if _someone_is_watching():
        print(f"{step}...", file=sys.stderr, flush=True)
