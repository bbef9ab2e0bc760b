"""Real data sets, from the folder that LOWDIM_DATA names or else downloaded once from their publishers."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ..io import read_fredmd, read_table, read_triplets

_TADDY = "https://raw.githubusercontent.com/TaddyLab/BDS/1191b35/examples/"
_FRED_PAGE = "https://www.stlouisfed.org/research/economists/mccracken/fred-databases"
# Each file's address and, where that of the publisher's copy is known, its SHA-256.
SOURCES = {
    "protein.csv": (_TADDY + "protein.csv", "1a4b80808e94905c670c86e8dd7e2646fe315b63d07c0eb69d50397f667107b4"),
    "rollcall-votes.csv": (
        _TADDY + "rollcall-votes.csv",
        "7106cd69d9c949e2ddd7450c9a960354ca6454a1495913726ed00cefcf6dae06",
    ),
    "rollcall-members.csv": (
        _TADDY + "rollcall-members.csv",
        "fa39016b9a0ff1c6bcbc749f7ab96e20761b04a2995879460913fb8a113504ab",
    ),
    "browser-totalspend.csv": (
        _TADDY + "browser-totalspend.csv",
        "ec479f3668bb97ebfaad84d96644ec946944b70d23176eb93d6e1463fbc1c914",
    ),
    "browser-sites.txt": (
        _TADDY + "browser-sites.txt",
        "e4e2599b026c527c75e9584173848f08a3dae09190c1a0251c4fb90dd0a8f806",
    ),
    "browser-domains.csv": (_TADDY + "browser-domains.csv", None),
}


def _fetch(name: str) -> Path:
    address, checksum = SOURCES[name]
    if folder := os.environ.get("LOWDIM_DATA"):
        if not Path(folder, name).exists():
            raise FileNotFoundError(f"LOWDIM_DATA has no {name}. Save it there from {address}, or unset LOWDIM_DATA.")
        return Path(folder, name)
    import pooch

    return Path(pooch.retrieve(address, checksum, name, pooch.os_cache("lowdim")))


def _find_fredmd() -> Path:
    """The publisher keeps old vintages in an archive whose name changes every year, so no address lasts."""
    import pooch

    path = Path(os.environ.get("LOWDIM_DATA") or pooch.os_cache("lowdim"), "2024-07-fredmd.csv")
    if not path.exists():
        raise FileNotFoundError(
            f"FRED-MD is not at {path}. Save its vintage 2024-07 there: it is among the historical vintages at "
            f"{_FRED_PAGE}. read_fredmd reads any other vintage, such as that page's current.csv."
        )
    return path


def load_protein() -> pd.DataFrame:
    """Load protein consumption in 25 European countries, by nine food groups (Weber, 1973).

    Examples
    --------
    >>> lowdim.datasets.load_protein().shape  # doctest: +SKIP
    (25, 9)
    """
    return read_table(_fetch("protein.csv")).X


def load_rollcalls() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load the votes of the 111th US House (-1 nay, 1 yea, 0 none), and each member's state and party.

    Examples
    --------
    >>> votes, members = lowdim.datasets.load_rollcalls()  # doctest: +SKIP
    """
    return read_table(_fetch("rollcall-votes.csv")).X, pd.read_csv(_fetch("rollcall-members.csv"), index_col=0)


def load_fredmd(start: Any = 1960, end: Any = 2019, **options: Any) -> pd.DataFrame:
    """Load the July 2024 vintage of FRED-MD. The arguments are those of `read_fredmd`.

    The file is not downloaded. If it is absent, the error says where to get it, and where to put it.

    Examples
    --------
    >>> lowdim.datasets.load_fredmd().shape  # doctest: +SKIP
    (720, 121)
    """
    return read_fredmd(_find_fredmd(), start, end, **options)


def load_browsing() -> tuple[pd.DataFrame, pd.Series]:
    """Load each household's percentage of visits to each of 1,000 sites, sparse, and its online spending.

    Examples
    --------
    >>> visits, spending = lowdim.datasets.load_browsing()  # doctest: +SKIP
    """
    visits = read_triplets(_fetch("browser-domains.csv"), row="id", column="site", value="visits", shares=True) * 100
    sites = _fetch("browser-sites.txt").read_text().split()
    spending = pd.read_csv(_fetch("browser-totalspend.csv"), index_col="id")["spend"]
    return visits.rename(columns=lambda number: sites[number - 1]), spending.loc[visits.index]
