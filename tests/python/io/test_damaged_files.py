"""Damaged files of every format are read into a usable table, or refused in the library's own words."""

import bz2
import functools
import gzip
import io
import lzma
import re
import tempfile
import traceback
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
from scipy import sparse

from lowdim import read_fredmd, read_table, read_triplets
from support import import_anndata

pytestmark = pytest.mark.any_build

NUMBERS = np.array([[1.5, 10, 0], [2.25, 0, 1200.5], [0, 12, 3], [4, 9, 0.125], [0.5, 31, 8], [7.75, 2, -6]])
FRAME = pd.DataFrame(NUMBERS, pd.Index(list("abcdef"), name="town", dtype=object), ["rain", "days", "wind"])
PANEL = "sasdate,A,B,C\nTransform:,2,5,7\n" + "".join(f"{month}/1/2000,{month}.5,3,{month}\n" for month in range(1, 7))
TRIPLETS = "home,site,visits\nann,news,3\nann,shop,1\nbob,shop,2\nbob,news,7\n"
WORDS = [b"", b"0", b"-1", b"7", b"2000000000", b"9" * 20, b"1e999", b"--inf", b"nan", b"x", b"1,5", b"2020-01-31"]
WORDS += [b'"', b",", b";", b"\n", b"\n\n", b"\t", b" ", b"#", b"\x00", b"\xff", b"Total", b"True"]
KINDS = ["csv", "tsv", "txt", "csv.gz", "csv.bz2", "csv.xz", "zip", "xlsx", "parquet", "npy", "mtx", "dense.mtx"]
KINDS += ["npz", "csr.npz", "csc.npz", "coo.npz", "bsr.npz", "dia.npz", "h5ad", "fredmd", "triplets"]
KINDS += ["feather", "dta", "sav", "xpt"]


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


def write_anndata(path):
    columns = pd.DataFrame(index=FRAME.columns)
    import_anndata().AnnData(sparse.csr_matrix(NUMBERS), pd.DataFrame(index=FRAME.index), columns).write_h5ad(path)


@functools.cache
def sound(kind):
    text = FRAME.to_csv().encode()
    contents = {
        "csv": text,
        "tsv": FRAME.to_csv(sep="\t", decimal=",").encode(),
        "txt": FRAME.to_string().encode(),
        "csv.gz": gzip.compress(text, mtime=0),
        "csv.bz2": bz2.compress(text),
        "csv.xz": lzma.compress(text),
        "zip": zipped({"table.csv": text}),
        "fredmd": PANEL.encode(),
        "triplets": TRIPLETS.encode(),
    }
    writers = {
        "xlsx": FRAME.to_excel,
        "parquet": FRAME.to_parquet,
        "npy": lambda path: np.save(path, NUMBERS),
        "npz": lambda path: np.savez(path, NUMBERS),
        "mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(NUMBERS)),
        "dense.mtx": lambda path: scipy.io.mmwrite(path, NUMBERS),
        "h5ad": write_anndata,
        "feather": FRAME.to_feather,
        "dta": lambda path: FRAME.to_stata(path, time_stamp=pd.Timestamp("2020")),
        "sav": lambda path: pyreadstat.write_sav(FRAME, path, variable_value_labels={"days": {0: "refused"}}),
        "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
    }
    if kind in contents:
        return contents[kind]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{kind}")
        writers.get(kind, lambda path: sparse.save_npz(path, sparse.csr_array(NUMBERS).asformat(kind[:3])))(path)
        return path.read_bytes()


def pick(random, choices):
    return choices[random.integers(len(choices))]


def damage_bytes(random, content):
    for _ in range(random.integers(1, 4)):
        place, way = random.integers(len(content) + 1), random.integers(8)
        words = list(re.finditer(rb"[\w.]+", content))
        if way == 0:
            content = content[:place]
        elif way < 4 or not words:
            content = content[:place] + random.bytes(1) + content[place + 1 :]
        elif way == 4:
            content = content[:place] + pick(random, WORDS) + content[place + random.integers(20) :]
        else:
            word = pick(random, words)
            content = content[: word.start()] + pick(random, WORDS) + content[word.end() :]
    return content


