"""Whatever writes a file leaves a read-only one alone, and leaves nothing behind when it is stopped."""

import signal
import subprocess
import sys

import pytest

import lowdim
from support import PENGUINS, normal, posix_only

pytestmark = pytest.mark.any_build


@pytest.fixture
def locked(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    path.chmod(0o444)
    yield path
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("command", [["kmeans", "-k", "2"], ["pca"], ["embed"], ["report"]], ids=lambda words: words[0])
def test_commands_refuse_a_read_only_file(locked, command):
    done = subprocess.run([sys.executable, "-m", "lowdim", *command, PENGUINS, "-o", locked], capture_output=True)
    assert (done.returncode, b"read-only" in done.stderr) == (2, True)


def test_save_refuses_a_read_only_file(locked):
    with pytest.raises(PermissionError, match="read-only"):
        lowdim.save(lowdim.PCA().fit(normal(20, 3)), locked)
    with pytest.raises(PermissionError, match="read-only"):
        lowdim.report(normal(12, 2)).save(locked)


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_while_writing_leaves_the_old_file_alone(tmp_path, name):
    number = signal.Signals[name]
    (tmp_path / "result").write_text("old")
    script = f"""import os, signal, sys, lowdim.cli
signal.signal(signal.SIGINT, signal.default_int_handler), signal.signal(signal.SIGHUP, signal.SIG_DFL)
os.fsync = lambda _: signal.raise_signal({number.value})
lowdim.cli.main()"""
    done = subprocess.run(
        [sys.executable, "-c", script, "pca", PENGUINS, "-o", tmp_path / "result"], capture_output=True
    )
    assert done.returncode == (130 if number == signal.SIGINT else -number)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_the_program_keeps_its_own_handler(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    lowdim.save(lowdim.PCA().fit(normal(20, 3)), tmp_path / "result")
    assert signal.signal(signal.SIGTERM, before) == handler


@posix_only
def test_standard_output_is_added_to_and_not_replaced(tmp_path):
    command = [sys.executable, "-m", "lowdim", "pca", PENGUINS, "-o", "/dev/stdout"]
    (tmp_path / "log").write_bytes(b"earlier\n")
    with (tmp_path / "log").open("ab") as log:
        subprocess.run(command, stdout=log, check=True)
    piped = subprocess.run(command, capture_output=True, check=True).stdout
    assert piped.startswith(b"row,PC1")
    assert (tmp_path / "log").read_bytes() == b"earlier\n" + piped
