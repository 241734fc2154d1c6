"""Takes docs/console.png from a real operator that has a bad day: `python -m tests.admin.screenshot [MINUTES]`.

The chart shows as many minutes of edits as are asked for, up to 30.
"""

import random
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import yaml

from operator_app import Kind
from operator_app.sandbox import Sandbox
from tests.admin.browser import Tab, chromium, logged_in
from tests.support.rig import ROOT, Rig, crd, migrated_database, until
from tests.support.web import Web

EXAMPLES = ("webpage", "fruit", "replicator")
WebPage = Kind("sample.javaoperatorsdk/v1", "WebPage")
Database, Backup = Kind("data.example.com/v1", "Database"), Kind("data.example.com/v1", "Backup")
OPERATOR = """
databases = Controller("databases", Kind("data.example.com/v1", "Database"), owns=[ConfigMap])
backups = Controller("backups", Kind("data.example.com/v1", "Backup"), owns=[Kind("batch/v1", "CronJob")])

@databases.reconcile
def provision(database, ctx):
    ctx.apply(config_map(f"{ctx.name}-db", {"host": database["spec"]["host"]}))
    if database["spec"]["host"] == "db-3":
        raise ConnectionError("db-3:5432 refused the connection")

@backups.reconcile
def schedule(backup, ctx):
    pass
"""


def manifest(kind, namespace, name, **spec):
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": spec}


def example(name, file):
    return list(yaml.safe_load_all((ROOT / "examples" / name / file).read_text()))


def forget_one_permission(rig):
    """The operator's role lacks the group `batch`."""
    groups = ["", "apps", "apiextensions.k8s.io", "networking.k8s.io", "events.k8s.io"]
    groups += [WebPage.group, Database.group, "fruit.example.com"]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "shop-operator"}}
    rig.install(
        {**rbac, "kind": "ClusterRole", "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]},
        {
            **rbac,
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "shop-operator"},
            "subjects": [{"kind": "User", "name": "shop-operator"}],
        },
    )
    certificate = rig.sandbox.issue_certificate("shop-operator")
    rig.env["KUBECONFIG"] = str(rig.sandbox.write_kubeconfig(rig.directory / "limited", certificate=certificate))


@contextmanager
def bad_day():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Sandbox() as sandbox,
        Rig(sandbox, migrated_database(Path(scratch)), Path(scratch)) as rig,
    ):
        rig.namespace = "default"
        modules = ["under_test", *(f"examples.{name}.operators" for name in EXAMPLES)]
        rig.env |= {"OPERATOR_MODULES": ",".join(modules), "OPERATOR_NAMESPACES": "", "OPERATOR_REVISION": "1.4.2"}
        rig.install(crd(Database), crd(Backup), *example("webpage", "crd.yaml"), *example("fruit", "crd.yaml"))
        rig.install(*example("replicator", "sample.yaml"))
        for number in range(24):
            rig.create(manifest(WebPage, "shop", f"page-{number}", html="<h1>Open</h1>"))
        for name in ("carts", "stock", "users", "orders"):
            rig.create(manifest(Database, "shop", name, host="db-1"))
            rig.create(manifest(Backup, "shop", name))
        forget_one_permission(rig)
        rig.start(OPERATOR)
        yield rig, Web(rig)


def keep_busy(rig, minutes):
    chance = random.Random(1)
    for minute in range(minutes):
        edits = chance.randint(15, 45)
        for edit in range(edits):
            page = f"page-{chance.randrange(24)}"
            rig.patch(WebPage, page, {"spec": {"html": f"<h1>Offer {minute}.{edit}</h1>"}}, "shop")
            time.sleep(60 / edits)


def take(rig, web):
    rig.install(*example("fruit", "sample.yaml"))
    rig.patch(Database, "orders", {"spec": {"host": "db-3"}}, "shop")
    web.switch("webpages", "Ingress.networking.k8s.io", False, "moving to the new load balancer")
    web.act("webpages", "page-7", "pause", "restoring by hand", namespace="shop")
    until(
        lambda: any("Backing off" in web.object("fruit", name).get("why", "") for name in ("apple", "pear")),
        timeout=120,
    )
    with chromium() as browser:
        tab = Tab(browser, web, logged_in(web, "operator").cookies, device_scale_factor=1.5)
        tab.open("overview/").screenshot(path=ROOT / "docs/console.png", full_page=True)


if __name__ == "__main__":
    with bad_day() as (rig, web):
        keep_busy(rig, int(sys.argv[1]) if sys.argv[1:] else 30)
        take(rig, web)
