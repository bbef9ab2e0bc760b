"""What a column's name suggests. A hint only ever supports what the values show."""

import re
from typing import Any

_WORDS = {
    "measure": "amount price cost sales revenue income wage wages salary spend spending paid profit loss value total "
    "sum count per mean avg average median rate ratio score level size length width height depth area volume mass "
    "distance duration population pop gdp assets debt budget exports imports balance earnings turnover cap capital "
    "employment units views visits quantity qty percent pct usd eur gbp g kg mg mm cm km ml kcal calories elevation "
    "inhabitants residents einwohner memory points calls cell cells cfu conc dose titer direction dir angle bearing "
    "altitude lat latitude lon long longitude easting northing",
    "id": "id ids uid uuid identifier fips geoid ssn isbn ean upc gvkey permno cusip seqn rownames matricule "
    "編號 编号 番号",
    "code": "code no nr num number nummer numero key idx # record account acct mrn serial ref reference ticket invoice "
    "barcode sku badge licence license passport",
    "entity": "index row obs rank unnamed subject subj patient participant respondent sample case customer client "
    "household person student school firm plot site station store user unit animal individual",
    "zip": "zip zipcode postcode postal plz",
    "phone": "phone telephone tel telefon mobile fax contact",
    "year": "year yr jahr année annee año anno ano fy fyear season vintage born built founded cohort",
    "date": "date datetime timestamp ts epoch time datum fecha sasdate dob yyyymm yyyymmdd period created updated",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_LAST_WORD_ONLY = ("code", "entity")
_JOINED_CODE = re.compile(
    r"id(num|no|nr)|.+(code|nummer)|(?!.*(acid|oid|lipid|solid|valid|fluid|liquid|humid|aid|kid|grid|hybrid|covid)$|[bm]id$).+id"
)
CALENDAR = {"month": (1, 12), "quarter": (1, 4), "day": (1, 31), "weekday": (0, 7)}

WEIGHT = re.compile(r"w(ei)?gh?t|wt|gewicht|pond|^pw$|^w$|^(brr|jk_?w?|bsrw)_?\d+$", re.IGNORECASE)
SURVEY_WEIGHT = re.compile(
    r"(survey|sampling|design|analysis|probability|replicate|post.?strat\w*|svy|person|household|hh)[\W_]?w(ei)?g?h?ts?\d*"
    r"|([pd]|an|psp)w(ei)?ght\d*|(per|hh|samp|asec|fnl|final)wg?tp?\d*|(repwg?tp?|brr|jk_?w?|bsrw)_?\d+|"
    r"p?wgtp\d*|wt(int|mec|ss|finl)\w*|w_?fstuwt",
    re.IGNORECASE,
)


def words(name: Any) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|#", spaced.casefold()) or ["unnamed" if not str(name) else ""]


def hints(name: Any) -> set[str]:
    """Among measure, id, code, entity, zip, phone, year and date."""
    parts = words(name)
    found = {_MEANINGS[word] for word in parts if word in _MEANINGS and _MEANINGS[word] not in _LAST_WORD_ONLY}
    if parts[-1] in _MEANINGS and (len(parts) == 1 or _MEANINGS[parts[-1]] != "entity"):
        found.add(_MEANINGS[parts[-1]])
    # In pid, userid and idnum the word has lost its space, but lipid and idle never had one.
    if "id" not in found and _JOINED_CODE.fullmatch(parts[-1]):
        found.add("code")
    if re.fullmatch(r"(?i)[a-z]d\d\d", str(name)):
        return {"measure"}
    # The last word decides: a price_id is an ID, and an id_count a measure.
    if _MEANINGS.get(parts[-1]) in ("id", "zip"):
        found.discard("measure")
    if parts[0] in ("n", "num", "number", "no") and len(parts) > 1:
        found.add("measure")
    return found
