"""Who may see and do what, bad input, and what no page may hold."""

import base64
import html
import json
import re
import secrets
import subprocess

import pytest

from operator_app.admin.actions import ACTIONS
from tests.admin.browser import address, logged_in
from tests.admin.console import crawl, post
from tests.support.journal import Secret, Widget
from tests.support.web import Web

PAGES = [
    "overview/",
    "overview/widgets/",
    "overview/widgets/namespaces/",
    "source/",
    "source/widgets/notices/",
    "source/widgets/ConfigMap/entry/?key={namespace}/plain",
    "object/",
    "object/widgets/{namespace}/plain/",
    "auditentry/",
]
# In an order that leaves everything as it was.
FORMS = {
    "switch_off": {"target": "widgets/notices"},
    "switch_on": {"target": "widgets/notices"},
    "hold_writes": {"target": "widgets/Secret"},
    "allow_writes": {"target": "widgets/Secret"},
    "exclude_namespace": {"target": "widgets", "namespace": "elsewhere"},
    "add_namespace": {"target": "widgets", "namespace": "elsewhere"},
    "namespace_off": {"target": "widgets/elsewhere"},
    "keep_namespace": {"target": "widgets/elsewhere"},
    "reset_namespace": {"target": "widgets/elsewhere"},
    "relist": {"target": "widgets/prices"},
    "pause": {"target": "widgets/{namespace}/plain"},
    "resume": {"target": "widgets/{namespace}/plain"},
    "reconcile": {"target": "widgets/{namespace}/plain"},
    "set_rate_limit": {"target": "widgets", "burst": "5", "per_second": "2"},
    "reset_rate_limit": {"target": "widgets"},
    "push": {"target": "notices", "key": "pushed", "value": "1"},
}
AUDITED_AS = {"exclude_namespace": "namespace_off", "keep_namespace": "add_namespace"}
# The console's operator holds no prune, has no rollout and releases no namespace, so these change nothing.
IDLE_FORMS = {
    "retry": {"target": "widgets"},
    "forget_namespace": {"target": "widgets/never-watched"},
    "approve": {"target": "widgets/0123456789abcdef"},
    "approve_all": {"target": "widgets", "up_to": "0"},
    "promote": {"target": "widgets", "revision": "next"},
    "abort": {"target": "widgets", "revision": "next"},
    **{name: {"target": "none"} for name in ("enforce_webhook", "warn_webhook", "webhook_off")},
}
ANOTHER_SITE = """
from config.settings import *

ROOT_URLCONF = "another_urls"
DATABASES["default"]["ATOMIC_REQUESTS"] = True
MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
LANGUAGE_CODE, USE_THOUSAND_SEPARATOR, USE_TZ = "de", True, False
"""
ANOTHER_URLS = """
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.urls import path
from operator_app.admin import register

site = admin.AdminSite(name="ops")
register(site)
urlpatterns = [
    path("ops/", site.urls),
    path("admin/", admin.site.urls),
    path("healthz", login_not_required(lambda request: HttpResponse())),
]
"""


def forms(console):
    for action, fields in (FORMS | IDLE_FORMS).items():
        yield {
            "action": action,
            **{name: text.format(namespace=console.rig.namespace) for name, text in fields.items()},
        }


def anonymous(console):
    session = console.web.browser()
    session.get(f"{console.web.url}/admin/login/", timeout=60)
    return session


def pushed(console):
    return console.web.get("controllers/widgets/sources/notices/cache/", search="pushed")["results"]


@pytest.mark.parametrize("path", PAGES)
def test_a_page_needs_the_view_permission_and_shows_a_viewer_no_action(console, path):
    path = path.format(namespace=console.rig.namespace)
    stranger = console.web.browser().get(address(console.web, path), timeout=60, allow_redirects=False)
    assert (stranger.status_code, stranger.headers["Location"].partition("?")[0]) == (302, "/admin/login/")
    assert console.get(path, "pusher").status_code == 403
    viewer, operator = console.get(path, "viewer"), console.get(path, "operator")
    assert (viewer.status_code, operator.status_code) == (200, 200)
    controls = r'<button name="action"|name="reason"|type="checkbox" name="target"'
    assert not re.search(controls, viewer.text)
    assert bool(re.search(controls, operator.text)) == (path != "overview/" and "entry" not in path)


