import os
import re
import runpy
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import pytest

from operator_app.conf import Settings, read_settings
from operator_app.core.errors import ConfigurationError
from operator_app.project import base_settings
from tests.support.rig import ROOT
from tests.support.shipping import environment


@pytest.fixture
def variables(monkeypatch):
    def use(**given):
        monkeypatch.setattr(os, "environ", environment(**given))

    return use


@pytest.fixture
def project(variables, tmp_path):
    def load(**given):
        variables(**given)
        return base_settings(tmp_path / "state", modules=["ours"], prefix="ours")

    return load


@pytest.mark.parametrize("typed", ["a,b", " b , a ,", "a b", "a,,b,a\r\n", '"a, b"', "\ufeffa,b", ["b", " a"]])
def test_a_list_reads_the_same_however_it_is_typed(typed):
    assert read_settings({"NAMESPACES": typed}, {}).namespaces == ("a", "b")


def test_an_empty_variable_means_the_default():
    blank = {"REDIS_URL": " ", "OPERATOR_API_QPS": "", "OPERATOR_NAMESPACES": ",", "KUBECONFIG": '""'}
    assert read_settings({}, blank) == read_settings({}, {})


def test_the_project_setting_wins_over_the_environment():
    assert read_settings({"API_QPS": 5}, {"OPERATOR_API_QPS": "7"}).api_qps == 5


def test_a_misspelt_key_is_answered_with_the_right_one():
    with pytest.raises(ConfigurationError, match="unknown key 'NAMESPACE'; use NAMESPACES"):
        read_settings({"NAMESPACE": "a"}, {})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPERATOR_API_QPS", "fast"),
        ("OPERATOR_API_QPS", "-1"),
        ("OPERATOR_API_QPS", "nan"),
        ("OPERATOR_NAMESPACES", "Team_A"),
        ("OPERATOR_MODULES", "my_operator.py"),
        ("OPERATOR_PREFIX", "a*"),
        ("OPERATOR_PROBE_ADDRESS", "localhost"),
        ("OPERATOR_LOG_FORMAT", "xml"),
        ("OPERATOR_PRODUCTION", "maybe"),
        ("LOG_LEVEL", "loud"),
        ("ALLOWED_HOSTS", "a.example.com;b.example.com"),
        ("REDIS_URL", ":hunter2@127.0.0.1:6379"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:port/0"),
        ("REDIS_URL", "redis://:hunter2#x@127.0.0.1:6379/0"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:6379/zero"),
        ("DATABASE_URL", "user:hunter2@127.0.0.1/db"),
        ("DATABASE_URL", "postgres://user:hunter2@127.0.0.1:port/db"),
        ("DATABASE_URL", "postgres://user:hunter2#x@127.0.0.1/db"),
        ("DATABASE_URL", "postgres://user:hunter2@127.0.0.1"),
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/db"),
        ("DATABASE_URL", "sqlite://db.sqlite3"),
        ("DATABASE_URL", "sqlite:////no/such/directory/db.sqlite3"),
    ],
)
def test_a_malformed_variable_gets_one_sentence_that_names_it_and_no_password(project, name, value):
    with pytest.raises(SystemExit) as refused:
        project(**{name: value})
    sentence = str(refused.value)
    assert sentence.startswith(name)
    assert "\n" not in sentence
    assert "hunter2" not in sentence


def test_hosts_may_be_typed_as_urls_and_always_include_loopback(project):
    hosts = project(ALLOWED_HOSTS=" https://Ops.example.com/ ,*.example.org, b:8000,fd00::1,")["ALLOWED_HOSTS"]
    assert hosts == ["ops.example.com", ".example.org", "b", "[fd00::1]", "localhost", "127.0.0.1", "[::1]"]


def test_the_environment_wins_over_a_projects_modules_and_prefix(project):
    assert project(OPERATOR_MODULES=" , ")["OPERATOR"] == {"MODULES": ["ours"], "PREFIX": "ours"}
    assert project(OPERATOR_MODULES="theirs", OPERATOR_PREFIX="theirs")["OPERATOR"] == {}


def test_processes_that_start_together_share_one_private_key_and_projects_do_not(variables, tmp_path):
    variables()
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: base_settings(tmp_path / "one")["SECRET_KEY"], range(8)))
    assert len(keys) == 1
    assert base_settings(tmp_path / "two")["SECRET_KEY"] not in keys
    assert stat.S_IMODE((tmp_path / "one" / "secret_key").stat().st_mode) == 0o600


@pytest.mark.parametrize("given", [{"OPERATOR_PRODUCTION": " True"}, {"DATABASE_URL": "postgres://127.0.0.1/db"}])
def test_production_and_a_database_server_need_a_secret_key(project, given):
    with pytest.raises(SystemExit, match="SECRET_KEY is not set"):
        project(SECRET_KEY=" ", **given)


def test_a_configured_process_writes_no_state(project, tmp_path):
    settings = project(SECRET_KEY="given", DATABASE_URL=" postgresql://u:p%40ss@127.0.0.1/db?connect_timeout=9\r")
    database = settings["DATABASES"]["default"]
    assert (database["PASSWORD"], database["OPTIONS"]["connect_timeout"]) == ("p@ss", 9)
    assert not (tmp_path / "state").exists()


EXAMPLES = {"cronjob", "database", "fruit", "replicator", "stores", "tenants", "webpage"}


@pytest.mark.parametrize(
    ("given", "examples", "has_tenants_app"),
    [
        ({}, EXAMPLES, True),
        ({"MYSQL_URL": "mysql://127.0.0.1"}, {*EXAMPLES, "mysql_schema"}, True),
        ({"OPERATOR_MODULES": "mine"}, set(), False),
        ({"OPERATOR_MODULES": "mine, examples.tenants.operators"}, set(), True),
    ],
)
def test_the_examples_load_only_when_no_modules_are_named(variables, tmp_path, given, examples, has_tenants_app):
    variables(SECRET_KEY="given", DATABASE_URL=f"sqlite:///{tmp_path}/db", **given)
    settings = runpy.run_path(str(ROOT / "config" / "settings.py"))
    assert {module.split(".")[1] for module in settings["OPERATOR"].get("MODULES", ())} == examples
    assert ("examples.tenants" in settings["INSTALLED_APPS"]) == has_tenants_app


def test_the_manual_lists_every_setting():
    listed = re.findall(r"^\| `(?:OPERATOR_)?([A-Z_]+)` \|", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE)
    assert {field.name.upper() for field in fields(Settings)} <= set(listed)
