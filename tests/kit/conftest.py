import pytest


@pytest.fixture(scope="session")
def operator_sandbox(sandbox):
    return sandbox


@pytest.fixture
def no_declarations(monkeypatch):
    """Controllers that the test declares are forgotten after it."""
    monkeypatch.setattr("operator_app.authoring.controller.declared", {})
