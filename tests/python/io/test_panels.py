import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lowdim import PCA, Notice, datasets, intrinsic_dimension, read_fredmd, read_triplets
from support import normal, reference, standardized

pytestmark = pytest.mark.any_build


def test_the_macro_panel_equals_r(data_folder):
    expected = reference("fredmd")
    with pytest.warns(Notice, match="Dropped 5"):
        panel = datasets.load_fredmd()
    assert (list(panel), panel.attrs["dropped"], len(panel)) == (expected["series"], expected["dropped"], 720)
    assert_allclose(panel.std(), expected["sd"], rtol=1e-9)
    model = PCA(3, scale=True).fit(panel)
    assert_allclose(model.explained_variance_ratio_, expected["share"][:3], rtol=1e-9)
    assert model.scores(panel)["PC1"].corr(panel["INDPRO"]) == pytest.approx(expected["cor_pc1_indpro"])
    dimension = reference("simulations")["correlation_dimension"]["fredmd_scaled"]
    assert intrinsic_dimension(standardized(panel), method="correlation") == pytest.approx(dimension)


@pytest.mark.parametrize(
    ("first", "codes", "date"),
    [("sasdate", "Transform:", "{}/1/2000"), ("date", "transform", "2000-0{}-01"), ("", "TCODE", "2000:0{}")],
)
def test_every_code_and_header_spelling(tmp_path, first, codes, date):
    levels = np.array([2.0, 4, 5, 10])
    rows = [f"{date.format(month)}{f',{value}' * 7}" for month, value in enumerate(levels, 1)]
    (tmp_path / "md.csv").write_text("\n".join([f"{first},a,b,c,d,e,f,g", f"{codes},1,2,3,4,5,6,7", *rows, ",,,,,,,"]))
    last = read_fredmd(tmp_path / "md.csv").loc["2000-04-01"]
    assert_allclose(last, [10, 5, 4, np.log(10), np.log(2), np.log(2) - np.log(1.25), 0.75])
    assert len(read_fredmd(tmp_path / "md.csv", balanced=True)) == 2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1/1/2000,1,2\n2/1/2000,2,3\n3/1/20,3,4", "'3/1/20'"),
        ("1/1/2000,1,2\n2/1/2000,2,3\n,3,4", "Line 5 has no date"),
        ("2000-01-01,1,2\n2000-01-01,2,3", "repeat a month after 2000-01"),
        ("2000-01-01,1,0\n2000-02-01,2,3", "b has code 7.*zero in 2000-01"),
        ("", "no months"),
    ],
)
def test_faulty_panels(tmp_path, rows, cause):
    (tmp_path / "md.csv").write_text(f"sasdate,a,b\nTransform:,1,7\n{rows}")
    with pytest.raises(ValueError, match=cause):
        read_fredmd(tmp_path / "md.csv")


@pytest.mark.parametrize(
    "text", ["1,2,3\n2,1,4\n2,2,1\n", "a,b,n\nrain,x,3\nsun,x,4\ntotal,x,1\n", "a,b,n\nx,null,3\nx,y,5\n"]
)
@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_no_triplet_is_lost(tmp_path, text):
    (tmp_path / "counts.csv").write_text(text)
    assert read_triplets(tmp_path / "counts.csv").to_numpy().sum() == 8


def test_triplets_take_the_decimal_mark_that_their_message_asks_for(tmp_path):
    (tmp_path / "counts.csv").write_text("a;b;n\nx;y;1.250\nx;z;4\n")
    with pytest.raises(ValueError, match="decimal="):
        read_triplets(tmp_path / "counts.csv")
    assert read_triplets(tmp_path / "counts.csv", decimal=",").to_numpy().tolist() == [[1250, 4]]


def test_triplets_and_the_browsing_loader(tmp_path, monkeypatch):
    (tmp_path / "browser-domains.csv").write_text("id,site,visits\n2,1,3\n1,3,1\n2,3,1\n1,3,4\n1,2,5\n")
    (tmp_path / "browser-sites.txt").write_text("a.com\nb.com\nc.com\n")
    (tmp_path / "browser-totalspend.csv").write_text("id,spend\n1,10\n2,20\n")
    assert read_triplets(tmp_path / "browser-domains.csv").to_numpy().tolist() == [[0, 5, 5], [3, 0, 1]]
    monkeypatch.setenv("LOWDIM_DATA", str(tmp_path))
    visits, spending = datasets.load_browsing()
    assert visits.loc[2].to_dict() == {"a.com": 75, "b.com": 0, "c.com": 25}
    assert spending.tolist() == [10, 20]
    with pytest.raises(FileNotFoundError, match="protein"):
        datasets.load_protein()


def test_loaders(data_folder):
    votes, members = datasets.load_rollcalls()
    assert list(votes.index) == list(members.index)
    assert datasets.load_protein().shape == (25, 9)


@pytest.fixture
def vintage(tmp_path):
    """Ten years of growth rates, with a missing month, a late series and an outlier."""
    levels = pd.DataFrame(np.exp(normal(121, 4).cumsum(axis=0) / 100), pd.date_range("2009-12", periods=121, freq="MS"))
    levels.iloc[50, 0] = levels.iloc[:30, 1] = np.nan
    levels.iloc[80:, 2] *= 2
    (tmp_path / "md.csv").write_text("sasdate,gap,late,jump,plain\nTransform:,5,5,5,5\n" + levels.to_csv(header=False))
    return tmp_path / "md.csv"


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_a_series_with_a_few_gaps_is_kept(vintage):
    with pytest.warns(Notice, match="Kept 1 series with a few gaps, to be imputed: gap"):
        panel = read_fredmd(vintage, 2010)
    assert panel.isna().sum().to_dict() == {"gap": 2, "jump": 0, "plain": 0}
    assert read_fredmd(vintage, 2010, balanced=True).attrs["dropped"] == ["gap", "late"]
    assert read_fredmd(vintage, 2010, balanced=False).shape == (120, 4)


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_the_outlier_rule(vintage):
    with pytest.warns(Notice, match="outlier in 2016-08"):
        kept = read_fredmd(vintage, 2010)
    is_far = (kept - kept.median()).abs() > 10 * (kept.quantile(0.75) - kept.quantile(0.25))
    assert is_far.sum().sum() == 1
    assert kept.attrs["outliers"] == {"jump": 1}
    assert read_fredmd(vintage, 2010, remove_outliers=True).equals(kept.mask(is_far))


def test_an_absent_panel_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LOWDIM_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"2024-07-fredmd.csv.*stlouisfed.org/research/economists/mccracken"):
        datasets.load_fredmd()
