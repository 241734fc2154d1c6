"""What is done to the release and to today's code alike, and what is noted of their answers.

It also runs with the release's `tests.support`, so it uses only what both have.
"""

import json
import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from operator_app import Kind
from tests.support.journal import ConfigMap, Secret, Widget
from tests.support.rig import ROOT, until
from tests.support.web import Web

HERE = Path(__file__).parent
NAMESPACE = "released"
# The digest in a Secret's mark is keyed with it.
SECRET_KEY = "the key of the recorded installation, which is only for tests"
Service, Event = Kind("v1", "Service"), Kind("v1", "Event")
CHILD_KINDS = (ConfigMap, Secret, Service)

# Name: controller, spec, and the reason of the Ready condition.
PRIMARIES = {
    "pruned": ("sites", {"children": ["plain", "created", "kept", "away", "secret"]}, "Reconciled"),
    "deleted": ("sites", {"children": ["plain", "created", "kept", "away"]}, "Reconciled"),
    "repaired": ("sites", {"children": ["plain", "away", "secret", "service"]}, "Reconciled"),
    "drifted": ("notes", {"children": ["plain"]}, "Reconciled"),
    "remote": ("notes", {"children": ["away"]}, "Reconciled"),
    "reader": ("sites", {"flags": True, "announce": "Hello."}, "Reconciled"),
    "paused": ("notes", {}, "Reconciled"),
    "annotated": ("notes", {}, "Reconciled"),
    "waiting": ("notes", {"wait": "Not yet."}, "Waiting"),
    "stalled": ("notes", {"stall": "Never."}, "Terminal"),
    "halted": ("stopped", {}, "Reconciled"),
    "slow": ("limited", {}, "Reconciled"),
}
FAILING = {
    "failing": ("notes", {"fail": "Oops."}, "Error"),
    "late": ("hasty", {"sleep": 1}, "TimedOut"),
    "intruder": ("notes", {"children": ["taken"]}, "NotOwned"),
}
FLAGS = {"colour": "grün", "a/b c": {"sizes": [1, 2.5], "on": True}}

