"""The released commit, for tests that run its processes beside today's."""

import subprocess

import pytest

from tests.support.rig import ROOT

COMMIT = "7ada42b"


def unpack_release(directory):
    """Put the commit's files into `directory`, and return it. Skips the test where git does not have the commit."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f"It needs commit {COMMIT}, which a shallow clone lacks: {archive.stderr.decode().strip()}")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    return directory


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The release's directory. `python manage.py` and `python -m celery`, started in it, run the release's code."""
    return unpack_release(tmp_path_factory.mktemp("release"))
