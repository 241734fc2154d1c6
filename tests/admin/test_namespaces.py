"""A controller's namespaces in a browser, on an operator of their own."""

import re

from playwright.sync_api import expect

from tests.admin.browser import Tab, logged_in
from tests.support import tenants
from tests.support.journal import config_map
from tests.support.rig import until
from tests.support.tenants import FINALIZER, Tenant
from tests.support.web import Web


def test_a_person_finds_the_noisy_tenant_switches_it_off_and_adds_another(rig, browser):
    tenants.start(rig)
    web = Web(rig)
    noisy, quiet, stranger = Tenant(rig), Tenant(rig), Tenant(rig, joined=False)
    primary = noisy.served()
    quiet.served()
    for number in range(20):
        rig.create(config_map(f"noise-{number}", namespace=noisy.name))
    until(lambda: web.get("controllers/plain/sources/ConfigMap/")["events_per_minute"] >= 20)

    viewer = Tab(browser, web, logged_in(web, "viewer").cookies)
    page = viewer.open("overview/plain/")
    expect(page.locator("[id='source-plain/ConfigMap']")).to_contain_text(re.compile(r"2\d 0 woke something"))
    page.get_by_role("link", name="2 watched").click()
    expect(page.locator("#facts").get_by_role("link").first).to_have_text(noisy.name)
    expect(page.locator("#rows tbody tr")).to_have_count(2)
    expect(page.get_by_role("button", name="Switch off")).to_have_count(0)

    tab = Tab(browser, web, logged_in(web, "operator").cookies, java_script_enabled=False)
    tab.page.goto(page.url)

    def press(form, button, reason="", ticked=None):
        if ticked:
            tab.page.get_by_label(f"Tick plain/{ticked.name}").check()
        tab.page.locator(form).get_by_label("Reason").fill(reason)
        tab.page.locator(form).get_by_role("button", name=button).click()
        return tab.page.locator("body")

    expect(press("#bulk", "Switch off", "<b>noise</b>", noisy)).to_contain_text(
        f"{noisy.name} is switched off for plain."
    )
    expect(tab.page.locator(f"#namespace-{noisy.name}")).to_contain_text("Switched off by operator (<b>noise</b>)")
    page = viewer.open("overview/")
    expect(page.locator("#attention")).to_contain_text(f"{noisy.name} namespace of plain")
    expect(page.locator("body")).not_to_contain_text("All is well")
    assert primary.finalizers() == [FINALIZER]

    tab.page.get_by_label("Namespace", exact=True).fill("No such")
    expect(press("#by-name", "Add")).to_contain_text("'No such' cannot name a namespace")
    tab.page.get_by_label("Namespace", exact=True).fill(stranger.name)
    expect(press("#by-name", "Add", "a trial")).to_contain_text(f"{stranger.name} is added to plain.")
    added = stranger.served()

    expect(press("#bulk", "Leave to the code", ticked=stranger)).to_contain_text("its finalizers are released")
    assert added.finalizers() == [FINALIZER], "Nothing is done before the question is answered."
    tab.page.locator("button[value=reset_namespace]").click()
    stranger.is_forgotten()
    assert not added.finalizers() and stranger.child_of(added)

    page = viewer.open("auditentry/?action=namespace_off")
    page.get_by_role("link", name=noisy.name).click()
    expect(page.locator("#rows tbody tr")).to_have_count(1)
    assert viewer.complaints == [] and all("400" in complaint for complaint in tab.complaints)
