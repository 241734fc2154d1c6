import pytest


@pytest.fixture(scope="session")
def operator_sandbox(sandbox):
    return sandbox
