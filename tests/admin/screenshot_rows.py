"""Takes docs/rows.png and docs/row.png from the `stores` example: `python -m tests.admin.screenshot_rows`."""

import tempfile
from pathlib import Path

from operator_app.sandbox import Sandbox
from tests.admin.browser import Tab, chromium, logged_in
from tests.support.rig import ROOT, Rig, migrated_database
from tests.support.web import Web

STORES = """
from examples.stores.models import Store
for name in ("Corner Books", "Harbour Fish", "Old Mill Bakery"):
    Store.objects.create(name=name, slug=name.lower().replace(" ", "-"), replicas=2)
Store.objects.create(name="Tea House", slug="Tea_House")
"""


def take(rig):
    rig.namespace = "default"
    rig.env |= {"OPERATOR_MODULES": "examples.stores.operators", "OPERATOR_NAMESPACES": ""}
    rig.start()
    web = Web(rig)
    rig.manage("shell", "-c", STORES).check_returncode()
    for name, state in {"corner-books": "ready", "harbour-fish": "ready", "Tea_House": "retrying"}.items():
        web.reaches("stores", name, state)
    web.act("stores", "old-mill-bakery", "pause", "moving house")
    with chromium() as browser:
        options = {"device_scale_factor": 1.5, "viewport": {"width": 1280, "height": 470}}
        tab = Tab(browser, web, logged_in(web, "admin").cookies, **options)
        tab.open("/admin/stores/store/").screenshot(path=ROOT / "docs/rows.png")
        tab.page.set_viewport_size({"width": 1280, "height": 900})
        tab.open("/admin/stores/store/1/change/").screenshot(path=ROOT / "docs/row.png")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Sandbox() as sandbox,
        Rig(sandbox, migrated_database(Path(scratch)), Path(scratch)) as running,
    ):
        take(running)
