"""AnnData files: the matrix that is asked for, and a copy with results under scanpy's keys."""

import io
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.data import as_data
from .._base.messages import listing
from .arrays import Matrix, matrix_frame
from .cells import distinct_names
from .opening import parsing
from .table import Table
from .writing import replacing, verify_row_count


def _open(path: Path) -> Any:
    import anndata

    # Its warnings are about older layouts, which it reads well.
    with parsing(path), warnings.catch_warnings(action="ignore"):
        return anndata.read_h5ad(path)


def _key(option: str, asked: str, keys: Iterable[str]) -> str:
    """As scanpy does, "pca" finds "X_pca"."""
    keys = list(keys)
    spellings = (asked.lower(), f"x_{asked.lower()}")
    found = [asked] if asked in keys else [key for key in keys if key.lower() in spellings]
    if len(found) != 1:
        raise ValueError(f"{option} must be one that the file has ({listing(keys, 12) or 'none'}), not {asked!r}.")
    return found[0]


def read_anndata(path: Path, layer: str | None, obsm: str | None) -> Matrix:
    if layer is not None and obsm is not None:
        raise ValueError("Choose the matrix by layer or by obsm, not by both.")
    content, notes = _open(path), []
    layers = {name: content for name in content.layers if name} | ({} if content.raw is None else {"raw": content.raw})
    if obsm is not None:
        matrix = content.obsm[obsm := _key("obsm", obsm, content.obsm)]
        names = getattr(matrix, "columns", [f"{obsm}{number}" for number in range(1, matrix.shape[-1] + 1)])
        notes.append(f"The measurements are the coordinates in obsm[{obsm!r}].")
    elif layer is not None:
        layer = _key("layer", layer, layers)
        holder = content if layer in content.layers else content.raw
        matrix, names = content.layers[layer] if holder is content else holder.X, holder.var_names
        notes.append(f"The measurements are those of the layer {layer!r}.")
    elif (matrix := content.X) is None:
        raise ValueError(
            f"The file has no matrix X. Choose a layer or an obsm: {listing([*layers, *content.obsm], 12)}."
        )
    else:
        names = content.var_names
    with parsing(path):
        return Matrix(
            matrix_frame(matrix, content.obs_names, distinct_names(names, notes)),
            content.obs,
            notes,
            obsm is None,
            obsm,
        )


@dataclass
class Annotations:
    """Results by AnnData's slots. `rows` are the positions in the table of the rows that they cover."""

    rows: Any
    obs: dict[str, Any] = field(default_factory=dict)
    obsm: dict[str, Any] = field(default_factory=dict)
    obsp: dict[str, Any] = field(default_factory=dict)
    varm: dict[str, pd.DataFrame] = field(default_factory=dict)
    uns: dict[str, Any] = field(default_factory=dict)


def _names(index: pd.Index) -> pd.Index:
    return pd.Index(distinct_names(map(str, index), []), dtype=object)


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """HDF5 holds numbers and categories. A slash in a name would begin a folder."""
    columns = {
        name: cells.to_numpy(np.float64, na_value=np.nan)
        if cells.dtype.kind in "fiu" and cells.hasnans
        else np.asarray(cells)
        if cells.dtype.kind in "fiub" and not cells.hasnans
        else pd.Categorical(cells.astype(object).map(str, na_action="ignore"))
        for name, (_, cells) in zip(
            distinct_names((str(name).replace("/", "_") for name in frame.columns), []), frame.items(), strict=True
        )
    }
    return pd.DataFrame(columns, _names(frame.index))


def _content(table: Table) -> Any:
    """The whole of the file that was read if it is AnnData with these rows, and otherwise the table."""
    import anndata

    if table.path is not None and table.path.suffix.lower() == ".h5ad":
        content = _open(table.path)
        if content.obs_names.equals(table.X.index) or table.X.index.name in content.obs:
            return content
    values = as_data(table.X).values if table.X.shape[1] else np.empty(table.X.shape)
    matrix = sparse.csr_matrix(values) if sparse.issparse(values) else values
    return anndata.AnnData(matrix, _storable(table.aside), pd.DataFrame(index=_names(table.X.columns)))


def _in_place(slot: str, value: Any, found: Annotations, content: Any) -> Any:
    """With gaps for the rows that were left out, and zeros for the columns, as scanpy has for unused genes."""
    if slot == "obs":
        return pd.Series(value, found.rows).reindex(range(content.n_obs)).array
    if slot == "obsm":
        return pd.DataFrame(np.asarray(value), found.rows).reindex(range(content.n_obs)).to_numpy()
    if slot == "obsp":
        edges = value.tocoo()
        return sparse.csr_matrix((edges.data, (found.rows[edges.row], found.rows[edges.col])), (content.n_obs,) * 2)
    if slot == "varm":
        return value.set_axis(_names(value.index)).reindex(_names(content.var_names), fill_value=0).to_numpy()
    return value


def _list_label_references(result: Mapping[str, Any]) -> list[Any]:
    """scanpy names the labels of a ranking of genes in its params, and those of PAGA or a dendrogram in the result."""
    references = [result.get(name) for name in ("groupby", "groups")]
    names = [
        name for item in references if isinstance(item, str | list | np.ndarray) for name in np.ravel(item).tolist()
    ]
    return names + (_list_label_references(params) if isinstance(params := result.get("params"), Mapping) else [])


def _find_stale_keys(uns: Any, found: Annotations) -> list[str]:
    """Return the keys of `uns` that describe labels which `found` replaces, and would be read as describing ours."""

    def describes(key: str, value: Any, labels_key: str) -> bool:
        if key in (labels_key, f"{labels_key}_colors", f"{labels_key}_sizes"):
            return True
        return isinstance(value, Mapping) and labels_key in _list_label_references(value)

    return [key for key, value in uns.items() if any(describes(key, value, labels_key) for labels_key in found.obs)]


def _encode(content: Any, path: Path) -> memoryview:
    """Write to memory, because HDF5 crashes the process when a write to disk fails."""
    import anndata
    import h5py

    def count_rows() -> int:
        with h5py.File(buffer, "r") as file:
            obs: Any = anndata.io.read_elem(file["obs"])
            return len(obs)

    content.strings_to_categoricals()
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        anndata.io.write_elem(file, "/", content)
    verify_row_count(path, content.n_obs, count_rows)
    return buffer.getbuffer()


def write_anndata(table: Table, found: Annotations, path: Path) -> str:
    """Says which keys were written, which of them replace the input's, and which were removed."""
    content = _content(table)
    written: list[str] = []
    replaced: list[str] = []
    stale_keys = _find_stale_keys(content.uns, found)
    for key in stale_keys:
        del content.uns[key]
    if "X_pca" in found.obsm:
        content.varm.pop("PCs", None)
    for slot in ("obs", "obsm", "obsp", "varm", "uns"):
        for key, value in getattr(found, slot).items():
            if slot != "uns":
                (replaced if key in getattr(content, slot) else written).append(f"{slot}[{key!r}]")
            getattr(content, slot)[key] = _in_place(slot, value, found, content)
    encoded = _encode(content, path)
    with replacing(path, table.path) as stream:
        stream.write(encoded)
    sentences = [f"Wrote {path}, with {listing(written, 9)}." if written else f"Wrote {path}."]
    if replaced:
        sentences.append(f"In this copy, the input's {listing(replaced, 9)} gave way to ours.")
    if stale_keys:
        removed = listing((f"uns[{key!r}]" for key in stale_keys), 9)
        sentences.append(f"Removed {removed}, which described the replaced labels.")
    return " ".join(sentences)
