"""Admission, as the real API server and kubectl see it."""

import base64
import json
import secrets
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from operator_app import ApiError, Kind
from operator_app.core.names import CHILDREN_PREFIX, PAUSE_ANNOTATION
from operator_app.webhooks.calls import MAX_THREADS
from tests.support import webhooks
from tests.support.driver import Primary, catch_up_with, of
from tests.support.journal import ConfigMap, Secret, Widget, config_map
from tests.support.rig import until
from tests.support.scripted import manifest
from tests.support.shipping import browser
from tests.support.web import Web
from tests.support.webhooks import Mutating, kubectl, registered

OPERATOR = """
import asyncio, base64, sys, time
from pydantic import BaseModel, field_validator
from tests.support.scripted import scripted as scripted_controller

class Spec(BaseModel):
    size: int = 1
    tags: list[str] = []
    word: str

    @field_validator("word")
    @classmethod
    def is_polite(cls, word):
        assert word != "rude", "it is rude"
        return word

Typed, Absent = Kind(f"{GROUP}/v1", "Typed", spec=Spec), Kind(f"{GROUP}/v1", "Absent")
flags, prices = Inbound("flags"), Polling("prices", lambda: {"tea": 3}, every=3600)
Controller("cacher", Kind(Widget.api_version, "Widget", selector="none"), uses=[ConfigMap]).reconcile(lambda *_: None)
scripted_controller("maker", Kind(Widget.api_version, "Widget", selector="maker"), globals(), owns=[ConfigMap])

def scripted(role):
    "Each object carries the code of its hooks."
    def function(obj, request):
        exec(obj["metadata"].get("annotations", {}).get(role, ""), globals() | {"obj": obj, "request": request})
    return function

def guard(name, kind, **options):
    admission = Admission(name, kind, **options)
    admission.mutate(scripted("mutate"))
    admission.validate(scripted("validate"))
    return admission

uses, every = [ConfigMap, Secret, OnDemand(Absent), flags, prices], ["CREATE", "UPDATE", "DELETE"]
Strict = Kind(Widget.api_version, "Widget", selector="!lenient,!async")
guard("widgets", Strict, uses=uses, operations=every, timeout=20)
guard("lenient", Kind(Widget.api_version, "Widget", selector="lenient"), fail_open=True, timeout=1)
guard("secrets", Secret, timeout=1)
guard("maps", Kind("v1", "ConfigMap", selector="guarded"))
typed = Admission("typed", Typed)

@typed.mutate
def double(obj, request):
    obj["spec"].setdefault("word", "filled")
    obj["spec"]["tags"] = [tag.lower() for tag in obj["spec"]["tags"]]

waiting = Admission("async", Kind(Widget.api_version, "Widget", selector="async"), uses=[ConfigMap], timeout=3)

@waiting.validate
async def check(obj, request):
    try:
        await asyncio.sleep(obj["spec"]["sleep"])
    except asyncio.CancelledError:
        note(None, "cancelled")
        raise
    raise Deny(f"it found {request.get(ConfigMap, 'absent')}")
"""
Maker = Kind(Widget.api_version, "Widget", selector="maker")
HANG = "time.sleep(600)"


@pytest.fixture(scope="module")
def rig(module_rig):
    module_rig.define(OPERATOR)
    webhooks.address(module_rig)
    webhooks.install_crds(module_rig)
    module_rig.server = webhooks.serve(module_rig)
    module_rig.start()
    return module_rig


@pytest.fixture(scope="module")
def web(rig):
    return Web(rig)


def guarded(kind=Widget, labels=(), mutate="", validate="", **fields):
    metadata = {"labels": dict.fromkeys(labels, ""), "annotations": {"mutate": mutate, "validate": validate}}
    return manifest(kind, f"o{secrets.token_hex(4)}", metadata, **fields)


def warnings(rig, obj):
    resource = rig.resource(obj["apiVersion"], obj["kind"])
    return [*rig.kube.create(resource, rig.namespace, obj, manager="test").warnings]


def refusal(rig, obj):
    with pytest.raises(ApiError) as error:
        rig.create(obj)
    return error.value


def seen(rig, expression):
    """What an expression gives inside a mutator."""
    return rig.create(guarded(mutate=f"obj['seen'] = [{expression}]"))["seen"][0]


def post(rig, path, **options):
    bundle = rig.directory / "ca.crt"
    bundle.write_bytes(base64.b64decode(registered(rig)["widgets"]["clientConfig"]["caBundle"]))
    return browser().post(rig.env["OPERATOR_WEBHOOK_URL"] + path, verify=bundle, timeout=60, **options)


