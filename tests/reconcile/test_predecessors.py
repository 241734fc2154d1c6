"""`release_finalizers`, after the real kopf."""

from tests.support.driver import start
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until

MARKER = "kopf.zalando.org/KopfFinalizerMarker"
KOPF = """
import kopf
from kubernetes import client, config

config.load_kube_config()

@kopf.on.create("widgets.test.example.com")
def create(name, namespace, **_):
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"old": "1"}}
    kopf.adopt(child)
    client.CoreV1Api().create_namespaced_config_map(namespace, child)

@kopf.on.delete("widgets.test.example.com")
def delete(**_):
    pass
"""
OURS = f"""
    widgets = Controller("widgets", Widget, owns=[ConfigMap], release_finalizers=[{MARKER!r}])

    @widgets.reconcile
    def reconcile(obj, ctx):
        note(ctx)
        ctx.apply(config_map(ctx.name, {{"new": "1"}}), adopt=True)

    @widgets.cleanup
    def cleanup(obj, ctx):
        note(ctx, "cleanup")
        if not is_open("cleanup"):
            raise Waiting("not yet", retry_after=0.2)
"""


def finalizers(rig, name):
    return rig.get(Widget, name)["metadata"].get("finalizers")


def test_it_takes_over_from_kopf_and_frees_what_was_terminating(rig):
    (rig.directory / "old.py").write_text(KOPF)
    names = ("living", "terminating", "shared")
    for name in names:
        rig.widget(name, {"finalizers": ["example.com/other"] * (name == "shared")})
    arguments = ["-m", "kopf", "run", "old.py", "--standalone", f"--namespace={rig.namespace}"]
    kopf = rig.spawn("kopf", arguments, cwd=rig.directory, KUBECONFIG=str(rig.sandbox.kubeconfig))
    kopf.wait_until(lambda: all(rig.get(ConfigMap, name) for name in names), "kopf's children", 120)
    kopf.kill()
    child = rig.get(ConfigMap, "living")
    for name in names[1:]:
        rig.delete(Widget, name)

    start(rig, OURS)
    rig.becomes_ready("living")
    assert finalizers(rig, "living") == ["operator-app.io/widgets"]
    adopted = rig.get(ConfigMap, "living")
    assert (adopted["metadata"]["uid"], adopted["data"]) == (child["metadata"]["uid"], {"new": "1"})
    rig.reaches("widgets", "terminating", "waiting")
    assert finalizers(rig, "terminating") == [MARKER]

    rig.open("cleanup")
    until(lambda: not rig.get(Widget, "terminating"), "it to be freed")
    until(lambda: finalizers(rig, "shared") == ["example.com/other"], "only kopf's finalizer to go")
    assert {run["name"] for run in rig.notes()} == {"living"}


def test_with_no_cleanup_the_finalizer_just_goes(rig):
    for name in ("living", "terminating"):
        rig.widget(name, {"finalizers": [MARKER]})
    rig.delete(Widget, "terminating")
    start(rig, f'scripted("plain", Widget, globals(), release_finalizers=[{MARKER!r}])')
    rig.becomes_ready("living")
    assert finalizers(rig, "living") is None
    until(lambda: not rig.get(Widget, "terminating"), "it to be freed")
