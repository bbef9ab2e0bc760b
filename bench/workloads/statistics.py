"""Questionnaires and mixtures, against R."""

import os
from pathlib import Path

import numpy as np

import lowdim

from .. import inputs
from ..r import in_r
from ..workload import OURS, Workload

# mclust's names for the four covariance types, in our order.
MODELS = 'c("VVV", "EEE", "VVI", "VII")'


def r_side(package, call):
    return lambda X: dict(zip(("seconds", "figures"), in_r(X, call, package), strict=True))


def figures(result):
    return np.ravel(result["figures"] if isinstance(result, dict) else result)


def personality():
    return np.loadtxt(Path(os.environ["LOWDIM_DATA"], "bfi25.csv"), delimiter=",", skiprows=1)


def stretched_clouds():
    random = np.random.default_rng(0)
    clouds = [
        random.normal(size=(size, 10)) @ (np.eye(10) + 0.3 * random.normal(size=(10, 10)))
        + 1.3 * random.normal(size=10)
        for size in (4000, 3000, 2000, 1000)
    ]
    return random.permutation(np.vstack(clouds))


def mixture_choice(name, clouds, data):
    return Workload(
        name,
        f"10,000 x 10, {clouds}: K = 1 to 9 under 4 covariance types",
        5,
        data,
        {
            OURS: lambda X: lowdim.choose_mixture(X).bic,
            "mclust": r_side("mclust", f"-Mclust(x, modelNames = {MODELS}, verbose = FALSE)$BIC[, ]"),
        },
        lambda _, result: {"least BIC": np.nanmin(figures(result)), "median BIC": np.nanmedian(figures(result))},
        lambda found: found[OURS]["least BIC"] <= found["mclust"]["least BIC"] + 0.01,
        memory_limit=100,
        memory_is_target=False,
    )


WORKLOADS = [
    Workload(
        "polychoric",
        "bfi25: 2,436 x 25 six-point items",
        20,
        personality,
        {OURS: lowdim.polychoric, "psych": r_side("psych", "polychoric(x, correct = 0, progress = FALSE)$rho")},
        lambda _, result: {"sum of sizes": np.abs(figures(result)).sum()},
        lambda found: abs(found[OURS]["sum of sizes"] - found["psych"]["sum of sizes"]) < 0.01,
        repeats=3,
        memory_limit=100,
        memory_is_target=False,
    ),
    mixture_choice("mixture-choice", "5 round clouds", lambda: inputs.mixture(10_000, 10, 5)),
    mixture_choice("mixture-choice-full", "4 stretched clouds", stretched_clouds),
]
