"""Each state of an object and its `why`, through REST and the commands, and what a person can do to one."""

import json
import re
from datetime import UTC, datetime

from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import until


def rounds(rig, name):
    return [note["round"] for note in rig.notes(name, "slow")]


def throttled(web, rig, name):
    """An object of `slow` whose second round has to wait a quarter of an hour."""
    rig.create(config_map(name, {"round": "1"}, labels={"slow": ""}))
    web.reaches("slow", name, "ready")
    rig.patch(ConfigMap, name, {"data": {"round": "2"}})
    return web.reaches("slow", name, "throttled")


def seconds_until(moment):
    return (datetime.fromisoformat(moment) - datetime.now(UTC)).total_seconds()


def test_a_ready_object_shows_what_woke_it_and_what_it_wrote(web, rig):
    rig.widget("plain", children=["made"], reads="settings", lists="tier=web", flag="beta")
    web.reaches("widgets", "plain", "ready")
    rig.patch(ConfigMap, "made", {"data": {"colour": "red"}}, manager="kubectl-edit")
    found = until(lambda: (one := web.reaches("widgets", "plain", "ready"))["history"][1:] and one)

    assert (found["namespace"], found["name"], found["why"]) == (rig.namespace, "plain", "Its last run succeeded.")
    assert seconds_until(found["next_run"]) > 3600
    repair, child = found["history"][0], f"{rig.namespace}/made"
    assert repair["causes"] == [{"what": "changed", "source": "ConfigMap", "key": child, "writer": "kubectl-edit"}]
    assert (repair["outcome"], repair["writes"]) == ("returned", [f"apply ConfigMap {child}"])
    assert repair["seconds"] > 0
    assert [(one["source"], one["key"]) for one in found["children"]] == [("ConfigMap", child)]
    assert {(one["source"], one["description"]) for one in found["reads"]} == {
        ("ConfigMap", f"{rig.namespace}/settings"),
        ("ConfigMap", f"all in {rig.namespace} where tier in web"),
        ("flags", "beta"),
    }


def test_the_history_is_bounded(web, rig):
    rig.widget("busy")
    web.reaches("widgets", "busy", "ready")
    for runs in range(1, 23):
        web.act("widgets", "busy", "reconcile")
        until(lambda runs=runs: len(rig.notes("busy")) > runs)

    assert len(web.object("widgets", "busy")["history"]) == 20


def test_waiting_and_stalled_give_the_authors_words(web, rig):
    rig.widget("patient", wait="the disk is not attached")
    rig.widget("hopeless", stall="the size is negative")

    assert web.reaches("widgets", "patient", "waiting")["why"] == "Waiting: the disk is not attached."
    stalled = web.reaches("widgets", "hopeless", "stalled")
    assert stalled["why"] == "Stalled until something changes: the size is negative."


def test_retrying_gives_the_error_and_the_next_try(web, rig):
    rig.widget("failing", fail="the disk is on fire")
    found = web.reaches("widgets", "failing", "retrying")

    assert re.fullmatch(r"Try \d+ failed, and the next is in .+: RuntimeError: the disk is on fire\.", found["why"])
    assert found["next_run"] and found["failures"] == found["history"][0]["attempt"]
    assert "in reconcile" in found["history"][0]["traceback"]
    rig.delete(Widget, "failing")
    until(lambda: not web.object("widgets", "failing"))


def test_blocked_names_the_source(web, rig):
    rig.widget("shut-out", {"labels": {"role": "stuck"}})
    found = web.reaches("stuck", "shut-out", "blocked")

    assert found["why"].startswith(f"Blocked by Missing.{rig.group}, which is absent")
    assert (found["next_run"], found["last_run"]) == (None, None)
    assert [one["name"] for one in web.get("controllers/stuck/objects/", state="blocked")["results"]] == ["shut-out"]
    assert web.get("controllers/stuck/objects/", state="queued")["results"] == []
    assert "cannot run yet. Blocked by" in web.act("stuck", "shut-out", "reconcile")["detail"]


def test_running_names_the_worker_and_queued_the_cause(web, rig):
    (worker,) = (one for one in web.get("status/")["processes"] if one["role"] == "worker")
    try:
        for slot in range(worker["slots"]):
            rig.widget(f"hog-{slot}", latch="hogs")
            until(lambda slot=slot: rig.notes(f"hog-{slot}"))
        rig.widget("next")

        assert web.object("widgets", "hog-0")["state"] == "running"
        assert web.object("widgets", "hog-0")["why"].endswith(f" on the worker {worker['id']}.")
        why = web.reaches("widgets", "next", "queued")["why"]
        assert re.fullmatch(rf"Queued for .+: Widget.test.example.com {rig.namespace}/next added by test\.", why)
        assert [one["busy"] for one in web.get("status/")["processes"]] == [None, worker["slots"]]
        assert web.metrics()("operator_queue_runnable", controller="widgets") >= 1
    finally:
        rig.open("hogs")
    web.reaches("widgets", "next", "ready")
    until(lambda: web.get("status/")["processes"][1]["busy"] == 0)


