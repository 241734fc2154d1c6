"""A source's identity is its kind and selector. Its namespaces come and go without touching each other's caches."""

from tests.support.faults import WIDGETS, edit, is_full_list, is_idle, join, mirrors, requests, stored
from tests.support.journal import ConfigMap, config_map
from tests.support.rig import until

# Each worker has one controller, so that controllers with different namespaces can share the sources.
OPERATOR = """
import os

name = os.environ.get("CONTROLLER", "widgets")
Mine = Kind(Widget.api_version, "Widget", selector=f"group={GROUP}")
Ours = Kind("v1", "ConfigMap", selector=f"group={GROUP}")
widgets = Controller(name, Mine, owns=[Ours], status=False, rate_limit=LeakyBucket(1000, 1000))

@widgets.reconcile
def reconcile(widget, ctx):
    if latch := widget["spec"].get("latch"):
        note(ctx, "waiting")
        wait_for(latch)
    spaces = {one["metadata"]["namespace"] for one in ctx.list(Ours, "marker", all_namespaces=True)}
    note(ctx, name, spaces=sorted(spaces))
    if name != "widgets":
        return
    ctx.apply(config_map(ctx.name, {"value": str(widget["spec"].get("value"))}, labels={"group": GROUP}))
    if (far := widget["spec"].get("far")) in spaces:
        ctx.apply(config_map(f"{ctx.name}-far", namespace=far, labels={"group": GROUP}))
"""


def two_namespaces(rig):
    """Each has a marker. Returns the second one's name."""
    other = f"{rig.namespace}-other"
    rig.create_namespace(other)
    for namespace in (rig.namespace, other):
        rig.create(config_map("marker", namespace=namespace, labels={"group": rig.group, "marker": ""}))
    return other


def widget(rig, name, namespace=None, **spec):
    rig.widget(name, {"namespace": namespace or rig.namespace, "labels": {"group": rig.group}}, **spec)


def replace_worker(rig, worker, namespaces):
    new = join(rig, rig.worker(OPERATOR_NAMESPACES=",".join(namespaces)))
    worker.stop()
    until(lambda: rig.spec("widgets").namespaces == tuple(namespaces), "the new namespaces to be in force")
    return new


def scopes(rig, source):
    return {name for name, scope in stored(rig, source).by_scope.items() if scope.state == "synced"}


def test_a_namespace_joins_and_leaves_with_no_list_of_another_and_nothing_of_it_is_deleted(rig):
    other = two_namespaces(rig)
    widget(rig, "near", value=1, far=other)
    widget(rig, "there", other, value=1)
    _, worker = rig.start(OPERATOR)
    mirrors(rig, "near", value=1)
    assert not rig.notes("there", "widgets")
    source, since = rig.spec("widgets").primary, len(rig.proxy.requests)

    worker = replace_worker(rig, worker, [rig.namespace, other])
    until(lambda: rig.get(ConfigMap, "there", other) and rig.get(ConfigMap, "near-far", other))
    assert rig.spec("widgets").primary == source

    worker = replace_worker(rig, worker, [rig.namespace])
    until(lambda: scopes(rig, WIDGETS) == scopes(rig, "ConfigMap") == {rig.namespace}, "the scope to leave")
    until(lambda: not rig.record("widgets", "there", other), "its record to go")
    until(lambda: rig.source("widgets", "ConfigMap").objects == 2, "its objects to leave the cache")
    until(lambda: not any(other in watch.path for watch in rig.proxy.open_watches()), "its watches to close")
    edit(rig, "near", value=2)
    mirrors(rig, "near", value=2)
    assert rig.get(ConfigMap, "there", other) and rig.get(ConfigMap, "near-far", other)
    assert not [request for request in rig.writes() if request.method == "DELETE"]

    # What changed while it was away is found when it comes back.
    rig.delete(ConfigMap, "there", other)
    replace_worker(rig, worker, [rig.namespace, other])
    until(lambda: rig.get(ConfigMap, "there", other), "the child to be made again")
    assert {request.path.split("/")[-2] for request in requests(rig, since, is_full_list)} == {other}


def test_a_run_that_is_under_way_when_a_namespace_leaves_no_longer_sees_it_and_prunes_nothing_there(rig):
    other = two_namespaces(rig)
    widget(rig, "near", value=1, far=other)
    rig.start(OPERATOR, OPERATOR_NAMESPACES=f"{rig.namespace},{other}")
    until(lambda: rig.get(ConfigMap, "near-far", other))
    edit(rig, "near", latch="left")
    until(lambda: rig.notes("near", "waiting"))
    runs = len(rig.notes("near", "widgets"))
    join(rig, rig.worker(OPERATOR_REVISION="new"))
    until(lambda: scopes(rig, "ConfigMap") == {rig.namespace}, "the scope to leave")

    rig.open("left")
    until(lambda: len(rig.notes("near", "widgets")) > runs + 1 and is_idle(rig), "the old and the new code to run")
    assert rig.get(ConfigMap, "near-far", other)
    seen = [run["spaces"] for run in rig.notes("near", "widgets")[runs:]]
    assert seen[:2] == [[rig.namespace]] * 2


def test_controllers_with_different_namespaces_share_a_cache_and_each_sees_only_its_own(rig):
    other = two_namespaces(rig)
    widget(rig, "near", value=1, far=other)
    widget(rig, "there", other, value=1)
    _, worker = rig.start(OPERATOR, OPERATOR_NAMESPACES=f"{rig.namespace},{other}")
    until(lambda: rig.get(ConfigMap, "near-far", other))
    wide = join(rig, rig.worker(CONTROLLER="everywhere", OPERATOR_NAMESPACES=""))
    until(lambda: scopes(rig, WIDGETS) == scopes(rig, "ConfigMap") == {""}, "one watch of the whole cluster")
    replace_worker(rig, worker, [rig.namespace])
    until(lambda: not rig.record("widgets", "there", other) and is_idle(rig))
    runs_there = len(rig.notes("there", "widgets"))

    widget(rig, "late", other)
    edit(rig, "near", value=2)
    mirrors(rig, "near", value=2)
    until(lambda: rig.notes("late", "everywhere") and is_idle(rig))
    assert len(rig.overview().sources) == 2
    assert rig.notes("late", "everywhere")[-1]["spaces"] == [rig.namespace, other]
    assert rig.notes("near", "widgets")[-1]["spaces"] == [rig.namespace]
    assert not rig.notes("late", "widgets") and len(rig.notes("there", "widgets")) == runs_there
    assert rig.get(ConfigMap, "near-far", other), "A child outside the controller's namespaces is not pruned."

    wide.stop()
    until(lambda: scopes(rig, WIDGETS) == {rig.namespace} and rig.source("widgets", WIDGETS).objects == 1)
    edit(rig, "near", value=3)
    mirrors(rig, "near", value=3)
