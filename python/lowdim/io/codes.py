"""Numbers that stand for a missing value, such as -99 and 999."""

import re
from collections import Counter
from typing import Any

import numpy as np

from .._base.data import Floats, Integers

# Nines, as 99.9, 997, -9900 and -999.25; other digits repeated; the limits of integer types; and small codes.
_USUAL = re.compile(r"-?(9+[0-8]?(\.9+)?|77+|88+|666+|3276[78]|65535|214748364[78])|[78]|-([1-9]|111+|990+|999\.25)")
_FILL_VALUE = 1e20


def is_usual_code(value: float) -> bool:
    return abs(value) >= _FILL_VALUE or (_USUAL.fullmatch(f"{value:.10g}") is not None and not 90 <= value < 96)


def _is_candidate(value: float) -> bool:
    """Any round number may be a code, if it lies far enough out."""
    return bool(np.isfinite(value)) and (
        is_usual_code(value) or (abs(value) >= 10 and float(f"{value:.2g}") == value) or value == 255
    )


def _is_far(code: float, levels: Floats, counts: Integers, is_shared: bool) -> bool:
    """`levels` are the column's other values, from the nearest to the farthest. A shared code ends several columns."""
    gap, span = abs(code - levels[0]), abs(levels[-1] - levels[0])
    if code < 0 <= levels[0] and len(levels) > 1:
        # A quantity that stops at zero cannot leap below it.
        is_apart = gap > 5 * np.median(np.diff(levels[:10]))
        return (is_apart or code <= -99) if is_usual_code(code) else is_apart and (len(levels) >= 10 or gap > 10 * span)
    if not is_usual_code(code):
        return bool(len(levels) >= 10 and gap > (2 if code < 0 else 10) * span and counts.max() < counts.sum() / 2)
    if abs(code) < 10:
        # A scale of ratings skips hardly a step and ends at once, where counts thin out.
        is_scale = len(levels) >= span > 0 and levels[-1] in (0, 1, 2) and not (levels % 1).any()
        is_abrupt = is_shared or levels[-1] > 0 or counts[0] >= max(counts.max() / 3, 3)
        return code > 0 and gap >= max(3, span - 1) and is_scale and is_abrupt
    are_prices = len(levels) >= 5 and np.mean(np.floor(levels) % 10 == 9) > 0.5
    if len(levels) < (4 if code > 0 and levels[0] > 10 else 2) or are_prices:
        return False
    # Short of a whole range away, the tail must end far more steeply than the gap is wide.
    tail = abs(levels[min(int(np.searchsorted(np.cumsum(counts), 10)), len(levels) - 1)] - levels[0])
    return gap > span or (gap > span / 2 and (code < 0 or gap > 1.5 * tail))


def _codes_at_end(levels: Floats, counts: Integers, known: set[float], is_shared: bool) -> list[float]:
    """`levels` run inward from one end, where several codes may lie together, as 97, 98 and 99 do."""
    found = 0
    for count in range(1, min(6, len(levels) - 1)):
        if not _is_candidate(levels[count - 1]) or (count > 1 and not all(map(is_usual_code, levels[:count]))):
            break
        recurs = counts[found:count].max() > 1 or known.issuperset(levels[found:count])
        if recurs and _is_far(levels[count - 1], levels[count:], counts[count:], is_shared):
            found = count
    return list(levels[:found])


def find_missing_codes(numbers: Floats, lows: Floats, highs: Floats, columns: list[int]) -> dict[int, list[float]]:
    """By column, the codes that recur and lie far outside its other values. Once found, a code need not recur."""
    suspects, tallies = [], {}
    for side, ends in ((1, lows), (-1, highs)):
        # A code is whole, or ends in nines or .25.
        is_round = np.isin(np.round(np.abs(ends[columns]) % 1, 6), (0, 0.25, 0.9, 0.99, 0.999, 0.9999))
        chosen = np.array(columns, np.intp)[is_round].tolist()
        tally = tallies[side] = Counter(ends[chosen].tolist())
        # In a table of counts, many columns end at 9; but then as many end at 6 or 10.
        candidates = {
            end
            for end in tally
            if (end < 0 or side < 0)
            and end not in (7, 8)
            and tally[end + 1] + tally[end - 3] < max(3, tally[end] / 4)
            and _is_candidate(end)
        }
        suspects += [
            (column, side) for column, end in zip(chosen, ends[chosen].tolist(), strict=True) if end in candidates
        ]
    distributions: dict[tuple[int, int], Any] = {}
    for column, side in suspects:
        # Sorting a long column is slow, and most are cleared by their first values and their end.
        end = (lows if side > 0 else highs)[column]
        for values in (np.r_[numbers[column, :2000], end, end], numbers[column]):
            levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            levels, counts = levels[::side], counts[::side]
            if numbers.shape[1] <= 2000 or _codes_at_end(levels, counts, set(levels[:6]), True):
                distributions[column, side] = levels, counts
            else:
                distributions.pop((column, side), None)
                break
    found: dict[int, list[float]] = {}
    for _ in range(2):
        known, found = {code for codes in found.values() for code in codes if abs(code) >= 10}, {}
        for (column, side), (levels, counts) in distributions.items():
            # A code at the other end must not widen the range.
            inner = ~np.isin(levels, [*known, *found.get(column, [])]) | (np.arange(len(levels)) < len(levels) / 2)
            if codes := _codes_at_end(levels[inner], counts[inner], known, tallies[side][levels[0]] >= 3):
                found[column] = found.get(column, []) + codes
    return found
