"""Work that cannot fit is refused before it starts. Each call here needs several gigabytes, and is given one."""

import os
import re
import subprocess
import sys

import pytest

from contract import (
    JOBS,
)

pytestmark = pytest.mark.any_build


SETTING = """import resource, numpy as np, psutil
from lowdim import *
from scipy import sparse
X, eye, labels = np.random.default_rng(0).random((40000, 4)), sparse.eye_array(40000), np.arange(40000) % 2
wide, longer = X.reshape(8, -1), X.reshape(-1, 1).repeat(4, axis=0)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30,) * 2)
"""
TOO_LARGE = [
    "pairwise_distances(X)",
    "pdist(X)",
    "Preparation(categorical=[0]).fit(X)",
    "FAMD(categorical=[0]).fit(X)",
    "knn_graph(X, 20000)",
    "TSNE(method='exact').fit(X)",
    "KernelPCA(2, kernel='rbf').fit(X)",
    "ClassicalMDS(metric='manhattan').fit(X)",
    "HDBSCAN(20000).fit(X)",
    "Leiden(n_neighbors=20000).fit(X)",
    "AgglomerativeClustering(linkage='average').fit(X)",
    "AgglomerativeClustering().fit(eye)",
    "describe_clusters(eye, np.arange(40000), n_columns=40000)",
    "PCA().fit(eye)",
    "KMeans(20000).fit(eye)",
    "FactorAnalysis(2).fit(X.T)",
    "GaussianMixture(2).fit(X.T)",
    "choose_mixture(X.T, [2])",
    "polychoric(X.T)",
    "reliability(X.T)",
    "sampling_adequacy(X.T)",
    "RandomProjection(20000).fit(X.T)",
    "RandomProjection(20000, kind='sparse', density=0.5).fit(X.T)",
    "RandomProjection(20000).fit_transform(X)",
    "UMAP(20000).fit(X)",
    "NearestNeighbors(20000).fit(X).kneighbors()",
    "NearestNeighbors(radius=9).fit(X).radius_neighbors()",
    "KNeighborsTransformer(20000).fit_transform(X)",
    "trustworthiness(X, X, n_neighbors=10000)",
    "continuity(X, X, n_neighbors=10000)",
    "embedding_quality(X, X, n_neighbors=10000, sample_size=None)",
    "intrinsic_dimension(X, n_neighbors=20000)",
    "distance_concentration(X, sample_size=20000)",
    "distance_distortion(X, X, sample_size=20000)",
    "MiniBatchKMeans(20000).fit(eye)",
    "MiniBatchKMeans(20000).partial_fit(eye)",
    "kmeans_plusplus(eye, 20000)",
    "kmeans_steps(eye, 20000)",
    "cluster_stability(eye, 20000)",
    "KMeans(900, init=X[:900, :1]).fit(X[:900, :1]).transform(longer)",
    "GaussianMixture().fit(X).sample(10**9)",
    "truncated_svd(eye, 20000)",
    "TruncatedSVD(20000).fit(eye)",
    "TruncatedSVD(4).fit(wide).inverse_transform(X)",
    "PCA().partial_fit(eye)",
    "PCA(4).fit(wide).inverse_transform(X)",
    "PCA(4).fit(wide).get_covariance()",
    "FastICA(4).fit(wide).inverse_transform(X)",
    "PCR(20000).fit(eye, labels)",
    "PLS(cv=40000).fit(X, labels)",
    "compare_regressions(eye, labels)",
    "bootstrap_pca(X, n_resamples=10**9)",
    "choose_rank(X, n_permutations=10**9)",
    "check(KMeans(2, n_init=1).fit(tall := sparse.eye_array(2000, 200000)), tall)",
]
# These need a few copies of the input at most, whatever their arguments.
NEVER_MUCH_LARGER = {"silhouette_samples", "silhouette_score", "choose_k", "sensitivity", "impute", "forecast"}


def test_every_job_is_tried_or_has_no_limit():
    tried = {job.name for job in JOBS.values() if any(call.startswith(f"{job.name}(") for call in TOO_LARGE)}
    assert {job.name for job in JOBS.values()} - tried == NEVER_MUCH_LARGER


def test_work_that_cannot_fit_under_a_memory_cap_is_refused_with_its_size_and_a_way_out():
    script = f"""{SETTING}
for call in {TOO_LARGE}:
    try:
        eval(call)
    except MemoryError as error:
        print(call, error)"""
    messages = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | {"OMP_NUM_THREADS": "2"}
    ).splitlines()
    for statement, message in zip(TOO_LARGE, messages, strict=True):
        assert message.startswith(statement)
        assert re.search(r"needs [\d,.]+ GB, but only [01]\.\d GB is available\. \w", message)
