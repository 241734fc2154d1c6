"""The CronJob kind, in two versions. v1 is stored, and v2 has a field for each part of the schedule."""

from datetime import datetime
from typing import Annotated, Literal

from kubernetes.client import V1JobTemplateSpec
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from operator_app import Kind, Manifest, Rule, Version

PARTS = ("minute", "hour", "dayOfMonth", "month", "dayOfWeek")
Part = Annotated[str, Field(pattern="^[^ ]+$", max_length=19, examples=["*", "1", "*/5"])]


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Settings(Model):
    job_template: V1JobTemplateSpec
    starting_deadline_seconds: int | None = Field(None, ge=0, description="A Job that is later than this is skipped.")
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    suspend: bool = False
    successful_jobs_history_limit: int = Field(3, ge=0)
    failed_jobs_history_limit: int = Field(1, ge=0)


class CronJobSpec(Settings):
    schedule: Annotated[
        str,
        Field(max_length=100, description="A cron expression, in UTC.", examples=["*/5 * * * *", "0 3 1 1 *"]),
        Rule("self.matches('^[^ ]{1,19}( [^ ]{1,19}){4}$')", "a schedule has five fields, one space apart"),
    ]


class Schedule(Model):
    minute: Part = "*"
    hour: Part = "*"
    day_of_month: Part = "*"
    month: Part = "*"
    day_of_week: Part = "*"


class CronJobSpecV2(Settings):
    schedule: Schedule


class CronJobStatus(Model):
    active: list[str] = []
    last_schedule_time: datetime | None = None


def from_v2(obj: Manifest) -> Manifest:
    if (parts := obj.get("spec", {}).get("schedule")) is not None:
        obj["spec"]["schedule"] = " ".join(parts.get(name, "*") for name in PARTS)
    return obj


def to_v2(obj: Manifest) -> Manifest:
    if (text := obj.get("spec", {}).get("schedule")) is not None:
        obj["spec"]["schedule"] = dict(zip(PARTS, text.split(), strict=False))
    return obj


CronJob = Kind(
    "cron.example.com/v1",
    "CronJob",
    spec=CronJobSpec,
    status=CronJobStatus,
    columns={"Schedule": ".spec.schedule", "Suspend": ".spec.suspend", "Last schedule": ".status.lastScheduleTime"},
    versions=[Version("v2", CronJobSpecV2, to_main=from_v2, from_main=to_v2)],
)
