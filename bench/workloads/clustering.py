"""K-means rows."""

import zlib
from functools import partial

import numpy as np
import sklearn.cluster

import lowdim

from .. import inputs, peers
from ..r import in_r
from ..workload import OURS, Workload

SKLEARN = "scikit-learn"


def cost_of(X, centres):
    """W with every row at its nearest centre, in float64."""
    centres = np.asarray(centres, dtype=np.float64)
    total = 0.0
    for start in range(0, len(X), 8192):
        rows = X[start : start + 8192].astype(np.float64)
        total += (((centres**2).sum(axis=1) - 2 * rows @ centres.T).min(axis=1) + (rows**2).sum(axis=1)).sum()
    return total


def centres_cost(X, centres):
    return {"W": cost_of(X, centres)}


def no_higher(tolerance, peer=SKLEARN):
    return lambda figures: figures[OURS]["W"] <= figures[peer]["W"] * (1 + tolerance)


def lloyd(library, clusters, passes):
    return lambda X: library.KMeans(
        clusters, algorithm="lloyd", init=peers.random_rows(X, clusters), n_init=1, max_iter=passes, tol=0
    ).fit(X)


def fixed_passes(name, job, target, data, passes):
    sides = {
        OURS: lambda X: lloyd(lowdim, 256, passes)(X).cluster_centers_,
        "faiss": partial(peers.fit_faiss_lloyd, n_clusters=256, n_iter=passes),
        SKLEARN: lambda X: lloyd(sklearn.cluster, 256, passes)(X).cluster_centers_,
    }
    return Workload(name, job, target, data, sides, centres_cost, no_higher(1e-4), compute_bound=True)


def r_hartigan(X):
    seconds, centres = in_r(
        np.vstack([peers.random_rows(X, 50), X]), "kmeans(x[-(1:50), ], x[1:50, ], iter.max = 1000)$centers"
    )
    return {"seconds": seconds, "centres": centres.reshape(50, 50)}


def defaults(name, job, data, clusters):
    sides = {
        side: lambda X, library=library: [
            library.KMeans(clusters, random_state=seed).fit(X).cluster_centers_ for seed in range(5)
        ]
        for side, library in ((OURS, lowdim), (SKLEARN, sklearn.cluster))
    }

    def mean_cost(X, fits):
        return {"W": float(np.mean([cost_of(X, centres) for centres in fits]))}

    return Workload(
        f"kmeans-default-{name}", f"{job}, defaults, 5 seeds", 1, data, sides, mean_cost, no_higher(0), repeats=1
    )


WORKLOADS = [
    fixed_passes("kmeans-high", "F, k = 256, 20 Lloyd passes", 4, inputs.fashion, 20),
    fixed_passes(
        "kmeans-flat", "50,000 x 256 noise, k = 256, 10 passes", 1, lambda: inputs.noise(50_000, 256, np.float32), 10
    ),
    Workload(
        "kmeans-low",
        "1,000,000 x 8 mixture, k = 50, to convergence",
        6,
        inputs.mixture,
        {OURS: lloyd(lowdim, 50, 1000), SKLEARN: lloyd(sklearn.cluster, 50, 1000)},
        lambda X, model: {"W": model.inertia_, "labels' checksum": zlib.crc32(model.labels_.astype(np.int32))},
        lambda figures: figures[OURS]["labels' checksum"] == figures[SKLEARN]["labels' checksum"],
        compute_bound=True,
    ),
    Workload(
        "kmeans-starts",
        "F, k = 10, 10 Lloyd starts",
        5,
        inputs.fashion,
        {
            OURS: lambda X: peers.fit_ten_starts(lowdim, X),
            "scikit-learn-intelex": peers.fit_intel_ten_starts,
            SKLEARN: lambda X: peers.fit_ten_starts(sklearn.cluster, X),
        },
        centres_cost,
        no_higher(1e-3),
        references=(SKLEARN,),
        compute_bound=True,
    ),
    Workload(
        "seeding",
        "F, k-means++, k = 256",
        1.5,
        inputs.fashion,
        {
            OURS: lambda X: lowdim.kmeans_plusplus(X, 256)[0],
            "faiss": peers.fit_faiss_seeding,
            SKLEARN: lambda X: sklearn.cluster.kmeans_plusplus(X, 256, random_state=0)[0],
        },
        centres_cost,
        no_higher(0.02),
        references=(SKLEARN,),
        compute_bound=True,
    ),
    Workload(
        "hartigan",
        "P, k = 50, one Hartigan-Wong start",
        3,
        inputs.components,
        {
            OURS: lambda X: {
                "centres": lowdim.KMeans(50, algorithm="hartigan", init=peers.random_rows(X, 50))
                .fit(X)
                .cluster_centers_
            },
            "scranpy": peers.fit_scranpy_hartigan,
            "R": r_hartigan,
        },
        lambda X, result: centres_cost(X, result["centres"]),
        lambda figures: abs(figures[OURS]["W"] / figures["R"]["W"] - 1) < 1e-10,
    ),
    Workload(
        "kmeans-tiny",
        "25 x 9, k = 3, 10 starts",
        10,
        lambda: inputs.mixture(25, 9, 6),
        {
            OURS: lambda X: lowdim.KMeans(3, n_init=10).fit(X).cluster_centers_,
            SKLEARN: lambda X: sklearn.cluster.KMeans(3, n_init=10, random_state=0).fit(X).cluster_centers_,
        },
        centres_cost,
        no_higher(1e-12),
        repeats=200,
    ),
    defaults("F10", "F, k = 10", inputs.fashion, 10),
    defaults("F256", "F, k = 256", inputs.fashion, 256),
    defaults("P50", "P, k = 50", inputs.components, 50),
    defaults("low", "1,000,000 x 8 mixture, k = 50", inputs.mixture, 50),
]
