"""Starts a Job on a schedule. It shows typed models, `ctx.now()`, admission and a second version."""

from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

from examples.cronjob.schema import CronJob, CronJobSpec, CronJobStatus
from operator_app import Admission, AdmissionRequest, Context, Controller, Deny, Kind, Manifest, Terminal

LABEL = "cron.example.com/of"
MAX_NAME_LENGTH = 52  # A Job's name adds 11 characters, and has to fit in a label.

Job = Kind("batch/v1", "Job", selector=LABEL)

cronjobs = Controller("cronjobs", CronJob, owns=[Job], plannable=True)
guard = Admission("cronjobs", CronJob)


@guard.mutate
def set_defaults(cronjob: Manifest, request: AdmissionRequest) -> None:
    if pod := cronjob["spec"]["jobTemplate"].get("spec", {}).get("template", {}).get("spec"):
        pod.setdefault("restartPolicy", "OnFailure")  # Kubernetes' own default is one that a Job may not have.


@guard.validate
def check(cronjob: Manifest, request: AdmissionRequest) -> None:
    if len(cronjob["metadata"]["name"]) > MAX_NAME_LENGTH:
        raise Deny(f"it may have up to {MAX_NAME_LENGTH} characters", field="metadata.name")
    try:
        CronSim(cronjob["spec"]["schedule"], datetime.now())
    except CronSimError as error:
        raise Deny(f"this is not a cron expression: {error}", field="spec.schedule") from None
    if cronjob["spec"]["schedule"].startswith("* "):
        request.warn("spec.schedule starts a Job every minute.")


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
