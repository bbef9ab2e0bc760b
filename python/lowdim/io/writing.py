"""Writing results: all or nothing, and never over the input."""

import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .._base.system import FATAL_SIGNALS, is_standard_output


def _is_stream(path: Path) -> bool:
    """A device or a pipe is written to, and never replaced."""
    return is_standard_output(path) or (path.exists() and not path.is_file())


def check_destination(path: Path, source: Path | None = None) -> None:
    if source is not None and path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"{path} is the input file, and will not be overwritten. Choose another name.")
    if source is not None and source.is_dir() and source.resolve() in path.resolve().parents:
        raise ValueError(f"{path} is inside the input folder, and would be read as part of it. Choose another place.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file.")
    if _is_stream(path):
        return
    if not (folder := path.resolve().parent).is_dir():
        raise FileNotFoundError(f"There is no folder {folder}.")
    # Replacing a file needs no permission on the file itself, and the superuser needs none at all.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(f"{path} is read-only, and will not be overwritten. Choose another name.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"The folder {folder} is read-only. Choose another.")


@contextmanager
def _temporary(path: Path) -> Iterator[Path]:
    """Removes the file afterwards, and also on a signal that would end the process without unwinding."""

    def remove_and_end(number: int, _: Any) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set handlers, and one that the program has set is its own affair.
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in FATAL_SIGNALS if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, remove_and_end)
        yield path
    finally:
        path.unlink(missing_ok=True)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def verify_row_count(path: Path, expected: int, count_rows: Callable[[], int]) -> None:
    """Read back what another library wrote for `path`. Some return normally from a write that was cut short."""
    try:
        actual = count_rows()
    # Each library has its own exceptions for an incomplete file.
    except Exception as error:
        problem = f"cannot be read back ({error})"
    else:
        if actual == expected:
            return
        problem = f"has {actual:,} of {expected:,} rows"
    raise OSError(f"{path} was not written: the output {problem}. Check the free disk space and the file size limit.")


@contextmanager
def replacing(path: str | os.PathLike[str], source: Path | None = None) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    given = Path(path).expanduser()
    check_destination(given, source)
    if _is_stream(given):
        with open(os.dup(1) if is_standard_output(given) else given, "wb") as stream:
            yield stream
        return
    target = given.resolve()
    with _temporary(target.with_name(f".{secrets.token_hex(8)}.part")) as draft:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
