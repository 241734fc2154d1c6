"""Each row is a primary. Its status goes to its `state` field, and deleting it deletes its Deployment."""

from examples.stores.models import Store
from operator_app import Context, Controller, Kind, Manifest, Rows

Deployment = Kind("apps/v1", "Deployment")

stores = Controller(
    "stores", Rows(Store, key="slug", namespace="default", status="state"), owns=[Deployment], plannable=True
)


@stores.reconcile
def reconcile(store: Store, ctx: Context) -> None:
    ctx.require_ready(ctx.apply(deployment(store)))
    ctx.status["url"] = f"https://{store.slug}.example.com"


@stores.cleanup
def cleanup(store: Store, ctx: Context) -> None:
    ctx.log.info("%s has closed. It was at %s.", store.slug, ctx.status.get("url", "no address"))


def deployment(store: Store) -> Manifest:
    labels = {"store": store.slug}
    container = {"name": "shop", "image": "nginx:1.27", "env": [{"name": "STORE_NAME", "value": store.name}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"store-{store.slug}"},
        "spec": {
            "replicas": store.replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        },
    }
