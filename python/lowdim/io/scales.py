"""Answers in words that have a natural order: Likert scales, and yes or no."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from .spelling import NO_ANSWER, is_missing

MOST_WORDS = 16

_FLAGS = "no/yes n/y false/true f/t nein/ja non/oui no/sí no/si nee/ja não/sim "
_FLAGS += "unchecked/checked absent/present falsch/wahr faux/vrai falso/verdadero no|n/yes|y"
_POLES = (
    "disagree/agree dissatisfied|unsatisfied/satisfied unlikely/likely unimportant/important inaccurate/accurate "
    "unhappy/happy difficult|hard/easy disapprove/approve oppose/support|favor|favour negative/positive bad/good "
    "uncomfortable/comfortable untrue/true worse/better unfavorable/favorable liberal/conservative"
)
_DEGREES = {
    "slightly": 1,
    "a little": 1,
    "a bit": 1,
    "mildly": 1,
    "tend to": 2,
    "somewhat": 2,
    "fairly": 2,
    "rather": 2,
}
_DEGREES |= {"partly": 2, "moderately": 3, "mostly": 3, "quite": 3, "": 4, "very": 5, "much": 5, "strongly": 5}
_DEGREES |= {"highly": 5, "very strongly": 6, "extremely": 6, "completely": 6, "totally": 6, "definitely": 6}
_MIDDLE = re.compile(
    r"neutral|undecided|uncertain|unsure|not sure|(about )?the same|moderate|neither( .*)?|.*[/ ]neutral"
)
_LADDERS = {
    "frequency": "never|none of the time < almost never|hardly ever|very rarely < rarely|seldom|a little of the time "
    "< occasionally < sometimes|some of the time < about half the time < fairly often < often|frequently "
    "< very often|very frequently|usually|most of the time < almost always < always|all of the time|all the time",
    "days": "not at all < several days < more than half the days < nearly every day",
    "period": "never < yearly|once a year < less than monthly < monthly|once a month < weekly|once a week "
    "< several times a week < daily|every day",
    "extent": "not at all < very little|not very < a little|slightly|a little bit < somewhat < moderately|fairly "
    "< quite a bit|quite < a lot|much|very < very much|extremely|a great deal|completely",
    "quality": "terrible|very poor|very bad < poor|bad < below average < fair < average|acceptable|neutral "
    "< above average < good < very good < excellent",
    "severity": "none|absent < minimal < mild < moderate < severe < very severe|extreme",
    "level": "none < very low < low < medium|moderate < high < very high",
}
# These also name groups, as mild and severe cases, so they are numbers only where a table is made of them.
_AS_FLAGS = ("severity", "level", "period")
_NUMBERED = re.compile(r"(\d{1,2})(?:\s*[-=.:)(\N{EN DASH}]\s*|\s+)([^\d\s][^\d]*?)\)?")


class Scale(NamedTuple):
    name: str
    """Columns of one name share their steps."""
    places: dict[Any, float]
    """Of each word; only their order counts, and for two poles their sign."""
    is_flag: bool = False
    """Whether it stays a category beside measurements."""
    is_numbered: bool = False
    """Whether the places are the numbers themselves."""


def _phrase(word: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(word)).casefold().replace("_", " ").rstrip(".").split())


def _flag(phrases: dict[Any, str]) -> Scale | None:
    for pair in _FLAGS.split():
        places = {phrase: place for place, side in enumerate(pair.split("/")) for phrase in side.split("|")}
        # A column of only F is more likely a sex.
        if set(phrases.values()) <= places.keys() and set(phrases.values()) != {"f"}:
            return Scale("flag", {word: places[phrase] for word, phrase in phrases.items()}, True, True)
    return None


def _two_poles(phrases: dict[Any, str]) -> Scale | None:
    for poles in _POLES.split():
        meanings = {
            phrase.strip(): sign * degree
            for sign, side in zip((-1, 1), poles.split("/"), strict=True)
            for pole in side.split("|")
            for adverb, degree in _DEGREES.items()
            for phrase in (f"{adverb} {pole}", f"{pole} {adverb}")
        }
        if all(phrase in meanings or _MIDDLE.fullmatch(phrase) for phrase in phrases.values()):
            places: dict[Any, float] = {word: meanings.get(phrase, 0) for word, phrase in phrases.items()}
            is_test_result = poles != "disagree/agree" and {abs(place) for place in places.values()} <= {4}
            return Scale(poles, places, is_test_result) if any(places.values()) else None
    return None


def _ladder(phrases: dict[Any, str]) -> Scale | None:
    # In "not at all important" to "very important", the last word is the question's.
    endings = {phrase.rpartition(" ")[2] for phrase in phrases.values()}
    bare = {word: phrase.rpartition(" ")[0] or "quite" for word, phrase in phrases.items()} if len(endings) == 1 else {}
    for name, ladder in _LADDERS.items():
        steps = {phrase: place for place, step in enumerate(ladder.split(" < ")) for phrase in step.split("|")}
        for reading in (phrases, bare) if name == "extent" and len(set(bare.values())) > 2 else (phrases,):
            if set(reading.values()) <= steps.keys():
                return Scale(
                    name,
                    {word: steps[phrase] for word, phrase in reading.items()},
                    name in _AS_FLAGS or len(reading) < 3,
                )
    return None


def _numbered(phrases: dict[Any, str]) -> Scale | None:
    """As in "1 - Strongly disagree", "2", "3". The words must be a scale's, for "1 - North" has no order."""
    parts = {word: _NUMBERED.fullmatch(phrase) for word, phrase in phrases.items() if not phrase.isdigit()}
    if not parts or not all(parts.values()):
        return None
    labels = {word: found[2] for word, found in parts.items() if found}
    if len(parts) == len(phrases) and not (_two_poles(labels) or _ladder(labels)):
        return None
    places = {word: float(found[1] if (found := parts.get(word)) else phrase) for word, phrase in phrases.items()}
    return Scale("numbered", places, is_numbered=True) if len(set(places.values())) == len(places) > 2 else None


