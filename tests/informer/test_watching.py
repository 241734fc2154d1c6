"""G4: the cache follows the cluster through cut watches, expired watermarks and restarts."""

import json

import pytest

from operator_app import Kind
from operator_app.kube.versions import newer
from tests.support.faults import (
    BYSTANDER,
    MIRROR,
    WIDGETS,
    cached,
    edit,
    is_full_list,
    is_synced,
    mirrors,
    of,
    requests,
    scope,
    serves,
    stored,
)
from tests.support.journal import ConfigMap, Secret, config_map
from tests.support.rig import Rig, crd, until

OTHERS = """
from operator_app.informer import reflector
reflector.WATCH_SECONDS = (4, 4)  # The server sends a bookmark just before a watch ends.

chosen = Controller("chosen", Kind("v1", "Secret", selector="tier=gold"))
regions = Controller("regions", Kind(f"{GROUP}/v1", "Region"))
slow = Controller("slow", Kind("v1", "ServiceAccount"), rate_limit=LeakyBucket(2, 0.0001))

@chosen.reconcile
def choose(secret, ctx):
    note(ctx, "chosen")

@regions.reconcile
def look_after(region, ctx):
    note(ctx, "region")

@slow.reconcile
def fail(account, ctx):
    note(ctx, "failed", uid=account["metadata"]["uid"])
    raise RuntimeError("never works")
"""


@pytest.fixture(scope="module")
def rig(module_rig):
    module_rig.install(crd(Kind(f"{module_rig.group}/v1", "Region"), scope="Cluster"))
    module_rig.env["OPERATOR_PAGE_SIZE"] = "2"
    module_rig.start(MIRROR + BYSTANDER + OTHERS)
    until(lambda: is_synced(module_rig))
    return module_rig


@pytest.fixture
def informer(rig):
    return rig.processes[0]


@pytest.fixture
def own_rig(sandbox, empty_database, tmp_path):
    with Rig(sandbox, empty_database, tmp_path) as made:
        yield made


def named(kind, name, **metadata):
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name, **metadata}}


def test_controllers_of_one_kind_share_one_watch(rig):
    name = serves(rig)
    until(lambda: rig.notes(name, "bystander"))
    assert len(until(lambda: [watch for watch in rig.proxy.open_watches() if watch.resource == "widgets"])) == 1


def test_a_selector_narrows_the_watch_on_the_server(rig):
    rig.create(named(Secret, "plain"))
    rig.create(named(Secret, "gold", labels={"tier": "gold"}))
    rig.reaches("chosen", "gold", "ready")
    assert not rig.notes("plain", "chosen")
    assert {watch.query["labelSelector"] for watch in requests(rig, 0, of("secrets"), lambda one: one.is_watch)} == {
        "tier=gold"
    }
    rig.patch(Secret, "gold", {"metadata": {"labels": None}})
    rig.patch(Secret, "plain", {"metadata": {"labels": {"tier": "gold"}}})
    rig.reaches("chosen", "plain", "ready")
    assert not rig.record("chosen", "gold")


def test_a_cluster_scoped_kind_is_watched_whole_whatever_the_namespaces(rig):
    region = Kind(f"{rig.group}/v1", "Region")
    rig.create(named(region, "north"))
    rig.becomes_ready("north", region)
    assert not rig.notes("north", "region")[0]["namespace"]


def test_a_bookmark_moves_the_watermark_and_nothing_else(rig):
    name = serves(rig)
    runs, objects = len(rig.notes()), rig.source("widgets", WIDGETS).objects
    rig.create_namespace(elsewhere := f"{rig.namespace}-elsewhere")
    version = rig.widget("unwatched", {"namespace": elsewhere})["metadata"]["resourceVersion"]
    until(lambda: not newer(version, scope(rig, WIDGETS).watermark), "a bookmark")
    assert rig.source("widgets", WIDGETS).objects == objects
    edit(rig, name, value="after")
    mirrors(rig, name, value="after")
    assert len(rig.notes()) == runs + 1


def test_a_cut_watch_resumes_from_the_version_of_the_list_and_replays_nothing(rig):
    for name in ("z", "a"):
        rig.widget(name, value=1)
        rig.reaches("widgets", name, "ready")
    churned = [rig.create(config_map(f"churn-{index}")) for index in range(3)][-1]["metadata"]["resourceVersion"]
    since = len(rig.proxy.requests)
    rig.proxy.expire_watch(of("widgets"))
    rig.proxy.cut_watches(of("widgets"))
    until(lambda: requests(rig, since, of("widgets"), is_full_list), "the relist")
    until(lambda: is_synced(rig))
    since = len(rig.proxy.requests)
    until(lambda: rig.proxy.cut_watches(of("widgets")))
    resumed = until(lambda: requests(rig, since, of("widgets"), lambda request: request.is_watch))[0]
    serves(rig)
    assert not newer(churned, resumed.query["resourceVersion"])
    assert not requests(rig, since, is_full_list)
    assert len(rig.notes("z")) == len(rig.notes("a")) == 1


