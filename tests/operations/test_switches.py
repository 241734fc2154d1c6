"""G8: switching a source off and pausing an object are safe. And G9, for what people decided or pushed."""

import secrets
from contextlib import contextmanager

from operator_app import LeakyBucket
from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import until

PRIMARY = "Widget.test.example.com"
PAUSED = "operator-app.io/paused"


@contextmanager
def off(web, source, *controllers):
    try:
        for controller in controllers or ["widgets"]:
            web.switch(controller, source, False, "for a test")
        yield
    finally:
        for controller in controllers or ["widgets"]:
            web.switch(controller, source, True)


def catch_up(web):
    """Returns once the operator has dealt with all earlier changes to Widgets."""
    name = f"sentinel-{secrets.token_hex(3)}"
    web.rig.widget(name, {"labels": {"role": "stuck"}})
    web.reaches("stuck", name, "blocked")
    until(lambda: not any(web.get("controllers/widgets/")["counts"][state] for state in ("queued", "running")))


def settled(web, name, metadata=None, **spec):
    """Make a Widget, and return how often it has run once it is at rest."""
    web.rig.widget(name, metadata, **spec)
    web.rig.becomes_ready(name)
    catch_up(web)
    return len(web.rig.notes(name))


def paint(rig, name, colour):
    rig.patch(ConfigMap, name, {"data": {"colour": colour}})


def is_of_all(request, resource="configmaps"):
    return request.resource == resource and not request.name and not request.query.get("labelSelector")


def watches(rig, resource="configmaps"):
    return [request for request in rig.proxy.open_watches() if is_of_all(request, resource)]


def last(rig, name, field, what="run"):
    notes = rig.notes(name, what)
    return notes[-1][field] if notes else None


def test_off_stops_waking_that_controller_and_on_wakes_it(web, rig):
    rig.create(config_map("paint", {"colour": "green"}))
    rig.widget("mirror", {"labels": {"role": "mirror"}}, mirrors="paint")
    runs = settled(web, "reader", reads="paint", children=["fence"])

    with off(web, "ConfigMap"):
        source = web.get("controllers/widgets/sources/ConfigMap/")
        assert (source["enabled"], source["synced"], source["state"]) == (False, False, "disabled")
        assert (source["switched"]["user"], source["switched"]["reason"]) == ("operator", "for a test")
        controller = web.get("controllers/widgets/")
        assert (controller["ready"], controller["health"]) == (True, "warning")
        paint(rig, "fence", "red")
        paint(rig, "paint", "red")
        until(lambda: last(rig, "mirror", "read", "mirror") == {"colour": "red"}, "the other controller to wake")
        catch_up(web)
        assert len(rig.notes("reader")) == runs
        assert len(watches(rig)) == 1

    until(lambda: last(rig, "reader", "read") == {"colour": "red"})
    until(lambda: rig.get(ConfigMap, "fence")["data"] == {"colour": "green"}, "the repair")


def test_with_the_watch_closed_reads_go_to_the_origin(web, rig):
    rig.create(config_map("origin", {"colour": "green"}))
    settled(web, "direct", reads="origin", lists="fresh=yes")

    with off(web, "ConfigMap", "widgets", "mirrors"):
        until(lambda: not watches(rig), "the watch to close")
        paint(rig, "origin", "blue")
        rig.create(config_map("newcomer", labels={"fresh": "yes"}))
        rig.patch(Widget, "direct", {"spec": {"round": 2}})
        rig.becomes_ready("direct")

        assert [(one["read"], one["listed"]) for one in rig.notes("direct") if one["round"]] == [
            ({"colour": "blue"}, 1)
        ]


