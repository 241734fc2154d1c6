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


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize("indent", [None, "\t"])
def test_json_means_what_it_means_to_a_json_parser(ensure_ascii, indent):
    spec = {"text": "a/b 😀 \x7f \x85 \u2028 \t\\", "y": ["no", 1e-7, 1e22, -0.5, None, True], "big": "1e3", "<<": {}}
    text = json.dumps(OBJECT | {"spec": spec}, ensure_ascii=ensure_ascii, indent=indent)
    text = text.replace("/", "\\/").replace('"1e3"', "1e3")
    assert load_manifests(text.encode()) == [json.loads(text)]


def test_a_tab_is_a_space_except_in_indentation_and_values():
    spec = "spec:\t# why\n  a:\tone\ttwo\t\n    \tthree\n  b: |\t\n    \tall:\n    \t\tmake\n  c: [1,\t2]\n"
    assert load_manifests(TEXT + spec)[0]["spec"] == {"a": "one\ttwo three", "b": "\tall:\n\t\tmake\n", "c": [1, 2]}


def test_booleans_numbers_and_keys_mean_what_they_mean_to_kubectl():
    spec = "{on: [y, N, Off, yEs], 0x10: [1e3, 1_000, 0b11, 089, -.5, 2.0, 1.2.3, 500m], 'y': ~}"
    assert json.dumps(load_manifests(f"{TEXT}spec: {spec}")[0]["spec"]) == (
        '{"true": [true, false, false, "yEs"], "16": [1000, 1000, 3, 89, -0.5, 2, "1.2.3", "500m"], "y": null}'
    )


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
        (TEXT.replace("  name", "\tname").encode(), r"line 4: .*character '\\t'"),
        (TEXT.replace(": v1", ":\xa0v1").encode(), "line 2: this is not valid YAML"),
        ((TEXT + TEXT).encode(), 'line 9: .*missing "---"'),
        (TEXT.encode("latin-1"), "line 7: .*UTF-8"),
        (f"{TEXT}---\nkind: Secret".encode(), "line 10: .*no apiVersion"),
        (TEXT.replace("name: a", "name: 7").encode(), "line 1: .*metadata.name"),
        (TEXT.replace("name: a", "name: {{ x }}").encode(), "line 4: .*template"),
        (TEXT.replace("two", "\0").encode("utf-16"), "line 8: .*control character"),
        (TEXT.replace("name: a", r'name: "\ud83d"').encode(), "line 4: .*half of a pair"),
        (TEXT.replace("name: a", "name: .inf").encode(), "line 4: .*not a number"),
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
