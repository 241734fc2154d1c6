from benchmarks import work
from benchmarks.shop.models import Store
from operator_app import Context, Controller, Kind, Rows

rows = Rows(Store, key="slug", namespace=work.NAMESPACE, status="state")
stores = Controller("stores", rows, owns=[Kind("v1", "ConfigMap")])


@stores.reconcile
def reconcile(store: Store, ctx: Context) -> None:
    ctx.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": ctx.name}, "data": {"text": store.text}})
    ctx.status["length"] = len(store.text)
