"""Runs informer, worker and web together, for development, until told to stop."""

import os
import signal
import socket
import time
from argparse import ArgumentParser
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from operator_app.cli.banner import banner
from operator_app.cli.fingerprint import fingerprint
from operator_app.cli.stack import Stack
from operator_app.cli.supervisor import Supervisor, say
from operator_app.project.commands import OUTSIDE_THE_SANDBOX
from operator_app.sandbox import Sandbox, SandboxError, free_port
from operator_app.sandbox.files import make_scratch, remove_scratch

POLL_INTERVAL = 0.25


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--sandbox", action="store_true", help="use a throwaway cluster, Redis and database")
    parser.add_argument("--mysql", action="store_true", help="add a MySQL to the sandbox, as MYSQL_URL")
    parser.add_argument("--reload", action="store_true", help="restart when the operator's source changes")
    parser.add_argument("--debug", action="store_true", help="let breakpoint() work: one run at a time, no timeouts")
    parser.add_argument("--port", type=int, help="the admin's port on 127.0.0.1 (default: a free one)")


def develop(environment: Mapping[str, str], options: Mapping[str, Any]) -> None:
    """`environment` is the children's. It names the project's settings module and makes it importable."""
    if options["mysql"] and not options["sandbox"]:
        raise SystemExit("--mysql adds a server to the sandbox; add --sandbox, or set MYSQL_URL to your own.")
    _interrupt_on_signals()
    try:
        with suppress(KeyboardInterrupt), ExitStack() as teardown:
            _run(dict(environment), options, teardown)
    except SandboxError as error:
        raise SystemExit(str(error)) from None


def _run(environment: dict[str, str], options: Mapping[str, Any], teardown: ExitStack) -> None:
    # `make` cannot forward a SIGKILL, so under `make` this process stops when its parent is gone.
    make = os.getppid() if "MAKELEVEL" in os.environ else None
    port = free_port() if options["port"] is None else _unused(options["port"])
    sandbox = None
    if options["sandbox"]:
        say("Starting the sandbox.")
        sandbox = teardown.enter_context(Sandbox(mysql=options["mysql"], mark_workloads=True))
        environment = {name: value for name, value in environment.items() if name not in OUTSIDE_THE_SANDBOX}
    if options["reload"]:
        # Python reuses bytecode if a file's size and mtime in seconds are unchanged, so it could miss a quick edit.
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
        if sandbox:  # Each edit is a release, and nothing in a sandbox is worth a hold.
            environment["OPERATOR_HOLD_PRUNES"] = "false"
    scratch = make_scratch()
    teardown.callback(remove_scratch, scratch)
    stack = Stack(environment, scratch, sandbox, port, debug=options["debug"])
    teardown.callback(stack.stop)

    if not stack.prepare():
        raise SystemExit(1)
    revision = fingerprint(stack.followed) if options["reload"] else None
    stack.start(revision)
    print(banner(stack.report, port, sandbox, stack.wait_for_sources()), flush=True)

    supervisor = Supervisor()
    while make in (None, os.getppid()):
        time.sleep(POLL_INTERVAL)
        supervisor.restart_exited([*(sandbox.processes() if sandbox else ()), *stack.processes])
        if revision and revision != fingerprint(stack.followed):
            revision = _reload(stack)


def _reload(stack: Stack) -> str:
    """Returns the fingerprint from before the reload, so that an edit made meanwhile causes another one."""
    say("The source changed; reloading.")
    followed = stack.followed
    revision = fingerprint(followed)
    if not stack.prepare():
        say("The last code that worked keeps running until the next edit.")
        return revision
    if stack.followed != followed:
        revision = fingerprint(stack.followed)
    stack.stop()
    stack.start(revision)
    say("\n".join([*stack.wait_for_sources(), f"Reloaded, at revision {revision}."]))
    return revision


def _unused(port: int) -> int:
    if not 0 < port < 65536:
        raise SystemExit(f"--port is {port}; give a number from 1 to 65535.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise SystemExit(f"Port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another.") from None
    return port


def _interrupt_on_signals() -> None:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        # A signal to the whole group arrives twice, once through `make`. The second must not cut the teardown short.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
