"""`RowsMixin`, in the admin of `tests.rows.shop`."""

import pytest
from playwright.sync_api import expect

from tests.admin.browser import Tab, logged_in
from tests.rows.shops import new_name, opened
from tests.support.rig import until
from tests.support.web import Web

LIST = "/admin/shop/store/"


@pytest.fixture(scope="module")
def shops(module_rig):
    with opened(module_rig, controllers="stores stalls") as made:
        made.start().web.wait_until_working("stores")
        code = """
            from django.contrib.auth.models import Permission, User
            editing = Permission.objects.get(codename="change_store", content_type__app_label="shop")
            editing.user_set.set(User.objects.filter(username__in=["nobody", "viewer"]))
        """
        made.do(code)
        yield made


@pytest.fixture
def tab(browser, shops):
    made = Tab(browser, shops.web, logged_in(shops.web, "admin").cookies)
    yield made
    made.context.close()
    assert made.complaints == []


def listed(page):
    rows = page.locator("#result_list tbody tr").all()
    return {row.locator(".field-text").inner_text(): row.locator(".field-operator_state").inner_text() for row in rows}


def test_the_list_has_a_state_column_and_filter(shops, tab):
    shops.ready(text="fine")
    shops.add(slug := new_name(), text="broken", code="raise Terminal('no stock')")
    shops.add(new_name(), text="closed", is_open=False)
    shops.reaches(slug, "stalled")
    page = tab.open(LIST)
    assert listed(page).items() >= {"fine": "ready", "broken": "stalled", "closed": "unwatched"}.items()

    page.locator("#changelist-filter").get_by_role("link", name="stalled").click()
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    assert listed(page) == {"broken": "stalled"}
    assert tab.open(f"{LIST}?operator_state=nonsense").url.endswith("?e=1")


def test_the_page_says_why_and_shows_the_children_and_the_runs(shops, tab):
    [(slug, pk)] = shops.ready(text="one").items()
    page = tab.open(f"{LIST}{pk}/change/")
    expect(page.locator("#why")).to_contain_text("Its last run succeeded.")
    expect(page.locator("#children")).to_contain_text(f"ConfigMap {shops.rig.namespace}/{slug}")
    expect(page.locator("#timeline")).to_contain_text(f"apply ConfigMap {shops.rig.namespace}/{slug}")
    expect(page.locator("[name=state]")).to_have_count(0)

    page.locator("[name=code]").fill("raise Terminal('<img src=x onerror=alert(1)>')")
    tab.press("Save and continue editing")
    shops.reaches(slug, "stalled")
    page.reload()
    expect(page.locator("#why")).to_contain_text("Stalled until something changes: <img src=x onerror=alert(1)>")
    assert shops.status(pk)["text"] == "one"


def test_the_page_pauses_resumes_and_reconciles(shops, tab):
    name = shops.do("Stall.objects.create(id='a/b_c d', code='children.clear()').pk")
    until(lambda: shops.rig.notes(name), "its run")
    page = tab.open("/admin/shop/stall/a_2Fb_5Fc d/change/")
    assert "runs now" in tab.press("Reconcile now")
    until(lambda: len(shops.rig.notes(name)) == 2, "another run")

    assert "is paused" in tab.press("Pause", reason="stocktaking")
    expect(page.locator("#why")).to_contain_text("Paused by admin (stocktaking).")
    assert shops.web.get("audit/", action="pause")["results"][0]["reason"] == "stocktaking"
    assert "is resumed" in tab.press("Resume")


def test_a_row_that_is_not_watched_says_why(shops, tab):
    [left] = shops.ready().values()
    shops.save(left, is_open=False)
    far = shops.add(new_name(), place="far-away")
    shops.settle()
    expect(tab.open(f"{LIST}{left}/change/").locator("#why")).to_contain_text("It has left the queryset of stores.")
    expect(tab.open(f"{LIST}{far}/change/").locator("#why")).to_contain_text("see OPERATOR_NAMESPACES")
    expect(tab.open(f"{LIST}add/").locator("#why")).to_have_count(0)


def test_the_operators_permissions_apply(shops):
    [(slug, pk)] = shops.ready().items()
    url, target = f"{shops.web.url}{LIST}{pk}/", f"stores/{shops.rig.namespace}/{slug}"
    sessions = {user: logged_in(shops.web, user) for user in ("nobody", "viewer", "operator")}
    assert 'id="timeline"' not in sessions["nobody"].get(f"{url}change/").text
    page = sessions["viewer"].get(f"{url}change/").text
    assert ('id="timeline"' in page, 'value="pause"' in page) == (True, False)

    for session in sessions.values():  # The operator may not see the model.
        form = {"action": "pause", "target": target, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
        assert session.post(f"{url}operator/", data=form, allow_redirects=False).status_code == 403
    assert shops.web.object("stores", slug)["paused"] is None


def test_the_list_warns_while_its_states_cannot_be_trusted(shops, tab):
    shops.ready(text="fine")
    shops.web.switch("stores", "shop.Store", False)
    expect(tab.open(LIST).locator(".messagelist")).to_contain_text("stores cannot run now")
    shops.web.switch("stores", "shop.Store", True)


def test_rows_can_be_edited_with_no_redis(shops, browser):
    [(slug, pk)] = shops.ready(text="offline").items()
    web = Web(shops.rig, like=shops.web, REDIS_URL=f"unix://{shops.rig.directory}/no-redis")
    tab = Tab(browser, web, logged_in(web, "admin").cookies)
    assert listed(tab.open(LIST))["offline"] == "unknown"
    page = tab.open(f"{LIST}{pk}/change/")
    expect(page.locator("#why")).to_contain_text("is unreachable")
    page.locator("[name=text]").fill("edited")
    assert "was changed successfully" in tab.press("Save")
    shops.settle()
    assert shops.child(slug) == "edited"
    tab.context.close()