def test_a_mutator_edits_a_dict_and_all_else_passes_through(rig):
    spec = {"big": 2**63 - 1, "a/b~c": {"gone": 1, "null": None}, "list": [1, 2], "text": "\u2028é"}
    code = "del obj['spec']['a/b~c']['gone']; obj['spec']['list'].insert(0, True)"
    assert rig.create(guarded(mutate=code, spec=spec))["spec"] == spec | {"a/b~c": {"null": None}, "list": [True, 1, 2]}

    review = {"uid": "1", "operation": "CREATE", "object": guarded(mutate=code, spec=spec)}
    response = post(rig, "/mutate/widgets?timeout=10s", json={"request": review}).json()["response"]
    assert json.loads(base64.b64decode(response["patch"])) == [
        {"op": "remove", "path": "/spec/a~1b~0c/gone"},
        {"op": "add", "path": "/spec/list/0", "value": True},
    ]


def test_kubectl_shows_a_denials_field_and_the_warnings(rig):
    code = "request.warn('two\\nlines'); request.warn('x' * 5000); raise Deny('it is too big', field='spec.size')"
    obj = guarded(validate=code)
    said = kubectl(rig, "create", "-f", "-", stdin=json.dumps(obj), check=False).stderr
    assert f'The Widget "{obj["metadata"]["name"]}" is invalid: spec.size: it is too big' in said
    assert "Warning: two lines\n" in said and f"Warning: {'x' * 252} ...\n" in said
    assert (refusal(rig, obj).status, refusal(rig, obj).reason) == (422, "Invalid")
    plain = json.dumps(guarded(validate="raise Deny('not today')"))
    assert "not today" in kubectl(rig, "create", "-f", "-", stdin=plain, check=False).stderr


def test_the_request_tells_the_operation_the_old_object_the_user_and_a_dry_run(rig):
    code = "request.warn([request.operation, request.old and request.old['spec'], obj['spec'], request.dry_run])"
    obj = guarded(validate=code + "; request.warn(request.user['groups'])", spec={"n": 1})
    name, text = obj["metadata"]["name"], json.dumps(obj)
    assert "['CREATE', None, {'n': 1}, True]" in kubectl(rig, "create", "--dry-run=server", "-f-", stdin=text).stderr
    assert "system:authenticated" in kubectl(rig, "create", "-f-", stdin=text).stderr
    patch = ("patch", "widget", name, "--type=merge", '-p={"spec": {"n": 2}}')
    assert "['UPDATE', {'n': 1}, {'n': 2}, False]" in kubectl(rig, *patch).stderr
    assert "['DELETE', {'n': 2}, {'n': 2}, False]" in kubectl(rig, "delete", "widget", name).stderr


def test_the_model_validates_after_the_mutators_and_explains_what_trips_one(rig):
    kind = Kind(f"{rig.group}/v1", "Typed")
    unnamed = manifest(kind, None, {"generateName": "made-"}, spec={"tags": ["A"]})
    assert rig.create(unnamed)["spec"] == {"size": 1, "tags": ["a"], "word": "filled"}
    for spec, field in ({"word": "rude"}, "spec.word"), ({"word": "kind", "tags": [1]}, "spec.tags[0]"):
        error = refusal(rig, manifest(kind, "wrong", spec=spec))
        assert (error.status, [one["field"] for one in error.details["causes"]]) == (422, [field])


@pytest.mark.parametrize(
    "hooks",
    [{"validate": "1 / 0"}, {"validate": "sys.exit()"}, {"validate": HANG}, {"mutate": "obj['spec'] = {1, 2}"}],
    ids=str,
)
def test_a_hook_that_fails_is_answered_for_by_fail_open(rig, hooks):
    error = refusal(rig, guarded(Secret, **hooks))
    assert (error.status, "The webhook secrets failed" in str(error)) == (500, True)
    [warning] = warnings(rig, guarded(labels=["lenient"], **hooks))
    assert warning.endswith("The request was let through.")
    assert [one["failurePolicy"] for one in map(registered(rig).get, ("secrets", "lenient"))] == ["Fail", "Ignore"]


def test_a_mutator_that_fails_halfway_changes_nothing(rig):
    assert "spec" not in rig.create(guarded(labels=["lenient"], mutate="obj['spec'] = {'half': 1}; 1 / 0"))


@pytest.mark.parametrize(
    "change", ["ctx.apply(child, recreate=True)", "ctx.patch(ctx.get(ConfigMap, ctx.name), {'data': child['data']})"]
)
def test_a_denial_that_says_immutable_replaces_no_child_and_is_tried_again(rig, change):
    primary = Primary(rig, "maker", Maker)
    deny = "if request.old and request.operation == 'UPDATE': raise Deny('field is immutable', field='data')"
    child = config_map(primary.name, {"k": "a"})
    child["metadata"] |= {"labels": {"guarded": ""}, "annotations": {"validate": deny}}
    primary.run(f"ctx.apply({child})")
    uid = primary.child()["metadata"]["uid"]

    primary.run(f"child = {child | {'data': {'k': 'b'}}}\n{change}", "retrying")
    assert "denied the request" in primary.condition()["message"]
    assert (primary.child()["metadata"]["uid"], primary.child()["data"]) == (uid, {"k": "a"})
    primary.patch({"metadata": {"annotations": {PAUSE_ANNOTATION: "true"}}})


