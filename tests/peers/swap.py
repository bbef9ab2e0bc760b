"""Puts our classes in the place of scikit-learn's, and sorts the failures of its own tests.

`make peers` runs it on the installed scikit-learn. The run succeeds if `explanations.py` accounts for every failure.
"""

import collections
import importlib
import os
import sys

import pytest
from explanations import explain

import lowdim

# By class: the modules that hold it, and its test modules.
PEERS = {
    "KMeans MiniBatchKMeans kmeans_plusplus": ("cluster", "_kmeans", "test_k_means"),
    "HDBSCAN": ("cluster", "_hdbscan.hdbscan", "test_hdbscan"),
    "AgglomerativeClustering": ("cluster", "_agglomerative", "test_hierarchical"),
    "PCA": ("decomposition", "_pca", "test_pca"),
    "TruncatedSVD": ("decomposition", "_truncated_svd", "test_truncated_svd"),
    "FactorAnalysis": ("decomposition", "_factor_analysis", "test_factor_analysis"),
    "FastICA": ("decomposition", "_fastica", "test_fastica"),
    "KernelPCA": ("decomposition", "_kernel_pca", "test_kernel_pca"),
    "TSNE trustworthiness": ("manifold", "_t_sne", "test_t_sne"),
    "ClassicalMDS": ("manifold", "_classical_mds", "test_classical_mds"),
    "GaussianMixture": ("mixture", "_gaussian_mixture", "test_gaussian_mixture"),
    "NearestNeighbors": ("neighbors", "_unsupervised", "test_neighbors"),
    "KNeighborsTransformer": ("neighbors", "_graph", "test_graph"),
}
_outcomes = collections.Counter()
_unexplained = []


def pytest_configure():
    for names, (package, module, _) in PEERS.items():
        for name in names.split():
            for holder in (f"sklearn.{package}", f"sklearn.{package}.{module}"):
                setattr(importlib.import_module(holder), name, getattr(lowdim, name))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        message = f"{call.excinfo.typename}: {call.excinfo.value}"
        if kind := explain(item.name, message):
            _outcomes[kind] += 1
            report.outcome, report.wasxfail = "skipped", kind
        else:
            _outcomes["unexplained"] += 1
            _unexplained.append(f"{item.name}: {' '.join(message.split())[:200]}")
    elif report.when == "call" and report.passed:
        _outcomes["passed"] += 1
    return report


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(f"scikit-learn's tests on lowdim's classes: {_outcomes.total()} ran")
    for line in (*_unexplained, *(f"{count:5} {kind}" for kind, count in sorted(_outcomes.items()))):
        terminalreporter.line(line)


if __name__ == "__main__":
    modules = [f"sklearn.{package}.tests.{tests}" for package, _, tests in PEERS.values()]
    options = ["-q", "--tb=no", "-r", "N", "-c", os.devnull, "-p", "no:cacheprovider", "--disable-warnings"]
    sys.exit(pytest.main([*options, *sys.argv[1:], "--pyargs", *modules], plugins=[sys.modules[__name__]]))
