"""One screen of sentences and tables, for a terminal or a notebook."""

from dataclasses import dataclass, field
from html import escape

import pandas as pd

_LIMITS = {"max_rows": 24, "max_cols": 12}


def format_number(value: float) -> str:
    """Three decimals for ordinary magnitudes, and three significant digits for the rest."""
    if value == 0 or 5e-4 <= abs(value) < 1e4:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.2e}"


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Prints in a terminal and renders in a notebook. `tables` hold the numbers unrounded."""

    title: str
    sentences: list[str]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __repr__(self) -> str:
        parts = ["\n".join([self.title, *self.sentences])]
        for name, table in self.tables.items():
            parts.append(f"{name}\n{table.to_string(float_format=format_number, na_rep='', **_LIMITS)}")
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{escape(self.title)}</strong></p>"]
        parts += [f"<p>{escape(sentence)}</p>" for sentence in self.sentences]
        for name, table in self.tables.items():
            parts.append(f"<p><em>{escape(name)}</em></p>")
            parts.append(table.to_html(float_format=format_number, na_rep="", **_LIMITS))
        # The classes keep a notebook from typesetting names such as $x$.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Summarized:
    """A result that shows itself as its summary."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
