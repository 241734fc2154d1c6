from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from examples.cronjob.schema import CronJob
from operator_app import ApiError, Kind
from operator_app.kube.manifests import load_manifests
from operator_app.testing import check_round_trip

pytestmark = pytest.mark.operator("examples.cronjob.operators", rbac="--read-only CronJob")

[SAMPLE] = load_manifests(Path(__file__).parents[2] / "examples/cronjob/sample.yaml")
DAY = timedelta(days=1)


def daily(cluster, **spec):
    """It is first due in an hour, so no test meets a minute that turns by itself."""
    first = datetime.now(UTC) + timedelta(hours=1)
    cluster.apply(SAMPLE | {"spec": SAMPLE["spec"] | {"schedule": f"{first.minute} {first.hour} * * *", **spec}})
    cluster.settle()
    return first.replace(second=0, microsecond=0)


def jobs(cluster):
    return [job["metadata"]["name"] for job in cluster.list("Job")]


def test_a_job_starts_when_it_is_due_and_only_once(cluster):
    first = daily(cluster)
    cluster.advance(timedelta(minutes=55))
    assert jobs(cluster) == []

    cluster.advance(timedelta(minutes=6))
    [job] = cluster.list("Job")
    assert job["spec"]["template"]["spec"]["containers"][0]["command"] == ["date"]
    status = cluster.get(CronJob, "report")["status"]
    assert (status["active"], datetime.fromisoformat(status["lastScheduleTime"])) == (jobs(cluster), first)

    cluster.finish_job(job["metadata"]["name"])
    cluster.advance(timedelta(hours=12))
    assert cluster.get(CronJob, "report")["status"]["active"] == []
    assert [write for write in cluster.settle().writes if write.startswith("create")] == [
        f"create Job.batch {job['metadata']['name']}"
    ]


def test_only_the_newest_finished_jobs_stay(cluster):
    daily(cluster, successfulJobsHistoryLimit=1, failedJobsHistoryLimit=1)
    made = []
    for end in (cluster.finish_job, cluster.fail_job, cluster.finish_job, cluster.fail_job):
        cluster.advance(DAY)
        made.append(jobs(cluster)[-1])
        end(made[-1])
    cluster.settle()
    assert jobs(cluster) == made[2:]


@pytest.mark.parametrize(("policy", "old", "new"), [("Allow", 1, 1), ("Forbid", 1, 0), ("Replace", 0, 1)])
def test_the_policy_decides_about_a_job_that_still_runs(cluster, policy, old, new):
    daily(cluster, concurrencyPolicy=policy)
    cluster.advance(DAY)
    [first] = jobs(cluster)
    cluster.advance(DAY)
    assert (jobs(cluster).count(first), len({*jobs(cluster)} - {first})) == (old, new)


@pytest.mark.parametrize("spec", [{"suspend": True}, {"startingDeadlineSeconds": 60}])
def test_no_job_starts_while_suspended_or_too_late(cluster, spec):
    daily(cluster, **spec)
    cluster.advance(DAY)
    cluster.settle()
    assert jobs(cluster) == []


@pytest.mark.parametrize(
    ("schedule", "refusal"),
    [("99 banana", "a schedule has five fields"), ("61 * * * *", "spec.schedule: this is not a cron expression")],
)
def test_a_bad_schedule_is_not_stored(cluster, schedule, refusal):
    with pytest.raises(ApiError, match=refusal):
        daily(cluster, schedule=schedule)


def test_v2_is_defaulted_guarded_and_reconciled_as_v1(cluster):
    template = {"spec": {"template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}}}
    v2 = SAMPLE | {"apiVersion": "cron.example.com/v2"}
    for hour in ("3", "4"):
        cluster.apply(v2 | {"spec": {"schedule": {"minute": "0", "hour": hour}, "jobTemplate": template}})
        assert cluster.get(CronJob, "report")["spec"]["schedule"] == f"0 {hour} * * *"
    with pytest.raises(ApiError, match="Bad hour"):
        cluster.apply(v2 | {"spec": {"schedule": {"hour": "25"}, "jobTemplate": template}})
    cluster.advance(DAY)
    assert cluster.list("Job")[0]["spec"]["template"]["spec"]["restartPolicy"] == "OnFailure"
    assert cluster.get(Kind(v2["apiVersion"], "CronJob"), "report")["status"]["active"] == jobs(cluster)


def test_its_conversions_lose_nothing():
    check_round_trip(CronJob, examples=30)
