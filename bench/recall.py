"""The true recall of approximate graphs and queries, against the one asked for, on data of many kinds."""

import argparse
import time

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

import lowdim

from . import generators, inputs
from .table import replace_block

NEW_ROWS, COUNT = 1000, 15


def held_out(rows):
    return rows[NEW_ROWS:], rows[:NEW_ROWS]


def heavy_tails(size, random):
    return held_out(random.standard_t(1.5, (size, 40)) / np.arange(1, 41) ** 0.5)


def duplicates(size, random):
    """Half of the rows are copies of a few, some of those by the thousand. The new rows are no copies."""
    items, queries = held_out(generators.embeddings(size, 128, seed=1)[0])
    copies = random.random(len(items)) < 0.5
    items[copies] = items[random.zipf(1.3, copies.sum()) % 1000]
    return items, queries


def near_copies(size, random):
    """The same, but no two copies are equal, as when they were rounded to float16 on different paths."""
    items, queries = duplicates(size, random)
    return items * (1 + 5e-4 * random.normal(size=items.shape).astype(items.dtype)), queries


def other_topics(size, random):
    return generators.embeddings(size, 256, seed=2)[0], generators.embeddings(NEW_ROWS, 256, seed=3)[0]


def shifted_cells(size, random):
    items, queries = held_out(generators.cells(size, seed=4)[0])
    return items, queries + random.normal(size=queries.shape) * random.exponential(size=(NEW_ROWS, 1))


def mixed_scales(size, random):
    """Groups of 2 to 40 dimensions, whose spreads differ by up to 1,000 times."""
    group = random.integers(30, size=size)
    spreads = 10 ** random.uniform(-3, 0, (30, 1)) * (np.arange(64) < random.integers(2, 40, (30, 1)))
    return held_out(random.normal(size=(30, 64))[group] + random.normal(size=(size, 64)) * spreads[group])


def varied_lengths(size, random):
    return held_out(generators.embeddings(size, 64, seed=5)[0] * random.lognormal(0, 0.5, (size, 1)))


def definitions_as_words(size, random):
    from sklearn.feature_extraction.text import TfidfVectorizer

    from .glosses import glosses

    return held_out(TfidfVectorizer().fit_transform(glosses()[0][:size]))


GENERATED = {
    "Heavy tails": (heavy_tails, "euclidean"),
    "Many duplicates": (duplicates, "euclidean"),
    "Many near copies": (near_copies, "euclidean"),
    "Queries on other topics": (other_topics, "cosine"),
    "Queries shifted off the cells": (shifted_cells, "euclidean"),
    "Groups of mixed scales": (mixed_scales, "euclidean"),
    "Noise in 32 columns": (lambda size, random: held_out(random.normal(size=(size, 32))), "euclidean"),
    "Inner products, varied lengths": (varied_lengths, "inner_product"),
    "Sparse documents": (lambda size, random: held_out(generators.tfidf(size, seed=6)[0]), "cosine"),
}
REAL = {
    "E, in float16": (lambda size, random: held_out(inputs.definitions()[:size].astype(np.float16)), "cosine"),
    "F": (lambda size, random: held_out(inputs.fashion()[:size]), "euclidean"),
    "TF-IDF of E's texts": (definitions_as_words, "cosine"),
}


def true_recall(items, queries, metric, found, *, own_rows):
    """By brute force in float64. A neighbour that ties with the last counts."""
    items, queries = items.astype(np.float64), queries.astype(np.float64)
    keys = -queries @ items.T if metric == "inner_product" else pairwise_distances(queries, items, metric)
    if own_rows:
        np.fill_diagonal(keys, np.inf)
    last = np.partition(keys, COUNT - 1)[:, COUNT - 1 : COUNT]
    slack = 1e-9 * np.abs(last) + (1e-12 if sparse.issparse(items) else 1e-6 * (np.abs(last) < 1e-6))
    return float((np.take_along_axis(keys, found, 1) <= last + slack).mean())


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.recall", description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    lines = ["| Data | Graph at 0.9 | Graph at 0.99 | Queries at 0.9 | Queries at 0.99 |", "|---" * 5 + "|"]
    for name, (make, metric) in (GENERATED | REAL).items():
        items, queries = make(options.rows + NEW_ROWS, np.random.default_rng(0))
        cells = []
        for own_rows in (True, False):
            for goal in (0.9, 0.99):
                start = time.perf_counter()
                if own_rows:
                    graph = lowdim.knn_graph(items, COUNT, metric=metric, method="approximate", recall=goal)
                    found, stated = graph.indices[:NEW_ROWS], graph.recall
                else:
                    index = lowdim.NearestNeighbors(COUNT, metric=metric, recall=goal).fit(items)
                    found, stated = index.kneighbors(queries)[1], index.recall_
                seconds = time.perf_counter() - start
                recall = true_recall(items, items[:NEW_ROWS] if own_rows else queries, metric, found, own_rows=own_rows)
                text = f"{recall:.3f} ({stated:.3f}), {seconds:.1f} s"
                cells.append(text if recall >= goal - 0.01 else f"**{text}, missed**")
        lines.append(f"| {name} | {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "recall", "\n".join(lines))


if __name__ == "__main__":
    main()