def find_scale(words: Iterable[Any]) -> Scale | None:
    """The scale to which all of a column's distinct cells belong, but for those that give no answer."""
    phrases = {word: _phrase(word) for word in words}
    answers = {
        word: phrase for word, phrase in phrases.items() if not (is_missing(phrase) or NO_ANSWER.fullmatch(phrase))
    }
    if not answers:
        return None
    with_none = answers | {word: phrase for word, phrase in phrases.items() if phrase == "none"}
    # Where a scale has no other middle, "no opinion" is that.
    has_middle = any(map(_MIDDLE.fullmatch, answers.values()))
    with_middle = answers | {
        word: "neutral" for word, phrase in phrases.items() if phrase == "no opinion" and not has_middle
    }
    return _flag(answers) or _two_poles(with_middle) or _ladder(with_none) or _ladder(answers) or _numbered(answers)


def number_steps(scales: dict[Any, Scale]) -> dict[Any, dict[Any, float]]:
    """For each column, the number of each word: from 1 up, over the steps that the columns of its scale use.

    Two poles have the same steps on either side. Columns with other steps, as 5 beside 7, are numbered apart.
    """
    steps = {
        column: {side * place for place in scale.places.values() for side in ((-1, 1) if "/" in scale.name else (1,))}
        for column, scale in scales.items()
    }
    shared: dict[str, list[set[float]]] = defaultdict(list)
    numbers = {}
    for column in sorted(scales, key=lambda column: -len(steps[column])):
        scale, own = scales[column], steps[column]
        fits = (known for known in shared[scale.name] if own <= known or len(own | known) <= 5)
        if (known := next(fits, None)) is None:
            shared[scale.name].append(known := set())
        known |= own
        steps[column] = known
    for column, scale in scales.items():
        order = sorted(steps[column])
        numbers[column] = {
            word: place if scale.is_numbered else order.index(place) + 1 for word, place in scale.places.items()
        }
    return numbers
