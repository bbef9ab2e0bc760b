"""Parquet and Feather files, folders of Parquet parts, and columns that hold a vector in each row."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as compute

from .._base.data import Floats
from .opening import parsing

PARQUET = (".parquet", ".pq")
_BRACKETED = re.compile(r"\[\s*[-+.\d][-+.\deE]*(,?\s+|,)[-+.\deE,\s]+\]")


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    def dtype(kind: pa.DataType) -> Any:
        """Floats would round long IDs that have a gap, and objects would hold each vector apart."""
        if _is_list(kind) and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)):
            return pd.ArrowDtype(kind)
        return {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get(kind)

    table.validate(full=True)
    return table.to_pandas(types_mapper=dtype)


def parquet_parts(folder: Path) -> list[Path]:
    """In the order of their numbers. Names that begin with _ or a point are the writer's own."""
    parts = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET and path.is_file()
        if not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)
    ]
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.dataset
    import pyarrow.parquet

    if (path / "_delta_log").is_dir():
        raise ValueError(f"{path} is a Delta table, whose folder also keeps deleted rows. Export it as Parquet.")
    with parsing(path):
        if path.is_file():
            return _as_frame(pyarrow.parquet.ParquetFile(path).read())
        # As text, since a key such as 01 is a label.
        names = dict.fromkeys(
            name.partition("=")[0]
            for part in parquet_parts(path)
            for name in part.relative_to(path).parts[:-1]
            if "=" in name
        )
        labels = pa.schema(dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())).items())
        keys = pyarrow.dataset.HivePartitioning.discover(schema=labels)
        parts = pyarrow.dataset.dataset(
            list(map(str, parquet_parts(path))), partitioning=keys, partition_base_dir=str(path)
        )
        # By itself, pyarrow keeps only the columns of the first part.
        schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        return _as_frame(parts.replace_schema(schema).to_table())


def read_feather(path: Path) -> pd.DataFrame:
    import pyarrow.feather

    with parsing(path):
        return _as_frame(pyarrow.feather.read_table(path))


def as_vectors(cells: pd.Series) -> Floats | None:
    """A row for each cell, if they are lists of equally many numbers, or such lists written in brackets."""
    first = next(iter(cells.head(100).dropna()), None)
    if not (isinstance(first, list | tuple | np.ndarray) or (isinstance(first, str) and _BRACKETED.fullmatch(first))):
        return None
    try:
        lists = pa.array(cells, from_pandas=True)
        if isinstance(first, str):
            lists = compute.split_pattern_regex(compute.utf8_trim(lists, "[] \n"), r"[,\s]+")
        lengths, values = compute.list_value_length(lists).drop_null().unique(), compute.list_flatten(lists)
        if len(lengths) != 1 or lengths[0].as_py() < (8 if pa.types.is_integer(values.type) else 2):
            return None
        if not isinstance(first, str) and not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
            return None
        numbers = values.cast(pa.float32() if values.type in (pa.float16(), pa.float32()) else pa.float64())
    except pa.ArrowException:
        return None
    vectors = np.full((len(cells), lengths[0].as_py()), np.nan, numbers.type.to_pandas_dtype())
    vectors[cells.notna().to_numpy()] = np.asarray(numbers).reshape(-1, vectors.shape[1])
    return vectors
