"""Keeping, creating, patching and deleting; whose an object is; ties across namespaces and scopes."""

import pytest

from operator_app import Kind
from operator_app.core.names import PAUSE_ANNOTATION
from tests.support.driver import Primary, add_namespace, mark_of, of, start
from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import crd, until
from tests.support.scripted import ClusterRole, Namespace

FINALIZER = "operator-app.io/plain"
ELSEWHERE = "ctx.apply(config_map(ctx.name, namespace=ctx.namespace + '-b'))\n"


@pytest.fixture(scope="module")
def operator(module_rig):
    add_namespace(module_rig, "b")
    module_rig.install(crd(Kind(f"{module_rig.group}/v1", "Global"), scope="Cluster"))
    start(
        module_rig,
        """
        Role = Kind(ClusterRole.api_version, "ClusterRole", selector=GROUP)
        Space = Kind("v1", "Namespace", selector=GROUP)
        OURS = {"labels": {GROUP: ""}}
        scripted("plain", Widget, globals(), owns=[ConfigMap, Role, Space], uses=[Secret])
        scripted("global", Kind(GROUP + "/v1", "Global"), globals(), owns=[ConfigMap, Role])
        scripted("maps", Kind("v1", "ConfigMap", selector="primary"), globals(), owns=[Secret])
        """,
    )
    return module_rig


@pytest.fixture
def primary(operator):
    return Primary(operator)


def test_a_kept_child_is_never_pruned_and_a_new_primary_of_that_name_adopts_it(primary):
    code = "saw(ctx.apply(config_map(ctx.name), keep=True)['metadata']['uid'])"
    primary.run(code)
    primary.run()
    assert "ownerReferences" not in primary.child()["metadata"]
    primary.delete()
    primary.run(code)
    assert set(primary.saw()) == {primary.child()["metadata"]["uid"]}
    assert mark_of(primary.child())["uid"] == primary.get()["metadata"]["uid"]


def test_a_kept_child_is_not_adopted_under_another_name(primary, operator):
    primary.run("ctx.apply(config_map(ctx.name), keep=True)")
    record = Primary(operator).run(f"ctx.apply(config_map({primary.name!r}), keep=True)", "retrying")
    assert f"belongs to {operator.namespace}/{primary.name} of the controller plain" in record["message"]


@pytest.mark.parametrize("verb", ["apply", "create"])
def test_keeping_an_existing_child_takes_its_reference_off(primary, verb):
    primary.run(f"ctx.{verb}(config_map(ctx.name))")
    primary.run("ctx.apply(config_map(ctx.name), keep=True)")
    assert not primary.child()["metadata"].get("ownerReferences")


def test_a_namespace_needs_keep_spelled_out(primary):
    assert "keep=True" in primary.run("ctx.apply(manifest(Space, ctx.name, OURS))", "stalled")["message"]
    assert not primary.child(kind=Namespace)
    primary.run("ctx.apply(manifest(Space, ctx.name, OURS), keep=True)")
    assert primary.finalizers() == []
    primary.delete()
    assert primary.child(kind=Namespace)["status"]["phase"] == "Active"


def test_a_created_child_is_tied_but_not_pruned_and_wakes_its_owner(primary, operator):
    primary.run("saw(ctx.create(config_map(None, generateName=ctx.name + '-'))['metadata']['name'])")
    primary.run()
    [name] = primary.saw()
    assert operator.get(ConfigMap, name)["metadata"]["ownerReferences"][0]["name"] == primary.name
    operator.delete(ConfigMap, name)
    until(lambda: len(primary.runs()) == 3, "the owner to wake")


def test_creating_what_exists_is_a_conflict_that_changes_nothing(primary, operator):
    theirs = operator.create(config_map(primary.name, {"a": "theirs"}))
    primary.run("try: ctx.create(config_map(ctx.name))\nexcept Conflict as error: saw([error.status, error.reason])")
    assert primary.saw() == [[409, "AlreadyExists"]]
    assert primary.child() == theirs


def test_a_patch_changes_an_object_without_owning_it_and_is_skipped_when_it_changes_nothing(primary, operator):
    operator.create(config_map(primary.name, {"a": "1", "b": "2"}))
    code = "if it := ctx.get(ConfigMap, ctx.name): saw(ctx.patch(it, {'data': {'a': None, 'c': '3'}})['data'])"
    primary.run(code)
    primary.sees({"b": "2", "c": "3"})
    primary.run(code)
    primary.run()
    assert primary.writes().count("PATCH configmaps") == 1
    assert primary.child()["metadata"].keys().isdisjoint({"ownerReferences", "annotations"})


