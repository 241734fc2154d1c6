"""Starts a Job on a schedule. It shows typed models, the `kubernetes` package's among them, and `ctx.now()`."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from kubernetes.client import V1JobTemplateSpec
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from operator_app import Context, Controller, Kind, Manifest, Rule, Terminal

LABEL = "cron.example.com/of"


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class CronJobSpec(Model):
    schedule: Annotated[
        str,
        Field(max_length=100, description="A cron expression, in UTC."),
        Rule(r"self.matches('^[^ ]+( +[^ ]+){4}$')", "a schedule has five fields"),
    ]
    job_template: V1JobTemplateSpec
    starting_deadline_seconds: int | None = Field(None, ge=0, description="A Job that is later than this is skipped.")
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    suspend: bool = False
    successful_jobs_history_limit: int = Field(3, ge=0)
    failed_jobs_history_limit: int = Field(1, ge=0)


class CronJobStatus(Model):
    active: list[str] = []
    last_schedule_time: datetime | None = None


CronJob = Kind(
    "cron.example.com/v1",
    "CronJob",
    spec=CronJobSpec,
    status=CronJobStatus,
    columns={"Schedule": ".spec.schedule", "Suspend": ".spec.suspend", "Last schedule": ".status.lastScheduleTime"},
)
Job = Kind("batch/v1", "Job", selector=LABEL)

cronjobs = Controller("cronjobs", CronJob, owns=[Job], plannable=True)


@cronjobs.reconcile
def reconcile(cronjob: Manifest, ctx: Context[CronJobSpec, CronJobStatus]) -> None:
    spec, now, uid = ctx.spec, ctx.now(), cronjob["metadata"]["uid"]
    jobs = ctx.list(Job, {LABEL: uid})  # In the order of their names, and so of their times.
    for outcome, limit in ("Complete", spec.successful_jobs_history_limit), ("Failed", spec.failed_jobs_history_limit):
        for job in [job for job in reversed(jobs) if outcome_of(job) == outcome][limit:]:
            ctx.delete(job)
    active = [job for job in jobs if not outcome_of(job)]
    ctx.status.active = [job["metadata"]["name"] for job in active]
    if spec.suspend:
        return

    try:
        due = next(CronSim(spec.schedule, now + timedelta(seconds=1), reverse=True), None)
        upcoming = next(CronSim(spec.schedule, now), None)
    except CronSimError as error:
        raise Terminal(f"spec.schedule: {error}") from None
    if upcoming:
        ctx.requeue(upcoming - now)
    since = ctx.status.last_schedule_time or datetime.fromisoformat(cronjob["metadata"]["creationTimestamp"])
    if due is None or due <= since:
        return
    if spec.starting_deadline_seconds is not None and (now - due).total_seconds() > spec.starting_deadline_seconds:
        ctx.event("MissedSchedule", f"The Job of {due:%Y-%m-%d %H:%M} is too late to start.", warning=True)
        return

    # The name comes from the time, so a run that dies before it writes the status cannot start the Job twice.
    name = f"{ctx.name}-{int(due.timestamp()) // 60}"
    if not ctx.get(Job, name):
        if active and spec.concurrency_policy == "Forbid":
            return  # The end of that Job wakes this object.
        if spec.concurrency_policy == "Replace":
            for job in active:
                ctx.delete(job)
            ctx.status.active = []
        given = spec.job_template.metadata
        labels = {**((given and given.labels) or {}), LABEL: uid}
        metadata = {"name": name, "labels": labels, "annotations": given and given.annotations}
        ctx.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec.job_template.spec})
        ctx.status.active.append(name)
    ctx.status.last_schedule_time = due


def outcome_of(job: Manifest) -> str | None:
    ended = (one["type"] for one in job.get("status", {}).get("conditions", ()) if one["status"] == "True")
    return next((type for type in ended if type in ("Complete", "Failed")), None)
