"""Shapes and kinds of data that are not in the main table, against scikit-learn at equal quality."""

import argparse
import time
import warnings

import numpy as np
import sklearn.cluster
import sklearn.decomposition
import sklearn.neighbors
from scipy import sparse

import lowdim

from . import inputs
from .table import replace_block

KINDS = {
    "mixture": lambda rows, columns: inputs.mixture(rows, columns, 20),
    "flat": inputs.noise,
    "heavy tails": lambda rows, columns: (
        inputs.noise(rows, columns) / np.random.default_rng(1).chisquare(2, (rows, 1)) ** 0.5
    ),
    "duplicates": lambda rows, columns: inputs.noise(rows, columns)[np.random.default_rng(1).zipf(1.2, rows) % rows],
    "sparse counts": lambda rows, columns: sparse.csr_matrix(
        inputs.planted_sparse(rows, columns, 20, min(0.03, 150 / columns)).ceil()
    ),
}
# Rows, columns, and the number of clusters, components or neighbours.
SHAPES = {
    "Lloyd": [
        (1000, 2, 2),
        (1000, 1536, 16),
        (10**4, 30, 8),
        (10**6, 2, 16),
        (10**5, 16, 4096),
        (10**5, 128, 2),
        (2 * 10**4, 1536, 128),
        (10**4, 10**5, 20),
    ],
    "PCA": [
        (1000, 2, 2),
        (1000, 1536, 10),
        (10**4, 200, 200),
        (10**6, 8, 2),
        (10**5, 128, 16),
        (10**4, 1536, 2),
        (10**4, 10**5, 20),
    ],
    "neighbours": [
        (1000, 2, 5),
        (1000, 1536, 15),
        (2 * 10**5, 2, 15),
        (2 * 10**4, 8, 100),
        (10**4, 200, 15),
        (10**4, 10**5, 15),
    ],
}


def lloyd(library, X, count):
    start = X[np.random.default_rng(0).choice(X.shape[0], count, replace=False)]
    start = start.toarray() if sparse.issparse(start) else start
    return library.KMeans(count, algorithm="lloyd", init=start, n_init=1, max_iter=10, tol=0).fit(X).inertia_


def sklearn_pca(X, count):
    """Its fastest solver that is exact: the default may be the randomized one, which is not."""
    solver = "covariance_eigh" if X.shape[1] <= 1000 else "arpack"
    return -np.square(
        sklearn.decomposition.PCA(count, svd_solver=solver, random_state=0).fit_transform(X), dtype=float
    ).sum()


# Each side returns a loss: lower is better.
JOBS = {
    "Lloyd": (lambda X, count: lloyd(lowdim, X, count), lambda X, count: lloyd(sklearn.cluster, X, count)),
    "PCA": (lambda X, count: -np.square(lowdim.PCA(count).fit_transform(X), dtype=float).sum(), sklearn_pca),
    "neighbours": (
        lambda X, count: lowdim.knn_graph(X, count, method="exact").distances.sum(dtype=float),
        lambda X, count: (
            sklearn.neighbors.NearestNeighbors(n_neighbors=count, n_jobs=-1).fit(X).kneighbors()[0].sum(dtype=float)
        ),
    ),
}


def applies(job, kind, rows, columns):
    if kind == "sparse counts":
        return columns >= 100
    # Thousands of copies of a row make a tree search quadratic in scikit-learn.
    return columns <= 1536 and not (kind == "duplicates" and job == "neighbours" and rows > 10**5)


def best_time(job, *arguments):
    """The best of two runs or more; a run of over two seconds is not repeated."""
    time.sleep(0.15)  # The other side's BLAS threads keep spinning for a moment.
    times = []
    while sum(times) < 0.15 or (len(times) < 2 and times[0] < 2):
        start = time.perf_counter()
        result = job(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    lines = [f"| Job | n | d | k | {' | '.join(KINDS)} |", "|---" * (4 + len(KINDS)) + "|"]
    for name in options.jobs:
        for rows, columns, count in SHAPES[name]:
            cells = []
            for number, (kind, make) in enumerate(KINDS.items()):
                if not applies(name, kind, rows, columns):
                    cells.append("")
                    continue
                X = make(rows, columns).astype(np.float32 if number % 2 else np.float64)
                (ours, our_loss), (theirs, their_loss) = (best_time(side, X, count) for side in JOBS[name])
                excess = (our_loss - their_loss) / (abs(their_loss) or 1)
                cell = f"{theirs / ours:.1f}x" + (f" (loss +{excess:.1%})" if excess > 1e-3 else "")
                cells.append(cell if theirs >= ours else f"**{cell}**")
            lines.append(f"| {name} | {rows:,} | {columns:,} | {count:,} | {' | '.join(cells)} |")
            print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "sweep", "\n".join(lines))


if __name__ == "__main__":
    main()
