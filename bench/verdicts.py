"""How often choose_k and choose_rank are right on families of tables, and how long choose_k takes."""

import argparse
import time

import numpy as np
from joblib import Parallel, delayed

import lowdim

from . import families, unseen_families
from .table import replace_block

SUITES = {"ONE_POPULATION": "No clusters claimed", "GROUPED": "The right K", "RANKS": "The right rank"}


def is_right(family, suite, seed):
    # The tables beside the verdict play no part in it, and are kept short.
    if suite == "RANKS":
        choice = lowdim.choose_rank(family.table(seed), scale=family.scale, max_rank=1, n_permutations=20, n_jobs=1)
    else:
        choice = lowdim.choose_k(family.table(seed), [], scale=family.scale, series=family.series, n_jobs=1)
    return choice.best == family.truth


def rates(seeds):
    pool, lines = Parallel(-1), ["| Answer | Families | Right | Below 90% |", "|---|---|---|---|"]
    for suite, answer in SUITES.items():
        for module, kind in [(families, "that set thresholds"), (unseen_families, "unseen")]:
            shares = {
                name: np.mean(pool(delayed(is_right)(family, suite, seed) for seed in seeds))
                for name, family in getattr(module, suite).items()
            }
            worst = "; ".join(f"{name}: {share:.0%}" for name, share in shares.items() if share < 0.9)
            lines.append(f"| {answer} | {len(shares)} {kind} | {np.mean(list(shares.values())):.1%} | {worst} |")
            print(lines[-1], flush=True)
    return lines


def times():
    lines = ["| Table | Groups | Found | Seconds | Target |", "|---|---|---|---|---|"]
    for rows, target in [(5000, 2), (1_000_000, 30)]:
        for count in (1, 8, 40):
            rng = np.random.default_rng(count)
            X = families.groups(
                rng, families.scattered(rng, count, 20, 8) if count > 1 else np.zeros((1, 20)), rows // count
            )
            start = time.perf_counter()
            found = lowdim.choose_k(X).best
            lines.append(f"| {rows:,} x 20 | {count} | {found} | {time.perf_counter() - start:.1f} | {target} |")
            print(lines[-1], flush=True)
    return lines


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.verdicts", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["times", "rates"], help="times, rates or both")
    parser.add_argument("--seeds", type=int, default=10, help="tables per family")
    parser.add_argument("--first-seed", type=int, default=8000, help="thresholds were set on seeds below 100")
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for part, page in [("times", "performance.md"), ("rates", "choosing.md")]:
        if part in options.parts:
            lines = times() if part == "times" else rates(seeds)
            if options.publish:
                replace_block(page, "verdicts", "\n".join(lines))


if __name__ == "__main__":
    main()
