"""Files that released versions wrote. They, and the answers recorded beside them, are never rewritten.

Those marked "early" come from before files had a checksum, and hold attributes that later fits no longer kept.
"""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import lowdim
from contract import outputs
from saved_models import FIRST_ESTIMATORS, assert_same_answers, cases, plain, questions
from support import lehmer_table

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::UserWarning")]

FOLDERS = sorted(Path(__file__).parent.glob("version-*"))
RECORDED = {
    folder / f"{name}.lowdim": record
    for folder in FOLDERS
    for answers in sorted(folder.glob("answers*.json"))
    for name, record in json.loads(answers.read_text()).items()
}
every_fixture = pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")


def assert_answers_as_recorded(model, path):
    asked, recorded = questions(model, RECORDED[path]["form"]), RECORDED[path]["answers"]
    assert_same_answers({name: plain(asked[name]()) for name in recorded}, recorded, path.stem)


def test_every_file_has_its_answers():
    assert set(RECORDED) == {path for folder in FOLDERS for path in folder.glob("*.lowdim")}
    assert {path.stem for path in FOLDERS[-1].iterdir()} >= set(cases())


@every_fixture
def test_a_fixture_gives_its_recorded_answers(path):
    assert_answers_as_recorded(lowdim.load(path), path)


@every_fixture
def test_a_fixture_can_be_saved_again(path, tmp_path):
    lowdim.save(lowdim.load(path), tmp_path / "model")
    assert_answers_as_recorded(lowdim.load(tmp_path / "model"), path)


@pytest.mark.parametrize("name", FIRST_ESTIMATORS)
def test_the_first_fixtures_give_what_their_writer_recorded(name):
    expected = json.loads((FOLDERS[0] / "outputs.json").read_text())[name]
    rows = lehmer_table(40, 6, 3, 1 if name in ("TSNE", "UMAP") else 2)[:3]
    assert_allclose(outputs(lowdim.load(FOLDERS[0] / f"{name}.lowdim"), rows), expected, atol=1e-9)
