import shutil
import sys

import pytest

from tests.shipping.helpers import call, install_outside
from tests.support.rig import ROOT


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
