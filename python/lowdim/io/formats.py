"""Which reader takes which file."""

import os
from pathlib import Path

import pandas as pd

from .._base import arguments
from .._base.messages import listing
from . import arrays, columnar, labelled
from .annotated import read_anndata
from .arrays import Matrix
from .cells import Cells, distinct_names, frame_cells
from .delimited import read_delimited
from .opening import ending
from .tenx import read_tenx, tenx_matrices
from .workbook import read_workbook

_EXTRAS = {".xlsx": "excel", ".xlsm": "excel", ".h5ad": "anndata"} | dict.fromkeys(labelled.READERS, "stats")
_UNSUPPORTED = {".xls", ".xlsb", ".ods", ".rds", ".rda", ".rdata", ".json", ".pkl", ".pdf", ".docx", ".h5", ".mat"}
_FRAMES = dict.fromkeys(columnar.PARQUET, columnar.read_parquet) | dict.fromkeys(
    (".feather", ".arrow"), columnar.read_feather
)


def frame_content(frame: pd.DataFrame) -> Cells | Matrix:
    """A frame whose numbers are all sparse is a matrix, and is never made dense."""
    if frame.empty:
        raise ValueError("The table has no rows.")
    notes: list[str] = []
    frame = frame.set_axis(distinct_names(frame.columns, notes), axis=1)
    is_sparse = [isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes]
    if sum(is_sparse) > len(is_sparse) / 2:
        return Matrix(frame.loc[:, is_sparse], frame.loc[:, [not sparse for sparse in is_sparse]], notes)
    cells = frame_cells(frame)
    cells.notes = notes
    return cells


def _read_folder(path: Path) -> Cells | Matrix:
    if len(matrices := tenx_matrices(path)) == 1:
        return read_tenx(matrices[0])
    if matrices:
        raise ValueError(f"The folder holds several 10x samples. Give one of {listing(one.name for one in matrices)}.")
    parts = columnar.parquet_parts(path)
    if parts and (path.suffix.lower() in columnar.PARQUET or not any(path.glob("*.csv"))):
        content = frame_content(columnar.read_parquet(path))
        content.notes.append(f"Joined the {len(parts):,} Parquet files in the folder.")
        return content
    raise ValueError(f"{path} is a folder, but not one of Parquet parts or of 10x counts. Give the name of a file.")


def read_content(
    source: str | os.PathLike[str],
    *,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip: int = 0,
    layer: str | None = None,
    obsm: str | None = None,
) -> Cells | Matrix:
    """The cells under the header, without empty rows and remarks; or a matrix, whose columns are all measurements."""
    path = Path(source).expanduser()
    if decimal is not None:
        arguments.choice("decimal", decimal, (".", ","))
    if (layer is not None or obsm is not None) and path.suffix.lower() != ".h5ad":
        raise ValueError("layer and obsm choose a matrix in an AnnData file, whose name ends in .h5ad.")
    if path.is_dir():
        return _read_folder(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    kind = ending(path)
    if kind in _UNSUPPORTED or (kind in {*_EXTRAS, *_FRAMES} and kind != path.suffix.lower()):
        endings = kind if kind in _UNSUPPORTED else f"Compressed {kind}"
        raise ValueError(f"{endings} files are not supported. Save the table as CSV, .xlsx or Parquet.")
    try:
        if kind in (".xlsx", ".xlsm"):
            return read_workbook(path, sheet, header, skip)
        if kind in labelled.READERS:
            return labelled.read_labelled(path, encoding)
        if kind in _FRAMES:
            return frame_content(_FRAMES[kind](path))
        if kind == ".mtx" and tenx_matrices(path):
            return read_tenx(path)
        if kind == ".h5ad":
            return read_anndata(path, layer, obsm)
        if kind in arrays.READERS:
            content = arrays.READERS[kind](path)
            return content if isinstance(content, Matrix) else frame_content(content)
    except ImportError as error:
        raise ImportError(f"Reading {kind} files needs lowdim's '{_EXTRAS[kind]}' extra: {error}") from None
    return read_delimited(path, separator, encoding, header, decimal, skip)


def read_cells(source: str | os.PathLike[str], *, header: bool | None = None, decimal: str | None = None) -> Cells:
    content = read_content(source, header=header, decimal=decimal)
    return frame_cells(content.frame) if isinstance(content, Matrix) else content
