"""Threads of our own and of the caller's, fork, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import lowdim
from contract import (
    ESTIMATORS,
    JOBS,
    TABLE,
    fitted,
    outputs,
)
from support import blobs, normal, posix_only

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=list(JOBS))
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


@every_job
def test_same_bits_on_any_threads(job):
    X = blobs(job.rows, job.columns)[0] / 4 + normal(job.rows, job.columns, seed=1)
    with threadpool_limits(1):
        one = job(X, n_jobs=1)
    assert_array_equal(job(X, n_jobs=2), one)
    assert_array_equal(job(X, n_jobs=5), one)


def test_several_python_threads_at_once():
    jobs = [job for job in JOBS.values() for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda job: job(TABLE), jobs))
    for job, first, second in zip(jobs[::2], results[::2], results[1::2], strict=True):
        assert_array_equal(first, job(TABLE))
        assert_array_equal(first, second)


@every_estimator
def test_several_python_threads_share_one_model(name):
    batches = [normal(rows, 6, seed=rows) for rows in (1, 700, 30, 300, 2, 90)]
    shared, own = fitted(name, TABLE), fitted(name, TABLE)
    with ThreadPoolExecutor(4) as pool:
        for found, batch in zip(pool.map(lambda batch: outputs(shared, batch), batches), batches, strict=True):
            assert_array_equal(found, outputs(own, batch))


@posix_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_use_threads():
    X = normal(20000, 80)
    expected = lowdim.PCA(3, n_jobs=2).fit_transform(X)
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        same = np.array_equal(lowdim.PCA(3, n_jobs=2).fit_transform(X), expected)
        os._exit(0 if same and all(np.isfinite(job(TABLE)).all() for job in JOBS.values()) else 1)
    assert os.waitpid(child, 0)[1] == 0


# Each would run for hours, so finishing at all shows that the signal landed. bench/ times it.
ENDLESS = [
    "lowdim.knn_graph(np.tile(X, (5, 1)), 5, metric='manhattan')",
    "lowdim.KMeans(200, n_init=10**6).fit(X)",
    "lowdim.KMeans(3, n_init=10**9).fit(X[:50])",
    "lowdim.TSNE(max_iter=10**9).fit(X[:2000])",
    "lowdim.UMAP(n_epochs=10**9).fit(X[:2000])",
    "lowdim.PCA(1000, svd_solver='gram').fit(sparse.eye_array(3 * 10**6, 3000))",
]
# The other loops that can be made endless. They are reached at once, so need less of a head start.
# What is left either runs these same kernels, or is bounded by a result that must fit in memory.
ENDLESS_AT_ONCE = [
    "lowdim.MiniBatchKMeans(3, max_iter=10**9, max_no_improvement=10**9).fit(X[:500])",
    "lowdim.GaussianMixture(9, n_init=10**4).fit(X[:9000])",
    "lowdim.Leiden(n_iterations=10**9).fit(X[:2000])",
    "lowdim.AgglomerativeClustering().fit(tall[:300000])",
    "lowdim.FastICA(tol=0, max_iter=10**9).fit(X[:500])",
    "lowdim.kmeans_plusplus(tall, 10**6, n_local_trials=32)",
    "lowdim.NearestNeighbors(1, p=1).fit(tall).kneighbors()",
    "lowdim.silhouette_samples(tall, np.arange(len(tall)) % 2)",
    "lowdim.trustworthiness(tall[:, :2], tall[:, 2:], n_neighbors=1)",
    "lowdim.choose_rank(X[:, :2], n_permutations=10**6)",
    "lowdim.bootstrap_pca(X[:, :2], 1, n_resamples=10**6)",
    "lowdim.cluster_stability(X, lowdim.KMeans(50).fit(X[:60]), n_resamples=10**4)",
]


@posix_only
@pytest.mark.any_build
def test_ctrl_c_lands_and_the_library_still_works():
    script = "import lowdim, numpy as np; from scipy import sparse; X = np.random.rand(100000, 50)\n"
    script += "tall = X.reshape(-1, 4)\n"
    for call in ENDLESS + ENDLESS_AT_ONCE:
        script += (
            f"try:\n print(flush=True); {call}\nexcept KeyboardInterrupt:\n "
            "print(lowdim.pdist([[0], [2]]), flush=True)\n"
        )
    with subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"import signal; signal.alarm(120); signal.signal(2, signal.default_int_handler)\n{script}",
        ],
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        for call in ENDLESS + ENDLESS_AT_ONCE:
            child.stdout.readline()
            time.sleep(0.7 if call in ENDLESS else 0.3)
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "[2.]\n", call
