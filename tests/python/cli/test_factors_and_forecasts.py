import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lowdim as library
from support import downloads, normal

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]
ITEMS = library.datasets.make_questionnaire(300, 8, 2)[0].assign(A2=lambda items: 6 - items["A2"])
SURVEY = ITEMS.mask(normal(300, 8) > 2).assign(age=(40 + 9 * normal(300)).round(), sex=np.arange(300) % 2 + 1)
MODEL = library.FactorAnalysis(2, rotation="oblimin", correlation="polychoric", missing="pairwise").fit(
    SURVEY[ITEMS.columns]
)
LEAD = normal(61, 1)
PANEL = pd.DataFrame(LEAD[1:] + normal(60, 6, seed=1) / 2, pd.date_range("2000", periods=60, freq="MS", name="date"))
PANEL = PANEL.add_prefix("part").assign(
    total=lambda parts: 2 * parts.sum(axis=1), led=LEAD[:-1, 0] + normal(60, seed=2) / 3
)


def test_factors_prints_the_sorted_table_and_writes_the_scores(lowdim, tmp_path):
    SURVEY.to_csv(tmp_path / "survey.csv", index=False)
    printed = lowdim("factors", tmp_path / "survey.csv", "-o", tmp_path / "scores.csv")
    lines = printed.partition("Loadings, without those below 0.3\n")[2].partition("\n\n")[0].splitlines()[1:]
    expected = [[name, *(f"{cell:.2f}" for cell in row.dropna())] for name, row in MODEL.sorted_loadings().iterrows()]
    assert [line.split() for line in lines] == expected
    assert all(len(line) == 3 for line in expected)
    assert "unlike the ratings: 'age'" in printed
    assert_allclose(pd.read_csv(tmp_path / "scores.csv").filter(like="Factor"), MODEL.scores(SURVEY[ITEMS.columns]))
    facts = json.loads(lowdim("factors", tmp_path / "survey.csv", "--json"))
    [scale] = [scale for scale in facts["scales"].values() if scale["reversed"] == "A2"]
    assert scale["alpha"] == pytest.approx(library.reliability(SURVEY.filter(like="A")).alpha)


@pytest.mark.parametrize("style", ["square", "paper"])
def test_factors_of_a_published_matrix(lowdim, tmp_path, style):
    written = matrix = ITEMS.corr().round(2)
    if style == "paper":
        written = matrix.map("{:.2f}**".format).where(np.tri(8, k=-1, dtype=bool), "").mask(np.eye(8, dtype=bool), "—")
        written = pd.concat(
            [ITEMS.agg(["mean", "std"]).T.set_axis(["M", "SD"], axis=1), written.set_axis(range(1, 9), axis=1)], axis=1
        )
    written.to_csv(tmp_path / "r.csv")
    assert "--n-samples" in lowdim("factors", tmp_path / "r.csv", status=2)
    facts = json.loads(lowdim("factors", tmp_path / "r.csv", "--n-samples", 300, "--json"))
    expected = library.FactorAnalysis(2, rotation="oblimin", correlation="precomputed", n_samples=300).fit(matrix)
    assert_allclose(pd.DataFrame(facts["loadings"]).T.loc[matrix.index], expected.loadings_)
    assert facts["fit"]["plain"]["rmsea"] == pytest.approx(expected.rmsea_)


def test_the_report_has_the_factors_of_ratings():
    page = library.report(SURVEY).to_html()
    assert downloads(page)["factor-loadings.csv"] == library.io.export.csv_text(MODEL.sorted_loadings(0))
    assert "As a questionnaire, the ratings have 2 factors" in page
    rare = ITEMS.assign(B4=np.r_[3, 4, 5, np.ones(297, int)])
    assert library.report(rare, include_rows=False)._contents.questionnaire is None


def test_a_target_with_dates_is_forecast_and_not_explained_by_its_own_parts(lowdim, tmp_path):
    PANEL.assign(total=PANEL["total"] + normal(60, seed=3) / 9).to_csv(path := tmp_path / "panel.csv")
    page = tmp_path / "page.html"
    printed = lowdim("report", path, "--target", "total", "--shade", "2001-03:2001-11", "-o", page)
    assert "explains" not in printed
    assert "more than chance" not in printed
    assert "forecast" in printed
    assert len(downloads(page.read_text())["forecasts.csv"].splitlines()) == 31
    assert "so it is no forecast" in library.report(path, target="total", horizon=0).sentences[3]
    hidden = library.report(path, target="led", include_rows=False).to_html()
    assert "more than chance" in hidden
    assert {"forecasts.csv", "r-squared.csv"}.isdisjoint(downloads(hidden))
    assert "rmse" not in downloads(hidden)["forecast-models.csv"]


def test_the_forecast_command_equals_the_function(lowdim, tmp_path):
    (panel := PANEL.drop(columns="total"))[::-1].to_csv(tmp_path / "panel.csv")
    printed = lowdim("forecast", tmp_path / "panel.csv", "--target", "LED", "--start", 2003, "-o", tmp_path / "out.csv")
    expected = library.forecast(panel, "led", start=2003)
    assert expected.finding in printed
    written = pd.read_csv(tmp_path / "out.csv")[expected.predictions.columns]
    assert_allclose(written, [*expected.predictions.to_numpy(), expected.ahead])
    pd.concat([panel, panel]).to_csv(tmp_path / "twice.csv")
    assert "dates repeat" in lowdim("forecast", tmp_path / "twice.csv", "--target", "led", status=2)


@pytest.mark.parametrize("form", ["%b-%y", "%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%b-%Y", "Mo%m %y", "%Y week %W"])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_direction_of_time_follows_the_dates_however_they_are_spelled(lowdim, tmp_path, form, step):
    factor, dates = normal(145), pd.date_range("1962", periods=144, freq="MS")
    panel = pd.DataFrame(factor[1:, None] + normal(144, 6, seed=1) / 2, dates).add_prefix("x").assign(y=factor[:-1])
    panel.rename_axis("month").to_csv(tmp_path / "iso.csv")
    panel[::step].rename_axis("month").to_csv(tmp_path / "spelled.csv", date_format=form)
    expected, actual = (
        pd.DataFrame(json.loads(lowdim("forecast", tmp_path / name, "--target", "y", "--json"))["models"])
        for name in ("iso.csv", "spelled.csv")
    )
    assert expected.loc["relative_mse", "factors"] < 0.2
    assert_allclose(actual, expected)


def test_removing_outliers_deletes_no_outcome_of_fredmd(lowdim, data_folder):
    options = [data_folder / "2024-07-fredmd.csv", "--fredmd", "1990:2024", "--target", "UNRATE", "--start", "2019"]
    expected, actual = (
        json.loads(lowdim("forecast", *options, *flag, "--json")) for flag in ([], ["--remove-outliers"])
    )
    assert sum(row["actual"] is not None for row in actual["predictions"].values()) == 66
    assert actual["models"] == expected["models"]
