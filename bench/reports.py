"""The time and size of `lowdim report`, as a user runs it. The roll calls need LOWDIM_DATA."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import inputs
from .table import replace_block


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.reports", description=__doc__)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    inputs.fashion()
    tables = {"Penguins": (Path(__file__).parents[1] / "data" / "penguins.csv", "10 s")}
    if "LOWDIM_DATA" in os.environ:
        tables["Roll calls"] = (Path(os.environ["LOWDIM_DATA"], "rollcall-votes.csv"), "30 s")
    tables["F, as .npy"] = (inputs.CACHE / "fashion.npy", "120 s, 15 MB")

    lines = ["| Table | Seconds | MB of HTML | Target |", "|---|---|---|---|"]
    with tempfile.TemporaryDirectory() as folder:
        for name, (path, target) in tables.items():
            page, start = Path(folder, "report.html"), time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "lowdim", "report", path, "-o", page], check=True, capture_output=True
            )
            lines.append(f"| {name} | {time.perf_counter() - start:.1f} | {page.stat().st_size / 1e6:.1f} | {target} |")
            print(lines[-1], flush=True)
    if options.publish:
        replace_block("performance.md", "reports", "\n".join(lines))


if __name__ == "__main__":
    main()
