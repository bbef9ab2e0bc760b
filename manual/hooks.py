"""What MkDocs adds to docs/: the pages at the top of the repository, the API reference, and fresh figures."""

import re
import runpy
import warnings
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import lowdim

ROOT = Path(__file__).parents[1]
run_examples = runpy.run_path(str(ROOT / "manual" / "examples.py"))["run_examples"]

_TOP_PAGES = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "CHANGELOG.md": "changelog.md"}
_API_PAGES = {
    "clusters": ("Clusters", "cluster"),
    "components": ("Components and factors", "decomposition correlation questionnaires"),
    "maps": ("Distances, neighbours and maps", "geometry neighbors manifold"),
    "judging": ("Choosing and checking", "selection checks"),
    "predicting": ("Regression and forecasts", "regression forecasting"),
    "tables": ("Tables, reports and saved models", "io preparation reporting persistence _base"),
}


def _top_page(name: str) -> str:
    text = (ROOT / name).read_text(encoding="utf-8").replace("](docs/", "](")
    return re.sub(r"\]\(([A-Z]+\.md)", lambda link: f"]({_TOP_PAGES[link[1]]}", text)


def _api_page(title: str, objects: dict[str, Any]) -> str:
    entries = [
        f"::: {found.__module__}.{found.__name__}\n    options:\n      heading: {name}\n"
        for name, found in objects.items()
    ]
    return "\n".join([f"# {title}\n", *entries])


def _api_pages() -> dict[str, str]:
    public = {f"lowdim.{name}": found for name in lowdim.__all__ if callable(found := getattr(lowdim, name))}
    homes = {package: page for page, (_, packages) in _API_PAGES.items() for package in packages.split()}
    pages = {
        page: _api_page(
            title, {name: found for name, found in public.items() if homes[found.__module__.split(".")[1]] == page}
        )
        for page, (title, _) in _API_PAGES.items()
    }
    for page, title in (("plot", "Figures"), ("datasets", "Data sets")):
        module = getattr(lowdim, page)
        pages[page] = _api_page(title, {f"lowdim.{page}.{name}": getattr(module, name) for name in module.__all__})
    return {f"api/{page}.md": text for page, text in pages.items()}


def on_files(files: Files, config: Any) -> Files:
    made: dict[str, str | bytes] = {page: _top_page(name) for name, page in _TOP_PAGES.items()} | _api_pages()
    for tutorial in sorted((ROOT / "docs" / "tutorials").glob("*.md")):
        with warnings.catch_warnings(action="ignore", category=lowdim.Notice):
            figures = run_examples(tutorial.read_text(encoding="utf-8"))
        made |= {f"figures/{name}": content for name, content in figures.items()}
    for path, content in made.items():
        if copy := files.get_file_from_path(path):
            files.remove(copy)
        files.append(File.generated(config, path, content=content))
    return files
