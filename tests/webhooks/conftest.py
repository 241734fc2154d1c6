import pytest

from operator_app.sandbox import Sandbox
from tests.support.rig import install_widgets


@pytest.fixture(scope="module")
def sandbox():
    """Not the shared one: a webhook that a test has killed refuses requests, and holds up the garbage collector."""
    with Sandbox(mark_ready=False) as running:
        install_widgets(running)
        yield running
