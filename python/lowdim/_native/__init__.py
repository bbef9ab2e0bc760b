"""Picks the build of the core that suits this processor."""

import importlib
import os
from typing import TYPE_CHECKING

_cpu = importlib.import_module("._lowdim_cpu", __name__)

compiler: str = _cpu.compiler
runnable_levels: list[str] = [level for level in _cpu.levels.split() if _cpu.can_run(level)]
level: str = os.environ.get("LOWDIM_ISA") or runnable_levels[-1]
if level not in runnable_levels:
    raise ImportError(f"LOWDIM_ISA={level} cannot run here. Choose from: {', '.join(runnable_levels)}.")

if TYPE_CHECKING:
    from . import _core as core
else:
    core = importlib.import_module(f"._{level}", __name__)

__all__ = ["compiler", "core", "level", "runnable_levels"]
