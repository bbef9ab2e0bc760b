"""Runs a page's examples, compares what they print with what the page shows, and collects their figures.

A `python` block is followed by a `text` block with all that it prints. In a `console` block, each line that starts
with `$` is followed by its own. An ellipsis stands for anything. A `py` or `sh` block is not run.
"""

import contextlib
import doctest
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
_BLOCK = re.compile(r"```(python|console)\n(.*?)```\s*(?:```text\n(.*?)```)?", re.DOTALL)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FIGURE = re.compile(r"\]\(\.\./figures/([\w-]+\.png)\)")
# A report is many screens long, so its picture leaves out what lies between its opening and its first figures.
_OPENING_AND_FIGURES = """
body { max-width: 66rem; padding-top: 0 }
#checks, #data, #components > :not(figure, .figures), #components ~ * { display: none }
#components, #components .figures { display: flex; gap: 0 }
#components figure { width: 22rem; margin: 0 }
#components .figures > :not(:first-child), figcaption { display: none }
"""


def _printed_by_python(code: str, names: dict) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as stream:
        exec(code, names)
    return stream.getvalue()


def _printed_by_shell(command: str) -> str:
    environment = os.environ | {"COLUMNS": "100"}
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout


def _compare(code: str, shown: str, printed: str) -> None:
    if printed.strip() and not shown.strip(". \n"):
        raise AssertionError(f"{code}\nshows no result, but prints:\n{printed}")
    if not doctest.OutputChecker().check_output(shown, printed, FLAGS):
        raise AssertionError(f"{code}\nshows:\n{shown}\nbut prints:\n{printed}")


def _screenshot(page: Path) -> bytes:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1100, "height": 612})
        tab.goto(page.absolute().as_uri())
        tab.add_style_tag(content=_OPENING_AND_FIGURES)
        return tab.screenshot()


def run_examples(text: str) -> dict[str, bytes]:
    """Gives the figures that a tutorial shows. Its examples must write each, or a web page of the same name."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "data", "data")
        names: dict = {}
        for language, code, shown in _BLOCK.findall(text):
            if language == "python":
                _compare(code, shown, _printed_by_python(code, names))
            else:
                for command, lines in _COMMAND.findall(code):
                    _compare(command, lines, _printed_by_shell(command))
        figures = map(Path, _FIGURE.findall(text))
        return {
            figure.name: figure.read_bytes() if figure.exists() else _screenshot(figure.with_suffix(".html"))
            for figure in figures
        }


if __name__ == "__main__":
    run_examples(Path(sys.argv[1]).read_text(encoding="utf-8"))
