"""Today's code answers the release's scenario as the release did."""

import pytest

from tests.e2e.release import scenario
from tests.e2e.release.comparing import breaks, recorded

RELEASED = recorded("behaviour")


@pytest.fixture(scope="module")
def observed(module_rig):
    return scenario.play(module_rig)[1]


@pytest.mark.parametrize("section", RELEASED)
def test_nothing_is_removed_or_changed(observed, section):
    assert breaks(RELEASED[section], observed[section]) == []
