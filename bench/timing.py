"""Times a job and measures its memory. The peers' interpreter runs this module too, so it cannot import lowdim."""

import ctypes
import gc
import importlib
import pickle
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_info

ROOT = Path(__file__).parents[1]
PEERS_PYTHON = ROOT / "build" / "peers" / "bin" / "python"
MAX_MEMORY_RUNS = 5


def read_megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def time_once(job, *arguments):
    """Return the job's result, its seconds, and its peak memory in MB above what was in use before.

    The pages of a library's code that the job is the first to run do not count.
    """
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    initial_megabytes = read_megabytes("VmRSS") - read_megabytes("RssFile")
    start = time.perf_counter()
    result = job(*arguments)
    seconds = time.perf_counter() - start
    # A side that runs in R reports its own time, and its memory is not seen from here.
    if isinstance(result, dict) and "seconds" in result:
        return result, result["seconds"], None
    return result, seconds, read_megabytes("VmHWM") - read_megabytes("RssFile") - initial_megabytes


def time_job(job, data, repeat_count, module=None):
    """Return the last result and the measurements. `module` is imported first, and adds neither time nor memory."""
    if module:
        importlib.import_module(module)
    result, times, peaks = None, [], []
    for _ in range(min(repeat_count, MAX_MEMORY_RUNS)):
        del result
        result, seconds, peak = time_once(job, data)
        times.append(seconds)
        peaks.append(peak)
    # Collecting garbage between the runs of a tiny job would leave the caches cold.
    for _ in range(repeat_count - MAX_MEMORY_RUNS):
        start = time.perf_counter()
        job(data)
        times.append(time.perf_counter() - start)
    return result, {
        "seconds": min(times),
        # Some allocators keep what the first run took, so only that run shows the memory. Numba compiles in it.
        "megabytes": peaks[-1 if module in ("umap", "fast_hdbscan") else 0],
        "blas": sorted({str(pool.get("architecture")) for pool in threadpool_info() if pool["user_api"] == "blas"}),
    }


def call_in_peers_environment(function, *arguments):
    """`function` and `arguments` must be picklable, and refer to no module of `bench` but this one and `peers`."""
    if not PEERS_PYTHON.exists():
        raise FileNotFoundError(f"{PEERS_PYTHON} does not exist. Run: make build/peers/installed")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "call.pickle")
        with path.open("wb") as stream:
            pickle.dump((function, arguments), stream)
        subprocess.run([PEERS_PYTHON, "-m", "bench.timing", path], cwd=ROOT, check=True)
        with path.open("rb") as stream:
            return pickle.load(stream)


def serve_call(path):
    with path.open("rb") as stream:
        function, arguments = pickle.load(stream)
    result = function(*arguments)
    with path.open("wb") as stream:
        pickle.dump(result, stream)


if __name__ == "__main__":
    serve_call(Path(sys.argv[1]))
