"""What this installation runs on."""

import platform
from importlib.metadata import version

from threadpoolctl import threadpool_info

from .. import _native
from .threads import thread_count

VERSION = version("lowdim")


def show_config() -> None:
    """Print the versions, the instruction set and the threads in use, for a bug report or a benchmark.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.show_config()
    lowdim: ...
    instruction set: ...
    """
    blas = {f"{pool['internal_api']} {pool['version']}" for pool in threadpool_info() if pool["user_api"] == "blas"}
    facts = {
        "lowdim": VERSION,
        "instruction set": f"{_native.level} (this processor runs {', '.join(_native.runnable_levels)})",
        "threads": thread_count(None),
        "compiler": _native.compiler,
        "BLAS": ", ".join(sorted(blas)),
        "platform": platform.platform(),
        "Python": platform.python_version(),
        **{package: version(package) for package in ("numpy", "scipy", "pandas", "scikit-learn")},
    }
    for name, value in facts.items():
        print(f"{name}: {value}")
