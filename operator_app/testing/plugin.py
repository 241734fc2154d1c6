"""The pytest plugin: a `cluster` fixture, with the operator running against it as real processes.

One operator runs at a time. Neighbouring tests that ask for the same one share it, which is what makes them quick.
"""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from operator_app.sandbox import Sandbox
    from operator_app.testing.cluster import Cluster
    from operator_app.testing.processes import RunningOperator

_RUNNING: "pytest.StashKey[RunningOperator]" = pytest.StashKey()
_LAST_USER = pytest.StashKey[Path]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "operator(*modules_or_file, crds=(), env={}, rbac=False, in_process=False): "
        "which operator the `cluster` fixture runs",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    # It watches every namespace, so it would act on the objects of tests that use the sandbox without it.
    if "cluster" not in getattr(item, "fixturenames", ()) and item.config.stash.get(_LAST_USER, None) != item.path:
        _stop_operator(item.config)


def pytest_enter_pdb(config: pytest.Config) -> None:
    if operator := config.stash.get(_RUNNING, None):
        operator.debugger_left_at = math.inf


def pytest_leave_pdb(config: pytest.Config) -> None:
    if operator := config.stash.get(_RUNNING, None):
        operator.debugger_left_at = time.monotonic()


def pytest_sessionfinish(session: pytest.Session) -> None:
    _stop_operator(session.config)


@pytest.fixture(scope="session")
def operator_sandbox() -> Iterator["Sandbox"]:
    """The control plane and the Redis behind `cluster`. Override it to supply a sandbox of your own."""
    from operator_app.sandbox import Sandbox

    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def operator_environment() -> Mapping[str, str]:
    """Variables for the operator's processes. Override it for values that come from other fixtures."""
    return {}


@pytest.fixture
def cluster(
    request: pytest.FixtureRequest,
    operator_sandbox: "Sandbox",
    operator_environment: Mapping[str, str],
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator["Cluster"]:
    """A real cluster with a fresh namespace and the operator running. What the test makes is removed after it."""
    from operator_app.core.errors import ConfigurationError
    from operator_app.testing.cluster import Cluster
    from operator_app.testing.joining import joined
    from operator_app.testing.processes import RunningOperator
    from operator_app.testing.recipe import recipe_for

    config = request.config
    config.stash[_LAST_USER] = request.path
    try:
        recipe = recipe_for(request.node, operator_environment)
        operator = config.stash.get(_RUNNING, None)
        if operator is None or not operator.can_serve(recipe, operator_sandbox):
            _stop_operator(config)
            operator = RunningOperator(recipe, operator_sandbox, tmp_path_factory.mktemp("operator"))
            config.stash[_RUNNING] = operator
            operator.start()
    except ConfigurationError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None

    with ExitStack() as stack:
        if recipe.in_process:
            from operator_app.testing import in_process

            # Asking for it here makes the test's patches outlast the `cleanup` runs at its end.
            monkeypatch = request.getfixturevalue("monkeypatch")
            variables = {**operator_sandbox.environment(), **recipe.environment, "KUBECONFIG": str(operator.kubeconfig)}
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            in_process.set_up_django(operator)
        if config.pluginmanager.hasplugin("django") and (blocker := request.getfixturevalue("django_db_blocker")):
            # First, or pytest-django would take the operator's database for the one to make its own from.
            for name in {"db", "transactional_db"} & set(request.fixturenames):
                request.getfixturevalue(name)
            stack.enter_context(blocker.unblock())
        empty_database = stack.enter_context(joined(operator))
        if recipe.in_process:
            stack.enter_context(in_process.running_in_process(operator))
        made = Cluster(operator)
        stack.callback(made._close, empty_database)
        # pytest shows it when the test has failed.
        stack.callback(lambda: print(f"The operator's log:\n{made.logs[-20_000:]}"))
        yield made


def _stop_operator(config: pytest.Config) -> None:
    if operator := config.stash.get(_RUNNING, None):
        del config.stash[_RUNNING]
        operator.stop()
