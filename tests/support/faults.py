"""The operator that most of these tests run, and the means to see what it did."""

import http.client
import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from operator_app.store import views
from operator_app.store.errors import StoreError
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until

WIDGETS = "Widget.test.example.com"

# Mirrors `spec.value`, and the value of the ConfigMap named by `spec.reads`, into a child.
MIRROR = """
widgets = Controller("widgets", Widget, owns=[ConfigMap], rate_limit=LeakyBucket(1000, 1000))

@widgets.reconcile
def mirror(widget, ctx):
    spec = widget["spec"]
    read = ctx.get(ConfigMap, spec["reads"]) if "reads" in spec else None
    read = read and read["data"]["value"]
    note(ctx, value=spec.get("value"), read=read)
    try:
        if "latch" in spec:
            wait_for(spec["latch"])
        ctx.apply(config_map(ctx.name, {"value": str(spec.get("value")), "read": str(read)}))
    except BaseException as error:
        note(ctx, "end", error=type(error).__name__)
        raise
    if "requeue" in spec:
        ctx.requeue(spec["requeue"])
    note(ctx, "end", error=None)
"""

# Depends on Widgets alone. Once it has run for an object, a worker was there to run that object for `widgets` too.
BYSTANDER = """
bystanders = Controller("bystanders", Widget, status=False, rate_limit=LeakyBucket(1000, 1000))

@bystanders.reconcile
def stand_by(widget, ctx):
    note(ctx, "bystander", value=widget["spec"].get("value"))
"""

_numbers = itertools.count()


def edit(rig, name, **spec):
    return rig.patch(Widget, name, {"spec": spec})


def mirrors(rig, name, **expected):
    """Wait until the child holds those values."""

    def check():
        data = (rig.get(ConfigMap, name) or {}).get("data", {})
        return all(data.get(field) == str(value) for field, value in expected.items())

    until(check, f"the child of {name} to hold {expected}")


def serves(rig):
    """Wait until a new object has been reconciled."""
    name = f"sentinel-{next(_numbers)}"
    rig.widget(name, value=name)
    mirrors(rig, name, value=name)
    rig.reaches("widgets", name, "ready")
    return name


def is_idle(rig):
    controllers = rig.overview().controllers.values()
    busy = ("queued", "running", "retrying", "throttled", "blocked")
    return controllers and not any(entry.counts[state] for entry in controllers for state in busy)


def is_synced(rig):
    controllers = rig.overview().controllers.values()
    return controllers and not any(entry.blockers() for entry in controllers)


def join(rig, *processes):
    for process in processes:
        process.wait_until(lambda process=process: rig.is_member(process), "joining")
    return processes[0]


def stored(rig, source="ConfigMap", controller="widgets"):
    return rig.source(controller, source).stored


def holders(rig):
    return {stored(rig, source).holder for source in (WIDGETS, "ConfigMap")} - {None}


def scope(rig, source="ConfigMap"):
    return stored(rig, source).scope(rig.namespace)


def cached(rig, source, name, controller="widgets"):
    return views.cached(rig.store, rig.source_ref(controller, source), f"{rig.namespace}/{name}")


def epoch(rig):
    return rig.overview().epoch


def keys(rig, part):
    """The names of the keys of the current epoch that start with `part`."""
    try:
        return rig.store.redis.keys(f"{rig.store.current_space().state_prefix}{part}*")
    except StoreError:
        return None


def of(resource):
    return lambda request: request.resource == resource


def is_full_list(request):
    """Not the one-item list that only asks for the server's version."""
    return request.is_list and request.query["limit"] != "1" and request.resource != "customresourcedefinitions"


def requests(rig, since, *matches):
    return [request for request in rig.proxy.requests[since:] if all(match(request) for match in matches)]


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def overlaps(rig, name):
    """Whether a run of that object began before the one before it had ended."""
    order = [line["what"] for line in rig.notes(name, None) if line["what"] in ("run", "end")]
    return ("run", "run") in itertools.pairwise(order)


def in_parallel(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def probe(port, path):
    """The status and the text, or (0, "") while nothing listens."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        try:
            connection.request("GET", path)
        except ConnectionRefusedError:
            return 0, ""
        response = connection.getresponse()
        return response.status, response.read().decode().strip()


def probe_fails(port, path, words):
    def check():
        status, text = probe(port, path)
        return status == 503 and words in text

    until(check, f"{path} to fail with {words!r}")


def probe_passes(port, path):
    until(lambda: probe(port, path) == (200, "ok"), f"{path} to pass")


def decide(rig):
    """Record in SQL, as the admin would, that the Widget `paused` is paused and the bystanders are switched off."""
    code = f"""
from operator_app.apps import project_manager
from operator_app.models import Pause, SourceSwitch
from operator_app.operations.publishing import deciding
with deciding(project_manager().store):
    Pause.objects.create(controller="widgets", key="{rig.namespace}/paused")
    SourceSwitch.objects.create(controller="bystanders", source="{WIDGETS}", enabled=False)
"""
    done = rig.manage("shell", "-c", code)
    assert done.returncode == 0, done.stderr
    rig.widget("paused")


def decisions_held(rig):
    rig.reaches("widgets", "paused", "paused")
    return not rig.notes("paused") and not rig.notes(what="bystander")