def test_the_index_tells_a_user_without_the_permission_nothing(console):
    assert "widgets" in console.get("/admin/", "viewer").text
    assert not re.search("widgets|/admin/operator_app/", console.get("/admin/", "pusher").text)


def test_each_action_needs_its_permission_and_a_csrf_token(console):
    assert (FORMS | IDLE_FORMS).keys() == ACTIONS.keys()
    before, stranger = console.audit(limit=1000), anonymous(console)
    for form in forms(console):
        refused = post(stranger, address(console.web, "source/"), **form)
        assert refused.headers["Location"].startswith("/admin/login/")
        assert console.post("source/", "viewer", **form).status_code == 403
        assert console.post("source/", "operator" if form["action"] == "push" else "pusher", **form).status_code == 403
        assert console.post("source/", "admin", **form, csrfmiddlewaretoken="").status_code == 403
    assert (console.audit(limit=1000), pushed(console)) == (before, [])

    for form in forms(console):
        user = "pusher" if form["action"] == "push" else "operator"
        assert console.post("source/", user, **form, reason="allowed").status_code == 302
    assert console.audit(limit=1000)[len(before) :] == [
        ("operator", AUDITED_AS.get(name, name), "allowed") for name in FORMS if name != "push"
    ]
    assert pushed(console) == [{"key": "pushed"}]
    console.get("source/")  # Uses up the messages.


@pytest.mark.parametrize("text", ["[]", "{}", '""', "0", "false"])
def test_an_empty_json_value_can_be_pushed_and_null_removes_it(console, text):
    def push(value):
        response = console.post("source/", "admin", action="push", target="notices", key="empty", value=value)
        assert response.status_code == 302
        console.get("source/", "admin")  # Uses up the message.
        return console.web.request("GET", "controllers/widgets/sources/notices/cache/entry/?key=empty")

    assert push(text).json()["value"] == json.loads(text)
    assert push("null").status_code == 404


def test_a_mistake_in_a_form_shows_no_page_to_one_who_may_not_view(console):
    assert console.post("source/", "pusher", action="push", target="notices", value="{").status_code == 403


def test_a_refresh_leaves_a_message_for_the_page_that_it_is_meant_for(console):
    console.post("object/", action="resume", target=console.target("plain"))
    refresh = console.session("operator").get(address(console.web, "overview/"), headers={"X-Operator-Refresh": "1"})
    assert "was not paused" not in refresh.text
    assert "was not paused" in console.get("object/").text


@pytest.mark.parametrize(
    ("path", "form", "mistake"),
    [
        ("source/", {"action": "switch_off"}, "Tick at least one row"),
        ("source/", {"action": "explode", "target": "widgets/Secret"}, "Action: Use one of"),
        ("source/", {"action": "switch_off", "target": ["widgets/Secret", "widgets"]}, "controller/source"),
        ("source/", {"action": "switch_off", "target": "widgets/Secret", "reason": "x" * 1001}, "Reason: "),
        ("source/", {"action": "switch_off", "target": "widgets/Secret", "reason": "a\0b"}, "NUL"),
        ("overview/widgets/", {**FORMS["set_rate_limit"], "action": "set_rate_limit", "burst": "0"}, "Burst: "),
        ("overview/widgets/", {**FORMS["set_rate_limit"], "action": "set_rate_limit", "per_second": "nan"}, "Per sec"),
        ("source/widgets/notices/", {**FORMS["push"], "action": "push", "value": "hello"}, "not valid JSON"),
        ("source/widgets/notices/", {**FORMS["push"], "action": "push", "value": "NaN"}, "Value: "),
        ("source/widgets/notices/", {**FORMS["push"], "action": "push", "value": "[" * 33 + "]" * 33}, "depth limit"),
        ("source/widgets/notices/", {**FORMS["push"], "action": "push", "key": ""}, "Key: This field is required"),
    ],
)
def test_a_wrong_form_changes_nothing_names_the_field_and_keeps_the_reason(console, path, form, mistake):
    before, form = console.audit(limit=1), {"reason": "worth keeping", **form}
    response = console.post(path, "admin", **form)
    assert response.status_code == 400
    assert re.search(rf'<li class="error">[^<]*{mistake}', response.text)
    assert f'value="{form["reason"]}"' in response.text
    assert console.audit(limit=1) == before


