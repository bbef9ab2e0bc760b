"""Column names as Stata and SPSS accept them."""

import itertools
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pandas.io.stata import StataParser


class NameRules(NamedTuple):
    measure: Callable[[str], int]
    """Returns a text's length in the unit of the two limits."""
    max_name_length: int
    max_label_length: int
    reserved_words: frozenset[str]
    """In lower case."""


STATA_NAMES = NameRules(len, 32, 80, frozenset(map(str.lower, StataParser().RESERVED_WORDS)))
SPSS_NAMES = NameRules(
    lambda text: len(text.encode()),
    64,
    255,
    frozenset(["all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"]),
)


def _truncate(text: str, max_length: int, measure: Callable[[str], int]) -> str:
    text = text[:max_length]
    while measure(text) > max_length:
        text = text[:-1]
    return text


def _is_name_character(character: str) -> bool:
    """Stata also refuses the three letters of Latin-1 below U+00C0, such as the micro sign."""
    return character.isalnum() if character.isascii() else character.isalpha() and character >= "\xc0"


def make_variable_names(names: Iterable[str], rules: NameRules) -> dict[str, str]:
    """Return valid names that differ even ignoring case, each with its original name as the label."""
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for original in names:
        stem = "".join(character if _is_name_character(character) else "_" for character in original)
        if not stem[:1].isalpha() or stem.lower() in rules.reserved_words or re.fullmatch(r"str\d+", stem):
            stem = f"v{stem}"
        for number in itertools.count():
            suffix = f"_{number}" if number else ""
            name = _truncate(stem, rules.max_name_length - len(suffix), rules.measure) + suffix
            if name.casefold() not in taken:
                break
        taken.add(name.casefold())
        labels[name] = _truncate(original, rules.max_label_length, rules.measure)
    return labels
