"""The three types of external source as REST and the admin show them, and with their switch off (G8)."""

from types import SimpleNamespace

import pytest

from tests.external.origin import EVERYWHERE, Origin
from tests.support.rig import until
from tests.support.web import Web


@pytest.fixture(scope="module")
def origins(module_rig):
    made = SimpleNamespace(
        whole=Origin(module_rig, "whole", "polling", every=0.2),
        each=Origin(module_rig, "each", "each", every=0.2),
        pushed=Origin(module_rig, "pushed", "inbound"),
        clock=Origin(module_rig, "clock", "polling", every=0.2),
    )
    module_rig.start()
    return made


@pytest.fixture(scope="module")
def web(module_rig, origins):
    return Web(module_rig)


@pytest.fixture(scope="module")
def admin_page(web):
    with web.browser() as browser:
        web.log_in(browser, "operator")
        yield lambda origin: browser.get(f"{web.url}/admin/operator_app/source/{origin.name}/{origin.name}/").text


@pytest.fixture(params=["whole", "each"])
def polled(request, origins):
    return getattr(origins, request.param)


def shows(web, origin, state):
    path = f"controllers/{origin.name}/sources/{origin.name}/"
    return until(lambda: (source := web.get(path))["state"] == state and source, f"{origin.name} to be {state}")


def switch(web, origin, enabled):
    web.switch(origin.name, origin.name, enabled)


def polling_stops(origin, clock):
    def is_quiet():
        before = len(origin.fetches(role="informer"))
        clock.polls(4)
        return len(origin.fetches(role="informer")) == before

    until(is_quiet, f"polling of {origin.name} to stop")


def test_all_three_types_show_their_state_and_keys(web, admin_page, origins):
    origins.whole.set({"shown": 1, "too": 2})
    origins.each.set({"shown": 1, "unread": 2})
    origins.each.reader("shown", "shown")
    origins.each.sees("shown", {"shown": 1})
    origins.whole.polls(2)
    web.push("pushed", "shown", 1)
    shown = [shows(web, origin, "synced") for origin in (origins.whole, origins.each, origins.pushed)]
    assert [(source["type"], source["objects"]) for source in shown] == [("polling", 2), ("each", 1), ("inbound", 1)]
    for origin in (origins.whole, origins.each, origins.pushed):
        assert ">shown<" in admin_page(origin)


def test_a_failing_source_shows_why(web, admin_page, polled):
    name = f"failing-{polled.name}"
    polled.reader(name, name)
    polled.sees(name, {name: None})
    polled.set({}, fails_in=EVERYWHERE)
    assert "ConnectionError: the origin is down" in shows(web, polled, "failing")["error"]
    assert "ConnectionError: the origin is down" in admin_page(polled)
    polled.set({})
    shows(web, polled, "synced")


def test_g8_off_it_is_not_polled_wakes_nobody_and_reads_go_to_the_origin(web, origins, polled):
    name = f"off-{polled.name}"
    polled.set({name: 1})
    polled.reader(name, name)
    polled.sees(name, {name: 1})

    switch(web, polled, False)
    shows(web, polled, "disabled")
    runs = len(polled.seen(name))
    polled.set({name: 2})
    polling_stops(polled, origins.clock)
    assert len(polled.seen(name)) == runs
    polled.reader(f"new-{name}", name)  # A first run would take whatever a cache held.
    polled.sees(f"new-{name}", {name: 2})

    polled.set({}, fails_in=EVERYWHERE)
    polled.poke(name)
    assert "the origin is down" in polled.rig.reaches(polled.name, name, "retrying")["message"]
    assert len(polled.seen(name)) == runs

    polled.set({name: 3})
    switch(web, polled, True)
    polled.sees(f"new-{name}", {name: 3})
    polled.set({name: 4})
    polled.sees(f"new-{name}", {name: 4})
    assert polled.seen(f"new-{name}") == [{name: 2}, {name: 3}, {name: 4}]


def test_g8_switching_on_syncs_before_anything_runs(web, origins):
    whole, rig = origins.whole, origins.whole.rig
    whole.set({"k": "old"})
    whole.reader("resumes", "k")
    whole.sees("resumes", {"k": "old"})
    switch(web, whole, False)
    polling_stops(whole, origins.clock)
    runs = len(rig.record("whole", "resumes")["history"])

    whole.set({"k": "new"}, hold="sync")
    switch(web, whole, True)
    until(lambda: whole.fetches(values={"k": "new"}, role="informer"))
    origins.clock.polls(3)
    assert web.get("controllers/whole/")["blocked_by"] == ["whole"]
    assert len(rig.record("whole", "resumes")["history"]) == runs
    rig.open("sync")
    whole.sees("resumes", {"k": "new"})


def test_g8_switching_a_failing_source_off_opens_the_gate(web, origins):
    whole = origins.whole
    whole.set({"k": "direct"}, fails_in=["informer"])
    shows(web, whole, "failing")
    whole.reader("unblocked", "k")
    until(lambda: web.object("whole", "unblocked").get("state") == "blocked")
    switch(web, whole, False)
    whole.sees("unblocked", {"k": "direct"})
    whole.set({})
    switch(web, whole, True)


def test_g8_an_inbound_source_that_is_off_stores_values_and_wakes_nobody(web, origins):
    pushed = origins.pushed
    pushed.reader("listener", "quiet")
    pushed.sees("listener", {"quiet": None})
    web.push("pushed", "quiet", 1)
    pushed.sees("listener", {"quiet": 1})

    switch(web, pushed, False)
    web.push("pushed", "quiet", 2)
    pushed.reader("later", "quiet")
    pushed.sees("later", {"quiet": 2})
    assert pushed.seen("listener") == [{"quiet": None}, {"quiet": 1}]

    switch(web, pushed, True)
    pushed.sees("listener", {"quiet": 2})


def test_g9_pushed_values_and_switches_outlive_redis(web, origins):
    pushed = origins.pushed
    for key, value in (("kept", {"a": [1]}), ("removed", 1), ("removed", None)):
        web.push("pushed", key, value)
    pushed.reader("survivor", "kept", "removed")
    pushed.sees("survivor", {"kept": {"a": [1]}, "removed": None})
    switch(web, origins.whole, False)

    pushed.rig.lose_redis_state()
    until(lambda: len(pushed.seen("survivor")) > 1, "a run on the rebuilt state")
    assert pushed.seen("survivor")[:2] == [{"kept": {"a": [1]}, "removed": None}] * 2
    assert "whole" in pushed.rig.overview().controllers["whole"].off
