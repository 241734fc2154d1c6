import json
import random
from datetime import timedelta

import pytest
from pydantic import BaseModel

from operator_app import (
    Admission,
    ApiError,
    Context,
    Controller,
    Inbound,
    Kind,
    LeakyBucket,
    OnDemand,
    Polling,
    PollingEach,
    Rule,
    Scale,
    Version,
    Waiting,
)
from operator_app.core import controller as controllers
from operator_app.core import names
from operator_app.core.controller import dependencies
from operator_app.core.errors import ConfigurationError
from operator_app.core.marks import Mark, controller_uid, may_reference, read_mark
from operator_app.core.selectors import parse_selector
from tests.support.journal import config_map
from tests.support.rig import crd

Site, ConfigMap = Kind("example.com/v1", "Site"), Kind("v1", "ConfigMap")
pytestmark = pytest.mark.usefixtures("no_declarations")


def reconciling(*functions):
    controller = Controller("sites", Site)
    for function in functions:
        controller.reconcile(function)


async def async_generator(obj, ctx):
    yield


class Other(BaseModel):
    pass


def typed_otherwise(obj, ctx: Context[Other]): ...


def generator(obj, ctx):
    yield


WRONG = {
    "is not an API version": lambda: Kind("Deployment", "apps/v1"),
    "'apps/v1/x' is not an API version": lambda: Kind("apps/v1/x", "Deployment"),
    "'Config Map' is not a kind": lambda: Kind("v1", "Config Map"),
    "must be a pydantic model class": lambda: Kind("v1", "A", spec=dict),
    "scope must be 'Namespaced' or 'Cluster'": lambda: Kind("v1", "A", scope="cluster"),
    "'Sites' cannot be a plural": lambda: Kind("v1", "A", plural="Sites"),
    "write short_names=['st']": lambda: Kind("v1", "A", short_names="st"),
    "A selector is a string": lambda: Kind("v1", "A", selector=["a=b"]),
    "'a b' in the selector": lambda: Kind("v1", "A", selector="a b"),
    "must be a whole number.": lambda: Kind("v1", "A", selector="size>big"),
    "True in the selector": lambda: Kind("v1", "A", selector={"on": True}),
    "must be In, NotIn": lambda: Kind("v1", "A", selector={"matchExpressions": [{"key": "a", "operator": "in"}]}),
    "needs at least one value": lambda: Kind(
        "v1", "A", selector={"matchExpressions": [{"key": "a", "operator": "In"}]}
    ),
    "matchLabels must be a dict": lambda: Kind("v1", "A", selector={"matchLabels": "a=b"}),
    "matchExpressions must be a list": lambda: Kind("v1", "A", selector={"matchExpressions": ["a in (b)"]}),
    "must be a list, not 'web'": lambda: Kind(
        "v1", "A", selector={"matchExpressions": [{"key": "a", "operator": "In", "values": "web"}]}
    ),
    "takes no values": lambda: Kind(
        "v1", "A", selector={"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]}
    ),
    "OnDemand takes a Kind": lambda: OnDemand("Gateway"),
    "burst must be a whole number": lambda: LeakyBucket(burst=0),
    "per_second must be above 0": lambda: LeakyBucket(per_second=float("nan")),
    "cannot name a controller": lambda: Controller("my sites", Site),
    "declared twice": lambda: [Controller("sites", Site), Controller("sites", Site)],
    "its kind must be a Kind": lambda: Controller("sites", OnDemand(Site)),
    "rate_limit must be a LeakyBucket": lambda: Controller("sites", Site, rate_limit=5),
    "status must be True, False or None": lambda: Controller("sites", Site, status="yes"),
    "resync must be a positive number": lambda: Controller("sites", Site, resync="10h"),
    "timeout must be a positive number": lambda: Controller("sites", Site, timeout=0),
    "write owns=[Kind('v1', 'ConfigMap')]": lambda: Controller("sites", Site, owns=ConfigMap),
    "wrap a type in Kind": lambda: Controller("sites", Site, uses=["ConfigMap"]),
    "move it to uses": lambda: Controller("sites", Site, owns=[Inbound("hooks")]),
    "ConfigMap is listed twice": lambda: Controller("sites", Site, owns=[ConfigMap], uses=[ConfigMap]),
    "two sources are named 'hooks'": lambda: [Controller(name, Site, uses=[Inbound("hooks")]) for name in "ab"],
    "has the name of its primary kind": lambda: Controller("maps", ConfigMap, uses=[Inbound("ConfigMap")]),
    "two reconcile functions": lambda: reconciling(lambda obj, ctx: None, lambda obj, ctx: None),
    "must take (obj, ctx)": lambda: reconciling(lambda obj: None),
    "must not be a generator": lambda: reconciling(async_generator),
    "remove `yield`": lambda: reconciling(generator),
    "expects the spec Other": lambda: reconciling(typed_otherwise),
    "Kind Site: its status must be a pydantic model": lambda: Kind("example.com/v1", "Site", status=dict),
    "needs a heading, and a path": lambda: Kind("example.com/v1", "Site", spec=Other, columns={"Size": "size"}),
    "go into the CRD that is made from spec=": lambda: Kind("example.com/v1", "Site", columns={"Size": ".spec.size"}),
    "must be a path such as '.status.replicas'": lambda: Scale(".spec.replicas", ".spec.ready"),
    "A Rule's expression must be text": lambda: Rule("", "message"),
    "@Rule goes on a model class": lambda: Rule("true", "message")(generator),
    "release_finalizers must be a list": lambda: Controller("sites", Site, release_finalizers="example.com/old"),
    "is not a predecessor's": lambda: Controller("sites", Site, release_finalizers=["operator-app.io/sites"]),
    "operations must be a list of some of": lambda: Admission("sites", Site, operations=["create"]),
    "is declared already": lambda: [Admission(name, Site) for name in ("my-sites", "My.sites")],
    "29 s at most": lambda: Admission("sites", Site, timeout=30),
    "cannot select with < or >": lambda: Admission("sites", Site, namespaces="size>1"),
    "must take (obj, request)": lambda: Admission("sites", Site).validate(lambda obj: None),
    "a DELETE has no object to change": lambda: Admission("sites", Site, operations=["DELETE"]).mutate(max),
    "with no group": lambda: Version("example.com/v2", Other, dict, dict),
    "leave the Kind's own out": lambda: Kind(
        "example.com/v1", "Site", spec=Other, versions=[Version("v1", Other, dict, dict)]
    ),
    "with no parentheses": lambda: Controller("sites", Site).reconcile(),
    "cannot name a source": lambda: Inbound("a/b"),
    "fetch must be a function": lambda: Polling("rows", {}, 5),
    "fetch must take (key)": lambda: PollingEach("rows", lambda: {"a": 1}, 5),
    "concurrency must be a whole number from 1 to 256": lambda: PollingEach("rows", str, 5, concurrency=257),
    "max_keys must be a whole number from 1": lambda: Inbound("flags", max_keys=0),
    "max_bytes must be a whole number": lambda: Inbound("flags", max_bytes="1M"),
    "every must be a positive number": lambda: Polling("rows", dict, -1),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_declaration_gets_one_sentence(cause):
    with pytest.raises(ConfigurationError) as refusal:
        WRONG[cause]()
    message = str(refusal.value)
    assert cause in message
    assert message.endswith(".") and ". " not in message and "\n" not in message


def test_a_refused_controller_does_not_take_its_name():
    with pytest.raises(ConfigurationError):
        Controller("sites", Site, timeout=0)
    assert controllers.declared == {}


def test_times_are_seconds_or_timedeltas():
    controller = Controller("sites", Site, resync=timedelta(minutes=2), timeout=1.5)
    assert (controller.resync, controller.timeout) == (120, 1.5)
    assert Waiting("soon", retry_after=timedelta(0)).retry_after == 0


def test_the_primary_kind_is_a_second_source_only_under_another_selector():
    same = Controller("same", Site, owns=[Site])
    other = Controller("other", Site, owns=[Kind("example.com/v1", "Site", selector="copy")])
    assert [(one.name, one.owned) for one in dependencies(same)] == [("Site.example.com", True)]
    assert [one.name for one in dependencies(other)] == ["Site.example.com", "Site.example.com.secondary"]


def test_kinds_with_equivalent_selectors_are_equal_whatever_their_naming():
    expressions = [{"key": "tier", "operator": "In", "values": ["b", "a"]}, {"key": "old", "operator": "DoesNotExist"}]
    structured = Kind("v1", "Pod", selector={"matchLabels": {"app": "web"}, "matchExpressions": expressions})
    assert {structured} == {Kind("v1", "Pod", selector=" !old, tier in (a, b),app == web,", plural="pods")}


SELECTORS = ["app=web", "app!=web", "app", "!app", "app in (web,db)", "app notin (web,db)", "app=", "app,tier!=a"]
LABELS = [{}, {"app": ""}, {"app": "web"}, {"app": "db", "tier": "a"}, {"app": "cache", "tier": "b"}]
SELECTORS += ["tier>9", "tier < 10", "tier>0,tier<11", "app in ()", "app in(web,)"]
LABELS += [{"tier": "9"}, {"tier": "010"}, {"tier": str(2**63)}]


def test_selectors_match_what_the_api_server_matches(rig):
    for index, labels in enumerate(LABELS):
        rig.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": str(index), "labels": labels}})
    for text in SELECTORS:
        selector = parse_selector(text)
        matched = [str(index) for index, labels in enumerate(LABELS) if selector.matches(labels)]
        for spelling in (text, str(selector)):
            assert [obj["metadata"]["name"] for obj in rig.list(ConfigMap, spelling)] == matched, spelling


def test_the_names_written_into_clusters_never_change():
    assert (names.OWNER_ANNOTATION, names.PAUSE_ANNOTATION) == ("operator-app.io/owner", "operator-app.io/paused")
    assert (names.finalizer("sites"), names.field_manager("sites")) == ("operator-app.io/sites", "operator-app/sites")


STORED = {
    "controller": "sites",
    "primary": "shop/a",
    "uid": "u1",
    "child": "ConfigMap/shop/a",
    "via": "apply",
    "keep": False,
    "desired": "d1",
}


def marked(annotation, **metadata):
    text = annotation if isinstance(annotation, str) else json.dumps(annotation)
    return {
        "kind": "ConfigMap",
        "metadata": {"namespace": "shop", "name": "a", "annotations": {names.OWNER_ANNOTATION: text}, **metadata},
    }


def test_a_stored_mark_is_read_even_with_fields_of_a_later_release():
    assert read_mark(marked(STORED | {"later": 1})) == Mark(**STORED)
    assert json.loads(Mark(**STORED).annotation()) == STORED


@pytest.mark.parametrize("elsewhere", [{"name": "b"}, {"namespace": "lab"}])
def test_a_copy_of_a_child_is_nobodys_child(elsewhere):
    assert read_mark(marked(STORED, **elsewhere)) is None


def test_a_generated_name_keeps_its_mark_and_its_copy_does_not():
    mark = STORED | {"via": "create", "child": "ConfigMap/shop/job-*"}
    assert read_mark(marked(mark, name="job-x7k2p", generateName="job-"))
    assert read_mark(marked(mark, name="backup", generateName="job-")) is None


@pytest.mark.parametrize(
    "annotation",
    ["", "{", "[]", "null", "7", {}, *(STORED | one for one in ({"uid": 1}, {"primary": "a\0b"}, {"child": None}))],
    ids=str,
)
def test_a_malformed_mark_counts_as_none(annotation):
    assert read_mark(marked(annotation)) is None


def test_only_a_controller_reference_holds_an_object():
    references = [{"uid": "plain"}, {"uid": "boss", "controller": True}]
    assert [controller_uid({"metadata": {"ownerReferences": some}}) for some in (references, references[:1])] == [
        "boss",
        None,
    ]


def test_an_owner_reference_is_legal_within_a_namespace_or_from_cluster_scope():
    pairs = [("a", "a"), ("", "a"), ("", ""), ("a", "b"), ("a", "")]
    assert [may_reference(*pair) for pair in pairs] == [True, True, True, False, False]


def test_every_selector_that_the_api_server_takes_is_taken_and_means_the_same(rig):
    labels = [{}, {"a": ""}, {"a": "in"}, {"a": "7", "in": "a"}, {"a": "10", "x.io/B_c": "B_c"}]
    for index, one in enumerate(labels):
        rig.create(config_map(f"labelled-{index}", labels=one))
    chance, taken = random.Random(12), 0
    keys, values = ["a", "in", "notin", "x.io/B_c", "!a", "! in"], ["", "a", "in", "7", "08", "B_c"]

    def term():
        members = [chance.choice(["", " ", "\n"]) + one for one in chance.choices(values, k=chance.randrange(4))]
        compared = [chance.choice(["=", "==", "!=", ">", "<"]), chance.choice(values)]
        rest = chance.choice([[], compared, [chance.choice([" in", "\tnotin"]), f"({','.join(members)})"]])
        return chance.choice(["", " ", "\n"]).join(["", chance.choice(keys), *rest, ""])

    for _ in range(400):
        text = ",".join(term() for _ in range(chance.randrange(1, 3)))
        try:
            listed = rig.list(ConfigMap, text)
        except ApiError as refusal:
            assert refusal.status == 400
            continue
        selector, taken = Kind("v1", "ConfigMap", selector=text).selector, taken + 1
        assert [one["metadata"].get("labels", {}) for one in listed] == [*filter(selector.matches, labels)], text
        assert rig.list(ConfigMap, str(selector)) == listed, text
    assert taken > 150


def test_every_spelling_of_a_type_that_the_api_server_takes_is_taken(rig):
    for version, kind, plural in [
        ("a", "store", "s"),
        ("release-2", "my-Kind9", "p" * 63),
        ("v" * 63, "K" * 59, "a-1"),
    ]:
        declared = Kind(f"0-{len(kind)}.{rig.group}/{version}", kind, plural=plural, short_names=["x-1"])
        definition = crd(declared)
        definition["metadata"]["name"] = f"{plural}.{declared.group}"
        definition["spec"]["names"] |= {"plural": plural, "shortNames": ["x-1"]}
        rig.install(definition)
        assert rig.resource(declared.api_version, kind).plural == plural
