"""Runs a peer in R."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np


def in_r(X, call, package="stats"):
    """The seconds and the numbers, row by row, of `call` on the matrix x. Reading the data does not count."""
    script = f"""suppressMessages(library({package}))
    x <- matrix(readBin("x", "double", {X.size}), ncol = {X.shape[1]}, byrow = TRUE)
    seconds <- system.time(found <- {call})[["elapsed"]]
    writeBin(c(seconds, t(found)), "result")"""
    with tempfile.TemporaryDirectory() as folder:
        X.astype(np.float64).tofile(Path(folder, "x"))
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True, capture_output=True)
        result = np.fromfile(Path(folder, "result"))
    return result[0], result[1:]