@pytest.mark.parametrize(
    ("path", "status", "sentence"),
    [
        ("overview/widgts/", 404, "did you mean widgets?"),
        ("object/?controller=%00", 404, "There is no controller"),
        ("object/?state=sleepy", 400, "State: "),
        ("object/widgets/nowhere/nothing/", 404, "The operator watches only"),
        ("object/widgets/a%00/b/", 404, "cannot name an object"),
        ("source/widgets/Configmap/", 404, "did you mean ConfigMap?"),
        ("source/widgets/ConfigMap/entry/", 404, "holds nothing under"),
        ("auditentry/?cursor=x", 400, "Cursor: "),
        ("auditentry/?action=explode", 400, "Action: "),
        ("auditentry/?q=%00", 400, "NUL"),
        ("auditentry/?p=last", 400, "whole number"),
        pytest.param(f"auditentry/?q={'~+' * 500}", 200, "No entry matches", id="the longest search"),
        ("object/?utm_source=chat&cursor=~", 200, "No object matches"),
    ],
)
def test_a_wrong_address_is_explained_inside_the_admin(console, path, status, sentence):
    response = console.get(path)
    assert response.status_code == status
    assert sentence in html.unescape(response.text)
    assert 'class="breadcrumbs"' in response.text


def test_no_page_holds_a_value_of_a_secret(console):
    """G10"""
    rig, marker = console.rig, secrets.token_hex(12)
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"token": marker}}
    rig.create(secret | {"metadata": {"name": "hush-created"}})
    kubectl = [rig.sandbox.kubectl, f"--kubeconfig={rig.sandbox.kubeconfig}", f"--cache-dir={rig.directory}/kubectl"]
    applied = json.dumps(secret | {"metadata": {"name": "hush-applied", "namespace": rig.namespace}})
    subprocess.run([*kubectl, "apply", "--validate=false", "-f", "-"], input=applied, text=True, check=True)
    assert marker in json.dumps(rig.get(Secret, "hush-applied")["metadata"]["annotations"])
    rig.reaches("secrets", "hush-applied", "ready")
    console.widget("hush-reader", "stalled", secret="hush-applied")
    rig.reaches("secrets", "hush-reader-copy", "ready")

    pages = {}
    for start in ("overview/", "object/?search=hush", "source/widgets/Secret/?search=hush"):
        pages |= crawl(console.session("admin"), address(console.web, start), lambda url: "/hush-" in url)
    rig.delete(Widget, "hush-reader")
    assert sum("/entry/" in url and "token:" in text for url, text in pages.items()) == 6  # 3 Secrets, 2 controllers.
    assert "cannot log in with" in pages[address(console.web, console.path("hush-reader"))]
    encoded = base64.b64encode(marker.encode()).decode()
    assert [url for url, text in pages.items() if marker in text or encoded in text] == []


def test_it_works_in_another_admin_site_with_other_settings(console):
    (console.rig.directory / "another_site.py").write_text(ANOTHER_SITE)
    (console.rig.directory / "another_urls.py").write_text(ANOTHER_URLS)
    web = Web(console.rig, like=console.web, DJANGO_SETTINGS_MODULE="another_site")
    session, root = logged_in(web, "operator"), f"{web.url}/ops/operator_app/"
    form = {"action": "set_rate_limit", "target": "secrets", "burst": "2000", "per_second": "0.5"}
    assert post(session, f"{root}overview/secrets/", **form).headers["Location"].startswith("/ops/")

    pages = crawl(session, root, lambda url: re.search(r"operator_app/(\w+/(secrets/)?|.*/plain/?)$", url))
    assert len(pages) >= 8
    assert [url for url, text in pages.items() if 'href="/admin/' in text] == []
    assert re.findall(r'type="number".* value="(.*?)"', pages[f"{root}overview/secrets/"]) == ["2000", "0.5"]
    assert not re.search(r"<rect [^>]*,", pages[f"{root}overview/"])
    post(session, f"{root}overview/secrets/", action="reset_rate_limit", target="secrets")
    web.process.kill()
