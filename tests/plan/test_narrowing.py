"""A plan has the namespaces, field selectors and parts that a release would have."""

from operator_app import Kind
from tests.plan.planning import actions, plan, sql
from tests.support import tenants
from tests.support.driver import Primary
from tests.support.journal import Secret
from tests.support.scripted import manifest
from tests.support.tenants import CHILD, Tenant

OPERATOR = tenants.OPERATOR.replace("cleanup=True", "uses=[Named, Namespace], plannable=True").replace(
    "scripted(", 'Named = Kind("v1", "Secret", fields="type=Opaque", only=["type"])\nscripted('
)


def test_a_plan_covers_the_namespaces_that_would_be_watched_and_no_other(rig):
    rig.define(OPERATOR)
    rig.env["OPERATOR_NAMESPACES"] = ""
    selected, off, closed = (Tenant(rig) for _ in range(3))
    added, stranger, labelled = (Tenant(rig, joined=False) for _ in range(3))
    for tenant, enabled in ((off, False), (added, True)):
        sql(
            rig,
            "INSERT INTO operator_app_namespaceswitch (controller, namespace, enabled, reason, decided_by, decided_at)"
            " VALUES ('plain', ?, ?, '', 'test', datetime())",
            tenant.name,
            enabled,
        )
    for tenant in (off, closed, added, stranger):
        Primary(rig, name=tenant.name, namespace=tenant.name).give(CHILD)
    for name, type in (("opaque", "Opaque"), ("other", "example.com/other")):
        rig.create(manifest(Secret, name, {"namespace": selected.name, "labels": {"a": "b"}}, type=type))
    Primary(rig, name="reader", namespace=selected.name).give(f"""
        saw([[*one, *one["metadata"]] for one in ctx.list(Named)])
        ctx.patch(ctx.get(Namespace, {labelled.name!r}), {{"metadata": {{"labels": OURS}}}})
        ctx.apply(config_map("far", namespace={labelled.name!r}))
    """)

    with closed.forbidden():
        made = plan(rig)
    assert actions(made["changes"]) == sorted(
        [
            ("create", "ConfigMap", added.name),
            ("create", "ConfigMap", "far"),
            ("update", "Namespace", labelled.name),
            ("update", "Widget", "reader"),
        ]
    )
    assert made["failures"] == [] and not off.requests() and not stranger.requests()
    assert [sorted(one) for one in rig.notes("reader", "saw")[0]["value"]] == [
        ["apiVersion", "kind", "metadata", "name", "namespace", "type", "uid"]
    ]


def test_a_field_selector_that_the_server_refuses_is_named(rig):
    refused = Kind("v1", "Secret", fields="data.key=1")
    rig.define(f"Controller('a', Widget, uses=[{refused!r}], plannable=True).reconcile(lambda obj, ctx: None)")
    assert "data.key" in plan(rig)["skipped"][0]["reason"]