def test_nothing_of_a_kind_that_is_off_is_pruned(web, rig):
    settled(web, "parent", children=["kept", "dropped"])

    with off(web, "ConfigMap"):
        rig.patch(Widget, "parent", {"spec": {"children": ["kept", "added"]}})
        rig.becomes_ready("parent")
        assert rig.get(ConfigMap, "dropped") and rig.get(ConfigMap, "added")

    until(lambda: rig.get(ConfigMap, "dropped") is None, "the prune")
    assert rig.get(ConfigMap, "kept") and rig.get(ConfigMap, "added")


def test_on_syncs_first_and_then_wakes(web, rig):
    rig.create(config_map("late", {"colour": "green"}))
    runs = settled(web, "punctual", reads="late")
    with off(web, "ConfigMap", "widgets", "mirrors"):
        until(lambda: not watches(rig), "the watch to close")
        paint(rig, "late", "blue")
        slow_sync = rig.proxy.hold(is_of_all)

    with slow_sync:
        until(lambda: slow_sync.hits)
        assert web.reaches("widgets", "punctual", "blocked")["why"].startswith("Blocked by ConfigMap")
        assert web.get("controllers/widgets/")["blocked_by"] == ["ConfigMap"]
        assert len(rig.notes("punctual")) == runs

    web.reaches("widgets", "punctual", "ready")
    assert [one["read"] for one in rig.notes("punctual")[runs:]] == [{"colour": "blue"}]


def test_the_primary_source_off_stops_the_controller_and_leaves_finalizers_alone(web, rig):
    settled(web, "leaving")
    settled(web, "staying", children=["stayer"])

    with off(web, PRIMARY):
        until(lambda: not watches(rig, "widgets"), "the watch to close")
        controller, since = web.get("controllers/widgets/"), len(rig.notes(what=None))
        assert (controller["ready"], controller["blocked_by"]) == (False, [PRIMARY])
        assert "was switched off by operator (for a test)" in web.object("widgets", "staying")["why"]
        assert web.request("POST", web.object_path("widgets", "staying") + "reconcile/").status_code == 409
        rig.delete(Widget, "leaving")
        rig.widget("arriving")
        paint(rig, "stayer", "red")
        rig.widget("witness", {"labels": {"role": "mirror"}}, mirrors="stayer")
        until(lambda: last(rig, "witness", "read", "mirror") == {"colour": "red"})
        assert {one["what"] for one in rig.notes(what=None)[since:]} == {"mirror"}
        assert rig.get(Widget, "leaving")["metadata"]["finalizers"] == ["operator-app.io/widgets"]

    rig.becomes_ready("arriving")
    until(lambda: rig.get(Widget, "leaving") is None)
    assert rig.notes("leaving", "cleanup")
    until(lambda: rig.get(ConfigMap, "stayer")["data"] == {"colour": "green"})


def test_a_pause_holds_changes_and_the_finalizer_until_it_is_lifted(web, rig):
    runs = settled(web, "resting")

    web.act("widgets", "resting", "pause", "migrating")
    rig.patch(Widget, "resting", {"spec": {"round": 2}})
    catch_up(web)
    found = web.object("widgets", "resting")
    assert (found["state"], found["why"], found["next_run"]) == ("paused", "Paused by operator (migrating).", None)
    assert web.get("controllers/widgets/")["health"] == "warning"
    assert [one["name"] for one in web.get("controllers/widgets/pauses/")["results"]] == ["resting"]
    assert web.request("POST", web.object_path("widgets", "resting") + "reconcile/").status_code == 409
    assert len(rig.notes("resting")) == runs
    web.act("widgets", "resting", "resume")
    assert rig.becomes_ready("resting")["spec"]["round"] == 2

    web.act("widgets", "resting", "pause")
    rig.delete(Widget, "resting")
    catch_up(web)
    assert rig.get(Widget, "resting") and not rig.notes("resting", "cleanup")
    web.act("widgets", "resting", "resume")
    until(lambda: rig.get(Widget, "resting") is None)
    assert web.get("controllers/widgets/pauses/")["results"] == []


