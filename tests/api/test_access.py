"""Who may use which route, the login throttle, and what the routes make of bad input."""

import json
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from operator_app.urls import urlpatterns
from tests.support.rig import clean_environment
from tests.support.web import USERS

READERS, CHANGERS, PUSHERS = {"viewer", "operator", "admin"}, {"operator", "admin"}, {"pusher", "admin"}
SOURCE = "controllers/<controller>/sources/<source>/"
OBJECT = "controllers/<controller>/objects/<namespace>/<name>/"
NAMESPACE = "controllers/<controller>/namespaces/<namespace>/"
READS = [
    "/metrics",
    "schema/",
    "docs/",
    "status/",
    "audit/",
    "controllers/",
    "controllers/<controller>/",
    "controllers/<controller>/sources/",
    "controllers/<controller>/objects/",
    "controllers/<controller>/pauses/",
    "controllers/<controller>/held-prunes/",
    "controllers/<controller>/rollout/",
    "controllers/<controller>/namespaces/",
    "webhooks/",
    "webhooks/<webhook>/",
    NAMESPACE,
    SOURCE,
    f"{SOURCE}cache/",
    f"{SOURCE}cache/entry/?key=apple",
    OBJECT,
]
ROUTES = [
    *(("GET", route, None, READERS) for route in READS),
    ("PATCH", "controllers/<controller>/", {"rate_limit": None}, CHANGERS),
    ("PATCH", SOURCE, {"enabled": True}, CHANGERS),
    ("PATCH", "webhooks/<webhook>/", {"mode": "enforce"}, CHANGERS),
    ("PATCH", NAMESPACE, {"enabled": None}, CHANGERS),
    ("POST", f"{NAMESPACE}forget/", None, CHANGERS),
    ("POST", "controllers/<controller>/retry/", None, CHANGERS),
    ("POST", f"{SOURCE}relist/", None, CHANGERS),
    *(("POST", f"{OBJECT}{action}/", None, CHANGERS) for action in ("reconcile", "pause", "resume")),
    ("POST", "controllers/<controller>/held-prunes/approve/", None, CHANGERS),
    *(("POST", f"controllers/<controller>/rollout/{action}/", None, CHANGERS) for action in ("promote", "abort")),
    ("POST", "inbound/<name>/", {"key": "k", "value": 1}, PUSHERS),
]


@pytest.fixture(scope="module", autouse=True)
def names(web):
    """What stands for each part of a route. The Widget is named like the inbound source."""
    web.rig.widget("flags")
    web.reaches("widgets", "flags", "ready")
    return {
        "controller": "widgets",
        "source": "prices",
        "namespace": web.rig.namespace,
        "name": "flags",
        "webhook": "none",
    }


@pytest.fixture(autouse=True)
def no_recent_failures(rig):
    yield
    execute(rig, "UPDATE operator_app_loginfailure SET at = datetime(at, '-61 seconds')")


