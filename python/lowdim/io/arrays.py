"""Formats that hold a matrix: NumPy and Matrix Market."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from .._base.data import as_data, default_column_names
from .._base.memory import require_memory
from .opening import parsing, read_bytes

_MATRIX_MARKET_COMMENTS = re.compile(rb"(?:\s*%[^\n\0]*\n)*+")


class Matrix(NamedTuple):
    """A table whose columns are all measurements."""

    frame: pd.DataFrame
    annotations: pd.DataFrame
    """What is known of its rows."""
    notes: list[str]
    is_single_cell: bool = False
    """Whether the format is one for single cells, in which integers are raw counts."""
    obsm: str | None = None
    """The key of the coordinates that were read from AnnData."""


def matrix_frame(matrix: Any, index: Any = None, columns: Any = None) -> pd.DataFrame:
    """A numeric frame. A sparse matrix gives sparse columns, which the estimators keep sparse."""
    if sparse.issparse(matrix):
        # A few bytes can declare any shape, and pandas keeps several objects for each sparse column.
        needed = 64 * matrix.shape[0] + 1000 * matrix.shape[-1]
        require_memory(needed, f"A sparse table of shape {matrix.shape}", "Check that the shape is right.")
    data = as_data(matrix, "The file's matrix")
    columns = default_column_names(data.shape[1]) if columns is None else columns
    if not data.is_sparse:
        return pd.DataFrame(data.values, index=index, columns=columns)
    frame = pd.DataFrame.sparse.from_spmatrix(data.values, index=index, columns=columns)
    # Newer pandas takes the cells that a float matrix leaves out for missing ones.
    return frame if frame.dtypes.iloc[0].fill_value == 0 else frame.fillna(0)


def transposed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    names = frame.index.astype(str) if not isinstance(frame.index, pd.RangeIndex) else None
    return matrix_frame(as_data(frame).values.T, frame.columns, names)


def _array_content(array: Any) -> Matrix | pd.DataFrame:
    if array.dtype.names:
        return pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
    frame = matrix_frame(array.reshape(-1, 1) if array.ndim == 1 else array)
    return Matrix(frame, frame[[]], [])


def _check_diagonals(matrix: Any) -> Any:
    """`as_data` ignores a diagonal outside the matrix, as SciPy does. In a file, it means that cells were lost."""
    if matrix.format == "dia" and ((matrix.offsets < -matrix.shape[0]) | (matrix.offsets > matrix.shape[1])).any():
        raise ValueError("A diagonal lies outside the matrix.")
    return matrix


def _read_array(path: Path) -> Matrix | pd.DataFrame:
    with parsing(path), path.open("rb") as stream:
        return _array_content(np.lib.format.read_array(stream, allow_pickle=False))


def _read_archive(path: Path) -> Matrix | pd.DataFrame:
    with parsing(path), path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if "format" in archive and "data" in archive:
            return _array_content(_check_diagonals(sparse.load_npz(path)))
        if len(names := archive.files) == 1:
            return _array_content(archive[names[0]])
    raise ValueError(f"The archive holds {len(names)} arrays. Save the one to read with numpy.save.")


def read_matrix_market(path: Path) -> Any:
    # SciPy's parser crashes on a zero byte or an unfinished last line, and reads "1,5" or "1x5" as 1.
    # Among integers it also reads 1e+05, which R writes, as 1.
    content = re.sub(rb"(?i)\A([^\n]*)\b(?:unsigned-)?integer\b", rb"\1real", read_bytes(path), count=1) + b"\n"
    numbers = _MATRIX_MARKET_COMMENTS.sub(b"", content, count=1).lower()
    for word in (b"nan", b"infinity", b"inf"):
        numbers = numbers.replace(word, b"")
    with parsing(path):
        if stray := numbers.translate(None, b"0123456789.e+- \t\r\n"):
            raise ValueError(f"Its numbers hold the character {chr(stray[0])!r}.")
        rows, columns, entries, layout, _, symmetry = scipy.io.mminfo(io.BytesIO(content))
        # It also trusts the declared size. A symmetric matrix lists half of its entries.
        if entries > len(content) + rows * (layout == "array" and symmetry != "general") or 0 in (rows, columns):
            raise ValueError(f"It cannot hold the {entries:,} entries in {rows:,} rows that it declares.")
        if symmetry != "general" and rows != columns:
            raise ValueError(f"It is declared {symmetry}, but is not square.")
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


READERS: dict[str, Callable[[Path], Matrix | pd.DataFrame]] = {
    ".npy": _read_array,
    ".npz": _read_archive,
    ".mtx": lambda path: _array_content(read_matrix_market(path)),
}
