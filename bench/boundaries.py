"""How often `check` sorts a clusterer's groups into the true number of clouds."""

import argparse

import networkx
import numpy as np
from joblib import Parallel, delayed

import lowdim

from . import families, unseen_families
from .table import replace_block

# Each cuts finer than the truth, as they do in use.
CLUSTERERS = {
    "Leiden": lambda rows, truth: lowdim.Leiden(n_jobs=1),
    "Ward, 3 groups too many": lambda rows, truth: lowdim.AgglomerativeClustering(truth + 3, n_jobs=1),
    "HDBSCAN": lambda rows, truth: lowdim.HDBSCAN(max(int(rows**0.5), 10), 10, n_jobs=1),
}
SUITES = {"ONE_POPULATION": "One population", "GROUPED": "Groups"}


def clouds(family, clusterer, seed):
    X = np.asarray(family.table(seed), dtype=float)
    if family.scale:
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    table = lowdim.check(CLUSTERERS[clusterer](len(X), family.truth).fit(X), X, series=family.series)[
        "boundaries"
    ].table
    if table is None:
        return 1
    graph = networkx.Graph(list(table.query("same_cloud").index))
    graph.add_nodes_from(np.ravel(list(table.index)))
    return networkx.number_connected_components(graph)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.boundaries", description=__doc__)
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    lines = ["| Tables | Clusterer | Right | Too few clouds | Too many, in |", "|---" * 5 + "|"]
    for suite, title in SUITES.items():
        tables = getattr(families, suite) | getattr(unseen_families, suite)
        for clusterer in CLUSTERERS:
            found = Parallel(-1)(delayed(clouds)(family, clusterer, options.seed) for family in tables.values())
            errors = np.subtract(found, [family.truth for family in tables.values()])
            too_many = "; ".join(name for name, error in zip(tables, errors, strict=True) if error > 0)
            right = f"{np.sum(errors == 0)} of {len(tables)}"
            lines.append(f"| {title} | {clusterer} | {right} | {np.sum(errors < 0)} | {too_many or 'none'} |")
            print(lines[-1], flush=True)
    if options.publish:
        replace_block("groups.md", "boundaries", "\n".join(lines))


if __name__ == "__main__":
    main()
