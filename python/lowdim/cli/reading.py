"""The file argument and the reading options, which every command shares."""

import annotationlib
import functools
import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import split

if TYPE_CHECKING:
    from ..io import Table


def _option(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="Reading the file", show_default=False)


def read(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, Excel, Stata, SPSS, SAS, Parquet, NumPy, Matrix Market, 10x or AnnData.")
    ],
    columns: Annotated[list[str] | None, _option("The only columns to analyse, separated by commas.")] = None,
    use: Annotated[list[str] | None, _option("Columns to analyse although they look like labels.")] = None,
    aside: Annotated[list[str] | None, _option("Columns to set aside.")] = None,
    row_names: Annotated[str | None, _option("The column that names the rows.")] = None,
    transpose: Annotated[bool, _option("The file has a column per observation.", "--transpose")] = False,
    header: Annotated[bool | None, _option("Whether the first row names the columns.", "--header/--no-header")] = None,
    separator: Annotated[str | None, _option("The character between cells, or 'tab'.")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: a point or a comma.")] = None,
    na: Annotated[list[str] | None, _option("A further spelling of missing, such as -999. May be repeated.")] = None,
    keep: Annotated[list[str] | None, _option("A value that only looks missing, such as 999. May be repeated.")] = None,
    skip: Annotated[int | None, _option("Lines to pass over before looking for the table.")] = None,
    encoding: Annotated[str | None, _option("The text encoding.")] = None,
    sheet: Annotated[str | None, _option("The sheet of a workbook.")] = None,
    layer: Annotated[str | None, _option("The layer of an AnnData file, or 'raw'.")] = None,
    obsm: Annotated[str | None, _option("Coordinates in an AnnData file, such as X_pca. They are not scaled.")] = None,
    fredmd: Annotated[
        str | None, _option("Read a FRED-MD file as stationary series in a window, such as 1960:2019.")
    ] = None,
    remove_outliers: Annotated[
        bool, _option("With --fredmd: impute cells over 10 interquartile ranges out.", "--remove-outliers")
    ] = False,
) -> Table:
    from .._base.messages import listing
    from ..io import read_table

    options: dict[str, Any] = {
        "columns": split(columns),
        "use": split(use),
        "aside": split(aside),
        "row_names": row_names,
        "transpose": transpose or None,
        "header": header,
        "separator": separator,
        "na": na,
        "keep": keep,
        "skip": skip,
        "encoding": encoding,
        "sheet": sheet,
        "layer": layer,
        "obsm": obsm,
    }
    given = {name: value for name, value in options.items() if value not in (None, [])}
    if fredmd is None:
        if remove_outliers:
            raise ValueError("--remove-outliers goes with --fredmd.")
        return read_table(file, decimal=decimal, **given)
    if given:
        raise ValueError(
            f"--fredmd cannot be combined with {listing('--' + name.replace('_', '-') for name in given)}."
        )
    return _read_panel(file, fredmd, {"decimal": decimal, "remove_outliers": remove_outliers})


def _read_panel(file: Path, window: str, options: dict[str, Any]) -> Table:
    from .._base.messages import Notice
    from ..io import Table, read_fredmd

    start, end = (bound or None for bound in window.partition(":")[::2])
    # A window of all the months is still a window, and drops the series that lack many of them.
    start = "1900" if start is end is None else start
    with warnings.catch_warnings(record=True, action="always", category=Notice) as notices:
        panel = read_fredmd(file, start, end, **options)
    notes = ["Each series was made stationary by its transformation code.", *(str(note.message) for note in notices)]
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    call = f"lowdim.read_fredmd({file.name!r}, {start!r}, {end!r}{given})"
    return Table(panel, panel[[]], notes, file, f"lowdim.Table(panel := {call}, panel[[]], [])")


def takes_table(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter, a Table, by the parameters of `read`."""
    # Table is imported for type checking only.
    get_signature = functools.partial(inspect.signature, annotation_format=annotationlib.Format.FORWARDREF)
    file, *reading = get_signature(read).parameters.values()
    own = list(get_signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        from ..io.export import check_page_ending, check_table_ending
        from ..io.writing import check_destination

        if values.get("output"):
            check_destination(values["output"], values["file"])
            (check_page_ending if command.__name__ == "report" else check_table_ending)(values["output"])
        command(read(**{parameter.name: values.pop(parameter.name) for parameter in (file, *reading)}), **values)

    parameters = [file, *own, *reading]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
