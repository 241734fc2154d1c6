"""An operator that depends on a function which tests replace, and on the time."""

from pydantic import BaseModel

from operator_app import Controller, Kind


class AlarmSpec(BaseModel):
    every: float | None = None


alarms = Controller("alarms", Kind("kit.example.com/v1", "Alarm", spec=AlarmSpec))


def call_outside(why):
    raise ConnectionError("A test has reached the real system.")


@alarms.reconcile
def reconcile(alarm, ctx):
    ctx.status.update(answer=call_outside("reconcile"), at=ctx.now().timestamp())
    if ctx.spec.every:
        ctx.requeue(ctx.spec.every)


@alarms.cleanup
async def cleanup(alarm, ctx):
    call_outside("cleanup")
