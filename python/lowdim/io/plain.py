"""Plain numbers from pyarrow's text, many cells at a time. What is left over is read one cell at a time."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as compute
from numpy.typing import NDArray

from .._base.data import Floats
from .._base.memory import require_memory
from .._base.running import parallel_map
from .cells import EMPTY, GAP, NUMBER, TEXT
from .spelling import DASHES, MISSING

# A dash may stand for zero, which only its column can tell.
_GAPS = pa.array(
    ["NaN"] + [form for word in MISSING if word.strip(DASHES) for form in (word, word.upper(), word.title())]
)
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def _with_buffer(cells: pa.Array, place: int, content: NDArray[np.uint8]) -> pa.Array:
    """Fresh strings with other bits of validity (place 0) or other characters (place 2), and no copy of the rest."""
    buffers = cells.buffers()
    buffers[place] = pa.py_buffer(content)
    return pa.Array.from_buffers(cells.type, len(cells), buffers)


def _as_floats(cells: pa.Array, kinds: NDArray[np.uint8] | None = None) -> Floats:
    """Of the cells that `kinds` calls numbers."""
    if kinds is not None:
        cells = _with_buffer(cells, 0, np.packbits(kinds == NUMBER, bitorder="little"))
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _convert(cells: pa.Array, decimal: str | None) -> tuple[Any, NDArray[np.uint8]]:
    """Several attempts, each slower and more forgiving than the last."""
    written, characters = cells, np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    kinds = _mask(cells.is_valid()) * np.uint8(NUMBER) if cells.null_count else np.full(len(cells), NUMBER, np.uint8)
    has_point = (characters == ord(".")).any()
    # A cast goes on past a bad cell, and slowly, so a few are tried first.
    few = np.arange(0, len(cells), len(cells) // 1000 + 1)
    if not has_point and characters.max(initial=0) <= ord("9"):
        with suppress(pa.ArrowInvalid):
            cells.take(few).cast(pa.int32())
            return cells.cast(pa.int32()).to_numpy(zero_copy_only=False), kinds
    if decimal != "." and has_point:
        kinds[_mask(compute.match_substring(cells, "."))] = TEXT
    if decimal == ",":
        cells = _with_buffer(cells, 2, characters + (characters == ord(",")) * np.uint8(ord(".") - ord(",")))
    with suppress(pa.ArrowInvalid):
        _as_floats(cells.take(few))
        return _as_floats(cells, kinds if decimal != "." and has_point else None), kinds
    cells = compute.ascii_trim_whitespace(cells) if characters.min(initial=255) <= ord(" ") else cells
    kinds[_mask(compute.is_in(compute.ascii_trim_whitespace(written) if decimal == "," else cells, _GAPS))] = GAP
    with suppress(pa.ArrowInvalid):
        return _as_floats(cells, kinds), kinds
    kinds[(kinds == NUMBER) & ~_mask(compute.match_substring_regex(cells, _PLAIN))] = TEXT
    kinds[_mask(compute.equal(compute.ascii_rtrim(written, " \t,;"), ""))] = EMPTY
    return _as_floats(cells, kinds), kinds


def plain_numbers(table: pa.Table, textual: set[int], decimal: str | None) -> tuple[Floats, NDArray[np.uint8]]:
    """`Cells.numbers` and `Cells.kinds`. No number is looked for in the `textual` columns."""
    shape = (table.num_columns, len(table))
    require_memory(9 * shape[0] * shape[1], f"A table of {shape[1]:,} by {shape[0]:,} cells", "Read fewer rows.")
    numbers, kinds = np.empty(shape), np.empty(shape, np.uint8)
    numeric = [column for column in range(shape[0]) if column not in textual]
    batches = table.to_batches(max(2**18 // shape[0], 64))
    starts = np.cumsum([0, *map(len, batches)])

    def convert(_: Any, number: int) -> None:
        columns, rows = batches[number].columns, slice(starts[number], starts[number + 1])
        for column in textual.intersection(range(shape[0])):
            is_blank = compute.equal(compute.ascii_trim(columns[column], " \t,;"), "")
            numbers[column, rows], kinds[column, rows] = np.nan, TEXT * _mask(compute.invert(is_blank))
        if numeric:
            found = _convert(pa.concat_arrays([columns[column] for column in numeric]), decimal)
            numbers[numeric, rows], kinds[numeric, rows] = (part.reshape(len(numeric), -1) for part in found)

    parallel_map(convert, range(len(batches)), None, "Reading")
    return numbers, kinds
