"""Polled sources when processes die or Redis forgets."""

from tests.external.origin import NEVER, Origin
from tests.support.rig import until


def test_two_informers_poll_once_per_period_between_them(rig):
    origin = Origin(rig, "shared", "polling", every=0.5)
    informers = [rig.informer(), rig.informer()]
    until(lambda: all(map(rig.is_member, informers)))
    origin.polls(1)
    before = len(origin.fetches())
    origin.polls(6)
    fetches = origin.fetches()[before:]
    assert len({fetch["pid"] for fetch in fetches}) == 1
    assert fetches[-1]["time"] - fetches[0]["time"] > 0.5 * (len(fetches) - 2)


def test_g1_a_new_holder_fetches_before_anything_runs(rig):
    whole = Origin(rig, "whole", "polling", every=NEVER)
    whole.set({"k": "old"})
    informer, _ = rig.start()
    whole.reaches("synced")
    whole.set({"k": "dying"}, hold="never")
    whole.refresh()
    until(lambda: whole.fetches(values={"k": "dying"}))
    informer.kill()

    whole.set({"k": "new"}, hold="successor")
    rig.informer()
    until(lambda: whole.fetches(values={"k": "new"}))
    whole.reader("first", "k")
    rig.reaches("whole", "first", "queued")
    assert "whole" in rig.overview().controllers["whole"].blockers()
    rig.open("successor")
    whole.sees("first", {"k": "new"})
    assert whole.seen("first") == [{"k": "new"}]


def test_a_run_that_waits_for_a_dead_workers_fetch_makes_its_own(rig):
    each = Origin(rig, "each", "each", every=NEVER)
    each.set({"k": 1}, hold="never")
    _, worker = rig.start(concurrency=1)
    each.reader("dies", "k")
    until(each.fetches)
    rig.worker()
    each.reader("waits", "k")
    rig.reaches("each", "waits", "running")
    worker.kill()
    each.set({"k": 2})
    each.sees("waits", {"k": 2})


def test_g9_a_fetch_from_before_the_loss_of_redis_syncs_nothing_and_polling_resumes(rig):
    whole, each = Origin(rig, "whole", "polling", every=NEVER), Origin(rig, "each", "each", every=0.2)
    rig.start()
    whole.reader("of-whole", "k")
    each.reader("of-each", "k")
    whole.sees("of-whole", {"k": None})
    each.sees("of-each", {"k": None})
    whole.set({"k": "before"}, hold="before")
    whole.refresh()
    until(lambda: whole.fetches(values={"k": "before"}))

    whole.set({"k": "after"}, hold="after")
    rig.lose_redis_state()
    until(lambda: whole.fetches(values={"k": "after"}))
    rig.open("before")
    until(lambda: rig.notes("whole", "answer"))
    until(lambda: len(each.seen("of-each")) > 1, "runs to begin again")
    assert whole.shown().stored.scope("").state == "syncing"

    rig.open("after")
    whole.sees("of-whole", {"k": "after"})
    each.set({"k": 1})
    each.sees("of-each", {"k": 1})
    assert whole.seen("of-whole") == [{"k": None}, {"k": "after"}]
