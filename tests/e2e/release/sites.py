"""An operator written against the release. Do not edit it: the recorded objects are what it applied."""

import time

from operator_app import Controller, Inbound, Kind, LeakyBucket, Terminal, Waiting

ConfigMap, Secret, Service = (Kind("v1", kind) for kind in ("ConfigMap", "Secret", "Service"))
flags = Inbound("flags")


def manifest(kind, name, namespace=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def reconcile(widget, ctx):
    spec = widget["spec"]
    data = {"text": spec.get("text", "grüß dich")}
    for child in spec.get("children", []):
        name = f"{ctx.name}-{child}"
        if child == "secret":
            ctx.apply(manifest("Secret", name, stringData=data))
        elif child == "service":
            ctx.apply(manifest("Service", name, spec={"clusterIP": "None", "ports": [{"port": 80}]}))
        elif child == "created":
            if not ctx.get(ConfigMap, name):
                ctx.create(manifest("ConfigMap", name, data=data))
        else:
            namespace = f"{ctx.namespace}-away" if child == "away" else None
            ctx.apply(manifest("ConfigMap", name, namespace, data=data), keep=child == "kept")
    ctx.status["attempt"] = ctx.attempt
    if "flags" in spec:
        ctx.status["flags"] = ctx.list(flags)
    if "announce" in spec:
        ctx.event("Announced", spec["announce"])
        ctx.log.info(spec["announce"])
    time.sleep(spec.get("sleep", 0))
    for field, error in {"wait": Waiting, "stall": Terminal, "fail": RuntimeError}.items():
        if field in spec:
            raise error(spec[field])


def controller(name, owns=(ConfigMap,), **options):
    kind = Kind("test.example.com/v1", "Widget", selector={"controller": name})
    made = Controller(name, kind, owns=owns, rate_limit=LeakyBucket(100, 100), **options)
    made.reconcile(reconcile)
    return made


sites = controller("sites", owns=[ConfigMap, Secret, Service], uses=[flags])


@sites.cleanup
def cleanup(widget, ctx):
    ctx.patch(ctx.get(ConfigMap, f"{ctx.name}-kept"), {"data": {"cleaned": "up"}})


notes = controller("notes")
stopped = controller("stopped")
limited = controller("limited")
hasty = controller("hasty", timeout=0.2)
