"""`--debug`, in a terminal."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest

from operator_app.store.runs import LEASE
from tests.support.journal import Widget
from tests.support.rig import ROOT, until
from tests.support.shipping import BIN, environment

OPERATOR = f"""
from operator_app import Controller, Kind

widgets = Controller("widgets", Kind({Widget.api_version!r}, "Widget"), timeout=1)

@widgets.reconcile
def reconcile(widget, ctx):
    answer = "from the code"
    breakpoint()
    ctx.status["answer"] = answer
"""


class Terminal:
    def __init__(self, argv, **options):
        self._ours, theirs = pty.openpty()
        self._shown = b""
        # setsid makes it the controlling terminal, as a shell's is.
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(["setsid", "--ctty", *argv], **streams, **options)

    def shows(self, text):
        def check():
            while select.select([self._ours], [], [], 0)[0]:
                self._shown += os.read(self._ours, 65536)
            return text.encode() in self._shown

        until(check, repr(text), 180)
        self._shown = self._shown.partition(text.encode())[2]

    def type(self, text):
        os.write(self._ours, text.encode())

    def close(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(60)
        print(self._shown.decode())


@pytest.fixture(params=["one file", "project"])
def terminal(request, rig, tmp_path):
    (tmp_path / "widgets.py").write_text(OPERATOR)
    if request.param == "project":
        command = [sys.executable, ROOT / "manage.py", "runoperator"]
        env = rig.env | {"OPERATOR_MODULES": "widgets", "PYTHONPATH": str(tmp_path)}
    else:
        command = [BIN / "operator-app", "run", "widgets.py"]
        given = ("KUBECONFIG", "REDIS_URL", "OPERATOR_NAMESPACES", "OPERATOR_PREFIX")
        env = environment(XDG_STATE_HOME=tmp_path / "state", **{name: rig.env[name] for name in given})
    yield (made := Terminal([*command, "--debug"], env=env, cwd=tmp_path))
    made.close()


def test_a_run_can_sit_in_a_breakpoint_for_longer_than_its_timeout_and_its_lease(rig, terminal):
    terminal.shows("Press Ctrl-C")
    rig.widget("one")
    terminal.shows("(Pdb)")
    terminal.type("p ctx.name.upper()\n")
    terminal.shows("'ONE'")
    started = rig.record("widgets", "one")["started_at"]
    until(lambda: rig.record("widgets", "one")["now"] > started + (LEASE + 2) * 1000, "the first lease to be over")
    terminal.type("answer = 'from the debugger'; ctx.event('Seen', 'in the debugger')\ncontinue\n")
    assert rig.becomes_ready("one")["status"]["answer"] == "from the debugger"
    assert [one["outcome"] for one in rig.reaches("widgets", "one", "ready")["history"]] == ["returned"]

    rig.widget("two")
    terminal.shows("-> ctx.status")
    terminal.type("\x03")
    assert terminal.process.wait(60) == 0
