"""Each Fruit wants to be the one in its bowl, so two that share a bowl undo each other's writes without end.

The mistake is on purpose. Apply sample.yaml and ask `manage.py why fruit default/apple`; delete either Fruit to end it.
"""

from operator_app import Context, Controller, Kind, Manifest, Waiting

Fruit = Kind("fruit.example.com/v1", "Fruit")
ConfigMap = Kind("v1", "ConfigMap")

fruit = Controller("fruit", Fruit, uses=[ConfigMap])


@fruit.reconcile
def reconcile(wanted: Manifest, ctx: Context) -> None:
    name = wanted["spec"]["bowl"]
    bowl = ctx.get(ConfigMap, name)
    if bowl is None:
        raise Waiting(f"there is no ConfigMap {name}")
    ctx.patch(bowl, {"data": {"fruit": ctx.name}})
