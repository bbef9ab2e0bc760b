import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import lowdim
from lowdim import forecast
from lowdim.forecasting.evaluation import diebold_mariano
from support import normal

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]


def panel(rows=120, columns=24, seed=0):
    """Two persistent factors, of which the first leads `y` by a month."""
    factors = signal.lfilter([1], [1, -0.6], normal(rows, 2, seed=seed), axis=0)
    series = factors @ normal(2, columns, seed=seed + 1) + normal(rows, columns, seed=seed + 2)
    target = np.r_[0, factors[:-1, 0]] + normal(rows, seed=seed + 3) / 2
    return pd.DataFrame(series, pd.date_range("2000", periods=rows, freq="MS")).add_prefix("s").assign(y=target)


PANEL = panel()


def by_hand(past, horizon, cumulative, count, most_lags=3):
    standard = ((past - past.mean()) / past.std()).to_numpy()
    scores = np.linalg.svd(standard, full_matrices=False)[0][:, :count]
    lags = np.column_stack([past["y"].shift(lag) for lag in range(most_lags)])
    outcome = (past["y"].rolling(horizon).mean() if cumulative else past["y"]).shift(-horizon).to_numpy()
    rows, fits = slice(most_lags - 1, -horizon), []
    for size in range(most_lags + 1):
        terms = np.c_[np.ones(len(past)), scores, lags[:, :size]]
        slopes, (squares,), *_ = np.linalg.lstsq(terms[rows], outcome[rows], rcond=None)
        fits.append((len(terms[rows]) * np.log(squares) + size * np.log(len(terms[rows])), terms[-1] @ slopes))
    return min(fits)[1]


@pytest.mark.parametrize(("horizon", "cumulative"), [(1, False), (4, False), (4, True)])
def test_forecasts_equal_regressions_on_the_past(horizon, cumulative):
    found = forecast(PANEL, "y", horizon, cumulative=cumulative, max_lags=3, start="2009")
    assert found.predictions.index.equals(PANEL.index[-12:])
    assert (found.n_factors == 2).all()
    for date, row in [*found.predictions.iterrows(), (None, found.ahead)]:
        past = PANEL if date is None else PANEL[:date][:-horizon]
        assert_allclose(row.iloc[:3], [by_hand(past, horizon, cumulative, count) for count in (0, 1, 2)], atol=1e-8)
    assert_allclose(found.actual, (PANEL["y"].rolling(horizon).mean() if cumulative else PANEL["y"])[-12:])
    squares = np.square(found.predictions.sub(found.actual, axis=0)).mean()
    assert_allclose(found.table["relative_mse"], squares / squares["autoregression"])


def test_a_leading_factor_helps_also_through_gaps_and_outliers():
    damaged = PANEL.mask((normal(*PANEL.shape, seed=7) > 1.3) & (PANEL.columns != "y"))
    damaged.iloc[:50, :4], damaged.iloc[[30, 90], 5] = np.nan, 1e6
    clean, found = (forecast(table, "y") for table in (PANEL, damaged))
    assert clean.table.loc["factors", "relative_mse"] < 0.5
    assert found.table.loc["factors", "relative_mse"] < 0.55
    assert "more than chance" in found.finding


def assert_earlier_forecasts_stand(table, target, horizon, start, cut):
    changed = table.copy()
    changed.iloc[cut:] = 50 * normal(*changed.iloc[cut:].shape) + 7
    changed.iloc[cut::2, 1] = np.nan
    first, second, shorter = (forecast(rows, target, horizon, start=start) for rows in (table, changed, table[:cut]))
    last = table.index[cut - 1 + horizon]
    assert_array_equal(first.predictions[:last], second.predictions[:last])
    assert_array_equal(first.predictions[: table.index[cut - 1]], shorter.predictions)
    assert_array_equal(first.predictions.loc[last], shorter.ahead)
    assert (first.predictions[last:][1:] != second.predictions[last:][1:]).all(axis=None)


@pytest.mark.parametrize("horizon", [1, 6])
def test_later_months_leave_earlier_forecasts_unchanged(horizon):
    assert_earlier_forecasts_stand(PANEL.mask(normal(*PANEL.shape) > 1.8), "y", horizon, "2007", 100)


@pytest.mark.parametrize("horizon", [1, 12])
def test_later_months_of_fredmd_leave_earlier_forecasts_unchanged(data_folder, horizon):
    table = lowdim.read_fredmd(data_folder / "2024-07-fredmd.csv")
    assert_earlier_forecasts_stand(table, "INDPRO", horizon, "2019-07", len(table) - 40)


@pytest.mark.parametrize(("horizon", "kind"), [(1, "white"), (3, "factors"), (1, "walks")])
def test_on_noise_no_model_beats_the_autoregression_beyond_chance(horizon, kind):
    tables = []
    for seed in range(0, 100, 5):
        series = panel(70, 10, seed).to_numpy() if kind == "factors" else normal(70, 11, seed=seed)
        series[:, -1] = normal(70, seed=1000 + seed)
        tables.append(
            forecast(series.cumsum(axis=0) if kind == "walks" else series, 10, horizon, max_lags=2, n_jobs=1).table[1:]
        )
    found = pd.concat(tables)
    assert (found["p_value"] < 0.05).mean() <= 0.05
    assert found["relative_mse"].mean() > 0.995


