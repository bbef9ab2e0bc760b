"""Other machines than this one: their limits, their BLAS and LAPACK, and their operating systems."""

import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import lowdim
from lowdim._base import blas, system
from lowdim._base.threads import thread_count
from support import normal, run_python

pytestmark = pytest.mark.any_build
GIGABYTE = 10**9


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_fits_in_worker_threads_give_the_main_threads_bits_and_restore_blas():
    X = normal(700, 300)

    def fit(_):
        return lowdim.PCA(svd_solver="direct").fit_transform(X)

    with threadpool_limits(2, "blas"):
        expected, before = fit(0), blas_threads()
        with ThreadPoolExecutor(2) as pool:
            for found in pool.map(fit, range(4)):
                assert_array_equal(found, expected)
            assert blas_threads() == before
            with blas.serial_blas:
                assert set(pool.submit(blas_threads).result()) <= {1}


@pytest.mark.parametrize("is_per_thread", [False, True])
def test_a_limit_holds_until_its_last_user_leaves(is_per_thread):
    class Library(threading.local if is_per_thread else object):
        threads = 8

    library = Library()
    hold = blas.SerialBlas(
        [blas._Limit(lambda: library.threads, lambda n: setattr(library, "threads", n), is_per_thread)]
    )
    with ThreadPoolExecutor(1) as other:
        with hold:
            other.submit(hold.__enter__).result()
            assert library.threads == 1
        assert other.submit(lambda: library.threads).result() == 1
        other.submit(hold.__exit__).result()
        assert library.threads == other.submit(lambda: library.threads).result() == 8


def test_a_thread_limit_belongs_to_its_thread_and_starts_from_the_environment():
    unlimited = thread_count(None)
    with threadpool_limits(1), ThreadPoolExecutor(1) as other:
        assert thread_count(None) == 1
        assert thread_count(2) == 2
        assert other.submit(thread_count, None).result() == unlimited
    script = "from lowdim._base.threads import *; print(thread_count(None), thread_count(-1))"
    assert run_python(script, OMP_NUM_THREADS="1,4") == "1 1\n"


DAEMONS = """import threading, time, numpy as np, lowdim
X = np.random.default_rng(0).normal(size=(3000, 200))
def forever(job):
    while True:
        job()
for job in [
    lambda: lowdim.TSNE(max_iter=10**9).fit(X[:900]),
    lambda: lowdim.PCA(svd_solver="direct").fit(X),
    lambda: lowdim.pdist(X[:9]),
    lambda: lowdim.cluster_stability(X, 5, n_resamples=10**4),
]:
    threading.Thread(target=forever, args=[job], daemon=True).start()
time.sleep(1.5)
class SlowEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
end = SlowEnd()
print("ending")
"""


def test_the_interpreter_may_end_while_daemon_threads_fit():
    assert run_python(DAEMONS) == "ending\n"


def test_a_thread_or_an_exit_handler_may_fit_after_the_main_thread_has_ended():
    script = """import atexit, threading
def late():
    print(lowdim.cluster_stability(lowdim.datasets.make_mixture(90, 2, 3)[0], 3, n_resamples=4).mean > 0.9)
atexit.register(late)
import lowdim
threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()"""
    assert run_python(script) == "True\n" * 2


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux binds threads")
def test_all_cores_are_used_when_openmp_binds_the_main_thread():
    script = """import os, lowdim, numpy as np
from lowdim._base.threads import thread_count
before = set(os.listdir("/proc/self/task"))
lowdim.pdist(np.ones((3000, 3)), n_jobs=2)
helper = (set(os.listdir("/proc/self/task")) - before).pop()
print(len(os.sched_getaffinity(0)), len(os.sched_getaffinity(int(helper))), thread_count(None))"""
    found = run_python(script, OMP_PROC_BIND="true", OMP_NUM_THREADS="64")
    assert found.split() == ["1", str(len(os.sched_getaffinity(0))), str(system.usable_cores())]