# User, method, path and body. They leave the decisions that the recorded database holds.
_SITES, _NOTES = "controllers/sites/", "controllers/notes/"
_PAUSED = _NOTES + "objects/{namespace}/paused/"
CHANGES = [
    *(("pusher", "POST", "inbound/flags/", {"key": key, "value": value}) for key, value in FLAGS.items()),
    ("pusher", "POST", "inbound/flags/", {"key": "removed", "value": 1}),
    ("pusher", "POST", "inbound/flags/", {"key": "removed", "value": None}),
    ("operator", "PATCH", "controllers/stopped/sources/Widget.test.example.com/", {"enabled": False, "reason": "ü"}),
    ("operator", "PATCH", _NOTES + "sources/ConfigMap/", {"enabled": False}),
    ("operator", "PATCH", _NOTES + "sources/ConfigMap/", {"enabled": True}),
    ("operator", "PATCH", _NOTES, {"rate_limit": {"burst": 50, "per_second": 50}}),
    ("operator", "PATCH", _NOTES, {"rate_limit": None}),
    ("admin", "PATCH", "controllers/limited/", {"rate_limit": {"burst": 1, "per_second": 0.001}, "reason": "hot"}),
    ("operator", "POST", _SITES + "sources/Secret/relist/", {"reason": "in doubt"}),
    ("operator", "POST", _SITES + "objects/{namespace}/reader/reconcile/", {"reason": "now"}),
    ("operator", "POST", _PAUSED + "pause/", None),
    ("operator", "POST", _PAUSED + "resume/", {"reason": "too soon"}),
    ("operator", "POST", _PAUSED + "pause/", {"reason": "by hand"}),
]
REFUSED = [
    (None, "GET", "status/", None),
    ("pusher", "GET", "status/", None),
    ("operator", "GET", "controllers/unknown/", None),
    ("operator", "GET", "audit/?limit=0", None),
    ("operator", "PATCH", _NOTES, {"rate_limit": {"burst": 0, "per_second": 1}}),
    ("operator", "POST", _PAUSED + "reconcile/", {}),
    *(("viewer", *change[1:]) for change in CHANGES),
]
_STATES = ["stalled", "retrying", "blocked", "throttled", "paused", "waiting", "queued", "running", "ready"]
_ACTIONS = ["switch_off", "switch_on", "relist", "pause", "resume", "reconcile", "set_rate_limit", "reset_rate_limit"]
READS = [
    "status/",
    "controllers/limited/",
    "controllers/stopped/sources/Widget.test.example.com/",
    _SITES + "sources/ConfigMap/",
    _SITES + "sources/flags/cache/entry/?key=colour",
    _SITES + "objects/{namespace}/reader/",
    _SITES + "objects/{namespace}/repaired/",
    _PAUSED,
    "controllers/?limit=2&cursor=",
    _SITES + "sources/?limit=2&cursor=",
    _SITES + "sources/flags/cache/?limit=1&cursor=",
    _SITES + "objects/?limit=1&cursor=",
    _NOTES + "pauses/?limit=1&cursor=",
    "audit/?limit=2&cursor=",
]
# Only the number of their results is noted.
FILTERS = [
    _SITES + "sources/flags/cache/?search=COL",
    _SITES + "objects/?search=PAIR&namespace={namespace}",
    _SITES + "objects/?namespace=elsewhere",
    *(f"controllers/stopped/objects/?state={state}" for state in _STATES),
    "audit/?limit=3",
    "audit/?controller=sites",
    "audit/?target=ConfigMap",
    "audit/?user=admin",
    *(f"audit/?action={action}" for action in _ACTIONS),
]
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
# Whether these have a value depends on the moment of asking.
_VARYING_FIELDS = ("holder", "last_contact", "watermarks", "oldest_queued_seconds")
_FIXED_LABELS = {"state", "result", "reason", "role", "le"}
PAGES = [
    "/healthz",
    "/readyz",
    "/metrics",
    "/api/v1/docs/",
    "/api/v1/schema/",
    "/admin/",
    "/admin/operator_app/",
    "/admin/operator_app/overview/",
    "/admin/operator_app/overview/sites/",
    "/admin/operator_app/source/",
    "/admin/operator_app/source/sites/flags/?search=col",
    "/admin/operator_app/source/sites/flags/entry/?key=colour",
    "/admin/operator_app/object/?controller=sites&state=ready&namespace={namespace}&search=re",
    "/admin/operator_app/object/sites/{namespace}/reader/",
    "/admin/operator_app/auditentry/?controller=notes&target=ConfigMap&user=operator&action=switch_on",
]


def surface(database, checkout=ROOT):
    """What `surface.py` says of the checkout."""
    environment = {"DATABASE_URL": f"sqlite:///{database}", "SECRET_KEY": SECRET_KEY, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, HERE / "surface.py"]
    return json.loads(subprocess.run(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def start(rig, like=None):
    """Run `sites.py` on the rig's namespace and one beside it, and return the web process."""
    rig.define((HERE / "sites.py").read_text())
    rig.env |= {
        "SECRET_KEY": SECRET_KEY,
        "OPERATOR_NAMESPACES": f"{rig.namespace},{rig.namespace}-away",
        "OPERATOR_LOG_FORMAT": "json",
    }
    rig.informer()
    rig.worker()
    return Web(rig, like)


def play(rig):
    """Make the primaries and the decisions. Returns the web process, and what was observed."""
    rig.create_namespace(f"{rig.namespace}-away")
    rig.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "intruder-taken"}})
    web = start(rig)
    web.wait_until_working("sites", "notes", "stopped", "limited", "hasty")
    for name, (controller, spec, _) in (PRIMARIES | FAILING).items():
        rig.widget(name, {"labels": {"controller": controller}}, **spec)
    for name, (*_, reason) in (PRIMARIES | FAILING).items():
        until(lambda name=name, reason=reason: rig.condition(Widget, name).get("reason") == reason, f"{name}: {reason}")
    rig.patch(Widget, "annotated", {"metadata": {"annotations": {"operator-app.io/paused": "true"}}})
    routes = dict(_ask(web, *change) for change in CHANGES)
    until(lambda: rig.get(Widget, "reader")["status"]["flags"] == FLAGS, "the pushed values to be read")
    web.reaches("sites", "reader", "ready")
    routes |= dict(_ask(web, "viewer", "GET", path) for path in READS)
    observed = {
        "routes": routes,
        "filters": {path: len(web.get(path.format(namespace=rig.namespace))["results"]) for path in FILTERS},
        "refusals": dict(_ask(web, *request) for request in REFUSED),
        "pages": _pages(web),
        "metrics": _metrics(web),
        "cluster": _names_in_the_cluster(rig),
        "log": _log_line(rig),
    }
    return web, json.loads(json.dumps(observed).replace(rig.namespace, NAMESPACE))


