"""Held prunes and rollouts, for a controller whose namespaces come and go (G11, G13, G14)."""

from tests.support import tenants
from tests.support.faults import is_idle, join
from tests.support.releases import Releases
from tests.support.rig import until
from tests.support.tenants import CHILD, Tenant

UNTIL_R2 = "if os.environ['OPERATOR_REVISION'] == 'r1': ctx.apply(config_map(ctx.name, namespace={!r}))"


def test_a_held_child_stays_held_when_its_namespace_leaves_and_comes_back(rig):
    rig.define(tenants.OPERATOR)
    rig.env["OPERATOR_NAMESPACES"] = ""
    operator = Releases(rig)
    assert until(lambda: "no namespace matches 'tenant-of=" in operator.web.get("controllers/plain/")["why"])
    home, away, off = Tenant(rig), Tenant(rig), Tenant(rig)
    inside, outside = (tenant.served(UNTIL_R2.format(away.name)) for tenant in (away, home))
    hidden = home.served(UNTIL_R2.format(off.name))
    off.switch(operator.web, False)
    operator.release()
    (hold,) = operator.held(outside)
    assert operator.held(inside) and not operator.held(hidden)

    away.leave()
    away.is_forgotten()
    off.switch(operator.web, None)
    assert until(lambda: operator.held(hidden)), "Its first pass could not see the child."
    outside.run("pass")
    assert operator.held(outside) == [hold]
    runs = len(inside.runs())
    away.join()
    until(lambda: len(inside.runs()) > runs and operator.held(inside))
    outside.run("pass")
    until(lambda: is_idle(rig))
    assert [one["id"] for one in operator.held(outside)] == [hold["id"]] and not [
        one for one in rig.writes() if one.method == "DELETE"
    ]


def test_a_rollout_changes_the_selector_only_when_it_is_done_and_passes_a_namespace_that_has_no_role(rig):
    options = "namespaces=OURS | ({'kept': ''} if os.environ['OPERATOR_REVISION'] == 'r2' else {})"
    rig.define(tenants.OPERATOR.replace("namespaces=OURS", f"{options}, rollout=Rollout(steps=(1,), soak=3600)"))
    rig.env["OPERATOR_NAMESPACES"] = ""
    operator = Releases(rig)
    web, (kept, dropped, closed) = operator.web, (Tenant(rig, joined=False) for _ in range(3))
    for tenant in (kept, closed):
        rig.patch(tenants.Namespace, tenant.name, {"metadata": {"labels": {"kept": ""}}})
    with closed.forbidden("configmaps"):
        for tenant in (kept, dropped, closed):
            tenant.join()
        closed.primary().give(CHILD)
        stays, goes = kept.served(), dropped.served()

        join(rig, rig.worker(OPERATOR_REVISION="r2"))
        until(lambda: web.object("plain", stays.name, kept.name)["revision"] == "r2" and len(stays.runs()) == 2)
        goes.run(CHILD)
        assert goes.finalizers() and not rig.overview().controllers["plain"].leaving

        web.call("POST", "controllers/plain/rollout/promote/")
        dropped.is_forgotten()
        assert not goes.finalizers() and dropped.child_of(goes) and stays.finalizers()
