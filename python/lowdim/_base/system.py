"""All that the Python layer asks of the operating system. No other module knows which one it is."""

import ctypes
import functools
import math
import os
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath

import joblib
import psutil
from threadpoolctl import ThreadpoolController

# Signals that end the process without unwinding it.
FATAL_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]
_OWN_PROCESS = Path("/proc/self")


def after_fork(handler: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=handler)


def is_standard_output(path: Path) -> bool:
    """Wherever that leads: a file that the shell has opened for it may hold earlier output."""
    return os.path.abspath(path) in ("/dev/stdout", "/dev/fd/1")


def _words(path: Path) -> list[str]:
    """Empty if there is no such file: each version of cgroups has its own."""
    try:
        return path.read_text("ascii").split()
    except OSError:
        return []


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of its parents, under version 1 or 2. The limits of all apply."""
    try:
        memberships, mounts = (os.fsdecode((_OWN_PROCESS / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:
        return
    # Version 2 has one hierarchy, whose list of controllers is empty.
    groups = {
        name: path for names, path in re.findall(r"^\d+:(.*?):(.*)", memberships, re.M) for name in names.split(",")
    }
    for root, folder, version, options in re.findall(r"^(?:\S+ ){3}(\S+) (\S+) .*- cgroup(2?) \S+ (\S+)", mounts, re.M):
        if version or controller in options.split(","):
            group = PurePosixPath(groups.get("" if version else controller, root))
            # A container's mount begins at its own group.
            inner = (
                group.relative_to(root) if group.is_relative_to(root) and ".." not in group.parts else PurePosixPath()
            )
            yield from (Path(folder, part) for part in (inner, *inner.parents))


def _cgroup_cores() -> Iterator[int]:
    for group in _control_groups("cpu"):
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit():
            yield math.ceil(int(words[0]) / int(words[1]))


def _cgroup_memory() -> Iterator[int]:
    for group in _control_groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            # Cached files count as in use too, but the kernel gives them up.
            words = _words(group / "memory.stat")
            usage = dict(zip(words[::2], map(int, words[1::2]), strict=False))
            kinds = ("total_rss", "total_shmem") if "total_rss" in usage else ("anon", "shmem")
            yield int(limit[0]) - sum(usage.get(kind, 0) for kind in kinds)


def available_memory() -> int:
    """Bytes that this process could still get, under the machine's, its cgroups' and its own limits."""
    room, process = [psutil.virtual_memory().available, *_cgroup_memory()], psutil.Process()
    if hasattr(process, "rlimit"):
        usage = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - used)
    return max(min(room), 0)


@functools.cache
def _openmp_cores() -> frozenset[int]:
    """The cores among which another library's OpenMP binds threads, if it was told to."""
    cores: set[int] = set()
    if hasattr(os, "sched_setaffinity") and {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"} & set(os.environ):
        for library in ThreadpoolController().select(internal_api="openmp").lib_controllers:
            with suppress(AttributeError):
                for place in range(library.dynlib.omp_get_num_places()):
                    numbers = (ctypes.c_int * library.dynlib.omp_get_place_num_procs(place))()
                    library.dynlib.omp_get_place_proc_ids(place, numbers)
                    cores.update(numbers)
    return frozenset(cores)


@contextmanager
def _also_on(cores: frozenset[int]) -> Iterator[None]:
    bound = os.sched_getaffinity(0)
    os.sched_setaffinity(0, bound | cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, bound)


def unbound() -> AbstractContextManager[None]:
    """OpenMP binds the thread that loads it to one core, and new threads would inherit that. Lift it for a while."""
    return _also_on(_openmp_cores()) if _openmp_cores() else nullcontext()


@functools.cache
def usable_cores() -> int:
    # joblib knows the affinity on each system, but of the cgroups only the one at the root of the mount.
    with unbound():
        return min([joblib.cpu_count(), *_cgroup_cores()])
