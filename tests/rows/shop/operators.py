"""Each row has one ConfigMap, named for its key. `CODE` and then the row's `code` run at the start of each run."""

import json
import os

from operator_app import Controller, LeakyBucket, Rollout, Rows, Terminal, Waiting  # noqa: F401 (for the rows' code)
from tests.rows.shop.models import Counter, Kiosk, Stall, Store
from tests.support.journal import ConfigMap, config_map, is_open, note, wait_for  # noqa: F401

HERE = os.environ["OPERATOR_PREFIX"]
RARELY = 3600  # So that only a signal, or a scan that the test asks for, can have brought a change.
ROWS = {
    "stores": Rows(
        Store,
        key=os.environ.get("KEY", "slug"),
        namespace=lambda store: store.place or HERE,
        status="state",
        queryset=Store.objects.filter(is_open=True),
        every=RARELY,
    ),
    "counters": Rows(Counter, namespace=HERE, status="state", every=0.3),
    "kiosks": Rows(Kiosk, namespace=HERE, status="state", every=RARELY),
    "stalls": Rows(Stall, every=RARELY),
}


def reconcile(row, ctx):
    note(ctx, text=row.text, type=type(row).__name__, revision=os.environ.get("OPERATOR_REVISION"))
    scope = {**globals(), "row": row, "ctx": ctx, "children": [ctx.name]}
    exec(os.environ.get("CODE", ""), scope)
    exec(row.code, scope)
    for name in scope["children"]:
        ctx.apply(config_map(name, {"text": row.text}, namespace=ctx.namespace or HERE))
    ctx.status["text"] = row.text


def cleanup(row, ctx):
    note(ctx, "cleanup", pk=str(row.pk), slug=vars(row).get("slug"), status=ctx.status)
    exec(ctx.status.get("cleanup", ""), {**globals(), "row": row, "ctx": ctx})


rollout = Rollout(**json.loads(os.environ["ROLLOUT"])) if "ROLLOUT" in os.environ else None
for name in os.environ.get("SHOPS", "stores").split():
    options = {"rate_limit": LeakyBucket(1000, 1000), "plannable": True, "rollout": rollout}
    controller = Controller(name, ROWS[name], owns=[ConfigMap], **options)
    controller.reconcile(reconcile)
    controller.cleanup(cleanup)
