"""The first seeds of the search in campaign.py."""

import pytest

import campaign


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_generated_inputs(first):
    for seed in range(first, first + 100):
        campaign.run_case(seed)
