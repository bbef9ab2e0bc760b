"""How often choose_rank is right on simulated questionnaires, and how often a true factor model is rejected."""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed

import lowdim

from .table import replace_block


def questionnaire(seed, factors, rows=None, items=None, levels=5, skew=1.5, loadings=(0.5, 0.9), cross=0, shape=None):
    """Without a number, 200 to 5,000 rows and 4 to 8 items a factor. The factors correlate by up to 0.4.

    Half the tables have items at the two ends of the range of `skew`, and the others have them all over it. `cross`
    is the share of items with a second loading of 0.3. `shape` transforms the factors.
    """
    random = np.random.default_rng([seed, factors])
    rows = rows or int(np.exp(random.uniform(np.log(200), np.log(5000))))
    scales = np.repeat(np.arange(max(factors, 1)), items or random.integers(4, 9, max(factors, 1)))
    size, count, shared = len(scales), scales.max() + 1, random.uniform(0, 0.4)
    scores = np.sqrt(shared) * random.normal(size=(rows, 1)) + np.sqrt(1 - shared) * random.normal(size=(rows, count))
    scores = scores if shape is None else shape(scores)
    first, second = random.uniform(*loadings, size), 0.3 * (random.random(size) < cross)
    signal = scores[:, scales] * first + scores[:, (scales + 1) % count] * second
    latent = bool(factors) * signal + random.normal(size=(rows, size)) * np.sqrt(1 - first**2)
    shifts = skew * (random.choice([-1, 1], size) if seed % 2 else random.uniform(-1, 1, size))
    keys = random.choice([-1, 1], size, p=[0.2, 0.8])
    cuts = np.linspace(-2, 2, levels + 1)[1:-1]
    return np.searchsorted(cuts, keys * (latent - latent.mean(axis=0)) / latent.std(axis=0) + shifts) + 1.0


def with_gaps(answers, share=0.1):
    return np.where(np.random.default_rng(len(answers)).random(answers.shape) < share, np.nan, answers)


def skewed(scores):
    return (np.exp(scores / 2) - 1.133) / 0.604


FAMILIES = {
    "Five points, skewed": questionnaire,
    "The same, with 10 to 20 items a factor": lambda seed, factors: questionnaire(seed, factors, items=10 + seed % 11),
    "The same, with loadings of 0.8 to 0.95": lambda seed, factors: questionnaire(seed, factors, loadings=(0.8, 0.95)),
    "The same, with cross-loadings": lambda seed, factors: questionnaire(seed, factors, cross=0.25),
    "The same, with 10% of the answers missing": lambda seed, factors: with_gaps(questionnaire(seed, factors)),
    "The same, with log-normal factors": lambda seed, factors: questionnaire(seed, factors, shape=skewed),
    "The same, with 100 rows": lambda seed, factors: questionnaire(seed, factors, rows=100),
    "Five points, symmetric": lambda seed, factors: questionnaire(seed, factors, skew=0),
    "Yes or no, skewed": lambda seed, factors: questionnaire(seed, factors, levels=2, skew=1),
    "Five points, skewed, with no factor": lambda seed, factors: questionnaire(seed, 0, items=6 * factors),
}


def ranks(name, seed):
    factors = 1 + seed % 5
    with warnings.catch_warnings(action="ignore"):
        choice = lowdim.choose_rank(
            FAMILIES[name](seed, factors), missing="impute", max_rank=1, n_permutations=40, n_jobs=1
        )
    return np.array([choice.best, choice.table.loc["parallel", "rank"]]) - factors * ("no factor" not in name)


def rank_lines(seeds):
    yield "| Questionnaires | Right | Too few | Too many | Parallel analysis is right |\n|---|---|---|---|---|"
    for name in FAMILIES:
        ours, parallel = np.array(Parallel(-1)(delayed(ranks)(name, seed) for seed in seeds)).T
        shares = (np.mean(outcome) for outcome in (ours == 0, ours < 0, ours > 0, parallel == 0))
        yield f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |"


def rejections(seed, rows, case):
    answers = questionnaire(seed, 3, rows, 5, skew=1, loadings=(0.5, 0.8), levels=5 if "polychoric" in case else 999)
    weights = np.random.default_rng(seed).lognormal(sigma=0.7, size=rows) if "weights" in case else None
    options = {"correlation": "polychoric"} if "polychoric" in case else {}
    options["missing"] = "impute" if "impute" in case else "pairwise"
    with warnings.catch_warnings(action="ignore"):
        model = lowdim.FactorAnalysis(3, n_init=1, n_jobs=1, **options)
        model.fit(with_gaps(answers, 0.2) if "missing" in case else answers, sample_weight=weights)
    return model.fit_indices_["p_value"].reindex(["plain", "corrected"]).to_numpy() < 0.05


def test_lines(seeds):
    sizes = (200, 500, 2000)
    yield f"| Correlations | {' | '.join(f'n = {rows:,}' for rows in sizes)} |\n|---|---|---|---|"
    for case in ("polychoric", "survey weights", "20% missing, pairwise", "20% missing, imputed"):
        rates = (np.mean(Parallel(-1)(delayed(rejections)(seed, rows, case) for seed in seeds), 0) for rows in sizes)
        yield f"| {case.capitalize()} | {' | '.join(f'{corrected:.0%} ({plain:.0%})' for plain, corrected in rates)} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.questionnaires", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["ranks", "tests"], help="ranks, tests or both")
    parser.add_argument("--seeds", type=int, default=200, help="tables per family")
    parser.add_argument("--first-seed", type=int, default=8000, help="thresholds were set on seeds below 1,000")
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    for part in options.parts:
        lines = []
        for line in {"ranks": rank_lines, "tests": test_lines}[part](
            range(options.first_seed, options.first_seed + options.seeds)
        ):
            print(line, flush=True)
            lines.append(line)
        if options.publish:
            replace_block("questionnaires.md", part, "\n".join(lines))


if __name__ == "__main__":
    main()
