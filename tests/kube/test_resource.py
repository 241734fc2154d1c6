import re

import pytest

from operator_app.kube.resource import is_builtin_group
from operator_app.kube.versions import newer
from tests.kube.helpers import CONFIG_MAPS


def test_paths():
    assert CONFIG_MAPS.path() == CONFIG_MAPS.path("") == "/api/v1/configmaps"
    assert CONFIG_MAPS.path("n", "a?%2F", "status") == "/api/v1/namespaces/n/configmaps/a%3F%252F/status"
    with pytest.raises(ValueError, match="needs a namespace"):
        CONFIG_MAPS.path(None, "a")


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", 7])
def test_a_name_cannot_change_the_path(name):
    with pytest.raises(ValueError, match=re.escape(repr(name))):
        CONFIG_MAPS.path("n", name)


def test_a_k8s_io_suffix_does_not_make_a_group_built_in():
    assert all(map(is_builtin_group, ["", "apps", "networking.k8s.io"]))
    assert not any(map(is_builtin_group, ["gateway.networking.k8s.io", "snapshot.storage.k8s.io"]))


def test_versions_are_ordered_as_numbers_of_any_size():
    assert newer("10", "9") and newer("1" + "0" * 30, "9" * 30) and newer("1", "") and newer("a", "b")
    assert not (newer("9", "10") or newer("9", "9") or newer("", "1") or newer("a", "a"))
