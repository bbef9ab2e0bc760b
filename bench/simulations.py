"""How often the intervals of bootstrap_pca hold the truth."""

import argparse

import numpy as np
from joblib import Parallel, delayed

import lowdim

from .families import autoregressive
from .table import replace_block

SPECTRA = {
    "decaying, d = 6": [3.2, 1.2, 0.6, 0.4, 0.3, 0.3],
    "one spike, d = 10": [5] + [1] * 9,
    "flat, d = 6": [1] * 6,
    "two spikes, d = 50": [20, 10] + [1] * 48,
}


# Rows, autocorrelation, scale and method.
SETTINGS = {
    "n = 33": (33, 0, False, "bracket"),
    "n = 33, scaled": (33, 0, True, "bracket"),
    "n = 200": (200, 0, False, "bracket"),
    "n = 200, scaled": (200, 0, True, "bracket"),
    "n = 300, autocorrelation 0.9": (300, 0.9, False, "bracket"),
    '`"percentile"`, n = 33': (33, 0, False, "percentile"),
}


def covered(seed, variances, rows, memory, scale, method):
    """Whether the intervals for the first one, two and three components hold the truth."""
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(len(variances),) * 2))[0] * np.sqrt(variances)
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True) if scale else axes
    truth = np.cumsum(np.linalg.svd(axes, compute_uv=False) ** 2)[:3] / np.square(axes).sum()
    X = autoregressive(np.random.default_rng(seed).normal(size=(rows, len(variances))), memory) @ axes.T
    table = lowdim.bootstrap_pca(X, 3, scale=scale, method=method, n_resamples=100, n_jobs=1).cumulative_share
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.simulations", description=__doc__)
    parser.add_argument("--sets", type=int, default=300, help="data sets per case")
    parser.add_argument("--first-seed", type=int, default=1_000_000, help="thresholds were set on seeds below 1,000")
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    pool, seeds = Parallel(-1), range(options.first_seed, options.first_seed + options.sets)
    lines = [f"| Spectrum | {' | '.join(SETTINGS)} |", "|---" * (len(SETTINGS) + 1) + "|"]
    for name, variances in SPECTRA.items():
        rates = [
            np.mean(pool(delayed(covered)(seed, variances, *setting) for seed in seeds), axis=0).min()
            for setting in SETTINGS.values()
        ]
        lines.append(f"| {name} | {' | '.join(f'{rate:.0%}' for rate in rates)} |")
        print(lines[-1], flush=True)
    if options.publish:
        replace_block("choosing.md", "simulations", "\n".join(lines))


if __name__ == "__main__":
    main()
