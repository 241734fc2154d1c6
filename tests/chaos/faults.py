"""The faults. Each one does its harm, and returns once its cause is gone."""

import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

import redis

from operator_app import ApiError
from operator_app.store.membership import LEASES
from operator_app.store.runs import LEASE
from tests.support.rig import until

# By the part that each fault takes hold of. Faults on different parts may overlap.
FAULTS = {}


class Fault(NamedTuple):
    part: str
    inject: Callable
    sentinel: bool | None  # Whether it needs a Redis with Sentinels or one without. None: either.


def fault(part, sentinel=None):
    def register(function):
        FAULTS[function.__name__] = Fault(part, function, sentinel)
        return function

    return register


def everything(request):
    return True


def freeze(process, seconds):
    process.signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.signal(signal.SIGCONT)


@fault("informers")
def kill_informer(stage, roll):
    informer = roll.choice(stage.informers)
    informer.kill()
    time.sleep(roll.uniform(0, 3))
    stage.start(informer)


@fault("informers")
def terminate_informer(stage, roll):
    informer = roll.choice(stage.informers)
    informer.stop()
    stage.start(informer)


@fault("informers")
def freeze_informer(stage, roll):
    freeze(roll.choice(stage.informers), LEASES["informer"] + roll.uniform(0.5, 2))


@fault("informers")
def kill_all_informers(stage, roll):
    for informer in stage.informers:
        informer.kill()
    expired = time.time() + LEASES["informer"] + 0.5
    clock = stage.world.tick()
    stage.world.floors.append((max(expired, time.time()), clock))
    time.sleep(max(0, expired - time.time()) + 1.5)
    for informer in stage.informers:
        stage.start(informer)


@fault("workers")
def kill_worker(stage, roll):
    worker = stage.busy_worker(roll)
    worker.kill()
    worker.start()


@fault("workers")
def terminate_worker(stage, roll):
    stage.busy_worker(roll).restart(timeout=20)


@fault("workers")
def freeze_worker(stage, roll):
    freeze(stage.busy_worker(roll), LEASE + roll.uniform(3, 4))


@fault("workers")
def good_release(stage, roll):
    """Another fault can make it halt."""
    stage.releases.release("good", "promote")


@fault("workers")
def bad_release_undone(stage, roll):
    stage.releases.release("bad", roll.choice(["abort", "stop"]))


@fault("workers")
def bad_release_promoted(stage, roll):
    """It stays until the next release, so the faults that follow meet held prunes."""
    stage.releases.release("bad", "promote")


def lose_state(stage, how):
    clock = stage.world.tick()
    how()
    stage.world.floors.append((time.time(), clock))


@fault("redis")
def flush_redis(stage, roll):
    lose_state(stage, stage.redis.flushall)


@fault("redis", sentinel=False)
def restart_redis(stage, roll):
    stage.rig.sandbox.redis_server.snapshot.unlink(missing_ok=True)
    lose_state(stage, stage.rig.sandbox.restart_redis)


@fault("redis", sentinel=False)
def restore_old_snapshot(stage, roll):
    stage.redis.save()
    time.sleep(roll.uniform(0.5, 3))
    lose_state(stage, stage.rig.sandbox.restart_redis)


@fault("redis", sentinel=False)
def demote_redis(stage, roll):
    stage.redis.replicaof("127.0.0.1", stage.unused_port)
    time.sleep(roll.uniform(1, 3))
    stage.redis.replicaof("NO", "ONE")


@fault("redis")
def fill_redis(stage, roll):
    stage.redis.config_set("maxmemory", 1)
    time.sleep(roll.uniform(1, 7))
    stage.redis.config_set("maxmemory", 0)


@fault("redis", sentinel=False)
def freeze_redis(stage, roll):
    freeze(stage.rig.sandbox.redis, roll.uniform(1, 9))


@fault("redis", sentinel=True)
def fail_over(stage, roll):
    sentinels = stage.sentinels
    lose_state(stage, sentinels.kill_master)
    sentinels.replica.start()
    rejoined = redis.Redis.from_url(sentinels.replica.url)
    rejoined.replicaof("127.0.0.1", sentinels.master.port)

    def could_fail_over_again():
        watchers = (redis.Redis("127.0.0.1", port) for port in sentinels.ports)
        views = (watcher.sentinel_slaves(sentinels.master_name) for watcher in watchers)
        return all([(one["flags"], one["master-link-status"]) for one in view] == [("slave", "ok")] for view in views)

    until(could_fail_over_again, "the old master to become a replica")


