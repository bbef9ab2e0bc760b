"""Prepares numpydoc's parameter lists for the site."""

import re
from typing import Any

import griffe

_USUAL = {
    "n_jobs": "The number of threads. By default all cores are used, and the result is the same on any number.",
    "random_state": "The seed. None draws a fresh one.",
}
_SECTION = re.compile(r"(?<=Parameters\n----------\n).*?(?=\n\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^(\w[\w, ]*?)( : .*)?$((?:\n    .*)*)", re.MULTILINE)


def _one_by_one(entry: re.Match[str]) -> str:
    """Names that share an entry would all get the first one's type and default. Apart, each gets its signature's."""
    names, lines = entry[1].split(", "), []
    for name in names:
        usual = f"\n    {_USUAL[name]}" if name in _USUAL else ""
        lines.append(f"{name}{(entry[2] or '') * (len(names) == 1)}{entry[3] or usual}")
    return "\n".join(lines)


class SeparateParameters(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _SECTION.sub(lambda found: _ENTRY.sub(_one_by_one, found[0]), obj.docstring.value)
