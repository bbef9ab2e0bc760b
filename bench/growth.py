"""How time and memory grow with ten times the rows, how fast Ctrl-C lands, and what the import costs."""

import argparse
import os
import signal
import subprocess
import sys
import threading
import time
import timeit

import numpy as np

import lowdim

from . import generators, inputs
from .table import replace_block
from .timing import time_once

# The rows to start from, and the job.
JOBS = {
    "UMAP, on cells": (100_000, lambda X: lowdim.UMAP().fit(X)),
    "TSNE, on cells": (100_000, lambda X: lowdim.TSNE().fit(X)),
    "knn_graph, on cells": (100_000, lambda X: lowdim.knn_graph(X, 15)),
    "knn_graph": (70_000, lambda X: lowdim.knn_graph(X, 15)),
    "NearestNeighbors, 5,000 queries": (70_000, lambda X: lowdim.NearestNeighbors().fit(X).kneighbors(X[:5000])),
    "intrinsic_dimension": (70_000, lowdim.intrinsic_dimension),
    "embedding_quality": (70_000, lambda X: lowdim.embedding_quality(X, X[:, :2])),
    "distance_concentration": (70_000, lowdim.distance_concentration),
    "KMeans(50)": (70_000, lambda X: lowdim.KMeans(50).fit(X)),
    "kmeans_plusplus(50)": (70_000, lambda X: lowdim.kmeans_plusplus(X, 50)),
    "MiniBatchKMeans(50)": (70_000, lambda X: lowdim.MiniBatchKMeans(50).fit(X)),
    "GaussianMixture(5)": (20_000, lambda X: lowdim.GaussianMixture(5).fit(X)),
    "Leiden, on cells": (100_000, lambda X: lowdim.Leiden().fit(X)),
    "HDBSCAN(50), 5 columns": (70_000, lambda X: lowdim.HDBSCAN(50, 10).fit(X[:, :5])),
    "describe_clusters": (70_000, lambda X: lowdim.describe_clusters(X, np.arange(len(X)) % 20)),
    "PCA(10)": (70_000, lambda X: lowdim.PCA(10).fit_transform(X)),
    "TruncatedSVD(10)": (70_000, lambda X: lowdim.TruncatedSVD(10).fit_transform(X)),
    "RandomProjection(10)": (70_000, lambda X: lowdim.RandomProjection(10).fit_transform(X)),
    "FactorAnalysis(3)": (70_000, lambda X: lowdim.FactorAnalysis(3).fit_transform(np.abs(X))),
    "FastICA(10)": (70_000, lambda X: lowdim.FastICA(10).fit_transform(X)),
    "ClassicalMDS": (70_000, lambda X: lowdim.ClassicalMDS().fit(X)),
    "PCR": (70_000, lambda X: lowdim.PCR().fit(X, np.abs(X[:, 0]))),
    "PLS": (70_000, lambda X: lowdim.PLS().fit(X, np.abs(X[:, 0]))),
    "compare_regressions": (2000, lambda X: lowdim.compare_regressions(X, np.abs(X[:, 0]))),
    "choose_k": (1000, lambda X: lowdim.choose_k(X, range(1, 5))),
    "choose_rank": (2000, lowdim.choose_rank),
    "bootstrap_pca": (2000, lambda X: lowdim.bootstrap_pca(X, 2)),
    "cluster_stability": (2000, lambda X: lowdim.cluster_stability(X, 5)),
    "pairwise_distances, n²": (2000, lowdim.pairwise_distances),
    "HDBSCAN(50), n²": (10_000, lambda X: lowdim.HDBSCAN(50, 10).fit(X)),
    "AgglomerativeClustering, n²": (5000, lambda X: lowdim.AgglomerativeClustering().fit(X)),
    "KernelPCA(10), n²": (2000, lambda X: lowdim.KernelPCA(10, kernel="rbf").fit(X)),
    "silhouette_score, n²": (5000, lambda X: lowdim.silhouette_score(X, X[:, 0] > 0)),
    "trustworthiness, n²": (5000, lambda X: lowdim.trustworthiness(X, X[:, :2])),
}


def tenfold(X):
    """Ten new rows for each row, scattered in the span of its neighbours, so that the cloud keeps its shape."""
    random, neighbors = np.random.default_rng(0), lowdim.knn_graph(X, 15).indices
    parts = []
    for _ in range(10):
        steps = (X[neighbors] - X[:, None]) * random.normal(scale=0.2, size=(*neighbors.shape, 1)).astype(X.dtype)
        parts.append(X + steps.sum(axis=1))
    return np.vstack(parts)


def interruption_delay(job, after):
    threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    try:
        while True:
            job()
    except KeyboardInterrupt:
        return time.perf_counter() - start - after


def import_seconds(module):
    script = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(4))


def help_seconds():
    command = [sys.executable, "-m", "lowdim", "--help"]
    return min(timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=4))


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    components = inputs.components().astype(np.float32)
    lines = ["| Job | n | n rows | 10n rows | Time grows | Memory grows | Ctrl-C lands in |", "|---" * 7 + "|"]
    for name in options.jobs:
        rows, job = JOBS[name]
        if name.endswith("on cells"):
            small, large = generators.cells(rows)[0], generators.cells(10 * rows)[0]
        else:
            small, large = components[:rows], tenfold(components[:rows])
        job(small[:500])
        (seconds, peak), (more_seconds, more_peak) = (time_once(job, X)[1:] for X in (small, large))
        moments = min(more_seconds, 3) * np.array([0.1, 0.55])
        delay = max(interruption_delay(lambda job=job, large=large: job(large), after) for after in moments)
        lines.append(
            f"| {name} | {rows:,} | {seconds:.3g} s, {peak:.0f} MB | {more_seconds:.3g} s, {more_peak:.0f} MB "
            f"| {more_seconds / seconds:.1f}x | {more_peak / max(peak, 1):.1f}x | {delay:.2f} s |"
        )
        print(lines[-1], flush=True)
    lines.append(
        f"\n`import lowdim` takes {import_seconds('lowdim'):.2f} s, "
        f"and `import sklearn.cluster` {import_seconds('sklearn.cluster'):.2f} s. Each name loads on its first use. "
        f"`lowdim --help` takes {help_seconds():.2f} s, with Python's start."
    )
    print(lines[-1])
    if options.publish:
        replace_block("performance.md", "growth", "\n".join(lines))


if __name__ == "__main__":
    main()