def execute(rig, statement):
    with closing(sqlite3.connect(rig.directory / "db.sqlite3", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


def nested(depth):
    return "[" * depth + "]" * depth


def test_the_table_has_every_route_but_the_probes():
    served = {
        (method.upper(), f"/{one.pattern}".removeprefix("/api/v1/"))
        for one in urlpatterns
        for method in ("get", "post", "put", "patch", "delete")
        if method in getattr(one.callback, "actions", ()) or hasattr(getattr(one.callback, "cls", None), method)
    }
    assert served == {(method, route.partition("?")[0]) for method, route, _, _ in ROUTES}
    assert {one.name for one in urlpatterns if not hasattr(one.callback, "cls")} == {"healthz", "readyz"}


@pytest.mark.parametrize(("method", "route", "body", "allowed"), ROUTES, ids=[" ".join(one[:2]) for one in ROUTES])
def test_each_route_serves_only_those_with_its_permission(web, rig, names, method, route, body, allowed):
    path = re.sub(r"<(\w+)>", lambda match: names[match[1]], route)
    decided = "SELECT version, (SELECT count(*) FROM operator_app_auditentry) FROM operator_app_installation"
    before = execute(rig, decided)

    assert web.request(method, path, body, user=None).status_code == 401
    for user in set(USERS) - allowed:
        refusal = web.request(method, path, body, user=user)
        assert (refusal.status_code, "needs the permission operator_app." in refusal.text) == (403, True), user
    assert execute(rig, decided) == before
    # No rollout is under way, and no namespace is leaving.
    accepted = (409,) if route.endswith(("promote/", "abort/", "forget/")) else (200, 202)
    accepted = (404,) if "<webhook>" in route else accepted  # It has none.
    for user in allowed:
        assert web.request(method, path, body, user=user).status_code in accepted, user


def test_the_groups_are_whole_after_migrating_app_by_app(rig, tmp_path):
    script = """
from django.contrib.auth.models import Group
from django.core.management import call_command
for apps in (["operator_app"], ["operator_app", "zero"], ["auth"], []):
    call_command("migrate", *apps, verbosity=0)
print([group.permissions.count() for group in Group.objects.order_by("name")])
call_command("makemigrations", "operator_app", check_changes=True, dry_run=True, verbosity=0)
"""
    result = rig.manage("shell", "-v0", "-c", script, DATABASE_URL=f"sqlite:///{tmp_path}/new.sqlite3")

    assert (result.returncode, result.stdout) == (0, "[9, 1, 1]\n"), result.stderr


@pytest.mark.parametrize("probe", ["/healthz", "/readyz"])
def test_the_probes_need_no_login(web, probe):
    assert web.request("GET", probe, user=None).text == "ok\n"


def test_a_token_may_be_sent_as_prometheus_does(web):
    assert web.request("GET", "/metrics", headers={"Authorization": f"Bearer {web.tokens['viewer']}"}).ok


def test_a_session_reads_and_needs_the_csrf_token_to_change(web):
    url = f"{web.url}/api/v1/controllers/widgets/"
    with web.browser() as browser:
        web.log_in(browser, "operator")

        assert browser.get(url).status_code == 200
        assert browser.patch(url, json={"rate_limit": None}).status_code == 403
        assert browser.patch(url, json={"rate_limit": None}, headers={"X-CSRFToken": browser.cookies["csrftoken"]}).ok
        assets = re.findall(
            r'<(?:link|script) .*?(?:src|href)="((?!data:).*?)"', browser.get(f"{web.url}/api/v1/docs/").text
        )
        assert len(assets) == 4
        assert all(asset.startswith("/static/") and browser.get(web.url + asset).ok for asset in assets)


def test_failed_logins_are_throttled_but_do_not_lock_out_a_known_browser(web):
    def log_in_afresh(user, password=None):
        with web.browser() as browser:
            return web.log_in(browser, user, password)

    with web.browser() as known, ThreadPoolExecutor(4) as pool:
        assert web.log_in(known, "viewer").status_code == 302
        del known.cookies["sessionid"]

        together = [one.status_code for one in pool.map(log_in_afresh, ["viewer"] * 8, ["wrong"] * 8)]
        after = [log_in_afresh("Viewer ", "wrong").status_code for _ in range(6)]
        assert (together + after).count(200) == 5
        refusal = log_in_afresh("viewer")
        assert refusal.status_code == 429 and 0 < int(refusal.headers["Retry-After"]) <= 60
        assert web.log_in(known, "viewer").status_code == 302
        assert log_in_afresh("operator").status_code == 302

    execute(web.rig, "UPDATE operator_app_loginfailure SET at = datetime(at, '-61 seconds')")
    assert log_in_afresh("viewer").status_code == 302


def test_bad_tokens_are_throttled_and_good_ones_still_pass(web):
    answers = [web.request("GET", "status/", headers={"Authorization": "Token wrong"}).status_code for _ in range(21)]

    assert answers == [401] * 20 + [429]
    assert web.request("GET", "status/").ok


@pytest.mark.parametrize(
    ("source", "body", "status", "words"),
    [
        ("flag", '{"key": "k", "value": 1}', 404, "did you mean flags?"),
        ("prices", '{"key": "k", "value": 1}', 404, "no inbound source named 'prices'"),
        ("flags", '{"key": "k", "value": ', 400, "not valid JSON"),
        ("flags", b'{"key": "\xff", "value": 1}', 400, "not valid JSON"),
        ("flags", '{"key": "k", "value": NaN}', 400, "of 'k' in the source 'flags' is not JSON"),
        ("flags", '{"key": "k"}', 400, "value: This field is required"),
        ("flags", '{"key": 1, "value": 1}', 400, "key: "),
        ("flags", json.dumps({"key": "k" * 256, "value": 1}), 400, "at most 255 characters"),
        ("flags", json.dumps({"key": "k", "value": "x" * 256 * 1024}), 413, "size limit is 262144 bytes"),
        ("flags", f'{{"key": "k", "value": {nested(33)}}}', 400, "depth limit of 32"),
        ("flags", f'{{"key": "k", "value": {nested(100_000)}}}', 400, "depth limit of 32"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_push_is_refused_with_its_cause_and_loses_nothing(web, source, body, status, words):
    web.push("flags", "k", "kept")
    headers = {"Content-Type": "application/json"}
    response = web.request("POST", f"inbound/{source}/", data=body, headers=headers, user="pusher")

    assert response.status_code == status
    assert words in response.json()["detail"]
    assert web.get("controllers/widgets/sources/flags/cache/entry/", key="k")["value"] == "kept"


@pytest.mark.parametrize("value", [json.loads(nested(32)), "x" * 262_000], ids=["deepest", "largest"])
def test_a_push_at_the_limits_is_stored(web, value):
    web.push("flags", "limit", value)

    assert web.get("controllers/widgets/sources/flags/cache/entry/", key="limit")["value"] == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_may_have_a_byte_order_mark_and_a_lone_surrogate(web, encoding):
    body = f'{{"key": "encoded", "value": "{encoding} ü \\ud83d"}}'.encode(encoding)
    web.call("POST", "inbound/flags/", data=body, headers={"Content-Type": "application/json"}, user="pusher")

    assert web.get("controllers/widgets/sources/flags/cache/entry/", key="encoded")["value"] == f"{encoding} ü \ud83d"


def test_the_schema_keeps_the_names_and_argument_order_that_generated_clients_use(web):
    schema = web.get("schema/")
    operations = {one["operationId"]: one for methods in schema["paths"].values() for one in methods.values()}
    reads = (
        "Status Controllers Controller Sources Source Cache CacheEntry Objects Object Pauses Audit Heldprunes Rollout"
    )
    changes = "patchController patchSource postRelist postReconcile postPause postResume postInbound"
    changes += " postApprove postPromote postAbort postRetry patchNamespace postForget patchWebhook"
    reads += " Namespaces Namespace Webhooks Webhook"

    assert set(operations) == {*(f"get{name}" for name in reads.split()), *changes.split()}
    assert [one["name"] for one in operations["getObject"]["parameters"]] == ["controller", "namespace", "name"]
    assert {"Source", "Page_Source_", "Switch", "Reasoned"} <= schema["components"]["schemas"].keys()


def test_a_body_that_cannot_be_read_is_not_taken_for_an_empty_one(web):
    path = web.object_path("widgets", "flags") + "pause/"

    assert web.request("POST", path, data={"reason": "a form"}).status_code == 415
    assert web.request("POST", path, data=iter([b'{"reason": "chunked"}'])).status_code == 411


def test_generated_requests_meet_no_server_error_and_answers_match_the_schema(web, names, tmp_path):
    # Without real names, nearly every request would end at a 404.
    (tmp_path / "schemathesis.toml").write_text(
        "[parameters]\n" + "".join(f'"path.{part}" = "{name}"\n' for part, name in names.items())
    )
    (tmp_path / "schema.json").write_text(json.dumps(web.get("schema/")))
    checks = "not_a_server_error,response_schema_conformance"
    options = f"--url={web.url} --checks={checks} --phases=fuzzing --max-examples=12 --seed=1 --no-color"
    login = f"--header=Authorization: Token {web.tokens['admin']}"
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", "schema.json", *options.split(), login],
        cwd=tmp_path,
        env=clean_environment() | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert f"Tested: {len(ROUTES) - 3}" in result.stdout  # All but the metrics, the schema and its page.
