"""A webhook in a browser, on an operator of its own."""

import pytest
from playwright.sync_api import expect

from operator_app import ApiError
from tests.admin.browser import Tab, logged_in
from tests.support import webhooks
from tests.support.rig import until
from tests.support.web import Web

OPERATOR = """
Controller("widgets", Widget).reconcile(lambda widget, ctx: None)

@Admission("guard", Widget).validate
def check(widget, request):
    if widget["spec"]:
        raise ValueError("<b>broken</b>")
"""


def test_a_person_finds_a_failing_webhook_and_sets_it_to_warn_only(rig, browser):
    webhooks.address(rig)
    rig.start(OPERATOR)
    web = Web(rig)
    viewer = Tab(browser, web, logged_in(web, "viewer").cookies)
    page = viewer.open("overview/")
    expect(page.locator("#webhook-guard")).to_contain_text("No webhook server has it")
    expect(page.locator("#heading")).not_to_contain_text("All is well")
    webhooks.serve(rig)
    expect(page.locator("#heading")).to_contain_text("All is well", timeout=60_000)

    with pytest.raises(ApiError):
        rig.widget("first", size=1)
    page.get_by_role("navigation", name="Operator").get_by_role("link", name="Sources").click()
    expect(page.locator("#webhook-guard [data-label=Errors]")).to_have_text("1", timeout=60_000)
    page.locator("#webhook-guard").get_by_role("link").click()
    page.get_by_text("Traceback", exact=True).click()
    expect(page.locator("#failures pre")).to_contain_text('raise ValueError("<b>broken</b>")')
    expect(page.get_by_role("button", name="Warn only")).to_have_count(0)

    tab = Tab(browser, web, logged_in(web, "operator").cookies, java_script_enabled=False)
    tab.page.goto(page.url)
    tab.page.get_by_label("Reason").fill("<i>until</i> the fix")
    tab.page.get_by_role("button", name="Warn only").click()
    expect(tab.page.locator("#facts")).to_contain_text("<i>until</i> the fix")
    until(lambda: web.get("webhooks/guard/")["in_force"], "the mode")
    rig.widget("first", size=1)
    tab.page.locator("#decisions").get_by_role("link", name="audit list").click()
    tab.page.get_by_role("link", name="guard").first.click()
    assert (tab.page.url, viewer.complaints, tab.complaints) == (page.url, [], [])
