"""How much longer a job takes beside another process. Half of the cores would give 2."""

import argparse
import os
import subprocess
import sys

from .table import replace_block

JOBS = {
    "t-SNE, 1,500 x 10": "lowdim.TSNE().fit(X[:1500, :10])",
    "UMAP, 3,000 x 10": "lowdim.UMAP().fit(X[:3000, :10])",
    "Lloyd, 20,000 x 10": "lowdim.KMeans(20, algorithm='lloyd', n_init=4).fit(X[:, :10])",
    "PCA, 3,000 x 600": "lowdim.PCA().fit(X[:3000])",
}
# It says when it is ready, and then times five fits for each line that it reads.
WORKER = """import sys, time, numpy as np, lowdim
X = np.random.default_rng(0).normal(size=(20000, 600))
{0}
print(flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(5):
        {0}
    print((time.perf_counter() - start) / 5, flush=True)
"""


def start(script):
    process = subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def seconds(*workers):
    for worker in workers:
        print(file=worker.stdin, flush=True)
    return max(float(worker.stdout.readline()) for worker in workers)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.busy", description=__doc__)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    lines = ["| Job | Alone, s | Beside the same job | Beside a busy loop on every core |", "|---|---|---|---|"]
    for name, job in JOBS.items():
        processes = [start(WORKER.format(job)) for _ in range(2)]
        try:
            alone, paired = seconds(processes[0]), seconds(*processes)
            processes += [start("print(flush=True)\nwhile True: pass") for _ in os.sched_getaffinity(0)]
            crowded = seconds(processes[0])
        finally:
            for process in processes:
                process.kill()
        lines.append(f"| {name} | {alone:.2f} | {paired / alone:.1f}x | {crowded / alone:.1f}x |")
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "busy", "\n".join(lines))


if __name__ == "__main__":
    main()
