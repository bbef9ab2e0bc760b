import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if "LOWDIM_DATA" not in os.environ:
        pytest.skip("LOWDIM_DATA does not name the folder of real data sets (see docs/data.md)")
    return Path(os.environ["LOWDIM_DATA"])


@pytest.fixture(scope="session")
def real(data_folder):
    """Reads a real data set's measurements with pandas alone, so that our reader is not involved."""
    import pandas as pd

    def read(name):
        frame = pd.read_csv(data_folder / name, skipinitialspace=True)
        if frame.dtypes.iloc[0].kind == "O":
            frame = frame.set_index(frame.columns[0])
        return frame.select_dtypes("number")

    return read
