"""Rows in a plan, in a release and in a rollout."""

import json

import pytest

from tests.plan.planning import actions, plan, sql_dump
from tests.rows.shops import new_name, opened
from tests.support.faults import join
from tests.support.rig import until


@pytest.fixture
def shops(rig):
    rig.env["OPERATOR_REVISION"] = "r1"
    with opened(rig) as made:
        yield made.start()


def test_a_plan_changes_nothing_and_says_what_the_operator_then_does(shops, rig):
    (deleted, one), (renamed, two), (edited, three), (paused, four), (lost, five), _ = shops.ready(6).items()
    shops.web.act("stores", paused, "pause")
    shops.stop()
    shops.delete(one, five)
    shops.do("RowRecord.objects.filter(row_pk=pk).delete()", pk=five)
    shops.save(two, slug=(new := new_name()))
    shops.save(three, text="two")
    shops.save(four, slug=new_name())
    shops.add(added := new_name())
    shops.add(None)

    before = sql_dump(rig)
    planned = plan(rig)
    assert sql_dump(rig) == before
    wanted = {added: "create", new: "create", edited: "update", deleted: "delete", renamed: "delete", lost: "delete"}
    assert actions(planned["changes"]) == sorted((action, "ConfigMap", name) for name, action in wanted.items())
    assert {one["name"] for one in planned["changes"] if one["held"]} == {renamed, lost}
    assert sorted(one["outcome"] for one in planned["failures"]) == ["terminal", "waiting"]
    assert [one["reason"] for one in planned["skipped"]] == ["it is paused"]

    shops.start()
    until(lambda: shops.settle() or shops.held() == {renamed: "key", lost: "unrecorded"}, "the holds")
    assert [*map(shops.child, (added, new, edited, deleted, paused))] == ["", "", "two", None, ""]

    without_sql = plan(rig, DATABASE_URL=f"sqlite:///{rig.directory / 'none.sqlite3'}")
    assert (without_sql["changes"], without_sql["skipped"][0]["reason"]) == (
        [],
        "it reads rows, and SQL is not available",
    )


def test_what_a_release_no_longer_applies_or_gives_another_key_is_held(shops, rig):
    rows = shops.ready(2)
    release = {"OPERATOR_REVISION": "r2", "CODE": "children.clear()"}
    join(rig, rig.worker(**release))
    shops.holds(dict.fromkeys(rows, "release"))

    # The old informer is still there, and has to give the source up.
    release = {"OPERATOR_REVISION": "r3", "KEY": "pk"}
    join(rig, rig.worker(**release), rig.informer(**release))
    for pk in rows.values():
        shops.has_child(str(pk), "")
    shops.holds(dict.fromkeys(rows, "key"))
    assert shops.cleanups() == []


def test_a_rollout_takes_the_rows_step_by_step(shops, rig):
    rows = shops.ready(4)
    staged = {"ROLLOUT": json.dumps({"steps": [1], "soak": 3600}), "CODE": "raise ValueError('bad')"}
    join(rig, rig.worker(OPERATOR_REVISION="r2", **staged))
    rollout = until(lambda: (found := shops.web.get("controllers/stores/rollout/"))["state"] == "halted" and found)
    [worse] = (one["name"] for one in rollout["worse"])
    assert (rollout["updated"], rollout["total"]) == (1, 4)

    for slug in rows.keys() - {worse}:
        shops.save(rows[slug], text="two")
        shops.has_child(slug, "two")
    assert {run["name"] for run in rig.notes() if run["revision"] == "r2"} == {worse}
    shops.web.call("POST", "controllers/stores/rollout/abort/", {})
    until(lambda: shops.condition(rows[worse])["status"] == "True", "the old revision to mend it")
