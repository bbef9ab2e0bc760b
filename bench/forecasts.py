"""Forecasts of industrial production from FRED-MD: their errors, and the time of 300 refits."""

import argparse
import time
import warnings

import lowdim

from .table import replace_block


def error_lines(panel):
    yield "| Forecast | Dates | First factor | Factors | Factors by BIC |\n|---|---|---|---|---|"
    aims = {
        "Next month's growth": (1, False),
        "Growth in the 12th month": (12, False),
        "Growth over 12 months": (12, True),
    }
    for aim, (horizon, cumulative) in aims.items():
        for first, last in ((1970, 1989), (1990, 2019), (1990, 2024)):
            table = lowdim.forecast(panel[: str(last)], "INDPRO", horizon, start=first, cumulative=cumulative).table
            cells = (f"{model.relative_mse:.2f} ({model.p_value:.2f})" for model in table[1:].itertuples())
            yield f"| {aim} | {first} to {last} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.forecasts", description=__doc__)
    parser.add_argument("--publish", action="store_true")
    with warnings.catch_warnings(action="ignore"):
        panel = lowdim.datasets.load_fredmd(1960, None, balanced=False)
    start = time.perf_counter()
    count = len(lowdim.forecast(panel, "INDPRO", start="1999-07").predictions)
    seconds = time.perf_counter() - start
    timing = f"{count} monthly refits of all {panel.shape[1]} series, with their gaps, take {seconds:.1f} s"
    text = "\n".join([*error_lines(panel), "", f"{timing} on two cores."])
    print(text)
    if parser.parse_args().publish:
        replace_block("panels.md", "errors", text)


if __name__ == "__main__":
    main()
