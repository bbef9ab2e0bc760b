"""The benchmarks' data. Whatever is slow to make is cached under build/."""

import functools
import gzip
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

import lowdim

from . import generators, glosses

CACHE = Path(__file__).parents[1] / "build" / "bench"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def cached(make: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
    @functools.wraps(make)
    def load() -> np.ndarray:
        path = CACHE / f"{make.__name__}.npy"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, make())
        return np.load(path)

    return load


def _read_fashion(kind: str, header: int) -> np.ndarray:
    parts = [gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(part, np.uint8, offset=header) for part in parts])


@cached
def fashion() -> np.ndarray:
    """F: Fashion-MNIST, 70,000 x 784, float32 between 0 and 1."""
    return _read_fashion("images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255


def fashion_labels() -> np.ndarray:
    return _read_fashion("labels-idx1", 8)


@cached
def components() -> np.ndarray:
    """P: the first 50 principal components of F, float64."""
    centred = fashion().astype(np.float64)
    centred -= centred.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-51:-1]


@cached
def definitions() -> np.ndarray:
    """E: sentence embeddings of WordNet's definitions, 117,659 x 384, float32."""
    return glosses.embed(glosses.glosses()[0])


def definition_classes() -> np.ndarray:
    return glosses.glosses()[1]


@cached
def long_embeddings() -> np.ndarray:
    """G768: generated embeddings, 100,000 x 768, float32."""
    return generators.embeddings(100_000, 768)[0]


@cached
def cells() -> np.ndarray:
    """C: generated cells, 1,000,000 x 50, float32."""
    return generators.cells(1_000_000)[0]


@cached
def cell_types() -> np.ndarray:
    return generators.cells(1_000_000)[1]


@cached
def mapped_definitions() -> np.ndarray:
    """A 5-D UMAP of E."""
    return lowdim.UMAP(n_components=5, min_dist=0).fit_transform(definitions())


@cached
def definition_components() -> np.ndarray:
    """30,000 rows of E's first 50 components."""
    return lowdim.PCA(50).fit_transform(definitions())[:30_000]


def documents() -> sparse.csr_matrix:
    """T: generated TF-IDF rows, 60,000 x 50,000."""
    return generators.tfidf(60_000)[0]


def mixture(rows: int = 1_000_000, columns: int = 8, clusters: int = 50) -> np.ndarray:
    """Unit Gaussians whose means are N(0, 4)."""
    random = np.random.default_rng(0)
    means = random.normal(scale=2, size=(clusters, columns))
    return means[random.integers(clusters, size=rows)] + random.normal(size=(rows, columns))


def noise(rows: int, columns: int, dtype: type = np.float64) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((rows, columns), dtype=dtype)


def low_rank(rows: int, columns: int, rank: int) -> np.ndarray:
    """A signal of the given rank, plus unit noise."""
    random = np.random.default_rng(0)
    signal = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
    return signal + random.normal(size=(rows, columns))


def planted_sparse(
    rows: int = 100_000, columns: int = 20_000, groups: int = 80, density: float = 0.01
) -> sparse.csr_array:
    """Each group of rows puts half of its cells in columns of its own."""
    random = np.random.default_rng(0)
    per_row, favourites = int(columns * density), columns // 20
    own = np.array([random.choice(columns, favourites, replace=False) for _ in range(groups)], dtype=np.int32)
    group = random.integers(groups, size=rows)
    indices = random.integers(columns, size=(rows, per_row), dtype=np.int32)
    indices[:, ::2] = own[group[:, None], random.integers(favourites, size=indices[:, ::2].shape)]
    offsets = np.arange(rows + 1, dtype=np.int32) * per_row
    matrix = sparse.csr_array((random.exponential(size=indices.size), indices.ravel(), offsets), (rows, columns))
    matrix.sum_duplicates()
    return matrix