def test_a_list_whose_continue_token_expires_starts_again(rig):
    for index in range(3):
        rig.create(config_map(f"paged-{index}"))
    since = len(rig.proxy.requests)
    with rig.proxy.refuse(lambda request: "continue" in request.query, 410, times=1) as expired:
        rig.proxy.expire_watch(of("configmaps"))
        rig.proxy.cut_watches(of("configmaps"))
        until(lambda: expired.hits)
    serves(rig)
    pages = requests(rig, since, of("configmaps"), is_full_list)
    assert len([page for page in pages if "continue" not in page.query]) == 2
    assert rig.source("widgets", "ConfigMap").objects == len(rig.list(ConfigMap))


def test_one_relist_finds_what_was_deleted_or_replaced_while_the_informer_was_down(rig, informer):
    account = Kind("v1", "ServiceAccount")
    rig.create(config_map("input", {"value": "here"}))
    for name, spec in {"owner": {}, "reader": {"reads": "input"}, "untouched": {}}.items():
        rig.widget(name, value=1, **spec)
        rig.reaches("widgets", name, "ready")
    rig.create(named(account, "namesake"))
    assert rig.reaches("slow", "namesake", "throttled")["failures"] == 2

    informer.stop()
    rig.delete(ConfigMap, "owner")
    rig.delete(ConfigMap, "input")
    rig.delete(account, "namesake")
    uid = rig.create(named(account, "namesake"))["metadata"]["uid"]
    since = len(rig.proxy.requests)
    rig.proxy.expire_watch(of("configmaps"))
    rig.proxy.expire_watch(of("serviceaccounts"))
    informer.start()

    mirrors(rig, "owner", value=1)
    mirrors(rig, "reader", read=None)
    assert cached(rig, "ConfigMap", "input") is None
    assert len(rig.notes("untouched")) == 1
    assert len(requests(rig, since, of("configmaps"), is_full_list, lambda page: "continue" not in page.query)) == 1
    # The old one's bucket would have held it for hours.
    runs = until(lambda: [run for run in rig.notes("namesake", "failed") if run["uid"] == uid])
    assert runs[0]["attempt"] == 1


def grant(rig, namespace):
    rules = [{"apiGroups": ["", "test.example.com"], "resources": ["*"], "verbs": ["*"]}]
    role = named(Kind("rbac.authorization.k8s.io/v1", "Role"), "operator", namespace=namespace)
    rig.create({**role, "rules": rules})
    subject = {"kind": "Group", "name": f"system:serviceaccounts:{rig.namespace}"}
    rig.create({**role, "kind": "RoleBinding", "roleRef": {"kind": "Role", "name": "operator"}, "subjects": [subject]})


def write_token(rig, account):
    rig.create(named(Kind("v1", "ServiceAccount"), account))
    path = f"/api/v1/namespaces/{rig.namespace}/serviceaccounts/{account}/token"
    token = json.loads(rig.kube.request("POST", path, body={"spec": {}}))["status"]["token"]
    (rig.directory / "next-token").write_text(token)
    return (rig.directory / "next-token").replace(rig.directory / "token")


def test_with_a_role_in_one_of_two_namespaces_that_one_works_and_a_replaced_token_is_picked_up(own_rig):
    rig, closed = own_rig, f"{own_rig.namespace}-closed"
    rig.create_namespace(closed)
    grant(rig, rig.namespace)
    rig.sandbox.write_kubeconfig(
        rig.directory / "kubeconfig", token_file=write_token(rig, "first"), server=rig.proxy.url
    )
    rig.env["OPERATOR_NAMESPACES"] = f"{rig.namespace},{closed}"
    rig.widget("shut-out", {"namespace": closed}, value=1)
    rig.start(MIRROR, pool="prefork", concurrency=1)

    serves(rig)
    assert "forbidden" in until(lambda: stored(rig, WIDGETS).scope(closed).error)
    assert not rig.notes("shut-out")
    grant(rig, closed)
    rig.becomes_ready("shut-out", namespace=closed)

    old = (rig.directory / "token").read_text()
    write_token(rig, "second")
    with rig.proxy.refuse(lambda request: old in request.authorization, 401):
        rig.proxy.cut_watches()
        serves(rig)
