"""The operator that the faults are aimed at. Its runs write down what they saw, and when they held their lease."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

from operator_app import Controller, Kind, LeakyBucket, Prune, Rollout, Rows
from operator_app.core.errors import Parked
from operator_app.store import scripts
from tests.chaos.world import BURST, PER_SECOND
from tests.rows.shop.models import Store
from tests.support.journal import ConfigMap, Widget, config_map, note

if sabotaged := os.environ.get("CHAOS_SCRIPTS"):
    scripts.LUA = Path(sabotaged)

REVISION = os.environ["OPERATOR_REVISION"]

widgets = Controller(
    "widgets",
    Widget,
    owns=[ConfigMap],
    rate_limit=LeakyBucket(BURST, PER_SECOND),
    prune=Prune(after_release=None),
    rollout=Rollout(steps=("25%", "50%"), soak=0.5, deadline=10),
)


@contextmanager
def recorded(widget, ctx):
    """Yields a function that proves the lease: a read of something new is refused without it."""
    claim = ctx._state.claim
    proofs = 0

    def prove_lease():
        nonlocal proofs
        proofs, asked = proofs + 1, time.time()
        ctx.get(ConfigMap, f"nothing-{proofs}")
        note(ctx, "held", token=claim.token, asked=asked)

    facts = {"token": claim.token, "epoch": claim.epoch, "claimed": claim.now / 1000, "uid": widget["metadata"]["uid"]}
    facts |= {"revision": REVISION, "holds": [hold.child.partition("/")[2] for hold in claim.prunes.holds]}
    note(ctx, "start", **facts, children=widget["spec"]["children"], work=widget["spec"]["work"])
    parked = False
    try:
        yield prove_lease
    except Parked:
        parked = True
        raise
    finally:
        note(ctx, "end", token=claim.token, parked=parked)


@widgets.reconcile
def reconcile(widget, ctx):
    spec, uid = widget["spec"], widget["metadata"]["uid"]
    with recorded(widget, ctx) as prove_lease:
        landmarks = ctx.list(ConfigMap, "role=landmark")
        clock = max((int(landmark["data"]["clock"]) for landmark in landmarks), default=-1)
        note(ctx, "saw", token=ctx._state.claim.token, landmarks=len(landmarks), clock=clock)
        prove_lease()
        time.sleep(spec["work"])
        prove_lease()
        for index in range(spec["children"]):
            ctx.apply(config_map(f"{ctx.name}-part-{index}", {"text": spec["text"]}))
        ctx.apply(config_map(f"{ctx.name}-far", {"text": spec["text"]}, namespace=f"{ctx.namespace}-far"))
        if not REVISION.startswith("bad"):
            ctx.apply(config_map(f"{ctx.name}-data"))
        if not ctx.list(ConfigMap, {"made-for": uid}):
            metadata = {"generateName": f"{ctx.name}-made-", "labels": {"made-for": uid}}
            ctx.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        ctx.status["text"] = spec["text"]
        if spec.get("restless"):
            ctx.requeue(0.2)


@widgets.cleanup
def cleanup(widget, ctx):
    with recorded(widget, ctx) as prove_lease:
        prove_lease()


# No hold, so that nothing hides a prune by mistake.
guests = Controller(
    "guests", Kind("v1", "ConfigMap", selector="guest"), namespaces="tenant", owns=[ConfigMap], prune=Prune(0)
)


@guests.reconcile
def host(guest, ctx):
    time.sleep(0.05)
    ctx.apply(config_map(f"child-{guest['metadata']['uid']}", guest["data"]))


@guests.cleanup
def see_off(guest, ctx):
    note(ctx, "guest cleanup", uid=guest["metadata"]["uid"])


rows = Rows(
    Store,
    key="slug",
    namespace=lambda store: store.place,
    status="state",
    queryset=Store.objects.filter(is_open=True),
    every=1,
)
shops = Controller("shops", rows, owns=[ConfigMap], prune=Prune(0))


@shops.reconcile
def stock(store, ctx):
    note(ctx, "row", pk=store.pk)
    time.sleep(0.05)
    for name in (f"row-{store.pk}", store.slug):
        ctx.apply(config_map(name, {"text": store.text}))
    ctx.status["text"] = store.text


@shops.cleanup
def close(store, ctx):
    note(ctx, "row cleanup", pk=store.pk)