def test_an_uncaught_conflict_is_retried_at_once_on_the_newer_object_and_is_no_failure(primary, operator):
    primary.run("ctx.create(config_map(ctx.name, {'n': '1'}))")
    with operator.proxy.hold_watch(of("configmaps")):
        primary.edit_child({"data": {"n": "5"}})
        record = primary.run("it = ctx.get(ConfigMap, ctx.name)\nctx.patch(it, {'data': {'m': it['data']['n']}})")
    assert primary.child()["data"] == {"n": "5", "m": "5"}
    assert [run["outcome"] for run in record["history"]][:2] == ["returned", "conflict"]
    assert {run["attempt"] for run in primary.runs()} == {1}


def test_a_delete_propagates_in_the_background_and_a_second_one_is_no_error(primary, operator):
    primary.run("it = ctx.create(config_map(ctx.name))\nctx.delete(it)\nctx.delete(it)")
    [request] = [request for request in operator.writes() if (request.method, request.name) == ("DELETE", primary.name)]
    assert b"Background" in request.body
    assert not primary.child()


def test_a_delete_never_lands_on_a_namesake(primary, operator):
    primary.run("ctx.create(config_map(ctx.name))")
    with operator.proxy.hold_watch(of("configmaps")):
        operator.delete(ConfigMap, primary.name)
        theirs = operator.create(config_map(primary.name))
        primary.run("it = ctx.get(ConfigMap, ctx.name)\nif 'annotations' in it['metadata']: ctx.delete(it)")
    assert "DELETE configmaps" in primary.writes()
    assert primary.child() == theirs


def test_a_run_may_delete_its_primary(primary):
    primary.give("ctx.delete(obj)")
    primary.is_deleted()
    until(lambda: not primary.record(), "its record to go")
    assert primary.writes() == ["DELETE widgets"]


@pytest.mark.parametrize("lagging", [False, True], ids=["cached", "not yet cached"])
def test_someone_elses_object_is_not_taken_over_and_its_going_wakes_the_primary(primary, operator, lagging):
    with operator.proxy.hold_watch(lambda request: lagging and request.resource == "configmaps"):
        theirs = operator.create(config_map(primary.name, {"a": "theirs"}))
        primary.run(
            """
            try: ctx.apply(config_map(ctx.name, {'a': 'ours'}))
            except NotOwned as error: raise Waiting(str(error))
            """,
            "waiting",
        )
        assert "already exists and belongs to someone else" in primary.condition()["message"]
        assert primary.child() == theirs
    primary.catch_up(state="waiting")
    operator.delete(ConfigMap, primary.name)
    primary.reaches("ready")
    assert primary.child()["data"] == {"a": "ours"}


def test_a_child_in_another_namespace_is_tied_by_its_mark_and_deleted_by_a_finalizer(primary, operator):
    other = f"{operator.namespace}-b"
    primary.run(ELSEWHERE + "ctx.apply(config_map(ctx.name + '-kept', namespace=ctx.namespace + '-b'), keep=True)")
    assert primary.writes()[:2] == ["PATCH widgets", "PATCH configmaps"], "The finalizer comes first."
    metadata = primary.child(namespace=other)["metadata"]
    assert "ownerReferences" not in metadata
    operator.create(config_map(f"{primary.name}-copy", namespace=other, annotations=metadata["annotations"]))
    operator.delete(ConfigMap, primary.name, other)
    until(lambda: primary.child(namespace=other), "the repair")
    primary.delete()
    primary.is_deleted()
    assert [bool(primary.child(suffix, namespace=other)) for suffix in ("", "-kept", "-copy")] == [False, True, True]


def test_deleting_with_cascade_orphan_spares_a_child_in_another_namespace(primary, operator):
    primary.run(ELSEWHERE)
    primary.patch({"metadata": {"annotations": {PAUSE_ANNOTATION: "true"}}})
    path = operator.resource(Widget.api_version, "Widget").path(operator.namespace, primary.name)
    operator.kube.request("DELETE", path, body={"propagationPolicy": "Orphan"})
    # The garbage collector has done its part by the time the primary runs.
    primary.patch({"metadata": {"finalizers": [FINALIZER], "annotations": None}})
    primary.is_deleted()
    assert primary.child(namespace=f"{operator.namespace}-b")


