"""The pinned files are in step with pyproject.toml, and complete."""

import pytest
from packaging.utils import canonicalize_name

from tests.support.rig import ROOT
from tests.support.shipping import EXTRAS, PYPROJECT, with_dependencies

TO_RUN = [*PYPROJECT["project"]["dependencies"], *EXTRAS["sandbox"], *EXTRAS["postgres"], *EXTRAS["examples"]]
TO_TEST = [*TO_RUN, *EXTRAS["test"], *PYPROJECT["dependency-groups"]["dev"]]


def pins(file):
    found = {}
    for line in (ROOT / file).read_text().splitlines():
        if line.startswith("-r "):
            found |= pins(line.removeprefix("-r "))
        elif not line.startswith("#"):
            name, version = line.split("==")
            found[canonicalize_name(name)] = version
    return found


@pytest.mark.parametrize(("file", "declared"), [("requirements.txt", TO_RUN), ("requirements-dev.txt", TO_TEST)])
def test_all_that_is_needed_is_pinned_within_its_range(file, declared):
    pinned = pins(file)
    unmet = [
        str(needed)
        for needed in with_dependencies(declared)
        if (version := pinned.get(canonicalize_name(needed.name))) is None or version not in needed.specifier
    ]
    assert unmet == []
