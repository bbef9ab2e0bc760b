"""Our time on each row under each instruction set that this processor runs."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from lowdim._native import runnable_levels

from .measure import fair_environment
from .table import replace_block
from .workload import OURS
from .workloads import WORKLOADS

# A build that is this close to another, or slower than a lower one, runs again: so many times, or for so many seconds.
CLOSE, MOST_RUNS, SECONDS = 1.3, 30, 2.5


def serve(name):
    """Run the row once for each line of input, and print the seconds."""
    data = WORKLOADS[name].data()
    print(flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        WORKLOADS[name].sides[OURS](data)
        print(time.perf_counter() - start, flush=True)


def best_times(name):
    """The builds take turns, so that a busy spell of the machine meets them all."""
    command = [sys.executable, "-c", f"from bench.levels import serve; serve({name!r})"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[1]}
    servers = [
        subprocess.Popen(command, env=fair_environment(OURS) | {"LOWDIM_ISA": level}, **pipes)
        for level in runnable_levels
    ]
    for server in servers:
        server.stdout.readline()
    runs, running = [[] for _ in servers], range(len(servers))
    while running:
        for place in running:
            print(file=servers[place].stdin, flush=True)
            runs[place].append(float(servers[place].stdout.readline()))
        best = [min(times) for times in runs]
        is_settled = [
            sum(1 / CLOSE < seconds / other < CLOSE for other in best) == 1 and seconds < min(best[:place] or [np.inf])
            for place, seconds in enumerate(best)
        ]
        running = [place for place in range(len(servers)) if not is_settled[place]]
        if any(
            len(runs[place]) >= MOST_RUNS or (len(runs[place]) > 1 and sum(runs[place]) > SECONDS) for place in running
        ):
            break
    for server in servers:
        server.communicate()
    return best


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.levels", description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    lines = [f"| Row | {', s | '.join(runnable_levels)}, s |", "|---" * (1 + len(runnable_levels)) + "|"]
    for name in options.rows:
        times = best_times(name)
        cells = [
            f"{seconds:.3g}" if seconds <= min(times[: place + 1]) else f"**{seconds:.3g}**"
            for place, seconds in enumerate(times)
        ]
        lines.append(f"| {name} | {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "levels", "\n".join(lines))


if __name__ == "__main__":
    main()
