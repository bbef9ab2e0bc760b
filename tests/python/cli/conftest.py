import sys

import pytest

from lowdim.cli import main


@pytest.fixture
def lowdim(capsys, monkeypatch):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["lowdim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run