def children(rig):
    namespaces = (rig.namespace, f"{rig.namespace}-away")
    found = [obj for kind in CHILD_KINDS for namespace in namespaces for obj in rig.list(kind, namespace=namespace)]
    return {obj["metadata"]["name"]: obj for obj in found if obj["metadata"]["name"].split("-")[0] in PRIMARIES}


def decisions(web):
    """What REST says of all that the database holds."""
    switch = web.get("controllers/stopped/sources/Widget.test.example.com/")
    undone = web.get(f"{_NOTES}sources/ConfigMap/")
    limit = web.get("controllers/limited/")
    return {
        "switches": {one["name"]: {"enabled": one["enabled"], "switched": one["switched"]} for one in (switch, undone)},
        "limit": {"rate_limit": limit["rate_limit"], "rate_limit_override": limit["rate_limit_override"]},
        "pauses": {one["name"]: one for one in web.get(f"{_NOTES}pauses/")["results"]},
        "audit": {one["id"]: one for one in web.get("audit/")["results"]},
    }


def _ask(web, user, method, path, body=None):
    response = web.request(method, path.format(namespace=web.rig.namespace), body, user=user)
    request = " ".join([user or "anonymous", method, path, *(body or ())])
    return request, {"status": response.status_code, "fields": _fields(response.json(), {})}


def _fields(value, found, path=""):
    """Adds the path of each field to `found`, with its JSON type unless it is null."""
    if isinstance(value, list):
        for item in value:
            _fields(item, found, f"{path}[]")
    elif isinstance(value, dict):
        for name, part in value.items():
            field = f"{path}.{name}".lstrip(".")
            found.setdefault(field, [])
            if part is not None and name not in _VARYING_FIELDS:
                found[field] = [_JSON_TYPES[type(part)]]
                _fields(part, found, field)
    return found


def _pages(web):
    with web.browser() as browser:
        web.log_in(browser, "viewer")
        return {
            path: browser.get(web.url + path.format(namespace=web.rig.namespace), allow_redirects=False).status_code
            for path in PAGES
        }


def _metrics(web):
    found = {}
    for family in text_string_to_metric_families(web.request("GET", "/metrics", user="viewer").text):
        labels = [sample.labels for sample in family.samples]
        found[family.name] = {
            "type": family.type,
            # As one text, since one more label would change what existing queries return.
            "labels": " ".join(sorted({name for one in labels for name in one})),
            "values": sorted({f"{name}={one[name]}" for one in labels for name in one.keys() & _FIXED_LABELS}),
        }
    return found


def _names_in_the_cluster(rig):
    found = {}
    for name, obj in ({one["metadata"]["name"]: one for one in rig.list(Widget)} | children(rig)).items():
        metadata = obj["metadata"]
        annotations = dict(metadata.get("annotations", {}))
        if mark := annotations.get("operator-app.io/owner"):
            # The uid is new each time, and the digest covers it.
            annotations["operator-app.io/owner"] = json.loads(mark) | {"uid": "varies", "desired": "varies"}
        found[name] = {
            "finalizers": " ".join(metadata.get("finalizers", ())),
            "annotations": annotations,
            "owners": [f"{one['name']} {one['controller']}" for one in metadata.get("ownerReferences", ())],
            "managers": sorted({f"{one['manager']} {one['operation']}" for one in metadata["managedFields"]}),
            "conditions": [
                f"{one['type']} {one['status']} {one['reason']}" for one in obj.get("status", {}).get("conditions", ())
            ],
        }
    events = until(lambda: [one for one in rig.list(Event) if one["reason"] == "Announced"], "the Event")
    return found | {"the source of Events": events[0]["source"]}


def _log_line(rig):
    line = next(json.loads(line) for line in rig.logs().splitlines() if '"Hello."' in line)
    return line | {"time": "varies"}
