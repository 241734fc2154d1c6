"""docker-compose.yml, as Compose itself reads it."""

import json
import os

import pytest

from operator_app.sandbox import find
from tests.support.shipping import call, environment, refusal

GIVEN = {"SECRET_KEY": "key", "POSTGRES_PASSWORD": "p@ss/word", "KUBECONFIG": "/somewhere/kubeconfig"}


def config():
    return find("docker-compose"), f"--env-file={os.devnull}", "config", "--format=json"


def test_five_services_have_health_checks_and_ours_wait_for_the_migration():
    services = json.loads(call(*config(), env=environment(**GIVEN)).stdout)["services"]
    assert {name for name, one in services.items() if "healthcheck" in one} == services.keys() - {"migrate"}
    assert services.keys() == {"web", "informer", "worker", "redis", "postgres", "migrate"}
    for name in ("web", "informer", "worker"):
        assert services[name]["read_only"]
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        mounted = [volume["source"] for volume in services[name].get("volumes", ())]
        assert mounted == ([] if name == "web" else [GIVEN["KUBECONFIG"]])
    assert [port["host_ip"] for one in services.values() for port in one.get("ports", ())] == ["127.0.0.1"]


@pytest.mark.parametrize("name", GIVEN)
def test_nothing_secret_has_a_default(name):
    assert f"required variable {name} is missing" in refusal(*config(), env=environment(**GIVEN | {name: ""}))
