"""Refuses work that cannot fit before any of it is done."""

from .system import available_memory


def require_memory(needed: float, purpose: str, way_out: str) -> None:
    if needed > 2**26 and needed > (available := available_memory()):
        raise MemoryError(
            f"{purpose} needs {needed / 1e9:,.1f} GB, but only {available / 1e9:,.1f} GB is available. {way_out}"
        )


def require_table(rows: int, columns: int, cell_bytes: int = 8) -> None:
    """For a result whose rows do not depend on each other."""
    require_memory(rows * columns * cell_bytes, f"A result of {rows:,} x {columns:,}", "Pass fewer rows at once.")
