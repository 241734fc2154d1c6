"""`async def` functions: one loop for a process, cancellation, and the guarantees of plain functions."""

import signal

import pytest

from tests.plan.planning import plan, sql
from tests.support.driver import writing
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until

OPERATOR = """
import asyncio, os, sys

import aiohttp
from aiohttp import web
from django.contrib.auth.models import User

shared = {}

async def ask():
    "Over a session that is kept. The answer is the client's port, which tells one connection from another."
    if not shared:
        async def answer(request):
            return web.json_response(request.transport.get_extra_info("peername")[1])
        runner = web.ServerRunner(web.Server(answer))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        shared["session"] = aiohttp.ClientSession(f"http://127.0.0.1:{runner.addresses[0][1]}")
    async with shared["session"].get("/") as response:
        return await response.json()

async def fetch(key):
    if key == "hangs":
        await hang(None)
    return await ask()

async def hang(ctx):
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        note(ctx, "cancelled")

async def apply(ctx, suffix):
    await asyncio.sleep(0)
    return ctx.apply(config_map(ctx.name + suffix))

async def wait():
    raise Waiting("in a task")

ports = PollingEach("ports", fetch, every=3600, timeout=2)
timeout = float(os.environ.get("TIMEOUT", 3))
widgets = Controller("widgets", Widget, owns=[ConfigMap], uses=[ports], timeout=timeout, plannable=True)

@widgets.reconcile
async def reconcile(widget, ctx):
    note(ctx)
    match ctx.spec["does"]:
        case "ask":
            ctx.status["ports"] = [await ask(), ctx.get(ports, ctx.name)]
        case "fetch":
            ctx.get(ports, "hangs")
        case "gather":
            await asyncio.gather(*(apply(ctx, f"-{index}") for index in range(ctx.spec["count"])))
        case "wait":
            async with asyncio.TaskGroup() as group:
                group.create_task(wait())
        case "query":
            ctx.status["users"] = await User.objects.acount()
        case "write" if ctx.dry_run:
            await User.objects.acreate(username="planned")
            ctx.apply(config_map(f"{ctx.name}-{await User.objects.acount()}"))
        case "hang" if ctx.attempt == 1:
            await hang(ctx)
        case "swallow":
            try:
                await hang(ctx)
            except asyncio.CancelledError:
                return
        case "impatient":
            try:
                await asyncio.wait_for(apply(ctx, "-0"), 0.01)
            except TimeoutError:
                pass
        case "exit" if ctx.attempt == 1:
            sys.exit(1)

@widgets.cleanup
async def cleanup(widget, ctx):
    note(ctx, "cleanup", port=await ask())
"""


@pytest.fixture(scope="module")
def operator(module_rig):
    module_rig.start(OPERATOR)
    return module_rig


def edit(rig, name, **spec):
    rig.patch(Widget, name, {"spec": spec})


def children(rig, name):
    return [one["metadata"]["name"] for one in rig.list(ConfigMap) if one["metadata"]["name"].startswith(name)]


def assert_one_connection(rig):
    ports = []
    for name in ("first", "second"):
        rig.widget(name, does="ask")
        ports += rig.becomes_ready(name)["status"]["ports"]
        rig.delete(Widget, name)
        until(lambda name=name: not rig.get(Widget, name), "the deletion")
        ports.append(rig.notes(name, "cleanup")[0]["port"])
    assert len(set(ports)) == 1


def test_reconcile_cleanup_and_fetch_share_a_session_across_runs(operator):
    assert_one_connection(operator)


def test_so_they_do_in_a_prefork_child(rig):
    rig.start(OPERATOR, pool="prefork", concurrency=1, TIMEOUT="60")
    assert_one_connection(rig)


def test_tasks_can_apply_children_which_are_pruned_and_planned(operator):
    operator.widget("many", does="gather", count=5)
    operator.becomes_ready("many")
    assert len(children(operator, "many")) == 5
    assert plan(operator, TIMEOUT="60")["changes"] == []
    edit(operator, "many", count=2)
    operator.becomes_ready("many")
    assert children(operator, "many") == ["many-0", "many-1"]


def test_waiting_from_a_task_group_is_no_error(operator):
    operator.widget("patient", does="wait")
    assert operator.reaches("widgets", "patient", "waiting")["message"] == "in a task"


def test_djangos_async_queries_work(operator):
    operator.widget("counter", does="query")
    assert operator.becomes_ready("counter")["status"]["users"] == 0


def test_a_plan_rolls_its_queries_back(operator):
    operator.widget("writer", does="write")
    operator.becomes_ready("writer")
    assert [one["name"] for one in plan(operator, TIMEOUT="60")["changes"]] == ["writer-1"]
    assert sql(operator, "SELECT * FROM auth_user") == []


def test_a_slow_ctx_call_does_not_hold_up_other_runs(operator):
    with operator.proxy.hold(writing("configmaps", "slow-0")) as held:
        operator.widget("slow", does="gather", count=1)
        until(lambda: held.hits, "the write")
        operator.widget("quick", does="query")
        operator.becomes_ready("quick")
    operator.becomes_ready("slow")


def test_a_timeout_cancels_it_and_says_where_it_waited(operator):
    operator.widget("late", does="hang")
    operator.becomes_ready("late")
    first = operator.reaches("widgets", "late", "ready")["history"][-1]
    assert "timeout of 3 s" in first["message"] and "in hang" in first["traceback"]
    assert len(operator.notes("late", "cancelled")) == 1


def test_a_function_that_swallows_its_cancellation_prunes_nothing_and_is_not_ready(operator):
    operator.widget("deaf", does="gather", count=1)
    operator.becomes_ready("deaf")
    edit(operator, "deaf", does="swallow")
    until(lambda: len(operator.notes("deaf", "cancelled")) > 1, "two tries")
    assert (operator.condition(Widget, "deaf")["reason"], children(operator, "deaf")) == ("TimedOut", ["deaf-0"])
    operator.delete(Widget, "deaf")


def test_an_apply_that_the_function_gave_up_on_still_counts(operator):
    with operator.proxy.delay(writing("configmaps", "hasty-0"), 0.3):
        operator.widget("hasty", does="impatient")
        operator.becomes_ready("hasty")
    assert children(operator, "hasty") == ["hasty-0"]


def test_a_fetch_that_times_out_is_cancelled(operator):
    operator.widget("starved", does="fetch")
    until(lambda: [one for one in operator.notes(what="cancelled") if "name" not in one], "the cancellation")
    operator.delete(Widget, "starved")


def test_sys_exit_ends_only_its_run(operator):
    operator.widget("quitter", does="exit")
    operator.becomes_ready("quitter")
    assert [run["attempt"] for run in operator.notes("quitter")] == [1, 2]


def test_a_lost_lease_cancels_it(rig):
    _, frozen = rig.start(OPERATOR, TIMEOUT="600")
    rig.widget("moved", does="hang")
    until(lambda: rig.notes("moved"), "the run")
    frozen.signal(signal.SIGSTOP)
    rig.worker(TIMEOUT="600")
    ready = rig.becomes_ready("moved")
    frozen.signal(signal.SIGCONT)
    [cancelled] = until(lambda: rig.notes("moved", "cancelled"), "the cancellation")
    assert (cancelled["pid"], rig.get(Widget, "moved")) == (frozen.pid, ready)


def test_the_gevent_pool_is_refused(rig):
    rig.define(OPERATOR)
    worker = rig.worker(pool="gevent")
    assert worker.wait(120) != 0
    assert "use --pool=threads or prefork" in worker.output()
