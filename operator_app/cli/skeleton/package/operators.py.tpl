from pydantic import BaseModel, Field

from operator_app import Context, Controller, Kind, Manifest


class GreetingSpec(BaseModel):
    name: str = Field(description="Whom to greet.")


class GreetingStatus(BaseModel):
    message: str | None = None


# `manage.py crds` prints the CRD of this kind, made from the two models.
Greeting = Kind(
    "{{ name }}.example.com/v1",
    "Greeting",
    spec=GreetingSpec,
    status=GreetingStatus,
    columns={"Greeting": ".status.message"},
)
ConfigMap = Kind("v1", "ConfigMap")

# `manage.py plan` runs this code too, so skip any effect outside `ctx` while `ctx.dry_run` is true.
greetings = Controller("greetings", Greeting, owns=[ConfigMap], plannable=True)


@greetings.reconcile
def reconcile(greeting: Manifest, ctx: Context[GreetingSpec, GreetingStatus]) -> None:
    """Runs whenever a Greeting or its ConfigMap changes."""
    message = f"Hello, {ctx.spec.name}!"
    ctx.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": ctx.name}, "data": {"message": message}})
    ctx.status.message = message
