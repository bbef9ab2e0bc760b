import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import lowdim
from support import PENGUINS, blobs, downloads, normal

pytestmark = pytest.mark.any_build

HOSTILE = ["<script>alert(1)</script>", "$x$", "=SUM(A1)", "<img src=x>", "plain"]


@pytest.fixture(scope="module")
def hostile_file(tmp_path_factory):
    X, groups = blobs(120)
    X[5] = np.nan
    frame = pd.DataFrame(X, [f"<b>secret{row}</b>" for row in range(120)], HOSTILE).assign(
        kind=np.array(HOSTILE)[groups]
    )
    path = tmp_path_factory.mktemp("report") / "table.csv"
    frame.to_csv(path)
    return path


def test_penguins_are_shown_against_species():
    found = lowdim.report(PENGUINS, target="body_mass_g")
    page = found.to_html()
    assert "match species" in found.sentences[2]
    assert "Adelie" in downloads(page)["crosstab-1.csv"]
    assert "lasso on both" in downloads(page)["regressions.csv"]
    assert len(downloads(page)["rows.csv"].splitlines()) == 345


def test_one_cloud_has_no_clusters():
    assert "no evidence of clusters" in lowdim.report(normal(200, 4)).sentences[2]


def test_roll_calls_warn_of_attendance(data_folder):
    assert "PC2 tracks the count of zeros per row" in " ".join(
        lowdim.report(data_folder / "rollcall-votes.csv").sentences
    )


def test_names_stay_text_and_the_rerun_gives_the_same_page(hostile_file, monkeypatch):
    found = lowdim.report(lowdim.read_table(hostile_file, aside="plain"))
    page = found.to_html()
    assert HOSTILE[0] not in page
    assert "'=SUM(A1)" in downloads(page)["profiles.csv"]
    with pytest.raises(ValueError, match="input file"):
        found.save(hostile_file)
    monkeypatch.chdir(hostile_file.parent)
    exec(html.unescape(re.findall(r"<pre>(import lowdim.*?)</pre>", page, re.DOTALL)[0]), {})
    assert (hostile_file.parent / "report.html").read_bytes() == page.encode()


def test_no_rows_leaves_out_every_row(hostile_file):
    page = lowdim.report(hostile_file, include_rows=False).to_html()
    assert "secret" not in page + "".join(downloads(page).values())
    assert "Plotly" not in page
    assert max(len(content.splitlines()) for content in downloads(page).values()) < 30


@pytest.mark.skipif(shutil.which("chromium") is None, reason="Chromium is not installed")
def test_the_page_in_a_browser(hostile_file, tmp_path):
    from playwright.sync_api import sync_playwright

    lowdim.report(hostile_file).save(tmp_path / "page.html")
    complaints, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 390, "height": 800}
        )
        page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())

        page.locator("#map-figure").scroll_into_view_if_needed()
        page.locator("#map-figure .scatterlayer .point").first.hover(force=True)
        assert re.fullmatch(r"<b>secret\d+</b>", page.locator("#map-figure .hovertext .nums").text_content())
        with page.expect_download() as started:
            page.locator("a[download='rows.csv']").click()
        assert len(pd.read_csv(started.value.path())) == 120
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert complaints == []
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []


def test_no_rows_leaves_out_a_cell_that_a_note_quotes(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(100, 999, (20, 2)), columns=["a", "b"]).astype(str)
    frame.loc[3, "b"] = "731.822"
    frame.to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    assert "731.822" in repr(lowdim.read_table(tmp_path / "table.tsv"))
    assert "731.822" not in lowdim.report(tmp_path / "table.tsv", include_rows=False).to_html()
