import shutil
import sys

import pytest

from operator_app.sandbox import Sandbox
from tests.support.rig import ROOT, Rig, install_widgets, migrated_database
from tests.support.shipping import call, install_outside


@pytest.fixture(scope="session")
def sandbox():
    """Shared by all tests. One that restarts a server starts a sandbox or a Redis of its own."""
    with Sandbox(audit=True) as running:
        install_widgets(running)
        yield running


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    return migrated_database(tmp_path_factory.mktemp("database"))


@pytest.fixture
def rig(sandbox, empty_database, tmp_path):
    with Rig(sandbox, empty_database, tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def module_rig(sandbox, empty_database, tmp_path_factory):
    """For tests that can share one running operator, which saves each of them its start."""
    with Rig(sandbox, empty_database, tmp_path_factory.mktemp("rig")) as made:
        yield made


@pytest.fixture(scope="session")
def operator_sandbox():
    """Not the shared one: these operators watch every namespace, and would meet what other tests leave there."""
    with Sandbox(audit=True) as sandbox:
        yield sandbox


@pytest.fixture
def no_declarations(monkeypatch):
    """Controllers that the test declares are forgotten after it."""
    monkeypatch.setattr("operator_app.core.controller.declared", {})
    monkeypatch.setattr("operator_app.core.admission.declared", {})


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The working tree, without what building and running leave in it."""
    left_behind = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "venv")
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("clone") / "project", ignore=left_behind)


@pytest.fixture(scope="session")
def installed(clone, tmp_path_factory):
    """The `bin` directory of an environment that has the framework from a wheel."""
    directory = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(clone, directory / "source")
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", f"--outdir={directory}", cwd=source)
    shutil.rmtree(source)
    return install_outside(next(directory.glob("*.whl")), directory / "venv")
