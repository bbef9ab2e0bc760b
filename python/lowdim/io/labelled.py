"""Stata, SPSS and SAS files, with their value labels and declared missing codes."""

import importlib
import io
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base.messages import listing
from .cells import Cells, frame_cells
from .opening import parsing
from .spelling import NO_ANSWER, is_number

READERS = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}
READERS |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}


_CHILD = """
import pickle, sys
sys.path[:], reader, path, options = pickle.load(sys.stdin.buffer)
import pyreadstat
pickle.dump(getattr(pyreadstat, reader)(path, **options), sys.stdout.buffer)
"""


def _read_apart(reader: str, path: Path, **options: Any) -> tuple[pd.DataFrame, Any]:
    """In a process of its own, because ReadStat crashes on some damaged files."""
    request = pickle.dumps((sys.path, reader, str(path), options))
    done = subprocess.run([sys.executable, "-I", "-c", _CHILD], input=request, capture_output=True)
    if done.returncode != 0:
        raise ValueError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "Its reader crashed.")
    return pickle.loads(done.stdout)


def count_spss_rows(content: bytes) -> int:
    """Return the number of rows that can be read. ReadStat raises an error for a truncated file."""
    import pyreadstat

    columns = pyreadstat.read_sav(io.BytesIO(content), output_format="dict", disable_datetime_conversion=True)[0]
    return len(next(iter(columns.values())))


def _value_labels(path: Path, description: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps them in a catalogue beside the file."""
    catalogues = [
        found for found in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if found.exists()
    ]
    if path.suffix.lower() != ".sas7bdat" or not catalogues:
        return description.variable_value_labels
    formats = _read_apart("read_sas7bcat", catalogues[0])[1].value_labels
    return {name: formats[label] for name, label in description.variable_to_label.items() if label in formats}


def _as_category(values: pd.Series, labels: dict[Any, str]) -> pd.Series | None:
    """If its values have labels. A scale from 0 to 10 with words at its ends stays numbers."""
    codes = sorted(values.dropna().unique())
    answers = [code for code in codes if not NO_ANSWER.fullmatch(labels.get(code, "0"))]
    worded = [code for code in answers if code in labels and not is_number(labels[code])]
    if not worded or len(worded) < 0.8 * len(answers):
        return None
    names = {code: labels.get(code) or (code if isinstance(code, str) else f"{code:g}") for code in codes}
    return values.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))


def read_labelled(path: Path, encoding: str | None) -> Cells:
    importlib.import_module("pyreadstat")
    reader = READERS[path.suffix.lower()]
    declares = {"user_missing": True} if reader == "read_sav" else {}
    with parsing(path):
        frame, description = _read_apart(reader, path, **declares, **({"encoding": encoding} if encoding else {}))
        labels = _value_labels(path, description)
    if frame.empty:
        raise ValueError("The table has no rows.")
    notes, codes, masked = [], {}, {}
    for name, values in frame.items():
        is_gap = np.zeros(len(values), bool)
        for ends in description.missing_ranges.get(name, []):
            is_gap |= values.between(ends["lo"], ends["hi"]).to_numpy()
        category = _as_category(values.mask(is_gap), labels[name]) if name in labels else None
        if category is None:
            is_gap |= values.isin(
                [code for code, label in labels.get(name, {}).items() if NO_ANSWER.fullmatch(label)]
            ).to_numpy()
        elif values.dtype.kind in "fiu":
            codes[name] = values.mask(is_gap).to_numpy(np.float64)
        if is_gap.any():
            masked[name] = values[is_gap].unique()
        if category is not None or is_gap.any():
            frame[name] = values.mask(is_gap) if category is None else category
    if masked:
        found = dict.fromkeys(
            code if isinstance(code, str) else f"{code:g}" for values in masked.values() for code in values
        )
        notes.append(f"In {listing(map(repr, masked))}, the file declares codes as missing: {listing(found)}.")
    cells = frame_cells(frame.infer_objects())
    cells.notes, cells.codes = notes, codes
    return cells
