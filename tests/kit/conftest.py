import pytest

from operator_app.sandbox import Sandbox


@pytest.fixture(scope="package")
def operator_sandbox():
    """Not the shared one: these operators watch every namespace, and would meet what other tests leave there."""
    with Sandbox(audit=True) as sandbox:
        yield sandbox


@pytest.fixture
def no_declarations(monkeypatch):
    """Controllers that the test declares are forgotten after it."""
    monkeypatch.setattr("operator_app.authoring.controller.declared", {})
