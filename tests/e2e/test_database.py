"""PostgreSQL goes down, and reconciling goes on under the last known decisions."""

import signal

import pytest

from operator_app.sandbox import PostgresServer
from tests.support.faults import BYSTANDER, MIRROR, decide, decisions_held, edit, epoch, join, mirrors, serves
from tests.support.rig import until


@pytest.fixture
def postgres(rig):
    with PostgresServer(rig.directory / "postgres") as server:
        rig.env["DATABASE_URL"] = server.url
        rig.define(MIRROR + BYSTANDER)
        migrated = rig.manage("migrate")
        assert migrated.returncode == 0, migrated.stderr
        yield server


def test_with_sql_down_decisions_hold_processes_restart_and_only_a_loss_of_redis_too_stops_the_work(rig, postgres):
    decide(rig)
    processes = rig.start()
    serves(rig)

    postgres.process.signal(signal.SIGQUIT)
    until(lambda: any("database" in one.problem for one in rig.overview().processes.values()))
    edit(rig, "paused", value="ignored")
    serves(rig)
    for process in processes:
        process.restart()
    join(rig, *processes)
    serves(rig)

    before = epoch(rig)
    rig.widget("after-both", value=1, latch="later")
    until(lambda: rig.notes("after-both"))
    rig.lose_redis_state()
    until(lambda: epoch(rig) not in (None, before))
    join(rig, *processes)
    assert not rig.overview().is_restored
    rig.open("later")
    postgres.restart()
    mirrors(rig, "after-both", value=1)
    assert decisions_held(rig)
