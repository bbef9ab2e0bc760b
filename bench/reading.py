"""`read_table` against pyarrow and pandas on large and wide CSV files. Each side runs in a process of its own."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import lowdim

from .table import replace_block
from .timing import time_once

SIDES = {
    "lowdim": lambda path: lowdim.read_table(path).X,
    "pyarrow": lambda path: pyarrow.csv.read_csv(path).to_pandas(),
    "pandas": pd.read_csv,
}


def decimals(rows, columns=20, digits=4):
    values = np.random.default_rng(0).normal(size=(columns, rows))
    return {f"v{column}": row if digits is None else row.round(digits) for column, row in enumerate(values)}


def counts(rows, columns):
    random = np.random.default_rng(0)
    return {f"v{column}": random.poisson(random.lognormal(2, 2), rows) for column in range(columns)}


def named(columns):
    return {"name": [f"row{row}" for row in range(len(columns["v0"]))], **columns}


def with_gaps(columns):
    random = np.random.default_rng(1)
    return {
        name: pa.compute.if_else(random.random(len(values)) < 0.05, "NA", pa.array(values).cast(pa.string()))
        for name, values in columns.items()
    }


FILES = {
    "Decimals, 135,000 x 20": (lambda: decimals(135_000), "pyarrow"),
    "Decimals, 1,350,000 x 20": (lambda: decimals(1_350_000), "pyarrow"),
    "Full precision, 102,000 x 100": (lambda: decimals(102_000, 100, None), "pyarrow"),
    "Counts, 1,500,000 x 50": (lambda: counts(1_500_000, 50), "pyarrow"),
    "Row names and 5% NA, 1,300,000 x 20": (lambda: named(with_gaps(decimals(1_300_000))), "pyarrow"),
    "Decimals, 30 x 20,000": (lambda: named(decimals(30, 20_000)), "pandas"),
    "Counts, 30 x 20,000": (lambda: named(counts(30, 20_000)), "pandas"),
}


def measure(side, path):
    """The best of five times, and the memory of the first run."""
    runs = [time_once(lambda: SIDES[side](path).shape) for _ in range(5)]
    return runs[0][0], min(seconds for _, seconds, _ in runs), runs[0][2]


def measure_apart(side, path):
    command = [sys.executable, "-m", "bench.reading", "--one", side, path]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.reading", description=__doc__)
    parser.add_argument("--publish", action="store_true")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return print(json.dumps(measure(*options.one)))

    lines = ["| File | MB | Peer | Our seconds | Time over the peer's | Memory over the peer's |", "|---" * 6 + "|"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (make, peer) in FILES.items():
            columns = make()
            pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
            (shape, seconds, memory), (_, peer_seconds, peer_memory) = (
                measure_apart(side, path) for side in ("lowdim", peer)
            )
            if shape != [len(columns["v0"]), len(columns) - ("name" in columns)]:
                raise SystemExit(f"{name} was read as {shape}.")
            lines.append(
                f"| {name} | {path.stat().st_size / 1e6:.0f} | {peer} | {seconds:.2f} "
                f"| {seconds / peer_seconds:.1f}x | {memory / peer_memory:.1f}x |"
            )
            print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "reading", "\n".join(lines))


if __name__ == "__main__":
    main()
