"""One open overview, while the operator comes up piece by piece and then loses Redis and its web server."""

from playwright.sync_api import expect

from operator_app.sandbox import RedisServer
from tests.admin.browser import Tab, logged_in
from tests.support.web import Web

OPERATOR = """
widgets = Controller("widgets", Widget, owns=[ConfigMap])

@widgets.reconcile
def reconcile(widget, ctx):
    pass
"""


def test_each_missing_part_is_a_banner_and_decisions_are_still_taken(rig, browser, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        rig.env["REDIS_URL"] = redis.url
        rig.define(OPERATOR)
        rig.widget("one")
        web = Web(rig)
        tab = Tab(browser, web, logged_in(web, "operator").cookies)
        one = f"object/widgets/{rig.namespace}/one/"
        others = ("/admin/", "source/", "source/widgets/ConfigMap/", "object/", "overview/widgets/", "auditentry/")
        banners = tab.page.locator("#banners [role=alert]")
        for path in (*others, "overview/"):
            tab.open(path)
            expect(banners).to_contain_text(["No informer is running", "No worker is running"])

        page, row = tab.page, tab.page.locator("#controller-widgets")
        expect(row).to_contain_text("closed by")
        rig.informer()
        expect(row).to_contain_text("1 queued")
        expect(banners).to_have_count(1)
        expect(banners).to_contain_text("No worker is running")
        expect(row.locator("[data-label='Oldest queued']")).not_to_have_text("none")
        expect(row).not_to_contain_text("healthy")
        rig.worker()
        expect(page.locator("#heading")).to_contain_text("All is well")
        expect(banners).to_have_count(0)

    expect(banners).to_contain_text(["No Redis"])
    expect(row).not_to_contain_text("healthy")
    for path in (*others, f"source/widgets/ConfigMap/entry/?key={rig.namespace}/one", one):
        tab.open(path)
        expect(banners).to_contain_text(["No Redis"])
    assert tab.press("Pause", "before Redis is back") == f"{rig.namespace}/one is paused."
    tab.open("source/widgets/ConfigMap/")
    assert "Redis" in tab.press("Relist now")
    assert tab.press("Switch off") == "ConfigMap is switched off for widgets."
    assert [entry["action"] for entry in web.get("audit/")["results"]] == ["switch_off", "pause"]
    assert tab.complaints == []

    web.process.kill()
    expect(page.locator("#op-stale")).to_contain_text("out of date: the web server does not answer")
