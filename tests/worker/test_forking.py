"""A prefork worker's children inherit a client that has already spoken TLS to the API server."""

from tests.support.faults import in_parallel, mirrors
from tests.support.rig import until

OPERATOR = """
from operator_app.apps import project_manager

widgets = Controller("widgets", Widget, owns=[ConfigMap])
note(None, "before the fork", kinds=project_manager().client.kinds("v1"))

@widgets.reconcile
def reconcile(widget, ctx):
    note(ctx)
    wait_for("all")
    for index in range(10):
        asked = config_map(f"{ctx.name}-{index}", {"value": ctx.name})
        answer = ctx.apply(asked)
        assert (answer["metadata"]["name"], answer["data"]) == (asked["metadata"]["name"], asked["data"])
"""


def test_eight_children_forked_after_an_api_call_get_no_tls_error_and_no_crossed_response(rig):
    rig.sandbox.write_kubeconfig(rig.directory / "kubeconfig", token=rig.sandbox.operator_token)
    _, worker = rig.start(OPERATOR, pool="prefork", concurrency=8)
    names = [f"child-{index}" for index in range(8)]
    in_parallel(rig.widget, names)
    until(lambda: len({run["pid"] for run in rig.notes()}) == 8, "eight children to be busy")
    rig.open("all")
    for name in names:
        mirrors(rig, f"{name}-9", value=name)
        assert [entry["outcome"] for entry in rig.reaches("widgets", name, "ready")["history"]] == ["returned"]
    assert worker.pid in [line["pid"] for line in rig.notes(what="before the fork")]