def test_an_async_hook_can_read_and_is_cancelled_when_it_overruns(rig):
    assert "it found None" in str(refusal(rig, guarded(labels=["async"], spec={"sleep": 0})))
    assert "(TimedOut)" in str(refusal(rig, guarded(labels=["async"], spec={"sleep": 600})))
    until(lambda: rig.notes(what="cancelled"), "the cancellation")


def test_the_traceback_is_in_the_console_and_no_secret_value_is_anywhere(rig, web):
    values = [f"hunter-{secrets.token_hex(8)}" for _ in range(2)]
    rig.create(manifest(Secret, "stored", stringData={"k": values[0]}))
    said, own = [], "base64.b64decode(obj['data']['k']), obj"
    read = "base64.b64decode(request.get(Secret, 'stored')['data']['k'])"
    for kind, value, fields in (Secret, own, {"stringData": {"k": values[1]}}), (Widget, read, {}):
        for code in ("request.warn(({0})); raise Deny(str(({0})))", "raise ValueError({0})"):
            obj = json.dumps(guarded(kind, validate=code.format(value), **fields))
            said.append(kubectl(rig, "apply", "-f-", stdin=obj, check=False).stderr)

    def reported():
        found = [web.get(f"webhooks/{name}/")["failures"][:1] for name in ("secrets", "widgets")]
        return all(one and one[0]["message"].startswith("ValueError") for one in found) and found

    failures = until(reported, "the failures")
    assert all("in function" in one["traceback"] and "[redacted]" in one["message"] for [one] in failures)
    everything = "".join([*said, str(failures), rig.logs()])
    assert not [one for one in values if one in everything or base64.b64encode(one.encode()).decode() in everything]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"request": {"uid": 1}}', b'{"request": {"uid": "1"}}']
    + [
        b'{"request": {"uid": "1", "operation": "CREATE", "object": %s}}' % one for one in (b"null", b'{"metadata": 1}')
    ],
    ids=range(9),
)
def test_a_malformed_review_gets_400(rig, body):
    assert post(rig, "/validate/widgets", data=body).status_code == 400


def test_an_oversized_review_is_refused_before_its_body_has_come(rig):
    assert post(rig, "/validate/nothing", json={}).status_code == 404
    assert post(rig, "/validate/widgets", data=iter([b" " * (9 << 20)])).status_code == 413
    context = ssl.create_default_context(cafile=rig.directory / "ca.crt")
    with context.wrap_socket(
        socket.create_connection(("127.0.0.1", rig.server.port)), server_hostname="127.0.0.1"
    ) as raw:
        raw.sendall(b"POST /validate/widgets HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 413")


def test_reads_come_from_a_synced_cache_and_otherwise_from_the_api_server(rig):
    def names():
        since = len(rig.proxy.requests)
        found = seen(rig, "[request.get(ConfigMap, 'read'), *request.list(ConfigMap, 'listed')]")
        asked = [one for one in rig.proxy.requests[since:] if "/read" in one.path or "listed" in str(vars(one))]
        return [one["metadata"]["name"] for one in found], bool(asked)

    catch_up_with(rig, "cacher", ConfigMap, rig.create(config_map("read", labels={"listed": ""})))
    until(lambda: names() == (["read", "read"], False), "the cache to be used")
    with rig.proxy.hold(
        lambda request: of("configmaps")(request) and request.is_list and "listed" not in str(vars(request))
    ):
        rig.lose_redis_state()
        rig.create(config_map("unseen", labels={"listed": ""}))
        assert names() == (["read", "read", "unseen"], True)
        with rig.proxy.refuse(lambda request: "/read" in request.path, 503):
            assert refusal(rig, guarded(validate="request.get(ConfigMap, 'read')")).status == 500


def test_other_reads(rig, web):
    web.push("flags", "on", [1])
    assert seen(rig, "[request.get(flags, 'on'), request.list(prices), request.get(flags, 'off')]") == [
        [1],
        {"tea": 3},
        None,
    ]
    assert seen(rig, "[request.get(Absent, 'a'), request.list(Absent), request.get(ConfigMap, '../a')]") == [
        None,
        [],
        None,
    ]
    for wrong in ("request.get(Typed, 'a')", "request.list(ConfigMap, namespace='default')"):
        assert refusal(rig, guarded(validate=wrong)).status == 500


