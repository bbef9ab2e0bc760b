"""Past memory: K-means and PCA on an 8.7 GB memory-mapped file, and K-means on Dask beside dask-ml."""

import argparse
import threading
import time

import numpy as np

import lowdim

from . import inputs, peers
from .table import replace_block
from .timing import call_in_peers_environment, read_megabytes
from .workloads.clustering import cost_of


def with_own_peak(job):
    """The result, the seconds, and the peak of anonymous memory in MB. Pages of the mapped file do not count."""
    peaks, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            peaks.append(read_megabytes("RssAnon"))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        return job(), time.perf_counter() - start, max(peaks)
    finally:
        done.set()


def mapped_file():
    """Copies of one block, so that the right answers are those of the block."""
    block, copies = inputs.mixture(100_000, 128, 10).astype(np.float32), 170
    path = inputs.CACHE / "large.bin"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        for _ in range(copies):
            block.tofile(stream)
    X = np.memmap(path, np.float32, "r", shape=(copies * len(block), 128))
    path.unlink()
    jobs = {
        "KMeans(10), Lloyd": lambda rows: (
            lowdim.KMeans(10, algorithm="lloyd", init=block[:10], max_iter=10).fit(rows).cluster_centers_
        ),
        "PCA(5)": lambda rows: lowdim.PCA(5).fit(rows).components_,
    }
    yield (
        f"| {X.shape[0]:,} x 128 float32, {X.nbytes / 1e9:.1f} GB | Seconds | Own memory, "
        "MB | Largest difference from memory |"
    )
    yield "|---|---|---|---|"
    for name, job in jobs.items():
        found, seconds, peak = with_own_peak(lambda job=job: job(X))
        yield f"| {name} | {seconds:.1f} | {peak:.0f} | {np.abs(found - job(block)).max():.1e} |"


def on_dask():
    yield "| 1,000,000 x 32 in 8 blocks, k = 20, two workers | Seconds | W |"
    yield "|---|---|---|"
    rows = inputs.mixture(1_000_000, 32, 20)
    for name, (centres, seconds) in {
        "lowdim": peers.time_on_dask(lowdim.KMeans(20, algorithm="lloyd"), rows),
        "dask-ml": call_in_peers_environment(peers.time_dask_ml, rows, 20),
    }.items():
        yield f"| {name} | {seconds:.2f} | {cost_of(rows, centres):,.0f} |"


def main():
    parts = {"mapped": mapped_file, "dask": on_dask}
    parser = argparse.ArgumentParser(prog="python -m bench.large", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        print(table := "\n".join(parts[name]()))
        if options.publish:
            replace_block("performance.md", name, table)


if __name__ == "__main__":
    main()
