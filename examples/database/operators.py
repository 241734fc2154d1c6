"""Shows children with a life cycle: a password that is kept, `require_ready`, and both kinds of `recreate`."""

import secrets
from base64 import b64decode

from kubernetes.utils import parse_quantity

from examples.database import manifests
from examples.database.manifests import LABEL
from examples.database.schema import Database, DatabaseSpec, DatabaseStatus
from operator_app import Context, Controller, Kind, Manifest

Secret = Kind("v1", "Secret")
Service = Kind("v1", "Service")
StatefulSet = Kind("apps/v1", "StatefulSet")
Job = Kind("batch/v1", "Job")
Claim = Kind("v1", "PersistentVolumeClaim", selector=LABEL)  # Kubernetes gives them the StatefulSet's selector.

databases = Controller("databases", Database, owns=[Secret, Service, StatefulSet, Job], uses=[Claim], plannable=True)


@databases.reconcile
def reconcile(database: Manifest, ctx: Context[DatabaseSpec, DatabaseStatus]) -> None:
    name, spec = ctx.name, ctx.spec
    stored = ctx.get(Secret, name)
    password = b64decode(stored["data"]["password"]).decode() if stored else secrets.token_urlsafe()
    ctx.apply(manifests.secret(name, password), keep=True)  # The volumes outlive the Database, and so must this.
    ctx.apply(manifests.service(name))

    # A StatefulSet never resizes its claims, and its template for new ones is immutable.
    for claim in ctx.list(Claim, {LABEL: name}):
        is_bound = claim.get("status", {}).get("phase") == "Bound"
        if is_bound and parse_quantity(claim["spec"]["resources"]["requests"]["storage"]) < spec.storage_gi * 2**30:
            ctx.patch(claim, {"spec": {"resources": {"requests": {"storage": f"{spec.storage_gi}Gi"}}}})
    server = ctx.apply(manifests.server(name, spec), recreate="orphan")  # Its Pods go on running.
    ctx.status.replicas = server.get("status", {}).get("replicas", 0)
    ctx.status.selector = f"{LABEL}={name}"
    ctx.require_ready(server)

    if spec.migration:
        ctx.require_ready(ctx.apply(manifests.migration(name, spec.migration), recreate=True))
        ctx.status.migrated_by = spec.migration.image
    ctx.status.host = f"{name}-0.{name}.{ctx.namespace}.svc"
