from operator_app import Context, Controller, Kind, Manifest

Greeting = Kind("{{ name }}.example.com/v1", "Greeting")
ConfigMap = Kind("v1", "ConfigMap")

greetings = Controller("greetings", Greeting, owns=[ConfigMap])


@greetings.reconcile
def reconcile(greeting: Manifest, ctx: Context) -> None:
    """Runs whenever a Greeting or its ConfigMap changes."""
    message = f"Hello, {greeting['spec']['name']}!"
    ctx.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": ctx.name}, "data": {"message": message}})
    ctx.status["message"] = message
