"""A table of results in the format that its file's ending names, with users' text kept as text."""

import bz2
import contextlib
import gzip
import importlib.util
import io
import json
import lzma
import math
import re
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import STRINGS, distinct_names
from .labelled import count_spss_rows
from .opening import ending
from .variable_names import SPSS_NAMES, STATA_NAMES, NameRules, make_variable_names
from .workbook import MOST_ROWS
from .writing import replacing, verify_row_count

# A spreadsheet runs text that begins like a formula. A signed number, or signs alone, give it nothing to run.
_FORMULA = re.compile(r" *([=@\t\r]|[-+](?![-+]*\Z|[\d.,]+([eE][-+]?\d+)?%?\Z))")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda content: gzip.compress(content, 6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_NEEDS = {".xlsx": ("openpyxl", "excel"), ".sav": ("pyreadstat", "stats"), ".h5ad": ("anndata", "anndata")}
_UNWRITTEN = ".xls .xlsm .xlsb .ods .npy .npz .mtx .h5ad .h5 .rds .rda .rdata .sas7bdat .xpt .por .zsav .pkl .mat .zst"
_UNWRITTEN += " .7z .tar .html .htm .xml .pdf .docx .png .svg .lowdim"


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With the row names as columns."""
    names = [name if name is not None else "row" if "row" not in table else "lowdim_row" for name in table.index.names]
    flat = table.reset_index(names=names, allow_duplicates=True)
    return flat.set_axis(distinct_names(map(str, flat.columns), []), axis=1)


def csv_text(table: pd.DataFrame, separator: str = ",") -> str:
    flat = _flat(table)
    for position, dtype in enumerate(flat.dtypes):
        if dtype.kind in "OU":
            flat.isetitem(position, flat.iloc[:, position].astype(object).map(_inert))
    return flat.rename(columns=_inert).to_csv(index=False, sep=separator, lineterminator="\r\n")


def _typed(cells: pd.Series) -> pd.Series:
    """Text becomes numbers only where they would be written the same again. Cells of mixed types become text."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("string", "mixed", "mixed-integer", "empty"):
        cells = cells.astype(STRINGS)
    if cells.dtype == STRINGS and cells.str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all() and cells.notna().any():
        return cells.astype("Int64")
    return cells


def _for_floats(table: pd.DataFrame) -> pd.DataFrame:
    """For formats that keep numbers as floats and know no time zone: what they would change goes as text."""

    def convert(cells: pd.Series) -> pd.Series:
        is_long = cells.dtype.kind in "iu" and (cells.abs() >= 10**15).any()
        return cells.astype(STRINGS) if is_long or getattr(cells.dtype, "tz", None) else cells

    return pd.DataFrame({name: convert(_typed(cells).infer_objects()) for name, cells in _flat(table).items()})


def _workbook(table: pd.DataFrame) -> bytes:
    import openpyxl

    flat = _for_floats(table)
    if len(flat) >= MOST_ROWS or flat.shape[1] > 2**14:
        raise ValueError(f"A sheet holds {MOST_ROWS - 1:,} rows of {2**14:,} columns. Write CSV or Parquet.")
    book, stream = openpyxl.Workbook(write_only=True), io.BytesIO()
    page = book.create_sheet("lowdim")

    def as_cell(value: Any) -> Any:
        if isinstance(value, float) and math.isfinite(value) and float(f"{value:.16g}") != value:
            # openpyxl formats a float with 16 digits, and this one needs 17.
            cell = openpyxl.cell.WriteOnlyCell(page, repr(value))
            cell.data_type = "n"
            return cell
        if not isinstance(value, str):
            return None if pd.isna(value) is True else value
        if len(value) >= 2**15:
            raise ValueError("A cell has more text than a sheet allows. Write CSV or Parquet.")
        cell = openpyxl.cell.WriteOnlyCell(page, _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", value))
        cell.data_type, cell.quotePrefix = "s", _FORMULA.match(value) is not None
        return cell

    try:
        for row in [flat.columns, *flat.astype(object).itertuples(index=False)]:
            page.append(list(map(as_cell, row)))
        book.save(stream)
    except OSError:
        # openpyxl's temporary file is full. Left open, it would print a traceback when it is collected.
        with contextlib.suppress(OSError):
            page._writer.close()
        raise
    return stream.getvalue()


def _count_workbook_rows(content: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    return sheet.count(b"<row ") - 1 if sheet.rstrip().endswith(b"</worksheet>") else 0


def _encode_json(table: pd.DataFrame) -> bytes:
    """pandas' own writer rounds floats to 15 decimal places."""
    flat = _for_floats(table)
    columns = [
        cells.astype(object).where(cells.notna() & ~cells.isin([np.inf, -np.inf]), None).tolist()
        for _, cells in flat.items()
    ]
    records = [dict(zip(flat.columns, row, strict=True)) for row in zip(*columns, strict=True)]
    return json.dumps(records, default=_encode_json_value, separators=(",", ":"), allow_nan=False).encode()


def _encode_json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _for_packages(table: pd.DataFrame, rules: NameRules) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Stata and SPSS take short plain names. Also gives, by the new names, the old ones as labels."""
    flat = _for_floats(table)
    for name, cells in flat.items():
        if cells.dtype.kind in "fiub":
            flat[name] = cells.to_numpy(np.float64, na_value=np.nan)
        elif cells.dtype.kind != "M":
            flat[name] = cells.astype(STRINGS).fillna("").astype(object)
    labels = make_variable_names(flat.columns, rules)
    return flat.set_axis(list(labels), axis=1), labels


def _stata(table: pd.DataFrame) -> bytes:
    (flat, labels), stream = _for_packages(table, STATA_NAMES), io.BytesIO()
    flat.to_stata(stream, write_index=False, version=118, variable_labels=labels)
    return stream.getvalue()


def _count_stata_rows(content: bytes) -> int:
    with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
        return len(reader.read(convert_dates=False))


def _spss(table: pd.DataFrame) -> bytes:
    import pyreadstat

    flat, labels = _for_packages(table, SPSS_NAMES)
    with tempfile.TemporaryDirectory() as folder:
        try:
            pyreadstat.write_sav(flat, path := Path(folder, "table.sav"), column_labels=labels)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise ValueError(f"SPSS cannot hold this table: {error}") from None
        return path.read_bytes()


def _columnar(table: pd.DataFrame, method: str) -> bytes:
    stream = io.BytesIO()
    getattr(pd.DataFrame({name: _typed(cells) for name, cells in _flat(table).items()}), method)(stream)
    return stream.getvalue()


def _count_parquet_rows(content: bytes) -> int:
    from pyarrow import parquet

    return int(parquet.read_metadata(pa.BufferReader(content)).num_rows)


class _Format(NamedTuple):
    encode: Callable[[pd.DataFrame], bytes]
    count_rows: Callable[[bytes], int] | None = None
    """Reads the encoded file back. None for text, which is built as one string."""


_CSV = _Format(lambda table: csv_text(table).encode())
_FORMATS = {
    ".xlsx": _Format(_workbook, _count_workbook_rows),
    ".dta": _Format(_stata, _count_stata_rows),
    ".sav": _Format(_spss, count_spss_rows),
    ".json": _Format(_encode_json),
    **dict.fromkeys((".tsv", ".tab"), _Format(lambda table: csv_text(table, "\t").encode())),
    **dict.fromkeys((".parquet", ".pq"), _Format(lambda table: _columnar(table, "to_parquet"), _count_parquet_rows)),
    **dict.fromkeys(
        (".feather", ".arrow"),
        _Format(
            lambda table: _columnar(table, "to_feather"), lambda content: pa.ipc.open_file(content).read_all().num_rows
        ),
    ),
}


def is_anndata(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".h5ad"


def check_table_ending(path: Path) -> None:
    kind = ending(path)
    if kind in _UNWRITTEN.split() and not is_anndata(path):
        raise ValueError(f"Tables cannot be written as {kind}. Choose .csv, {', '.join(_FORMATS)}, or a plain .h5ad.")
    if kind in _NEEDS and importlib.util.find_spec(_NEEDS[kind][0]) is None:
        raise ImportError(f"Writing {kind} files needs lowdim's '{_NEEDS[kind][1]}' extra.")


def check_page_ending(path: Path) -> None:
    kind = path.suffix.lower()
    if kind in {*_UNWRITTEN.split(), *_FORMATS, *_COMPRESSORS, ".csv", ".zip"} - {".html", ".htm"}:
        raise ValueError(f"The report is an HTML page, and cannot be written as {kind}. End its name in .html.")


def write_table(table: pd.DataFrame, path: Path, source: Path | None = None) -> None:
    """An ending that names no format gives CSV."""
    check_table_ending(path)
    suffix = path.suffix.lower()
    inner = Path(path.stem) if suffix == ".zip" else path
    encode, count_rows = _FORMATS.get(ending(inner), _CSV)
    content = encode(table)
    if count_rows is not None:
        verify_row_count(path, len(table), lambda: count_rows(content))
    with replacing(path, source) as stream:
        if suffix == ".zip":
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(str(inner if inner.suffix else inner.with_suffix(".csv")), content)
        else:
            stream.write(_COMPRESSORS.get(suffix, bytes)(content))