def test_a_person_sets_the_mode_with_who_and_why(rig, web):
    def set_mode(mode):
        web.call("PATCH", "webhooks/widgets/", {"mode": mode, "reason": f"to {mode}"})
        until(lambda: web.get("webhooks/widgets/")["in_force"], mode)
        policy = "Fail" if mode == "enforce" else "Ignore"
        until(
            lambda: (
                {registered(rig, one)["widgets"]["failurePolicy"] for one in (Mutating, webhooks.Validating)}
                == {policy}
            )
        )

    hooks = {"mutate": "obj['mutated'] = True", "validate": "raise Deny('no', field='spec')"}
    set_mode("warn")
    assert warnings(rig, obj := guarded(**hooks)) == ["widgets would refuse this: spec: no"]
    assert rig.get(Widget, obj["metadata"]["name"])["mutated"]
    report = web.get("webhooks/widgets/")
    assert (report["health"], report["switched"]["user"], report["switched"]["reason"]) == (
        "warning",
        "operator",
        "to warn",
    )
    assert "widgets" in [one["name"] for one in web.get("status/")["webhooks"]]
    set_mode("off")
    assert "mutated" not in rig.create(guarded(**hooks))
    set_mode("enforce")
    assert refusal(rig, guarded(**hooks)).status == 422
    entries = web.get("audit/", target="widgets")["results"]
    assert [one["action"] for one in entries] == ["webhook_enforce", "webhook_off", "webhook_warn"]
    assert web.request("PATCH", "webhooks/widgets/", {"mode": "on"}).status_code == 400
    assert web.request("PATCH", "webhooks/widget/", {"mode": "off"}).status_code == 404


def test_a_hook_whose_threads_all_hang_holds_up_no_other_and_can_be_switched_off(rig, web):
    with ThreadPoolExecutor(MAX_THREADS) as pool:
        [*pool.map(lambda _: warnings(rig, guarded(labels=["lenient"], validate=HANG)), range(MAX_THREADS))]
    until(lambda: warnings(rig, guarded(labels=["lenient"], validate=HANG)) and "It never began" in rig.logs())
    assert refusal(rig, guarded(validate="raise Deny('no')")).status == 422
    web.call("PATCH", "webhooks/lenient/", {"mode": "off"})
    until(lambda: web.get("webhooks/lenient/")["in_force"], "the mode")
    assert warnings(rig, guarded(labels=["lenient"], validate=HANG)) == []


def test_rest_and_the_metrics_count_requests_denials_and_errors(rig, web):
    def counts():
        return [web.get("webhooks/typed/")[name] for name in ("requests", "denials", "errors")]

    rig.lose_redis_state()
    kind = Kind(f"{rig.group}/v1", "Typed")
    rig.create(manifest(kind, "counted", spec={}))
    refusal(rig, manifest(kind, "refused", spec={"word": "rude"}))
    until(lambda: counts() == [4, 1, 0], "the counts")
    report = web.get("webhooks/typed/")
    assert (report["health"], report["replicas"]) == ("ok", 1) and 0 < report["mean_seconds"] <= report["p99_seconds"]
    assert (
        datetime.fromisoformat(report["certificate_expires"]) == webhooks.shown_by(rig.server.port).not_valid_after_utc
    )
    text = web.request("GET", "/metrics").text
    assert 'controller_runtime_webhook_requests_total{code="200",webhook="/validate/typed"} 2.0' in text
    assert 'controller_runtime_webhook_latency_seconds_count{webhook="/mutate/typed"} 2.0' in text


def test_with_the_server_dead_only_bookkeeping_goes_through_and_the_console_says_so(rig, web):
    owner = rig.create(config_map("owner"))["metadata"]
    references = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}]
    bare = {Widget: manifest(Widget, "bare", spec={"a": 1}), Secret: manifest(Secret, "bare")}
    for obj in bare.values():
        rig.create(obj)
    rig.server.kill()

    rig.patch(Widget, "bare", {"status": {"a": 1}}, subresource="status")
    for kind, content in (Widget, {"spec": None}), (Secret, {"data": {"k": "dg=="}}):
        for metadata in (
            {"finalizers": ["example.com/a"], "ownerReferences": references},
            {"annotations": {f"{CHILDREN_PREFIX}plain": "true"}},
            {"finalizers": None, "annotations": None},
        ):
            rig.patch(kind, "bare", {"metadata": metadata})
        for patch in (content, {"metadata": {"labels": {"a": "b"}}}, {"metadata": {"annotations": {"a": "b"}}}):
            with pytest.raises(ApiError, match="failed calling webhook"):
                rig.patch(kind, "bare", patch)
    rig.create(guarded(labels=["lenient"]))
    until(lambda: web.get("webhooks/widgets/")["health"] == "error", "the console to notice")
    assert web.get("status/")["health"] == "error"
