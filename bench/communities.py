"""Leiden's modularity against igraph's, on graphs of many kinds."""

import argparse
import random
import time
from functools import partial

import networkx
import numpy as np
from sklearn.datasets import load_digits

import lowdim

from . import generators, inputs
from .table import replace_block
from .workloads.groups import as_igraph, modularity

SEEDS = 5


def fuzzy_graph(X, **options):
    return lowdim.UMAP(n_epochs=0, init="random", **options).fit(X).graph_


def weights_of(graph, weight="weight"):
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    return networkx.to_scipy_sparse_array(graph, dtype=float, weight=weight)


GRAPHS = {
    "Zachary's karate club": lambda: weights_of(networkx.karate_club_graph(), None),
    "Les Misérables": lambda: weights_of(networkx.les_miserables_graph()),
    "Digits": lambda: fuzzy_graph(load_digits().data),
    "P, 20,000 rows": lambda: fuzzy_graph(inputs.components()[:20_000]),
    "E, 30,000 rows": lambda: fuzzy_graph(inputs.definitions()[:30_000]),
    "T, 10,000 rows": lambda: fuzzy_graph(generators.tfidf(10_000)[0], metric="cosine"),
    "Noise in 10 columns": lambda: fuzzy_graph(inputs.noise(10_000, 10)),
    "Planted groups": lambda: weights_of(networkx.planted_partition_graph(40, 100, 0.08, 0.002, seed=0)),
    "Preferential attachment": lambda: weights_of(networkx.barabasi_albert_graph(20_000, 3, seed=0)),
    "Power law with triangles": lambda: weights_of(networkx.powerlaw_cluster_graph(5000, 4, 0.6, seed=0)),
    "Small world": lambda: weights_of(networkx.watts_strogatz_graph(10_000, 8, 0.1, seed=0)),
    "Grid": lambda: weights_of(networkx.grid_2d_graph(100, 100)),
}


def mean_of(adjacency, labels_for):
    start = time.perf_counter()
    found = [labels_for(seed) for seed in range(SEEDS)]
    seconds = (time.perf_counter() - start) / SEEDS
    return f"{np.mean([modularity(adjacency, labels) for labels in found]):.4f}, {seconds:.2g} s"


def row(name, adjacency):
    graph = as_igraph(adjacency)

    def theirs(seed, iterations):
        random.seed(seed)
        return graph.community_leiden("modularity", "weight", n_iterations=iterations).membership

    def ours(seed, iterations):
        return lowdim.Leiden(metric="precomputed", n_iterations=iterations, random_state=seed).fit_predict(adjacency)

    sides = [(ours, "auto"), (theirs, 2), (ours, -1), (theirs, -1)]
    cells = [mean_of(adjacency, partial(side, iterations=count)) for side, count in sides]
    return f"| {name} | {adjacency.nnz // 2:,} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.communities", description=__doc__)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    lines = ["| Graph | Edges | lowdim | igraph | lowdim, to the end | igraph, to the end |", "|---" * 6 + "|"]
    for name, make in GRAPHS.items():
        lines.append(row(name, make()))
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "communities", "\n".join(lines))


if __name__ == "__main__":
    main()
