from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from examples.cronjob.operators import CronJob
from operator_app import ApiError
from operator_app.kube.manifests import load_manifests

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


def test_a_bad_schedule_is_refused_or_stalls(cluster):
    with pytest.raises(ApiError, match="a schedule has five fields"):
        daily(cluster, schedule="hourly")
    cluster.apply(SAMPLE | {"spec": SAMPLE["spec"] | {"schedule": "61 * * * *"}})
    cluster.settle(allow_errors=True)
    assert cluster.condition(CronJob, "report")["message"] == "spec.schedule: Bad minute"
