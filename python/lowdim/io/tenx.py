"""The folders of 10x Genomics: a matrix of genes by cells, and a file of names for each side."""

import io
from pathlib import Path

import pandas as pd

from .._base.messages import counted, listing
from .arrays import Matrix, matrix_frame, read_matrix_market
from .cells import distinct_names
from .opening import parsing, read_bytes


def _beside(matrix: Path, *kinds: str) -> Path | None:
    """Archives put a sample's name before all three."""
    prefix = matrix.name.partition("matrix.mtx")[0]
    paths = (matrix.with_name(f"{prefix}{kind}.tsv{ending}") for kind in kinds for ending in (".gz", ""))
    return next((path for path in paths if path.is_file()), None)


def tenx_matrices(path: Path) -> list[Path]:
    """Those in a folder, or the file itself, that have their files of names."""
    found = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    return [matrix for matrix in found if _beside(matrix, "barcodes") and _beside(matrix, "features", "genes")]


def _read_names(path: Path | None) -> pd.DataFrame:
    assert path is not None
    content = read_bytes(path)
    with parsing(path):
        return pd.read_csv(io.BytesIO(content), sep="\t", header=None, dtype=object, keep_default_na=False)


def read_tenx(matrix: Path) -> Matrix:
    counts = read_matrix_market(matrix)
    barcodes, features = _read_names(_beside(matrix, "barcodes")), _read_names(_beside(matrix, "features", "genes"))
    if counts.shape != (len(features), len(barcodes)):
        raise ValueError(
            f"{matrix.name} has the shape {counts.shape}, but beside it are "
            f"{counted(len(features), 'feature')} and {counted(len(barcodes), 'barcode')}."
        )
    counts, notes = counts.T, ["Read 10x counts, with a row per cell and a column per gene."]
    if features.shape[1] > 2 and 0 < (is_gene := features[2] == "Gene Expression").sum() < len(features):
        notes.append(f"Left out the features that are not genes: {listing(features[2][~is_gene].unique())}.")
        counts, features = counts.tocsc()[:, is_gene.to_numpy()], features[is_gene]
    genes = distinct_names(features[min(1, features.shape[1] - 1)], notes)
    frame = matrix_frame(counts, pd.Index(barcodes[0], name="barcode"), genes)
    return Matrix(frame, frame[[]], notes, is_single_cell=True)
