"""How our time on each row falls with the number of threads."""

import argparse
import time

from threadpoolctl import threadpool_limits

from lowdim._base.system import usable_cores

from .table import replace_block
from .workload import OURS
from .workloads import WORKLOADS

ROWS = ["kmeans-high", "kmeans-low", "pca-tall", "pca-full", "dist-784", "knn-exact", "knn-784"]
ROWS += ["silhouette", "umap", "hartigan", "ward", "tsne"]
# A row runs again until it has had so many runs, or so many seconds.
MOST_RUNS, SECONDS = 5, 0.8


def best_time(job, data, threads):
    times = []
    with threadpool_limits(threads):
        while len(times) < MOST_RUNS and sum(times) < SECONDS:
            start = time.perf_counter()
            job(data)
            times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.threads", description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    counts = [2**power for power in range(usable_cores().bit_length())]
    lines = [f"| Row | 1 thread, s | {' | '.join(map(str, counts[1:]))} |", "|---" * (1 + len(counts)) + "|"]
    for name in options.rows:
        job, data = WORKLOADS[name].sides[OURS], WORKLOADS[name].data()
        # One thread goes last, so that what a first call costs cannot flatter the gains.
        alone, *shared = [best_time(job, data, count) for count in counts[::-1]][::-1]
        lines.append(f"| {name} | {alone:.3g} | {' | '.join(f'{alone / seconds:.1f}x' for seconds in shared)} |")
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "threads", "\n".join(lines))


if __name__ == "__main__":
    main()
