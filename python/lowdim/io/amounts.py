"""From a column of amounts, as people write them, to numbers on one scale."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._base.data import Floats
from .._base.messages import listing
from .cells import EMPTY, NUMBER, TEXT, Cells
from .hints import hints
from .spelling import (
    DASHES,
    DOUBTFUL_MAGNITUDES,
    MAGNITUDES,
    ZERO_DASH,
    Amount,
    any_amount,
    decimal_evidence,
    is_currency,
    is_missing,
    is_placeholder,
    is_unit,
    other_mark,
    proven_decimal,
)

_NOT_DETECTED = re.compile(r"<\s?(lod|loq|lloq|m?dl|rl)|bdl|bql|blq", re.IGNORECASE)
# Answers to a question with several choices, such as 1,3.
_CHOICES = re.compile(r"([1-9]),([1-9])")


class NotMeasuredError(ValueError):
    """The column holds labels, or amounts that share no scale. The message says why, if that is not plain to see."""


@dataclass
class Remarks:
    """The guesses made in single columns, gathered so that a thousand columns give one note."""

    found: dict[str, tuple[dict[Any, None], dict[str, None]]] = field(
        default_factory=lambda: defaultdict(lambda: ({}, {}))
    )

    def add(self, name: Any, guess: str, examples: Any = ()) -> None:
        self.found[guess][0][name] = None
        self.found[guess][1].update(dict.fromkeys(examples))

    def notes(self) -> list[str]:
        return [
            f"In {listing(map(repr, names))}, {guess}{f': {listing(examples, 4)}' if examples else ''}."
            for guess, (names, examples) in self.found.items()
        ]


def text_sample(cells: Cells, column: int) -> pd.Series:
    rows = np.flatnonzero(cells.kinds[column] == TEXT)
    return cells.written(column, rows[:: len(rows) // 200 + 1]).dropna()


def is_mostly_numbers(cells: Cells, column: int) -> bool:
    plain, other = (np.count_nonzero(cells.kinds[column] == kind) for kind in (NUMBER, TEXT))
    if plain >= other:
        return True
    sample = text_sample(cells, column)
    if sample.dtype == "category" or sample.dtype.kind in "bmM":
        return False
    votes = [0 if is_missing(cell) or is_placeholder(cell) else 1 if any_amount(cell) else -1 for cell in sample]
    return bool(plain + other * sum(votes) / max(len(votes), 1) >= 0 and (plain > 0 or 1 in votes))


def settle_decimal(cells: Cells, columns: list[int], notes: list[str]) -> str:
    """The decimal mark of the table as a whole, from these columns if its first rows did not show it."""
    if cells.decimal is not None:
        return cells.decimal
    words = {
        column: cells.written(column, np.flatnonzero(cells.kinds[column] == TEXT)).dropna().unique()
        for column in columns
    }
    if proven := proven_decimal(words.values()):
        return proven
    doubts = [(cell, cells.names[column]) for column in columns if (cell := decimal_evidence(words[column])[1])]
    if not doubts:
        return "."
    cell, name = max(doubts, key=lambda doubt: "," in doubt[0])
    if cells.separator == ";" or ("," in cell and cells.separator != ","):
        raise ValueError(
            f"{cell!r} in column {name!r} could have a decimal mark or a thousands separator. "
            "Say which mark is decimal with decimal='.' or ',' (--decimal)."
        )
    if "," in cell:
        notes.append(f"Commas separate the cells, so those in column {name!r} were read as thousands separators.")
    elif cells.separator != ",":
        notes.append(f"In column {name!r}, a point was read as a decimal mark (--decimal): {cell!r}.")
    return "."


class _Column:
    """The distinct cells that are not plain numbers, each with its amount, and the steps that put them on one scale."""

    def __init__(self, cells: Cells, position: int, decimal: str, is_given: bool, na: list[str]) -> None:
        self.cells, self.position, self.name = cells, position, cells.names[position]
        self.guesses: list[tuple[str, list[str]]] = []
        self._gather(cells.kinds[position] == TEXT)
        proofs, self.ambiguous = decimal_evidence(self.words)
        if other_mark(decimal) in proofs:
            self._check_choices()
            self.guess("the decimal mark is not that of the other columns")
            if not is_given:
                # The plain numbers were read by the table's mark, which is not this column's.
                self._gather(cells.kinds[position] != EMPTY)
                proofs, self.ambiguous = decimal_evidence(self.words)
                decimal = decimal if decimal in proofs else other_mark(decimal)
        self.decimal, self.is_proven = decimal, is_given or bool(proofs)
        self.gaps = {word for word in self.words if word in na}
        self.amounts = {
            word: amount for word in self.words if word not in self.gaps and (amount := any_amount(word, decimal))
        }

    def _gather(self, chosen: Any) -> None:
        self.rows, numbers = np.flatnonzero(chosen), self.cells.numbers[self.position]
        self.plain = numbers[~chosen & ~np.isnan(numbers)]
        self.codes, words = pd.factorize(self.cells.written(self.position, self.rows))
        self.words = list(words)

    def guess(self, text: str, examples: Any = ()) -> None:
        self.guesses.append((text, [repr(example) for example in examples]))

    def _check_choices(self) -> None:
        pairs = [_CHOICES.fullmatch(word) for word in self.words if "," in str(word)]
        if len(pairs) > 1 and len(self.plain) and all(pair and pair[1] < pair[2] for pair in pairs):
            raise NotMeasuredError("holds lists of choices")

    def _where(self, test: Any) -> list[Any]:
        return [word for word, amount in self.amounts.items() if test(amount)]

    def _multiply(self, words: list[Any], factor: float) -> None:
        self.amounts |= {word: self.amounts[word]._replace(value=self.amounts[word].value * factor) for word in words}

    def _values(self, words: Any = None) -> Floats:
        return np.array([self.amounts[word].value for word in (self.amounts if words is None else words)])

    def _unread(self) -> list[Any]:
        return [word for word in self.words if word not in self.amounts and word not in self.gaps]

    def check_not_labels(self) -> None:
        """A few bands or doses, such as <=50K or 10mg, are categories. So are codes with a letter in another script."""
        foreign = self._where(lambda amount: amount.currency and not is_currency(amount.currency))
        if len(foreign) == len(self.amounts) > 0 and not len(self.plain) and not (self._values() % 1).any():
            raise NotMeasuredError
        is_bare = len(self.plain) or self._where(lambda amount: not amount.tail and not amount.bound)
        if self.amounts and not is_bare and len(self.amounts) <= min(10, len(self.rows) / 2):
            raise NotMeasuredError

    def read_words(self, keep: list[str]) -> None:
        """Dashes that stand for zero, cells below an unstated limit, and words for a missing value."""
        values = np.concatenate([self.plain, self._values()])
        is_account = self._where(lambda amount: amount.currency) and values.all()
        zeros = [
            word
            for word in map(str, self._unread())
            if ZERO_DASH.fullmatch(word) or (not word.strip(DASHES) and (is_account or word in keep))
        ]
        if zeros:
            self.amounts |= dict.fromkeys(zeros, Amount(0.0))
            self.guess("a dash was read as zero, as in accounts (--na=- makes it missing)")
        if (faint := [word for word in self._unread() if _NOT_DETECTED.fullmatch(str(word))]) and (values > 0).any():
            self.amounts |= dict.fromkeys(faint, Amount(float(values[values > 0].min()) / 2))
            self.guess("cells below the limit of detection were set to half the smallest value", faint)
        gaps = [word for word in self._unread() if is_missing(word) or is_placeholder(word)]
        self.gaps.update(gaps)
        if any(not str(word).strip(DASHES) for word in gaps):
            self.guess("a dash was read as missing (--keep=- makes it zero)")
        if unusual := [word for word in gaps if not is_missing(word)]:
            self.guess("cells without a number count as missing", unusual)

    def check_strays(self, required: bool) -> None:
        """Among whole numbers, words make a column of labels if they are many or the numbers are few levels."""
        if not (strays := set(self._unread())):
            return
        rows = self.rows[np.isin(self.codes, [code for code, word in enumerate(self.words) if word in strays])]
        found = self.cells.written(self.position, rows[:4])
        examples = listing(
            [
                *(f"{cell!r} ({self.cells.place} {label})" for label, cell in found[:3].items()),
                *[f"{len(rows) - 3:,} more"] * (len(rows) > 3),
            ]
        )
        values, meaning = np.concatenate([self.plain, self._values()]), hints(self.name)
        are_codes = all(re.fullmatch(r"\S*\d\S*|[A-Z\d/.,+<> -]+", str(word)) for word in strays)
        are_many = (
            len(rows) >= max(2, 0.005 * len(self.cells.index))
            if are_codes
            else len(rows) >= max(3, 0.2 * len(self.cells.index))
        )
        are_many |= bool(len(values) > 20 and values.min() >= 1e6 and np.ptp(np.floor(np.log10(values))) == 0)
        are_levels = len(set(values[:5000])) <= min(12, len(self.cells.index) / 4)
        is_named_code = "measure" not in meaning and meaning & {"id", "code", "entity", "phone", "zip", "year"}
        if not required and (is_named_code or ((are_many or are_levels) and not (values % 1).any())):
            raise NotMeasuredError(f"holds both numbers and labels (--na lists those that are missing): {examples}")
        raise ValueError(
            f"Column {self.name!r} holds numbers, but also {examples}. "
            "Correct these cells, list them as missing (--na), or set the column aside (--aside)."
        )

    def _are_flags(self) -> bool:
        """Letters after a space are flags, whatever else they could mean, if the numbers are like those without."""
        tailed = [amount for amount in self.amounts.values() if amount.tail]
        bare = np.abs(np.concatenate([self.plain, self._values(self._where(lambda amount: not amount.tail))]))
        if len(bare) < len(self.rows) or not all(
            amount.is_spaced and len(amount.tail) == 1
            for amount in tailed
            if amount.tail in MAGNITUDES | DOUBTFUL_MAGNITUDES
        ):
            return False
        is_alike = bool(bare.min() / 2 <= np.median([abs(amount.value) for amount in tailed]) <= 2 * bare.max())
        return is_alike and not any(len(amount.tail) > 1 and is_unit(amount.tail) for amount in tailed)

    def read_tails(self) -> None:
        """Magnitudes multiply, flags are dropped, and there may be one unit."""
        if not (tails := {amount.tail for amount in self.amounts.values()} - {""}):
            return
        is_money = bool(self._where(lambda amount: amount.currency))
        is_bare = len(self.plain) or self._where(lambda amount: not amount.tail)
        are_spaced = not self._where(lambda amount: amount.tail and not amount.is_spaced)
        if not is_money and ((are_spaced and tails & {"e", "p", "r", "u"}) or self._are_flags()):
            return self.guess("flags after the numbers were dropped", sorted(tails))
        # 283 K in every cell is kelvins.
        if tails in ({"K"}, {"M"}) and not (is_money or is_bare or self._where(lambda amount: not amount.is_spaced)):
            return self.guess("the unit was dropped", tails)
        is_counted = tails & MAGNITUDES.keys() or is_money
        powers = MAGNITUDES | {tail: power for tail, power in DOUBTFUL_MAGNITUDES.items() if is_counted or tail == "B"}
        others = {tail for tail in tails - powers.keys() if tail[0].isalpha() or tail[0] == "°"}
        # Alone, s is seconds. Among flags, it is one more.
        if any(is_unit(tail) and tail != "s" for tail in others):
            units = {tail.lower().removesuffix("s") for tail in others} | (tails & powers.keys())
            if len(units) + (is_money and len(self._where(lambda amount: amount.currency and amount.tail)) == 0) > 1:
                signs = tails | {amount.currency for amount in self.amounts.values()}
                raise NotMeasuredError(f"mixes the units {listing(sorted(filter(None, signs)))}")
            if others == {"m"} and is_bare:
                raise NotMeasuredError("has an m in some cells, which could be metres or millions")
            self.guess("the unit was dropped", sorted(others))
        elif flags := tails - powers.keys():
            self.guess("flags after the numbers were dropped", sorted(flags))
        for tail in sorted(tails & powers.keys()):
            self._multiply(self._where(lambda amount, tail=tail: amount.tail == tail), 10.0 ** powers[tail])
            self.guess("suffixes were read as thousands, millions and so on", [tail])

    def check_currency(self) -> None:
        same = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥", "INR": "₹"}
        signs = {same.get(amount.currency, amount.currency) for amount in self.amounts.values()} - {""}
        if len(signs) > 1:
            raise NotMeasuredError(f"mixes the currencies {listing(sorted(signs))}")

    def read_limits(self) -> None:
        if below := self._where(lambda amount: amount.bound == "<" and amount.value > 0):
            self._multiply(below, 0.5)
            self.guess("values below a limit were set to half the limit", below)
        if beyond := self._where(lambda amount: amount.bound == ">" or (amount.bound and amount.value <= 0)):
            self.guess("values beyond a limit were set to the limit", beyond)

    def read_percentages(self) -> float:
        """Beside 12%, a bare number is 12 or 0.12, whichever is nearer. Gives the factor for the plain numbers."""
        bare = self._where(lambda amount: not amount.percent)
        marked = self._values(self._where(lambda amount: amount.percent))
        sizes = [np.abs(values[values != 0]) for values in (np.concatenate([self.plain, self._values(bare)]), marked)]
        if not all(map(len, sizes)):
            return 1
        ratio = np.median(sizes[0]) / np.median(sizes[1])
        if 4 < ratio < 25:
            raise NotMeasuredError("mixes percentages with numbers that could be percentages or fractions")
        self.guess(f"numbers without a percent sign were read as {'percentages too' if ratio > 10 else 'fractions'}")
        self._multiply(bare, 0.01 if ratio > 10 else 1)
        return 0.01 if ratio > 10 else 1

    def note_two_readings(self) -> None:
        """Real thousands come with some hundreds or millions, which shows what the mark is."""
        mark = other_mark(self.decimal)
        unmarked = np.concatenate([self.plain, self._values(word for word in self.amounts if mark not in str(word))])
        is_bare = (np.abs(unmarked) >= 100).any()
        if self.ambiguous and not self.is_proven and not is_bare and not self._where(lambda amount: amount.currency):
            grouped, fraction = (
                f"{found.value:g}" for way in (self.decimal, mark) if (found := any_amount(self.ambiguous, way))
            )
            text = f"{mark!r} was read as a thousands separator, but could be a decimal mark (--decimal {mark})"
            self.guesses.append((text, [f"{self.ambiguous!r} is {grouped} or {fraction}"]))


@dataclass
class AmountReader:
    cells: Cells
    decimal: str
    is_decimal_given: bool = False
    na: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)

    def read(self, position: int, required: bool) -> Floats:
        """The column's numbers. Raises `NotMeasuredError` for labels, and `ValueError` for numbers with mistakes."""
        if not (self.cells.kinds[position] == TEXT).any():
            return self.cells.numbers[position]
        column = _Column(self.cells, position, self.decimal, self.is_decimal_given, self.na)
        if not required:
            column.check_not_labels()
        column.read_words(self.keep)
        column.check_strays(required)
        column.check_currency()
        column.read_tails()
        column.read_limits()
        column.note_two_readings()
        values = self.cells.numbers[position] * column.read_percentages()
        found = [column.amounts[word].value if word in column.amounts else np.nan for word in column.words]
        values[column.rows] = np.array([*found, np.nan])[column.codes]
        for guess, examples in column.guesses:
            self.remarks.add(column.name, guess, examples)
        return values


def as_numbers(cells: Cells, columns: list[int], decimal: str | None) -> pd.DataFrame:
    """Convert columns that must all be numbers."""
    reader = AmountReader(cells, decimal or settle_decimal(cells, columns, cells.notes), decimal is not None)
    converted = {}
    for column in columns:
        try:
            converted[cells.names[column]] = reader.read(column, required=True)
        except NotMeasuredError as error:
            raise ValueError(f"Column {cells.names[column]!r} {error}.") from None
    cells.notes += reader.remarks.notes()
    return pd.DataFrame(converted, cells.index)
