"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Seed = Annotated[int, typer.Option(help="The random seed.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")]
Threads = Annotated[int | None, typer.Option(help="All cores by default.", show_default=False)]


def output_option(description: str) -> Any:
    return typer.Option("--output", "-o", help=description, show_default=False)


def _option(description: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=description, metavar=metavar, rich_help_panel="Preparing the table", show_default=False
    )


Scale = Annotated[bool | None, _option("Standardize the columns, as is done by default.")]
AutoScale = Annotated[bool | None, _option("Standardize the columns, as is done by default for all but embeddings.")]
Components = Annotated[
    int | None,
    _option("Use this many principal components, or 0 for the columns. By default 50, for over 100 columns.", "N"),
]
KeepOutliers = Annotated[bool, _option("Analyse gross outliers too. By default they are named and left out.")]
Weights = Annotated[str | None, _option("The column of row weights.", "COLUMN")]
FrequencyWeights = Annotated[
    bool,
    _option("The weights count identical rows. By default they are sampling weights.", None, "--frequency-weights"),
]
Counts = Annotated[
    bool | None,
    _option("Normalize raw counts for row totals and take logarithms, as is done by default for AnnData and 10x."),
]
Series = Annotated[
    bool | None, _option("The rows are in the order of time. By default they are only if dates name them.")
]
Log = Annotated[list[str] | None, _option("Columns to analyse in logarithms, separated by commas.", "COLUMNS")]
Categorical = Annotated[
    list[str] | None,
    _option(
        "Analyse the categories too: all of them, these columns, or 'none'. By default, only if measurements are few.",
        "[COLUMNS]",
    ),
]


class Command(TyperCommand):
    """Lets --categorical stand alone, which typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def spelled_out(word: str, following: str) -> str:
            is_alone = following.startswith("-") or (
                Path(following).exists() and not any(Path(other).exists() for other in args[: args.index(word)])
            )
            return "--categorical=all" if is_alone else word

        pairs = zip(args, [*args[1:], "-"], strict=False)
        return super().parse_args(
            ctx, [spelled_out(*pair) if pair[0] == "--categorical" else pair[0] for pair in pairs]
        )


def choices(
    weights: str | None,
    frequency_weights: bool,
    log: list[str] | None,
    counts: bool | None,
    categorical: list[str] | None,
    scale: bool | str | None,
) -> dict[str, Any]:
    """As `report` and `Study` take them."""
    chosen = {"auto": "auto", "all": True, "none": False}.get(
        ",".join(categorical or ["auto"]).lower(), split(categorical)
    )
    return {
        "weights": weights,
        "frequency_weights": frequency_weights,
        "log": split(log),
        "counts": "auto" if counts is None else counts,
        "categorical": chosen,
        "scale": scale,
    }


def split(lists: list[str] | None) -> list[str]:
    return [name for names in lists or [] for name in names.split(",")]
