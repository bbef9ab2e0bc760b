"""The `lowdim` command: parse, call, print."""

import sys
import warnings


def _complain(message: str) -> None:
    from .output import complain

    complain(message)


def main() -> None:
    """Run the command. Bad input gives one line and exit status 2."""
    from .commands import app

    warnings.showwarning = lambda message, *_, **__: _complain(f"note: {message}")
    try:
        app(prog_name="lowdim")
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        _complain(f"lowdim: {error}")
        sys.exit(2)