def test_the_annotation_pauses_too(web, rig):
    runs = settled(web, "annotated")

    rig.patch(Widget, "annotated", {"metadata": {"annotations": {PAUSED: "true"}}, "spec": {"round": 2}})
    assert web.reaches("widgets", "annotated", "paused")["why"] == f"Paused by the annotation {PAUSED}."
    refusal = web.request("POST", web.object_path("widgets", "annotated") + "resume/")
    assert (refusal.status_code, "remove that with kubectl" in refusal.text) == (409, True)
    rig.delete(Widget, "annotated")
    catch_up(web)
    assert len(rig.notes("annotated")) == runs and not rig.notes("annotated", "cleanup")

    rig.patch(Widget, "annotated", {"metadata": {"annotations": {PAUSED: None}}})
    until(lambda: rig.get(Widget, "annotated") is None)
    assert rig.notes("annotated", "cleanup")


def test_a_mistyped_name_is_not_paused(web):
    assert web.request("POST", web.object_path("widgets", "mistyped") + "pause/").status_code == 404


def test_a_push_wakes_its_reader_and_null_removes_the_key(web, rig):
    settled(web, "flagged", flag="beta")
    runs = settled(web, "unflagged", flag="other")

    for value in ({"share": 0.1, "empty": [], "big": 2**70, "text": "ü\0\ud800"}, False, None):
        web.push("flags", "beta", value)
        until(lambda value=value: last(rig, "flagged", "flag") == value)
    assert web.get("controllers/widgets/sources/flags/cache/", search="beta")["results"] == []
    assert len(rig.notes("unflagged")) == runs


def test_an_inbound_source_that_is_off_stores_values_and_wakes_nobody(web, rig):
    runs = settled(web, "deaf", flag="quiet")

    with off(web, "flags"):
        web.push("flags", "quiet", 1)
        catch_up(web)
        assert len(rig.notes("deaf")) == runs
        web.act("widgets", "deaf", "reconcile")
        until(lambda: last(rig, "deaf", "flag") == 1)
        web.push("flags", "quiet", 2)

    until(lambda: last(rig, "deaf", "flag") == 2)


def test_decisions_and_pushes_outlive_every_process_and_redis(web, rig):
    settled(web, "sleeper")
    settled(web, "survivor", flag="kept", children=["unpruned"])
    settled(web, "bereft", flag="removed")
    for key, value in (("kept", "yes"), ("removed", "yes"), ("removed", None)):
        web.push("flags", key, value)
    web.act("widgets", "sleeper", "pause")
    web.call("PATCH", "controllers/slow/", {"rate_limit": {"burst": 7, "per_second": 7}})

    def restart():
        for process in rig.processes:
            process.stop()
        for process in rig.processes:
            process.start()
        web.wait_until_serving()

    with off(web, "ConfigMap", "widgets", "mirrors"):
        rig.patch(Widget, "survivor", {"spec": {"children": []}})
        rig.becomes_ready("survivor")
        catch_up(web)
        for number, disaster in enumerate((restart, rig.lose_redis_state)):
            until(lambda: not watches(rig), "the watch to close")
            notes, requests = len(rig.notes()), len(rig.proxy.requests)
            disaster()
            for name in ("sleeper", "survivor", "bereft"):
                rig.patch(Widget, name, {"spec": {"round": number}})
            rig.becomes_ready("survivor")
            rig.becomes_ready("bereft")
            catch_up(web)

            flags = {(one["name"], one["flag"]) for one in rig.notes()[notes:]}
            assert {pair for pair in flags if pair[0] in ("sleeper", "survivor", "bereft")} == {
                ("survivor", "yes"),
                ("bereft", None),
            }
            assert rig.get(ConfigMap, "unpruned")
            assert not any(one.is_watch and is_of_all(one) for one in rig.proxy.requests[requests:])
            assert web.get("controllers/widgets/sources/ConfigMap/")["state"] == "disabled"
            assert rig.overview().controllers["slow"].rate_limit == LeakyBucket(7, 7)
