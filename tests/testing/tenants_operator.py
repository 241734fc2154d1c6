from operator_app import Controller, Kind

Account = Kind("v1", "ServiceAccount", fields="metadata.name=tenant")
Lease = Kind("coordination.k8s.io/v1", "Lease", only=["metadata.labels"])
accounts = Controller("accounts", Account, namespaces="kit=tenant", owns=[Kind("v1", "ConfigMap")], uses=[Lease])


@accounts.reconcile
def reconcile(account, ctx):
    data = {"leases": str(len(ctx.list(Lease)))}
    ctx.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": ctx.name}, "data": data})


@accounts.cleanup
def cleanup(account, ctx):
    pass
