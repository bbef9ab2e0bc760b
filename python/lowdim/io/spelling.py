"""What the text in one cell means: missing, an amount, or neither."""

import functools
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "null", "none", "nil", "missing", "<na>", "\\n", "#n/a", "#null!"}
    | {".", "..", "...", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ":"}
)
DASHES = "-\N{EN DASH}\N{EM DASH}"
BLANKS = " \t\r\n\xa0\u2009\u202f\u3000\ufeff\u200b\u200e\u200f\x1a"

NO_ANSWER = re.compile(
    r"(i )?(do ?n.?t|do not|can.?t|cannot) (know|say|choose|remember).*|(i.?d )?(prefer|rather) not.*|dk|d/k|dk/na"
    r"|refus(ed|al)\b.*|declined?\b.*|skipped|unknown|unk|suppressed|withheld|confidential|blank|missing\b.*|inap.*"
    r"|no (answer|data|response|opinion|value)|does not apply|n/?a|iap"
    r"|not (applicable|available|answered|asked|ascertained|known|measured|recorded|reported|stated|done)",
    re.IGNORECASE,
)
# Stars, Excel's errors, agencies' symbols such as (D), [x] and ": c", and Stata's .a to .z.
_PLACEHOLDER = re.compile(
    r"[-\N{EN DASH}\N{EM DASH}\N{HORIZONTAL ELLIPSIS}\N{DAGGER}\N{DOUBLE DAGGER}*#._/?!x ]+|#[a-z/0]+[!?]"
    r"|[(\[][a-z/.]{1,3}[)\]]|: ?[a-z@]{1,4}|\.[a-z]|n[./]? ?[adrs]\.?|k\. ?a\.",
    re.IGNORECASE,
)

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
CURRENCY_SIGNS = "$¢£¥€₹₩₽₪₺₫₱₦฿₴円元"
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|SGD|HKD"
_CURRENCY = rf"[A-Z]{{0,2}}\$|[{CURRENCY_SIGNS}]|{_CODES}|kr\.?|Rs\.?|zł|Kč"
_MINUS = r"\-\N{MINUS SIGN}\N{EN DASH}"
# A currency sign that was decoded in the wrong code page is some other character outside ASCII.
_SIGN = rf"{_CURRENCY}|[^\x00-\x7f\d\s{_MINUS}≤≥±≈°‰†‡]"
_AMOUNT = re.compile(
    rf"'?(?P<bound>[<>]=?|[≤≥])?\s*(?P<before>[(+{_MINUS}]?)(?P<currency>{_SIGN})?\s*(?P<inside>[({_MINUS}]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'\N{RIGHT SINGLE QUOTATION MARK}\s]*\d)?\.?)(?P<exponent>[eEdD][-+]?\d{1,9})?"
    r"(?P<tail>\s?(?:[a-zA-Zµ°][a-zA-Z/²³]{0,8}|[(\[]\w{1,3}[)\]]|[*†‡]+|\+|°))??"
    rf"\s?(?:(?P<percent>%)|(?P<last_currency>{_SIGN}))?(?P<after>[-)]?)"
)
ZERO_DASH = re.compile(rf"({_SIGN})\s*[{DASHES}]+|[{DASHES}]+\s*({_SIGN})")
_PLAIN, _DIGIT = re.compile(r"-?[0-9]+(\.[0-9]+)?"), re.compile(r"\d")
_INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}

MAGNITUDES = {"k": 3, "K": 3, "M": 6, "mn": 6, "Mn": 6, "million": 6, "bn": 9, "Bn": 9, "billion": 9, "trillion": 12}
DOUBTFUL_MAGNITUDES = {"m": 6, "b": 9, "B": 9, "G": 9, "t": 12, "T": 12}
"""These are also metres, tonnes, flags and parts of codes."""
_UNIT = re.compile(
    r"[kmµun]?g|lbs?|oz|[kcmµun]?m[²³]?|ft|in|mi|[mµud]?l|cc|t|ha|m?s|secs?|mins?|h|hrs?|hours?|days?|weeks?|months?|y"
    r"|yrs?|years?|°[cf]?|k?wh?|b?hp|k?cal|[kmgt]b|[kmg]?hz|mph|mmhg|bpm|rpm|pp[mb]|[a-zµ]{1,4}/[a-z]{1,3}[²³]?",
    re.IGNORECASE,
)
# Statistical agencies flag values as estimated, provisional, revised and so on.
_FLAG = re.compile(r" [bcdefinprsuvz]{1,3}| [A-Z]| ?[(\[]\w{1,3}[)\]]| ?[*†‡]+")


class Amount(NamedTuple):
    value: float
    """A percentage is already a fraction."""
    currency: str = ""
    percent: bool = False
    bound: str = ""
    """"<" or ">" for a value that lies beyond a limit."""
    tail: str = ""
    """A magnitude, a unit or a flag."""
    is_spaced: bool = False
    """Whether a space stands before the tail."""