@fault("redis", sentinel=True)
def fail_over_to_lagging_replica(stage, roll):
    replica = redis.Redis.from_url(stage.sentinels.replica.url)
    replica.config_set("masterauth", "wrong")
    replica.client_kill_filter(_type="master")
    time.sleep(roll.uniform(0.5, 2))
    stage.sentinels.master.process.kill()
    replica.config_set("masterauth", "")
    fail_over(stage, roll)


@fault("api")
def restart_api_server(stage, roll):
    stage.rig.sandbox.restart_api_server()


@fault("api")
def slow_api_server(stage, roll):
    with stage.rig.proxy.delay(everything, roll.uniform(0.2, 1)):
        time.sleep(3)


@fault("api")
def answer_429(stage, roll):
    with stage.rig.proxy.refuse(everything, 429, retry_after=1):
        stage.rig.proxy.cut_watches()
        time.sleep(roll.uniform(1, 4))


@fault("api")
def answer_5xx(stage, roll):
    with stage.rig.proxy.refuse(everything, roll.choice([500, 502, 503])):
        time.sleep(roll.uniform(1, 3))


@fault("api")
def lose_responses(stage, roll):
    """Writes land, and their answers never arrive."""
    with stage.rig.proxy.hold_response(lambda request: request.method != "GET"):
        time.sleep(roll.uniform(1, 2))
        stage.rig.proxy.cut()


@fault("api")
def expire_watches(stage, roll):
    with stage.rig.proxy.expire_watch(everything, times=4) as rule:
        stage.rig.proxy.cut_watches()
        with suppress(AssertionError):  # An overlapping fault may have left nobody to watch.
            until(lambda: rule.hits >= 2, timeout=5)


@fault("api")
def lag_watches(stage, roll):
    with stage.rig.proxy.lag_watch(everything, roll.uniform(1, 4)):
        time.sleep(5)


@fault("sql")
def break_database(stage, roll):
    with closing(sqlite3.connect(stage.rig.directory / "db.sqlite3", timeout=30, isolation_level=None)) as database:
        database.execute("ALTER TABLE operator_app_installation RENAME TO away")
        time.sleep(roll.uniform(1, 4))
        database.execute("ALTER TABLE away RENAME TO operator_app_installation")


@fault("sql")
def hide_rows(stage, roll):
    with closing(sqlite3.connect(stage.rig.directory / "db.sqlite3", timeout=30, isolation_level=None)) as database:
        database.execute("ALTER TABLE shop_store RENAME TO hidden")
        time.sleep(roll.uniform(1, 4))
        database.execute("ALTER TABLE hidden RENAME TO shop_store")


@fault("sql")
def empty_table(stage, roll):
    """As a restore from a backup does, before it puts the rows back."""
    with (
        stage.world.shops.lock,
        closing(sqlite3.connect(stage.rig.directory / "db.sqlite3", timeout=30, isolation_level=None)) as database,
    ):
        database.executescript(
            "BEGIN IMMEDIATE; CREATE TABLE kept AS SELECT * FROM shop_store; DELETE FROM shop_store; END"
        )
        time.sleep(roll.uniform(2, 5))
        database.executescript("BEGIN IMMEDIATE; INSERT INTO shop_store SELECT * FROM kept; DROP TABLE kept; END")


@fault("namespaces")
def flap_namespaces(stage, roll):
    """Faster than a namespace can sync, or be released."""
    tenants = stage.world.tenants
    for _ in range(20):
        with suppress(ApiError):
            tenants.label(roll.choice(tenants.names), roll.random() < 0.5)
        time.sleep(roll.uniform(0, 0.3))


@fault("namespaces")
def switch_namespaces(stage, roll):
    tenants = stage.world.tenants
    for _ in range(6):
        tenants.switch(roll.choice(tenants.names), roll.choice([True, False, None]))
        time.sleep(roll.uniform(0, 1))
