"""Runs workloads beside their peers, and prints the table."""

import argparse
import json
from pathlib import Path

from lowdim._native import level

from .measure import measure_apart
from .table import HEADER, publish, row_text
from .workload import OURS
from .workloads import WORKLOADS

RESULTS = Path(__file__).with_name("results.json")


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"all by default: {', '.join(WORKLOADS)}")
    parser.add_argument("--publish", action="store_true", help="also update results.json and docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(WORKLOADS):
        parser.error(f"unknown rows: {', '.join(unknown)}")

    processor = "AVX2" if level in ("baseline", "v3") else "VNNI"
    print(HEADER)
    for name in options.rows or WORKLOADS:
        sides = {side: measure_apart(name, side) for side in WORKLOADS[name].sides}
        if WORKLOADS[name].compute_bound:
            sides[OURS]["one_thread"] = measure_apart(name, OURS, OMP_NUM_THREADS="1", TIME_ONLY="1")["seconds"]
            sides[OURS]["serial"] = measure_apart(name, "serial share", OMP_NUM_THREADS="2")
        print(row_text(WORKLOADS[name], {processor: sides}), flush=True)
        if options.publish:
            results = json.loads(RESULTS.read_text())
            results.setdefault(name, {})[processor] = sides
            RESULTS.write_text(json.dumps(results, indent=1) + "\n")
            publish(results)


if __name__ == "__main__":
    main()
