"""The commands. Each imports what it computes with only when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

from ..options import Command
from . import cluster, embed, factors, forecast, kmeans, pca, report

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lowdim {version('lowdim')}")
        raise typer.Exit


@app.callback()
def lowdim(version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Clusters, components, factors, maps and forecasts from a table."""


for command in (
    report.report,
    cluster.cluster,
    kmeans.kmeans,
    pca.pca,
    factors.factors,
    embed.embed,
    forecast.forecast,
):
    app.command(cls=Command)(command)


@app.command()
def config() -> None:
    """Show the versions, the instruction set and the threads in use."""
    from ..._base.configuration import show_config

    show_config()