def test_a_cluster_scoped_child_of_a_namespaced_primary_is_deleted_by_a_finalizer(primary):
    primary.run("ctx.apply(manifest(Role, ctx.name, OURS))")
    assert "ownerReferences" not in primary.child(kind=ClusterRole)["metadata"]
    primary.delete()
    primary.is_deleted()
    assert not primary.child(kind=ClusterRole)


def test_the_finalizer_goes_with_the_last_child_that_needs_it(primary, operator):
    primary.run(ELSEWHERE)
    assert primary.finalizers() == [FINALIZER]
    primary.run()
    assert (primary.finalizers(), primary.child(namespace=f"{operator.namespace}-b")) == ([], None)


def test_a_cluster_scoped_primary_owns_children_of_both_scopes_by_reference(operator):
    primary = Primary(operator, "global", Kind(f"{operator.group}/v1", "Global"), namespace="")
    assert "give a namespace" in primary.run("ctx.apply(config_map(ctx.name))", "stalled")["message"]
    assert "give a namespace" in primary.run("ctx.list(ConfigMap)", "stalled")["message"]
    primary.run(
        f"""
        ctx.apply(config_map(ctx.name, namespace={operator.namespace!r}, labels={{"of": ctx.name}}))
        ctx.apply(manifest(Role, ctx.name, OURS))
        saw([ctx.namespace, len(ctx.list(ConfigMap, {{"of": ctx.name}}, all_namespaces=True))])
        """
    )
    assert primary.saw() == [[None, 1]]
    assert primary.finalizers() == []
    for kind in (ConfigMap, ClusterRole):
        assert primary.child(kind=kind)["metadata"]["ownerReferences"][0]["kind"] == "Global"
    primary.run()
    assert not primary.child() and not primary.child(kind=ClusterRole)


def test_the_garbage_collector_takes_children_with_their_primary_but_not_kept_ones(operator):
    primary, secret = Primary(operator, "maps", Kind("v1", "ConfigMap", selector="primary")), Kind("v1", "Secret")
    primary.run("ctx.apply(manifest(Secret, ctx.name + '-kept'), keep=True)\nctx.apply(manifest(Secret, ctx.name))")
    primary.delete()
    until(lambda: not primary.child(kind=secret), "the garbage collector")
    assert primary.child("-kept", secret)


def test_a_copy_of_a_primary_does_not_inherit_its_finalizer(primary):
    primary.run(f"ctx.apply(config_map(ctx.name, finalizers=[{FINALIZER!r}]))")
    assert "finalizers" not in primary.child()["metadata"]


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ("ctx.apply(manifest(Role, ctx.name))", "would fall outside the watch"),
        ("ctx.apply(config_map(ctx.name, namespace='default'))", "add it to OPERATOR_NAMESPACES"),
        ("ctx.apply(manifest(Secret, ctx.name))", "add Kind('v1', 'Secret') to its owns"),
        ("ctx.get(Service, 'a')", "add Kind('v1', 'Service') to its owns"),
        ("ctx.get('ConfigMap', 'a')", "Expected a Kind"),
        ("ctx.get(ConfigMap, '../a')", "cannot be a name"),
        ("ctx.apply(config_map(None, generateName='a'))", "use ctx.create"),
        ("ctx.apply({'kind': 'ConfigMap'})", "has no apiVersion"),
        ("ctx.apply(config_map(ctx.name, labels={'a': 1}))", "quote the value"),
        ("ctx.apply(config_map(ctx.name, ownerReferences='a'))", "must be a list"),
        ("ctx.apply(config_map(ctx.name, {'a': b'1'}))", "is not JSON"),
        ("ctx.patch(obj, [])", "merge patch as a dict"),
        ("ctx.delete(None)", "takes an object as a dict"),
    ],
)
def test_a_wrong_call_is_terminal_says_how_to_fix_it_and_writes_only_the_status(primary, code, fix):
    assert fix in primary.run(code, "stalled")["message"]
    assert primary.writes() == ["PATCH widgets/status"]


def test_a_terminating_child_keeps_the_primary_waiting_and_is_made_again(primary, operator):
    primary.run("ctx.apply(config_map(ctx.name + '-old'))")
    primary.run("for name in (ctx.name, ctx.name + '-old'): ctx.apply(config_map(name))")
    uid = primary.edit_child({"metadata": {"finalizers": ["example.com/backup"]}})["metadata"]["uid"]
    operator.delete(ConfigMap, primary.name)
    primary.reaches("waiting")
    record = primary.run("for name in (ctx.name, ctx.name + '-new'): ctx.apply(config_map(name))", "waiting")
    assert f"ConfigMap {operator.namespace}/{primary.name} is being deleted" in record["message"]
    assert "example.com/backup" in primary.condition()["message"]
    assert primary.condition()["status"] == "False"
    assert primary.child("-new") and primary.child("-old")
    primary.edit_child({"metadata": {"finalizers": None}})
    primary.reaches("ready")
    assert primary.child()["metadata"]["uid"] != uid