def _digits_pattern(point: str, group: str) -> re.Pattern[str]:
    separator = rf"[{group}'\N{{RIGHT SINGLE QUOTATION MARK}}\s]"
    return re.compile(rf"(\d*|[1-9]\d{{0,2}}({separator}\d{{2}})*({separator}\d{{3}})+)([{point}]\d*)?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def clean(cell: Any) -> Any:
    """Strip spaces and invisible marks from text. Separators at its end are left over from a second save."""
    if not isinstance(cell, str):
        return cell
    return cell.lstrip(BLANKS).rstrip(f"{BLANKS},;")


def is_blank(cell: Any) -> bool:
    return cell == "" if isinstance(cell, str) else pd.isna(cell) is True


def is_missing(cell: Any) -> bool:
    return cell.casefold() in MISSING if isinstance(cell, str) else pd.isna(cell) is True


def is_placeholder(cell: Any) -> bool:
    """Whether, among numbers, the cell says that there is none."""
    return isinstance(cell, str) and bool(_PLACEHOLDER.fullmatch(cell) or NO_ANSWER.fullmatch(cell))


def is_unit(tail: str) -> bool:
    return _UNIT.fullmatch(tail) is not None


@functools.lru_cache(2**14)
def _parse_text(cell: str, decimal: str) -> Amount | None:
    if cell.lower() in _INFINITIES:
        return Amount(float(cell))
    if cell[:1] + cell[-1:] == "[]" and _PLAIN.fullmatch(cell[1:-1]):
        return Amount(float(cell[1:-1]), tail="[]")
    parts = _AMOUNT.fullmatch(cell.translate(_FULL_WIDTH)) if len(cell) < 100 else None
    if parts is None or not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    signs = parts["before"].lstrip("+") + parts["inside"] + parts["after"]
    if signs != "()" and (len(signs) > 1 or signs in ("(", ")")):
        return None
    whole, _, fraction = parts["digits"].partition(decimal)
    written = parts["tail"] or ""
    tail, bound = written.strip().removesuffix("+"), ">" if written.endswith("+") else parts["bound"] or ""
    known = tail in MAGNITUDES or tail in DOUBTFUL_MAGNITUDES or is_unit(tail)
    # Without its space, a letter after a whole number makes a code.
    if tail and not (known or _FLAG.fullmatch(written) or (fraction and _FLAG.fullmatch(f" {tail}"))):
        return None
    exponent = int(parts["exponent"][1:] if parts["exponent"] else 0) - (2 if parts["percent"] else 0)
    value = float("{}.{}e{}".format(re.sub(r"\D", "", whole) or 0, fraction or 0, exponent))
    currency = parts["currency"] or parts["last_currency"] or ""
    bound = bound[:1].translate(str.maketrans("≤≥", "<>"))
    return Amount(-value if signs else value, currency, bool(parts["percent"]), bound, tail, written[:1].isspace())


def parse_amount(cell: Any, decimal: str) -> Amount | None:
    """Read a number as people write it: grouped digits, a currency, a percent sign, brackets, a limit or a suffix."""
    if isinstance(cell, str):
        return _parse_text(cell, decimal)
    is_real = isinstance(cell, int | float | Decimal | np.integer | np.floating) and not isinstance(cell, bool)
    return Amount(float(cell)) if is_real else None


def any_amount(cell: Any, decimal: str = ".") -> Amount | None:
    """By this decimal mark if it can read the cell, and otherwise by the other."""
    return parse_amount(cell, decimal) or parse_amount(cell, other_mark(decimal))


def is_currency(sign: str) -> bool:
    return re.fullmatch(_CURRENCY, sign) is not None


def is_number(cell: Any) -> bool:
    """An amount that could not also be a name, as 6h, <5 and 第1 could."""
    if isinstance(cell, str) and (_PLAIN.fullmatch(cell) or not _DIGIT.search(cell)):
        return cell[-1:].isdigit() or cell.lower() in _INFINITIES
    amount = any_amount(cell)
    if amount is None or amount.bound or amount.tail:
        return False
    return not amount.currency or is_currency(amount.currency) or amount.value % 1 != 0


def is_text(cell: Any) -> bool:
    return not is_missing(cell) and not is_number(cell)


def decimal_evidence(cells: Iterable[Any]) -> tuple[set[str], str | None]:
    """The decimal marks that alone can read some cell; and a cell that the two read differently."""
    proofs = set()
    ambiguous = None
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            by_point, by_comma = parse_amount(cell, "."), parse_amount(cell, ",")
            if (by_point is None) != (by_comma is None):
                proofs.add("," if by_point is None else ".")
            elif by_point != by_comma and (ambiguous is None or "," in cell):
                ambiguous = cell
    return proofs, ambiguous


def proven_decimal(columns: Iterable[Iterable[Any]]) -> str | None:
    """The decimal mark that most of these columns prove, if any does."""
    first_proofs = (next(filter(None, (decimal_evidence([cell])[0] for cell in cells)), set()) for cells in columns)
    votes = [mark for proofs in first_proofs for mark in proofs]
    return max(".,", key=votes.count) if votes else None