def test_throttled_gives_the_limit_and_the_wait(web, rig):
    found = throttled(web, rig, "eager")

    assert re.fullmatch(r"Held back for \d+ min by its rate limit of 1 at once, then 0.001 a second\.", found["why"])
    assert 800 < seconds_until(found["next_run"]) <= 1001
    assert found["bucket"]["level"] > 0.8
    assert found["fight"] is None


def test_reconcile_now_skips_the_bucket_once(web, rig):
    throttled(web, rig, "urgent")

    assert web.request("POST", web.object_path("slow", "urgent") + "reconcile/").status_code == 202
    run = web.reaches("slow", "urgent", "ready")["history"][0]
    assert rounds(rig, "urgent") == ["1", "2"]
    assert (run["causes"][-1]["what"], run["causes"][-1]["writer"]) == ("requested", "operator")
    rig.patch(ConfigMap, "urgent", {"data": {"round": "3"}})
    web.reaches("slow", "urgent", "throttled")


def test_a_rate_limit_override_frees_held_runs_and_null_restores_the_codes(web, rig):
    throttled(web, rig, "freed")

    changed = web.call("PATCH", "controllers/slow/", {"rate_limit": {"burst": 5, "per_second": 0.002}, "reason": "r"})
    assert changed["rate_limit"] == {"burst": 5, "per_second": 0.002}
    assert (changed["rate_limit_override"]["user"], changed["rate_limit_override"]["reason"]) == ("operator", "r")
    web.reaches("slow", "freed", "ready")
    assert rounds(rig, "freed") == ["1", "2"]

    restored = web.call("PATCH", "controllers/slow/", {"rate_limit": None})
    assert (restored["rate_limit"], restored["rate_limit_override"]) == ({"burst": 1, "per_second": 0.001}, None)
    rig.patch(ConfigMap, "freed", {"data": {"round": "3"}})
    web.reaches("slow", "freed", "throttled")


def test_a_dash_stands_for_no_namespace(web, rig):
    name = f"{rig.namespace}-seen"
    rig.create_namespace(name, **{"seen-by": rig.namespace})

    assert web.reaches("spaces", name, "ready", "-")["namespace"] == "-"
    assert [one["name"] for one in web.get("controllers/spaces/objects/", namespace="-")["results"]] == [name]
    assert web.get("controllers/spaces/sources/Namespace/cache/", search="-/")["results"] == [{"key": f"-/{name}"}]
    web.act("spaces", name, "pause", namespace="-")
    assert rig.manage("why", "spaces", f"-/{name}").stdout.startswith(f"-/{name} is paused. Paused by operator.")


def test_why_prints_the_story_and_no_control_character(web, rig):
    rig.create(config_map("told"))
    rig.widget("storied", reads="told", children=["sequel"], stall="bad \x1b[2Jsize")
    web.reaches("widgets", "storied", "stalled")

    text = rig.manage("why", "widgets", f"{rig.namespace}/storied").stdout
    assert text.startswith(rf"{rig.namespace}/storied is stalled. Stalled until something changes: bad \x1b[2Jsize.")
    assert "\x1b" not in text
    for words in ("apply ConfigMap", f"ConfigMap {rig.namespace}/told", "added by test", "Traceback"):
        assert words in text
    printed = json.loads(rig.manage("why", "widgets", f"{rig.namespace}/storied", "--json").stdout)
    assert printed | {"bucket": None} == web.object("widgets", "storied") | {"bucket": None}


def test_why_refuses_an_unknown_object_in_one_line(rig):
    answer = rig.manage("why", "widgets", f"{rig.namespace}/none")

    assert (answer.returncode, answer.stdout) == (1, "")
    assert answer.stderr.endswith("The cluster has no such Widget.\n") and answer.stderr.count("\n") == 1


def test_operatorstatus_puts_problems_first(web, rig):
    rig.widget("reported", stall="on purpose")
    web.reaches("widgets", "reported", "stalled")

    checked = rig.manage("operatorstatus", "--check")
    assert checked.returncode == 1
    assert re.match(
        r"Health: error\nPROBLEM: stuck: Blocked by Missing.*\nPROBLEM: widgets: .* stalled.*\n"
        r"\nCONTROLLER .*\nstuck +error .* Blocked by Missing",
        checked.stdout,
    )
    assert re.search(r"\nstuck +Missing\S+ +absent", checked.stdout)
    assert re.search(r"/reported +stalled +Stalled until something changes: on purpose", checked.stdout)
    assert "\n\nAPI budget: " in checked.stdout


def test_operatorstatus_answers_in_json_even_when_the_code_is_broken(web, rig):
    answer = rig.manage("operatorstatus", "--json", OPERATOR_MODULES="no_such_module")

    status = json.loads(answer.stdout)
    assert answer.returncode == 0
    assert status.keys() == web.get("status/").keys()
    assert "'no_such_module' was not found" in status["problems"][0]
    assert len(status["controllers"]) == 5
    assert sum(minute["runs"] for minute in status["activity"]) > 0
