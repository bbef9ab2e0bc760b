"""Measures one side of one workload, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from lowdim._native import runnable_levels

from .peers import PEER_MODULES
from .timing import call_in_peers_environment, time_job
from .workload import OURS
from .workloads import WORKLOADS


def serial_share(name):
    """The share of our work during which one of two threads sleeps. A wait of under 0.1 ms counts as work."""
    workload = WORKLOADS[name]
    data, shares = workload.data(), []
    time.sleep(0.3)  # BLAS threads spin for a moment after making the data.
    for _ in range(2):
        start, busy_start = time.perf_counter(), time.process_time()
        workload.sides[OURS](data)
        shares.append(2 * (time.perf_counter() - start) / (time.process_time() - busy_start) - 1)
    return min(shares)


def measure(name, side):
    workload = WORKLOADS[name]
    data = workload.data()
    arguments = workload.sides[side], data, 1 if side in workload.references else workload.repeats
    if side in PEER_MODULES:
        result, measurements = call_in_peers_environment(time_job, *arguments, PEER_MODULES[side])
    else:
        result, measurements = time_job(*arguments)
    return measurements | {"quality": {} if "TIME_ONLY" in os.environ else workload.quality(data, result)}


def fair_environment(side):
    """Each BLAS picks its own kernels, except that faiss's is too old to know recent processors."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    kernels = {"v3": "Haswell", "v4": "SkylakeX"}.get(runnable_levels[-1])
    return environment | ({"OPENBLAS_CORETYPE": kernels} if side == "faiss" and kernels else {})


def measure_apart(name, side, **settings):
    """`side` may also be "serial share". `settings` are environment variables."""
    command, environment = [sys.executable, "-m", "bench.measure", name, side], fair_environment(side) | settings
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1], env=environment)
    if done.returncode != 0:
        raise RuntimeError(f"{side} failed on {name}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.rpartition("\n")[2])


if __name__ == "__main__":
    row, who = sys.argv[1:]
    print("\n" + json.dumps(serial_share(row) if who == "serial share" else measure(row, who)), end="")
