"""The declarations that narrow what is watched, and what they make of an object."""

import pytest

from operator_app import Controller, Kind
from operator_app.core.errors import ConfigurationError
from operator_app.core.field_selectors import parse_fields
from operator_app.core.projection import is_metadata_only, parse_only, project
from operator_app.store.entries import Entry, pack
from operator_app.store.specs import source_id
from tests.support.pods import running_pod

pytestmark = pytest.mark.usefixtures("no_declarations")

Site = Kind("example.com/v1", "Site")
WRONG = {
    "write FIELD=VALUE or FIELD!=VALUE": lambda: Kind("v1", "Pod", fields="status.phase in (Running)"),
    "'spec.nodeName' in fields is not": lambda: Kind("v1", "Pod", fields="a=b, spec.nodeName"),
    "or a dict of values, not ['a=b']": lambda: Kind("v1", "Pod", fields=["a=b"]),
    "or a dict of values, not {'a': None}": lambda: Kind("v1", "Pod", fields={"a": None}),
    "write only=['metadata.labels']": lambda: Kind("v1", "Pod", only="metadata.labels"),
    "goes through a list with no index": lambda: Kind("v1", "Pod", only=["spec.containers[0].image"]),
    "'spec..nodeName' in only": lambda: Kind("v1", "Pod", only=["spec..nodeName"]),
    "3 in only": lambda: Kind("v1", "Pod", only=[3]),
    "never cached": lambda: Kind("v1", "Pod", only=["metadata.managedFields"]),
    "in owns cannot have fields=": lambda: Controller("a", Site, owns=[Kind("v1", "Pod", fields="a=b")]),
    "in owns cannot have only=": lambda: Controller("a", Site, owns=[Kind("v1", "Pod", only=[])]),
    "to list names, set OPERATOR_NAMESPACES": lambda: Controller("a", Site, namespaces=["a", "b"]),
    "namespaces is an empty selector": lambda: Controller("a", Site, namespaces=""),
    "'team a' in the selector": lambda: Controller("a", Site, namespaces="team a"),
    "its own kind cannot have only=": lambda: Controller("a", Kind("v1", "Pod", only=["spec"])),
}


@pytest.mark.parametrize("words", WRONG)
def test_a_wrong_declaration_names_its_cause(words):
    with pytest.raises(ConfigurationError) as raised:
        WRONG[words]()
    assert words in str(raised.value)


def test_kinds_share_a_source_exactly_when_they_ask_for_the_same():
    def identity(**narrowing):
        return source_id(Kind("v1", "Pod", **narrowing))

    assert identity(fields="b==2, a=true") == identity(fields={"a": True, "b": 2})
    assert identity(only=["spec", ".status"]) == identity(only=("status", "spec", "spec"))
    different = [{}, {"fields": "a=1"}, {"fields": "a!=1"}, {"only": []}, {"only": ["spec"]}, {"selector": "a=1"}]
    assert len({identity(**one) for one in different}) == len(different)


def test_a_value_cannot_add_a_term_to_a_field_selector():
    selector = parse_fields({"reason": "a,type=b\\"})
    assert [term.value for term in parse_fields(str(selector)).terms] == ["a,type=b\\"]


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ([], {}),
        (["spec.nodeName", "spec.missing", "status.phase.deeper"], {"spec": {"nodeName": "node-7"}}),
        (["spec.containers.ports.containerPort"], {"spec": {"containers": [{"ports": [{"containerPort": 8080}]}]}}),
        (["spec.tolerations.value"], {"spec": {"tolerations": [{}, {}]}}),
        (["metadata.labels.app"], {"labels": {"app": "shop-0"}}),
        (["metadata.labels.app.kubernetes.io/name"], {"labels": {"app.kubernetes.io/name": "x"}}),
        (["metadata.resourceVersion"], {"resourceVersion": "1000007"}),
    ],
)
def test_a_part_has_the_identity_and_the_paths_and_comes_back_from_the_cache_the_same(only, expected):
    pod = running_pod(7)
    pod["metadata"]["labels"]["app.kubernetes.io/name"] = "x"
    metadata = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    fields = expected if "spec" in expected else {"metadata": metadata | expected}
    wanted = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata} | fields
    packed = pack(pod, parse_only(only))
    assert project(pod, parse_only(only)) == wanted == Entry(packed.key, packed.raw_head, packed.body).manifest()


def test_a_path_through_lists_of_any_depth_is_no_error():
    pod = running_pod(7)
    for _ in range(5000):
        pod["spec"]["containers"] = [pod["spec"]["containers"]]
    assert pack(pod, parse_only(["spec.containers.image"])).manifest()["spec"] == {"containers": [{}]}


def test_all_of_the_metadata_leaves_out_what_changes_with_every_field():
    pod = running_pod(7)
    pod["metadata"]["managedFields"] = [{"manager": "kubelet"}]
    kept = pack(pod, parse_only(["metadata"])).manifest()["metadata"]
    assert pod["metadata"].keys() - kept.keys() == {"resourceVersion", "managedFields"}


def test_only_paths_in_the_metadata_allow_a_watch_of_the_metadata():
    asked = [None, [], ["metadata.labels"], ["metadata.labels", "spec"], ["metadataOfSorts"]]
    assert [is_metadata_only(parse_only(only)) for only in asked] == [False, True, True, False, False]