def test_a_terminating_child_that_the_apply_itself_lets_go_is_made_again(primary, operator):
    primary.run("""
        live = ctx.get(ConfigMap, ctx.name)
        finalizers = [] if live and "deletionTimestamp" in live["metadata"] else ["example.com/mine"]
        ctx.apply(manifest(ConfigMap, ctx.name, {"finalizers": finalizers}))
    """)
    uid = operator.delete(ConfigMap, primary.name)["metadata"]["uid"]
    until(lambda: (child := primary.child()) and child["metadata"]["uid"] != uid, "a new child")
    primary.run()
    primary.edit_child({"metadata": {"finalizers": None}})


def restore(primary, *children):
    """As a backup tool does: the same objects, with new uids and no ownerReferences."""
    rig = primary.rig
    primary.patch({"metadata": {"annotations": {PAUSE_ANNOTATION: "true"}}})
    primary.reaches("paused")
    primary.patch({"metadata": {"finalizers": None}})
    backup = [*children, primary.get()]
    for obj in backup:
        rig.delete(Kind(obj["apiVersion"], obj["kind"]), obj["metadata"]["name"], obj["metadata"]["namespace"])
    backup[-1]["metadata"]["annotations"] = {}
    for obj in backup:
        kept = {field: obj["metadata"][field] for field in ("name", "namespace", "annotations")}
        rig.create(obj | {"metadata": kept})


@pytest.mark.parametrize(("ending", "state"), [("", "ready"), ("raise Waiting('for ever')", "waiting")])
def test_created_children_are_tied_again_after_a_restore(primary, operator, ending, state):
    other = f"{operator.namespace}-b"
    primary.run(
        f"""
        for suffix, namespace, keep in (("", None, False), ("-kept", None, True), ("", {other!r}, False)):
            if not ctx.get(ConfigMap, ctx.name + suffix, namespace):
                ctx.create(manifest(ConfigMap, ctx.name + suffix, {{"namespace": namespace}}), keep=keep)
        {ending}
        """,
        state,
    )

    def children():
        return [primary.child(), primary.child("-kept"), primary.child(namespace=other)]

    restore(primary, *children())
    uid = primary.get()["metadata"]["uid"]
    until(lambda: [mark_of(child)["uid"] for child in children()] == [uid] * 3, "the marks to be repaired")
    owners = [[one["uid"] for one in child["metadata"].get("ownerReferences", ())] for child in children()]
    assert (owners, primary.finalizers()) == ([[uid], [], []], [FINALIZER])
    primary.catch_up(state=state)
    assert primary.writes().count("PATCH configmaps") == 3
    primary.delete()
    primary.is_deleted()
    assert primary.child(namespace=other) is None


@pytest.mark.parametrize("damage", [None, {"controller": False}, {"blockOwnerDeletion": False}])
def test_the_reference_of_a_created_child_is_repaired_in_every_part(primary, damage):
    primary.run("ctx.get(ConfigMap, ctx.name) or ctx.create(config_map(ctx.name))")
    references = primary.child()["metadata"]["ownerReferences"]
    primary.edit_child({"metadata": {"ownerReferences": damage and [references[0] | damage]}})
    until(lambda: primary.child()["metadata"].get("ownerReferences") == references, "the repair")


def test_a_created_child_that_has_another_controller_is_left_to_it(primary, operator):
    primary.run("ctx.create(config_map(ctx.name))")
    primary.run()
    other = operator.create(config_map(f"{primary.name}-owner"))["metadata"]
    theirs = [{"apiVersion": "v1", "kind": "ConfigMap", "name": other["name"], "uid": other["uid"], "controller": True}]
    primary.edit_child({"metadata": {"ownerReferences": theirs}})
    primary.catch_up()
    assert primary.child()["metadata"]["ownerReferences"] == theirs


def test_not_owned_never_advises_a_delete(primary, operator):
    operator.create(config_map(primary.name))
    message = primary.run("ctx.apply(config_map(ctx.name))", "retrying")["message"]
    assert message.endswith(
        "belongs to someone else; use another name, or pass adopt=True to ctx.apply to take it over."
    )
    primary.delete()
