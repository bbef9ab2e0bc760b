"""Real data sets, and generators of data whose structure is known.

Examples
--------
>>> import lowdim
>>> X, groups = lowdim.datasets.make_mixture(100, 2, 3)
>>> X.shape
(100, 2)
"""

from .generated import make_factor_model, make_helix, make_mixture, make_questionnaire, make_swiss_roll, make_twins
from .real import load_browsing, load_fredmd, load_protein, load_rollcalls

__all__ = [
    "load_browsing",
    "load_fredmd",
    "load_protein",
    "load_rollcalls",
    "make_factor_model",
    "make_helix",
    "make_mixture",
    "make_questionnaire",
    "make_swiss_roll",
    "make_twins",
]
