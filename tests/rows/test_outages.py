"""Rows while the operator, Redis or the database is away, or the database is the wrong one."""

import pytest

from operator_app.store.rows import request_scan
from tests.rows.shops import new_name, opened
from tests.support.faults import join
from tests.support.journal import ConfigMap
from tests.support.rig import until


def uids(shops):
    return {one["metadata"]["name"]: one["metadata"]["uid"] for one in shops.rig.list(ConfigMap)}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_what_changed_while_the_operator_was_down_and_redis_was_lost_is_caught_up(rig, database):
    with opened(rig, database) as shops:
        (deleted, one), (renamed, two), (edited, three), (same, _) = shops.start().ready(4, text="old").items()
        version = rig.get(ConfigMap, same)["metadata"]["resourceVersion"]
        shops.stop()
        shops.delete(one)
        shops.save(two, slug=(new := new_name()))
        shops.save(three, text="new")
        rig.lose_redis_state()

        shops.start().has_child(deleted, None)
        [cleanup] = shops.cleanups()
        assert (cleanup["name"], cleanup["slug"], cleanup["status"]["text"]) == (deleted, deleted, "old")
        shops.has_child(edited, "new")
        shops.holds({renamed: "key"})
        shops.settle()
        assert (shops.child(new), rig.get(ConfigMap, same)["metadata"]["resourceVersion"]) == ("old", version)


def test_the_wrong_database_deletes_nothing_and_the_right_one_goes_on(rig):
    with opened(rig) as shops:
        slugs = [*shops.start().ready(3)]
        before, right = uids(shops), rig.env["DATABASE_URL"]
        shops.stop()
        shops.close()

        rig.env["DATABASE_URL"] = f"sqlite:///{rig.directory / 'wrong.sqlite3'}"
        shops.migrate()
        shops.add("staging")  # It has the pk of a real row.
        shops.start().reaches("staging", "ready")
        until(lambda: shops.settle() or shops.held() == dict.fromkeys(slugs, "unrecorded"), "the holds")
        assert (uids(shops).items() >= before.items(), shops.cleanups()) == (True, [])
        shops.stop()

        rig.env["DATABASE_URL"] = right
        shops.start()
        for slug in slugs:
            shops.reaches(slug, "ready")
        assert (uids(shops).items() >= before.items(), shops.cleanups()) == (True, [])


def test_a_held_deletion_outlives_redis_and_an_outage_of_postgresql_deletes_nothing(rig):
    with opened(rig, "postgresql") as shops:
        rows = shops.start().ready(11)
        [(kept, pk)] = shops.ready().items()
        shops.delete(*rows.values())
        shops.holds(dict.fromkeys(rows, "vanished"))
        before = uids(shops)

        shops.postgres.process.stop()
        request_scan(rig.store, "stores")
        until(lambda: shops.source().state == "failing", "the source to fail")
        rig.lose_redis_state()
        shops.postgres.restart()
        shops.close()
        for slug in rows:
            shops.reaches(slug, "waiting")
        shops.holds(dict.fromkeys(rows, "vanished"))
        assert (uids(shops), shops.cleanups()) == (before, [])

        shops.save(pk, text="after")
        shops.has_child(kept, "after")
        shops.approve()
        until(lambda: [*uids(shops)] == [kept], "the deletions")


def test_a_save_succeeds_with_no_redis_and_a_new_holder_runs_only_what_has_changed(rig):
    with opened(rig) as shops:
        (slug, pk), (same, _) = shops.start().ready(2).items()
        join(rig, rig.informer())
        shops.close()
        real, rig.env["REDIS_URL"] = rig.env["REDIS_URL"], f"unix://{rig.directory}/no-redis"
        shops.save(pk, text="unheard")
        rig.env["REDIS_URL"] = real
        assert shops.child(slug) == ""

        shops.informer.stop()
        shops.has_child(slug, "unheard")
        shops.settle()
        assert len(rig.notes(same)) == 1
