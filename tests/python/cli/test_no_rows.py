"""With --no-rows, no row's name or value reaches the page, its downloads or the terminal."""

import base64
import html
import re

import pandas as pd
import pytest

from support import PENGUINS, normal

pytestmark = pytest.mark.any_build

NAMES = [f"Zyx{row:02d}" for row in range(40)]
FRAME = pd.DataFrame(normal(40, 4).round(2) + 50, pd.Index(NAMES, name="person"), list("abcd"))


@pytest.fixture
def publish(lowdim, tmp_path):
    """Return all that a report on this text shows."""

    def run_report(text, *options):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        arguments = ["report", tmp_path / "in.csv", "--no-rows", "-o", tmp_path / "out.html", *options]
        printed = lowdim(*arguments) + lowdim(*arguments, "--json")
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        embedded = [base64.b64decode(content).decode() for content in re.findall(r';base64,(.*?)"', page)]
        return html.unescape("\n".join([printed, re.sub(r';base64,.*?"', "", page), *embedded]))

    return run_report


def test_a_transposed_file_shows_no_row_name(publish):
    assert "Zyx" not in publish(FRAME.T.to_csv(), "--transpose", "--aside", "Zyx07")


@pytest.mark.parametrize(
    "first_row", ["Zyx00,high,low,51.987,49.123", "Zyx00,refused,unknown,n/a,refused"], ids=["words", "no answers"]
)
def test_a_row_that_was_taken_for_the_header_is_not_shown(publish, first_row):
    shown = publish(f"{first_row}\n{FRAME[1:].to_csv(header=False)}")
    assert not re.search(r"Zyx|51\.987\b|49\.123\b|refused", shown)


def test_a_confirmed_header_of_numbers_is_shown(publish):
    text = FRAME.set_axis(["2017", "2018", "2019", "2020"], axis=1).to_csv()
    assert "2017, 2018 and 2019" in publish(text, "--header", "--target", "2020")
    assert "Predicting column 5" in publish(text, "--target", "2020")


def test_no_sign_or_spelling_of_one_cell_is_shown(publish):
    frame = FRAME.astype(str)
    frame.iloc[3, 0], frame.iloc[5, 1], frame.iloc[6, 1], frame.iloc[9, 2] = "₪50.5", "₹50.1", "₩49.2", "qwv"
    assert not re.search("[₪₹₩]|qwv|Zyx", publish(frame.to_csv(), "--na", "qwv"))


def test_a_colon_in_a_name_cuts_no_note(publish):
    shown = publish(PENGUINS.read_text().replace("species", "Q1: species"))
    assert "Set aside 'Q1: species', 'island' and 'sex' (category); 'year' (date)." in shown
    assert "'Q1: species', 'island' and 'sex' only describe the result" in shown
