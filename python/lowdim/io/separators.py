"""Which character separates the cells of a text file."""

import re
from collections import Counter

from .spelling import is_number

_QUOTED = re.compile(r'(?<![^\t;|, \n])"((?:[^"]|"")*+)"')
_SEPARATORS = "\t;|, "
ALIGNED = "  "
"""Stands for two or more spaces, between cells that hold single ones."""


def choose_separator(lines: list[str], decimal: str | None) -> str:
    """The first separator that cuts most lines into the same number of fields, some of them numbers.

    Commas come after the others because they also stand inside numbers, and spaces come last.
    """
    # The csv module is of no use here: under a wrong separator, a wide line is a longer field than it allows.
    text = "".join(lines).replace("\r", "\n")
    if '"' in text:
        text = _QUOTED.sub(lambda cell: "text" if cell[1][:1].isalpha() or not is_number(cell[1]) else "0", text)
    records = [line for line in text.split("\n") if line.strip()] or [""]
    if "," not in records[0] and "," in text and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in records[1:]):
        if decimal != ",":
            raise ValueError(
                "Each line could be one number with a decimal comma, or two numbers. Give decimal=',' or separator=','."
            )
        return ";"
    records = [line for line in records if not re.match(r"#(\s|#|$)", line)] or records
    # Titles are at the top, and remarks at the bottom. If that fails, there may be a second table.
    for part in (records[len(records) // 4 :], records[1:12]):
        if lined_up := {mark: cells for mark in _SEPARATORS if (cells := _typical_cells(part, mark))}:
            best = max(lined_up, key=lambda mark: any(is_number(cell.strip()) for cell in lined_up[mark]))
            if best == " " and not _is_padded_numbers(lined_up[" "]):
                best = next(iter(lined_up))
            if best == " " and _is_aligned(records):
                return ALIGNED
            return " " if best == "," and _has_decimal_commas(lined_up.get(" ", [])) else best
    if _is_aligned(records):
        return ALIGNED
    best = max(_SEPARATORS[:-1], key=lambda mark: sum(mark in line for line in records))
    return best if 2 * sum(best in line for line in records) > len(records) else "\t"


def _typical_cells(lines: list[str], mark: str) -> list[str]:
    """The cells of a few lines that have the usual width, or none if the lines do not line up."""
    widths = [len(line.split()) if mark == " " else line.count(mark) + 1 for line in lines]
    width, count = Counter(widths).most_common(1)[0] if lines else (1, 0)
    if width == 1 or count <= 0.6 * len(lines):
        return []
    usual = [line for line, found in zip(lines, widths, strict=True) if found == width]
    return [cell for line in usual[-5:] for cell in line.split(None if mark == " " else mark, 200)[:200]]


def _is_aligned(lines: list[str]) -> bool:
    """Whether wide gaps cut the lines more evenly than single spaces do."""
    wide, narrow = (
        Counter(len(re.split(gap, line.strip())) for line in lines).most_common(1)[0] for gap in (r"\s\s+", r"\s+")
    )
    return wide[0] > 1 and wide[1] > max(narrow[1], 0.8 * len(lines))


def _is_padded_numbers(words: list[str]) -> bool:
    """A number inside a label, as in "Room 12 east,yes", does not make spaces the separator."""
    return 2 * sum(map(is_number, words)) >= len(words)


def _has_decimal_commas(words: list[str]) -> bool:
    return bool(words) and all(is_number(word) and word[-1].isdigit() for word in words if "," in word)