def damage_array(random, array):
    if array.dtype.kind in "if" and array.size and random.random() < 0.6:
        array = array.copy()
        array.flat[random.integers(array.size)] = pick(random, [-1, 0, 7, 1000, 2_000_000_000, -(2**31)])
        return array
    others = [array.ravel()[1:], array.ravel()[:0], array[None], array.astype(str), np.zeros((2, 0)), np.array(3)]
    return pick(
        random, [*others, *(np.ones(array.shape, kind) for kind in ("c16", "?", "M8[s]", "f2", ">f8", "i4,f8"))]
    )


def damage_member(random, content):
    """Change one file inside an archive, whose checksums stay right."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = pick(random, [*members, *(name for name in members if "sheet" in name for _ in range(8))])
    if random.random() < 0.1:
        del members[name]
    elif name.endswith(".npy") and random.random() < 0.8:
        np.save(stream := io.BytesIO(), damage_array(random, np.load(io.BytesIO(members[name]))))
        members[name] = stream.getvalue()
    else:
        members[name] = damage_bytes(random, members[name])
    return zipped(members)


def damage_anndata(random, content):
    import h5py

    with h5py.File(stream := io.BytesIO(content), "r+") as file:
        name = pick(random, ["X/data", "X/indices", "X/indptr"])
        array = damage_array(random, file[name][()])
        del file[name]
        if array.dtype.kind not in "UM":
            file[name] = array
    return stream.getvalue()


def trial(kind, seed, folder):
    """Whether the damaged file was read."""
    random, path = np.random.default_rng(seed), folder / f"table.{kind}"
    inside = {"npz": damage_member, "zip": damage_member, "xlsx": damage_member, "h5ad": damage_anndata}
    damage = inside.get(path.suffix[1:], damage_bytes) if seed % 4 else damage_bytes
    path.write_bytes(damage(random, sound(kind)))
    try:
        X = {"fredmd": read_fredmd, "triplets": read_triplets}.get(kind, lambda path: read_table(path).X)(path)
    except (ValueError, MemoryError) as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        if "lowdim" not in Path(origin.filename).parts[-3:] or not origin.line.startswith("raise"):
            raise
        return False
    assert all(dtype.kind == "f" for dtype in X.dtypes)
    if kind in ("csv.gz", "csv.bz2", "csv.xz"):
        assert np.array_equal(X, NUMBERS)
    return True


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_damage_is_read_or_refused(tmp_path, kind):
    # Each of these three starts a process.
    count = 6 if kind in ("dta", "sav", "xpt") else 25
    assert sum(trial(kind, seed, tmp_path) for seed in range(count)) < count


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("coordinate real general\n2 2 1\n1 1 1,5\n", "character ','"),
        ("coordinate real general\n2 2 1\n1 1 1\0\n", "character"),
        ("coordinate real general\n2 2 2\n1 1 1e", "Truncated"),
        ("array real general\n90000 90000\n1\n", "cannot hold"),
        ("array real symmetric\n1 3\n1\n2\n3\n", "not square"),
        ("coordinate real general\n2 2000000000 1\n1 1 1\n", "GB"),
    ],
)
def test_matrix_market_files_that_scipy_would_trust(tmp_path, text, cause):
    (tmp_path / "table.mtx").write_text(f"%%MatrixMarket matrix {text}")
    with pytest.raises((ValueError, MemoryError), match=cause):
        read_table(tmp_path / "table.mtx")


@pytest.mark.parametrize(("layout", "part"), [("bsr", "indices"), ("bsr", "indptr"), ("dia", "offsets")])
def test_sparse_indices_that_scipy_would_trust(tmp_path, layout, part):
    arrays = dict(np.load(io.BytesIO(sound(f"{layout}.npz"))))
    arrays[part][1] = -(2**31)
    np.savez(tmp_path / "table.npz", **arrays)
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "table.npz")


def test_a_false_row_number_in_a_sheet(tmp_path):
    with zipfile.ZipFile(io.BytesIO(sound("xlsx"))) as archive:
        members = {
            name: archive.read(name).replace(b'<row r="7"', b'<row r="2000000000"') for name in archive.namelist()
        }
    (tmp_path / "table.xlsx").write_bytes(zipped(members))
    with pytest.raises(ValueError, match="past the last"):
        read_table(tmp_path / "table.xlsx")