CGROUPS = {
    "version 2, limited by a parent": (
        "0::/jobs/7/step",
        "30 1 0:9 / {}/all rw shared:4 - cgroup2 cgroup2 rw,nsdelegate",
        {
            "all/jobs/7/step/cpu.max": "max 100000",
            "all/jobs/7/step/memory.max": "max",
            "all/jobs/7/cpu.max": "250000 100000",
            "all/jobs/memory.max": 3 * GIGABYTE,
            "all/jobs/memory.stat": f"anon {2 * GIGABYTE}\nfile {GIGABYTE}\nshmem {GIGABYTE // 2}",
        },
    ),
    "version 1, limited by a parent": (
        "5:memory:/slurm/job\n4:cpuset:/\n3:cpu,cpuacct:/slurm/job\n0::/",
        "30 1 0:9 / {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n31 1 0:8 / {0}/memory rw - cgroup cgroup rw,memory",
        {
            "cpu/slurm/job/cpu.cfs_quota_us": -1,
            "cpu/slurm/job/cpu.cfs_period_us": 100000,
            "cpu/slurm/cpu.cfs_quota_us": 150000,
            "cpu/slurm/cpu.cfs_period_us": 50000,
            "memory/slurm/job/memory.limit_in_bytes": 2**63 - 4096,
            "memory/slurm/memory.limit_in_bytes": GIGABYTE,
            "memory/slurm/memory.stat": f"rss 0\ntotal_cache {GIGABYTE // 4}\ntotal_rss {GIGABYTE // 2}",
        },
    ),
    "version 1, in a container": (
        "5:memory,cpu:/docker/a1",
        "30 1 0:9 /docker/a1 {}/own ro - cgroup cgroup rw,memory,cpu",
        {"own/cpu.cfs_quota_us": 3000, "own/cpu.cfs_period_us": 1000, "own/memory.limit_in_bytes": GIGABYTE // 2},
    ),
}


@pytest.mark.parametrize(("groups", "mounts", "files"), CGROUPS.values(), ids=list(CGROUPS))
def test_the_limits_of_cgroups(groups, mounts, files, tmp_path, monkeypatch):
    for name, text in (files | {"cgroup": groups, "mountinfo": mounts.format(tmp_path.as_posix())}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n", newline="\n")
    monkeypatch.setattr(system, "_OWN_PROCESS", tmp_path)
    monkeypatch.setattr(system.joblib, "cpu_count", lambda: 64)
    assert system.usable_cores.__wrapped__() == 3
    with pytest.raises(MemoryError, match=r"only 0\.5 GB is available"):
        lowdim.pairwise_distances(np.zeros((10_000, 1)))


WIDE_LAPACK = """import ctypes, sys, numpy as np, lowdim
from lowdim._native import core
library, capsule = ctypes.CDLL({path!r}), ctypes.pythonapi.PyCapsule_New
capsule.restype, capsule.argtypes = ctypes.py_object, [ctypes.c_void_p] * 3
names = ["dstedc", "dstemr", "dgesdd", "dgeqrf"]
core.use_lapack([capsule(getattr(library, f"scipy_{{name}}_64_"), None, None) for name in names], [])
X = np.random.default_rng(0).normal(size=(400, 150))
values = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
for count, solver in [(3, "gram"), (150, "gram"), (150, "direct")]:
    scores = lowdim.PCA(count, svd_solver=solver).fit_transform(X)
    print(np.allclose(scores.T @ scores, np.diag(values[:count] ** 2), rtol=1e-11, atol=1e-9))
"""


def test_a_lapack_with_64_bit_integers():
    paths = [library.filepath for library in ThreadpoolController().select(user_api="blas").lib_controllers]
    if not (wide := [path for path in paths if hasattr(ctypes.CDLL(path), "scipy_dstedc_64_")]):
        pytest.skip("this NumPy does not bring a LAPACK with 64-bit integers")
    assert run_python(WIDE_LAPACK.format(path=wide[0])) == "True\n" * 3


# The dependencies come first, since they rightly expect on Linux what Linux has.
WITHOUT_POSIX = """import os, signal, sys
import jinja2, joblib, matplotlib.figure, pandas, psutil, pyarrow, rich.console, scipy.stats, sklearn.linear_model
import multiprocessing.pool, secrets
for name in ("resource", "fcntl", "pwd", "grp", "termios"):
    sys.modules[name] = None
for module, names in [
    (os, "fork register_at_fork sched_getaffinity sched_setaffinity sysconf getuid geteuid fchmod fchown statvfs"),
    (signal, "SIGHUP SIGQUIT SIGKILL SIGALRM SIGPIPE alarm pthread_sigmask"),
    (psutil, "RLIMIT_AS RLIMIT_DATA RLIM_INFINITY"),
    (psutil.Process, "rlimit"),
]:
    for name in names.split():
        delattr(module, name)

import numpy as np, lowdim
X = lowdim.datasets.make_mixture(120, 4, 3)[0]
lowdim.save(lowdim.KMeans(3).fit(X), {folder!r} + "/model.npz")
lowdim.report(X).save({folder!r} + "/report.html")
print(len(lowdim.load({folder!r} + "/model.npz").cluster_centers_))
try:
    lowdim.pdist(np.zeros((2_000_000, 1)))
except MemoryError:
    print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it takes away what Linux has")
def test_the_package_works_without_the_names_that_only_posix_has(tmp_path):
    assert run_python(WITHOUT_POSIX.format(folder=str(tmp_path))) == "3\nrefused\n"
    assert "3 clusters" in (tmp_path / "report.html").read_text("utf-8")
