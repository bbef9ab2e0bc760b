"""Inputs and reference figures that several test modules use."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lowdim.geometry import metrics

ROOT = Path(__file__).parents[2]
PENGUINS = ROOT / "data" / "penguins.csv"


def reference(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def blobs(rows=300, columns=5, seed=0):
    """Three well-separated unit Gaussians, and each row's group."""
    groups = np.arange(rows) % 3
    return normal(rows, columns, seed=seed) + 12 * np.eye(3, columns)[groups], groups


def make_counts(row_count, column_count, seed=0):
    """Return Poisson counts of 4 cell types with log-normal row totals, each row's type, and the marker columns."""
    random = np.random.default_rng(seed)
    types = np.arange(row_count) % 4
    is_marker = random.random((4, column_count)) < min(0.1, 50 / column_count)
    rates = random.lognormal(-0.5, 1, column_count) * np.where(is_marker, 5, 1)
    return random.poisson(rates[types] * random.lognormal(0, 0.6, (row_count, 1))), types, is_marker.any(axis=0)


def standardized(X):
    X = np.asarray(X, dtype=float)
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def lehmer_table(rows, columns, groups, seed):
    """The table that reference/generated.R builds from the same integer recurrence."""
    state, draws = seed, []
    for _ in range((rows + groups) * columns):
        state = state * 48271 % 2147483647
        draws.append(state / 2147483647)
    cells = np.array(draws).reshape(-1, columns)
    return cells[groups:] + cells[np.arange(rows) % groups]


def import_anndata():
    return pytest.importorskip("anndata", reason="anndata is not installed: h5py has no build for Python 3.15")


def import_scanpy():
    return pytest.importorskip("scanpy", reason="scanpy is not installed: h5py has no build for Python 3.15")


posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs fork, POSIX's signals or its devices")
# geometry/test_metrics.py has those that take parameters, or only some tables.
PARTICULAR_METRICS = ["seuclidean", "mahalanobis", "nan_euclidean", "minkowski", "haversine", "hellinger"]
METRICS = [
    name for name in metrics.METRICS if name not in ("gower", "precomputed", "inner_product", *PARTICULAR_METRICS)
]


def scipy_distances(X, Y, metric="euclidean"):
    X, Y = (np.asarray(rows, dtype=bool if metric in ("jaccard", "dice") else float) for rows in (X, Y))
    return cdist(X, Y, "cityblock" if metric == "manhattan" else metric)


def brute_neighbors(X, count, metric="euclidean"):
    distances = scipy_distances(X, X, metric)
    np.fill_diagonal(distances, np.inf)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return indices, np.take_along_axis(distances, indices, axis=1)


def downloads(page):
    """A report's CSV files, by name."""
    links = re.findall(r'download="(.*?)" href="data:text/csv;base64,(.*?)"', page)
    return {name: base64.b64decode(content).decode("utf-8-sig") for name, content in links}


def run_python(script, **environment):
    """What the script prints in an interpreter of its own, which must end well."""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_r(script):
    """What the script prints. Skips the test where R or a package that it names is missing."""
    if shutil.which("Rscript") is None:
        pytest.skip("R is not installed")
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    if "there is no package" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return io.StringIO(done.stdout)
