"""A running operator with a web process, for the tests of REST and of the operations behind it."""

import pytest

from tests.support.web import Web

OPERATOR = """
import os

FAST = LeakyBucket(burst=1000, per_second=1000)
Missing = Kind(f"{GROUP}/v1", "Missing")
flags = Inbound("flags")
prices = Polling("prices", lambda: note(None, "fetch") or {"apple": 3, "pear": 4}, every=3600)

widgets = Controller("widgets", Widget, owns=[ConfigMap, OnDemand(Secret)], uses=[flags, prices], rate_limit=FAST)


@widgets.reconcile
def reconcile(widget, ctx):
    spec = widget["spec"]
    read = ctx.get(ConfigMap, spec["reads"]) if "reads" in spec else None
    listed = ctx.list(ConfigMap, spec["lists"]) if "lists" in spec else []
    flag = ctx.get(flags, spec["flag"]) if "flag" in spec else None
    if "secret" in spec:
        ctx.get(Secret, spec["secret"])
    note(ctx, read=read and read.get("data"), listed=len(listed), flag=flag, round=spec.get("round"))
    if "latch" in spec:
        wait_for(spec["latch"])
    for child in spec.get("children", []):
        ctx.apply(config_map(child, {"colour": "green"}))
    for field, error in {"wait": Waiting, "stall": Terminal, "fail": RuntimeError}.items():
        if field in spec:
            raise error(spec[field])


@widgets.cleanup
def cleanup(widget, ctx):
    note(ctx, "cleanup")


def chosen(role):
    return Kind(Widget.api_version, "Widget", selector={"role": role})


mirrors = Controller("mirrors", chosen("mirror"), uses=[ConfigMap], status=False, rate_limit=FAST)
mirrors.reconcile(lambda widget, ctx: note(ctx, "mirror", read=ctx.get(ConfigMap, widget["spec"]["mirrors"])["data"]))

slow = Controller("slow", Kind("v1", "ConfigMap", selector="slow"), rate_limit=LeakyBucket(burst=1, per_second=0.001))
slow.reconcile(lambda primary, ctx: note(ctx, "slow", round=primary["data"]["round"]))

stuck = Controller("stuck", chosen("stuck"), uses=[Missing], status=False)
stuck.reconcile(lambda widget, ctx: note(ctx, "stuck"))

spaces = Controller("spaces", Kind("v1", "Namespace", selector={"seen-by": os.environ["OPERATOR_PREFIX"]}))
spaces.reconcile(lambda space, ctx: note(ctx, "space"))
"""


@pytest.fixture(scope="module")
def web(module_rig):
    """The web process of a running operator, in which every gate is open but that of `stuck`."""
    module_rig.define(OPERATOR)
    module_rig.informer()
    module_rig.worker()
    started = Web(module_rig)
    started.wait_until_working("widgets", "mirrors", "slow", "spaces")
    return started


@pytest.fixture
def rig(web):
    return web.rig
