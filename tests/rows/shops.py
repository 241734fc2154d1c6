"""An operator whose primaries are the rows of `tests.rows.shop`, and another process that changes them."""

import json
import secrets
import subprocess
import sys
import textwrap
from contextlib import ExitStack, contextmanager
from functools import cached_property

from operator_app.sandbox import PostgresServer
from operator_app.store.rows import request_scan
from tests.support.faults import is_idle
from tests.support.journal import ConfigMap
from tests.support.rig import ROOT, until
from tests.support.web import Web


def new_name():
    return f"s{secrets.token_hex(4)}"


@contextmanager
def opened(rig, database="sqlite", controllers="stores"):
    """The operator is not started yet."""
    rig.env |= {"DJANGO_SETTINGS_MODULE": "tests.rows.shop.settings", "OPERATOR_MODULES": "", "SHOPS": controllers}
    with ExitStack() as stack:
        shops = Shops(rig)
        if database == "postgresql":
            shops.postgres = stack.enter_context(PostgresServer(rig.directory / "postgres"))
            rig.env["DATABASE_URL"] = shops.postgres.url
        shops.migrate()
        yield shops


class Shops:
    def __init__(self, rig):
        self.rig = rig
        self.postgres = None
        self._clerk = None
        rig.closing.callback(self.close)

    def migrate(self):
        done = self.rig.manage("migrate", "--run-syncdb", "-v0")
        assert done.returncode == 0, done.stderr

    def start(self):
        self.informer, self.worker = self.rig.start()
        return self

    def stop(self):
        """They leave as they would after a warm shutdown, which takes seconds."""
        for process in (self.informer, self.worker):
            process.kill()
        for member in self.rig.overview().processes:
            self.rig.store.run("leave", {"id": member})

    def close(self):
        """The next `do` starts another process, with the rig's environment as it is then."""
        if self._clerk:
            self._clerk.kill()
            self._clerk.communicate()
            self._clerk = None

    @cached_property
    def web(self):
        return Web(self.rig)

    def do(self, code, **values):
        """Execute it in the other process. Returns the value of its last line."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        argv = [sys.executable, "-m", "tests.rows.clerk"]
        self._clerk = self._clerk or subprocess.Popen(argv, cwd=ROOT, env=self.rig.env, **pipes)
        print(json.dumps([textwrap.dedent(code), values]), file=self._clerk.stdin, flush=True)
        answer = json.loads(self._clerk.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def sql(self, statement):
        self.do("connection.cursor().execute(statement) and None", statement=statement)

    def add(self, slug=None, **fields):
        """A Store. Returns its pk."""
        return self.do("Store.objects.create(**fields).pk", fields={"slug": slug, **fields})

    def ready(self, count=1, **fields):
        """New Stores, once they are ready. Returns their pks by slug."""
        pks = {slug: self.add(slug, **fields) for slug in (new_name() for _ in range(count))}
        for slug in pks:
            self.reaches(slug, "ready")
        # A status write makes the informer look at the row once more, and that look must not meet the test's next step.
        self.scan()
        return pks

    def save(self, pk, **fields):
        self.do("row = Store.objects.get(pk=pk); vars(row).update(fields); row.save()", pk=pk, fields=fields)

    def delete(self, *pks):
        self.do("Store.objects.filter(pk__in=pks).delete()", pks=pks)

    def status(self, pk):
        return self.do("Store.objects.get(pk=pk).state", pk=pk)

    def condition(self, pk, type="Ready"):
        return next((one for one in self.status(pk).get("conditions", ()) if one["type"] == type), {})

    def reaches(self, name, state, controller="stores", namespace=None):
        try:
            return self.rig.reaches(controller, name, state, namespace)
        except AssertionError as failure:
            failure.add_note(f"It is: {self.rig.record(controller, name, namespace)}")
            raise

    def child(self, name, namespace=None):
        """Its text, or None."""
        found = self.rig.get(ConfigMap, name, namespace)
        return found and found["data"]["text"]

    def has_child(self, name, text, namespace=None):
        until(lambda: self.child(name, namespace) == text, f"the child {name} to be {text!r}")

    def cleanups(self, name=None):
        return self.rig.notes(name, "cleanup")

    def held(self, controller="stores"):
        """The cause of each held prune, by the name of its child."""
        found = self.web.get(f"controllers/{controller}/held-prunes/", limit=1000)["results"]
        return {one["name"]: one["cause"] for one in found}

    def holds(self, wanted):
        try:
            until(lambda: self.held() == wanted, f"these to be held: {wanted}")
        except AssertionError as failure:
            failure.add_note(f"These are: {self.held()}")
            raise

    def approve(self, **body):
        return self.web.call("POST", "controllers/stores/held-prunes/approve/", body)

    def source(self, controller="stores"):
        spec = until(lambda: self.rig.spec(controller), "the controller")
        return self.rig.overview().source(spec.sources[0]).stored

    def scan(self, controller="stores"):
        """Return once a whole scan has been made."""
        until(lambda: self.source(controller).scanned, "the first scan")
        since = self.rig.overview().now + 1
        until(lambda: self.rig.overview().now >= since, "the next millisecond")
        request_scan(self.rig.store, controller)  # Only once, so that no scan is still to come after this returns.
        until(lambda: float(self.source(controller).scanned or 0) >= since, "a scan")

    def settle(self, controller="stores"):
        """Scan, and return once all runs that follow from it have ended."""
        self.scan(controller)
        until(lambda: is_idle(self.rig), "the runs to end")

    def empty(self):
        """Leave nothing that the next test could meet."""
        self.do("Store.objects.all().delete()")

        def is_empty():
            self.settle()
            self.approve()
            self.do("RowRecord.objects.filter(state='gone').delete()")
            return not self.do("RowRecord.objects.filter(controller='stores').count()")

        until(is_empty, "all rows to be cleaned up")
