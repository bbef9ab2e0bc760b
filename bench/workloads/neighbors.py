"""Distance, neighbour and quality rows."""

import numpy as np
import sklearn.manifold
import sklearn.metrics
from scipy.spatial import distance

import lowdim

from .. import inputs, peers
from ..workload import OURS, Workload

SKLEARN = "scikit-learn"


def fashion_part():
    return inputs.fashion()[:10_000].astype(np.float64)


def single_components():
    return inputs.components().astype(np.float32)


def relative_error(found, exact):
    return {"error": float((np.abs(found - exact) / np.where(exact > 0, exact, 1)).max())}


def euclidean(name, job, target, data):
    sides = {OURS: lowdim.pairwise_distances, SKLEARN: sklearn.metrics.pairwise_distances}
    return Workload(
        name,
        job,
        target,
        data,
        sides,
        lambda X, found: relative_error(found[:200], distance.cdist(X[:200], X)),
        lambda figures: figures[OURS]["error"] <= 1e-12,
        repeats=3,
        compute_bound=True,
    )


def true_neighbors(X, rows, count):
    """By brute force in float64, each row left out of its own list."""
    X = X.astype(np.float64)
    norms, found = (X**2).sum(axis=1), []
    for part in np.array_split(rows, 10):
        squares = norms - 2 * X[part] @ X.T
        squares[np.arange(len(part)), part] = np.inf
        nearest = np.argpartition(squares, count)[:, :count]
        found.append(np.take_along_axis(nearest, np.argsort(np.take_along_axis(squares, nearest, 1)), 1))
    return np.vstack(found)


def sample_of(X):
    return np.random.default_rng(0).choice(len(X), 2000, replace=False)


def overlap(truth, found):
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def graph(name, job, target, data, method, peer_sides, recall):
    sides = {OURS: lambda X: lowdim.knn_graph(X, 15, method=method).indices, **peer_sides}
    return Workload(
        name,
        job,
        target,
        data,
        sides,
        lambda X, found: {"recall": overlap(true_neighbors(X, sample_of(X), 15), found[sample_of(X)])},
        lambda figures: figures[OURS]["recall"] >= recall,
        repeats=3,
        compute_bound=True,
    )


def score(name, job, target, ours, theirs):
    return Workload(
        name,
        job,
        target,
        lambda: (inputs.components()[:20_000].copy(), inputs.fashion_labels()[:20_000]),
        {OURS: lambda data: ours(*data), SKLEARN: lambda data: theirs(*data)},
        lambda data, value: {"score": float(value)},
        lambda figures: abs(figures[OURS]["score"] - figures[SKLEARN]["score"]) < 1e-9,
        memory_limit=200,
        compute_bound=True,
    )


RINND = {"rinnd": peers.find_rinnd_neighbors}
WORKLOADS = [
    euclidean("dist-784", "10,000 rows of F, Euclidean", 1.2, fashion_part),
    euclidean("dist-50", "10,000 rows of P, Euclidean", 2, lambda: inputs.components()[:10_000].copy()),
    Workload(
        "dist-manhattan",
        "10,000 rows of F, Manhattan, condensed",
        10,
        fashion_part,
        {OURS: lambda X: lowdim.pdist(X, "manhattan"), "SciPy": lambda X: distance.pdist(X, "cityblock")},
        lambda X, found: relative_error(found[-499_500:], distance.pdist(X[-1000:], "cityblock")),
        lambda figures: figures[OURS]["error"] <= 1e-12,
        compute_bound=True,
    ),
    graph(
        "knn-exact",
        "P, 15 neighbours, exact",
        4,
        single_components,
        "exact",
        {"scikit-learn-intelex": peers.find_intel_neighbors},
        1,
    ),
    graph("knn-50", "P, 15 neighbours, auto", 1.3, single_components, "auto", RINND, 0.995),
    graph("knn-784", "F, 15 neighbours, auto", 1.5, inputs.fashion, "auto", RINND, 0.99),
    score(
        "trust",
        "trustworthiness, 20,000 rows of P",
        20,
        lambda X, _: lowdim.trustworthiness(X, X[:, :2]),
        lambda X, _: sklearn.manifold.trustworthiness(X, X[:, :2]),
    ),
    score("silhouette", "silhouette, 20,000 rows of P", 5, lowdim.silhouette_score, sklearn.metrics.silhouette_score),
]
