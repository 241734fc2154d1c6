import json

import pytest

from operator_app.kube.manifests import install, load_manifests
from tests.kube.helpers import WIDGETS

TEXT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  page: |\n    é\n    two\n"
OBJECT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"page": "é\ntwo\n"}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_read_the_same_however_they_were_saved(tmp_path, encoding):
    path = tmp_path / "a.yaml"
    path.write_text(f"---\n# nothing\n---\n{TEXT}---\n\ufeff{TEXT}---\n", encoding=encoding, newline="\r\n")
    assert load_manifests(path) == [OBJECT, OBJECT]


def test_lists_are_unpacked():
    bare = {"metadata": OBJECT["metadata"], "data": OBJECT["data"]}
    for kind, item in (("List", OBJECT), ("ConfigMapList", bare)):
        text = json.dumps({"apiVersion": "v1", "kind": kind, "items": [item]}, indent="\t")
        assert load_manifests(text) == [OBJECT]


def test_scalars_mean_what_they_mean_to_kubectl():
    spec = "{day: 2026-01-02, at: 2026-01-02T03:04:05Z, time: 12:30, op: =, 80: x, modes: [0644, 0o644]}"
    [manifest] = load_manifests(f"{TEXT}spec: &s {spec}\ncopy: {{<<: *s, op: other}}")
    assert manifest["spec"] == {
        "day": "2026-01-02",
        "at": "2026-01-02T03:04:05Z",
        "time": "12:30",
        "op": "=",
        "80": "x",
        "modes": [420, 420],
    }
    assert manifest["copy"] == manifest["spec"] | {"op": "other"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("  name", "\tname").encode(), "line 4: .*tab"),
        (TEXT.replace(": v1", ":\xa0v1").encode(), "line 2: the line before has a no-break space"),
        ((TEXT + TEXT).encode(), 'line 9: .*missing "---"'),
        (TEXT.encode("latin-1"), "line 7: .*UTF-8"),
        (f"{TEXT}---\nkind: Secret".encode(), "line 10: .*no apiVersion"),
        (TEXT.replace("name: a", "name: 7").encode(), "line 1: .*metadata.name"),
        (TEXT.replace("name: a", "name: {{ x }}").encode(), "line 4: .*template"),
        (b"words", "line 1: expected an object"),
        (None, "cannot be read"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, content, message):
    path = tmp_path / "a.yaml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"a\.yaml.*{message}"):
        load_manifests(path)


def test_a_crd_is_usable_as_soon_as_it_is_installed(kube, namespace):
    _, widget = install(kube, load_manifests(WIDGETS), manager="test", namespace=namespace)
    assert widget["metadata"]["namespace"] == namespace
    widgets = kube.resource("install.example.com/v1", "Widget")
    assert (widgets.custom, widgets.has_status) == (True, True)
    patch = {"status": {"ok": True}}
    written = kube.merge_patch(widgets, namespace, "first", patch, manager="test", subresource="status")
    assert written.object["status"] == {"ok": True}


def test_installing_an_unknown_kind_says_so(kube):
    with pytest.raises(ValueError, match="does not serve Configmap in v1"):
        install(kube, [OBJECT | {"kind": "Configmap"}], manager="test")