@pytest.mark.parametrize(("horizon", "expected"), [(1, (4.6402876, 1.3119067e-05)), (4, (5.2423085, 1.6764919e-06))])
def test_diebold_mariano_equals_r(horizon, expected):
    """forecast 8.20: dm.test(sin(1:50) + 0.3, cos(2 * (1:50)) * (1:50) / 50, "greater", h)."""
    time = np.arange(1, 51)
    assert_allclose(
        diebold_mariano((np.sin(time) + 0.3) ** 2 - (np.cos(2 * time) * time / 50) ** 2, horizon), expected, 1e-6
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table[::-1],
        lambda table: table.sample(frac=1, random_state=0).reset_index(names="month"),
        lambda table: table.set_axis(table.index.strftime("%b %Y"))[::-1],
        lambda table: table.to_period("M"),
        lambda table: table.tz_localize("Europe/Oslo"),
        lambda table: table.set_axis([f"Q{row % 4 + 1} {1990 + row // 4}" for row in range(len(table))])[::-1],
        lambda table: table.set_axis(range(1900, 1900 + len(table)))[::-1],
        lambda table: table.set_axis(pd.bdate_range("2020", periods=len(table))),
        lambda table: table * np.logspace(-20, 0, table.shape[1]),
    ],
)
def test_dates_in_any_order_and_spelling(form):
    assert_allclose(forecast(form(PANEL[:50]), "y").predictions, forecast(PANEL[:50], "y").predictions, atol=1e-9)


def test_a_skipped_month_is_a_gap():
    blank = PANEL.copy()
    blank.iloc[[40, 110]] = np.nan
    found, expected = (forecast(table, "y", 2, start="2008").predictions for table in (blank.dropna(), blank))
    assert found.equals(expected.drop(PANEL.index[110]))


def test_series_in_levels_give_the_factors_of_their_changes():
    found = forecast(PANEL.cumsum(), "y")
    assert found.factors_are_of_changes
    assert found.table.loc["factors", "relative_mse"] < 0.6


def test_r_squared_is_that_of_a_regression_and_averages_by_group():
    groups = {name: "first" if place < 5 else "second" for place, name in enumerate(PANEL.columns[:-1])}
    found, model = forecast(PANEL, "y", start="2009"), lowdim.PCA(2, scale=True).fit(PANEL)
    expected = np.transpose([PANEL.corrwith(factor) ** 2 for _, factor in found.factors.items()])
    for result in (found, model):
        assert_allclose(result.r_squared(), np.c_[expected, expected.sum(axis=1)], atol=1e-9)
        assert list(result.r_squared(groups).index) == ["first", "second", "other"]
        assert_allclose(result.r_squared(groups).iloc[0, :2], expected[:5].mean(axis=0))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (PANEL[:25], {}, "too few"),
        (PANEL, {"start": "2000-06"}, "earliest is 2001-08"),
        (PANEL, {"start": 2030}, "ends in 2009-12"),
        (pd.concat([PANEL, PANEL]), {}, "2000-01-01 twice"),
        (PANEL.rename(columns={"y": "z"}), {}, "0 are named 'y'"),
    ],
)
def test_refusals(table, options, cause):
    with pytest.raises(ValueError, match=cause):
        forecast(table, "y", **options)


def test_a_flag_that_turns_on_does_not_throw_the_forecast():
    series = panel(columns=6).assign(law=(np.arange(120) >= 100) * 1.0)
    found = forecast(series, "y")
    assert found.predictions.sub(found.actual, axis=0).abs().max(axis=None) < 3 * series["y"].std()


def test_dates_as_text_name_the_rows_and_the_date_ahead_follows_them():
    series = panel(60, 6)
    found = forecast(series.assign(date=series.index.strftime("%Y-%m-%d")).reset_index(drop=True), "y", 3)
    assert found.date_ahead == pd.Timestamp("2005-03-01")
    assert_allclose(found.predictions, forecast(series, "y", 3).predictions)


def test_outliers_that_the_reader_removed_are_still_outcomes(tmp_path):
    panel = pd.DataFrame(normal(120, 5), pd.date_range("2000", periods=120, freq="MS"), list("abcde"))
    panel.iloc[100] = 60
    (tmp_path / "panel.csv").write_text("sasdate,a,b,c,d,e\nTransform:,1,1,1,1,1\n" + panel.to_csv(header=False))
    cleaned = lowdim.read_fredmd(tmp_path / "panel.csv", remove_outliers=True)
    assert cleaned.iloc[100].isna().all()
    expected = forecast(panel, "a")
    for actual in (forecast(cleaned, "a"), lowdim.report(cleaned, target="a").analysis.forecast):
        assert actual.actual.max() == 60
        assert_allclose(actual.predictions, expected.predictions)
    with pytest.raises(ValueError, match="remove_outliers=False"):
        forecast(100 * cleaned, "a")


def test_row_names_that_run_in_no_direction_are_refused():
    names = [f"Mo{month} {year}" for year in (19, 17, 21, 18, 20) for month in range(1, 13)]
    with pytest.raises(ValueError, match="order in time"):
        forecast(pd.DataFrame(normal(60, 3), names), 0)
