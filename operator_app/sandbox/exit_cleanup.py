"""Kills child processes and removes temporary directories when this process ends, even by SIGKILL.

The parent tells a small helper process, over a pipe, which process groups and temporary directories exist.
The kernel closes the pipe when the parent ends, and whatever is still listed is then killed or removed.
PR_SET_PDEATHSIG would not do: it fires when the starting *thread* ends, misses grandchildren, is cleared
by a change of user, and exists only on Linux.

This file is also the helper's script, so it imports only the standard library.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

_lock = threading.Lock()
_pipe: int | None = None


def start() -> None:
    """Start the helper. Call it before starting a child, so that the child is registered without delay."""
    global _pipe
    with _lock:
        if _pipe is None:
            reader, writer = os.pipe()
            subprocess.run(
                [sys.executable, "-I", "-S", __file__],
                stdin=reader,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
                check=True,
            )
            os.close(reader)
            _pipe = writer


def register(item: int | str) -> None:
    """Have a process group (by id) killed, or a directory (by path) removed, when this process ends."""
    start()
    _send(True, item)


def unregister(item: int | str) -> None:
    _send(False, item)


def _send(registered: bool, item: int | str) -> None:
    # Someone may have killed the helper; an orderly stop still works without it.
    with _lock, contextlib.suppress(BrokenPipeError):
        if _pipe is not None:
            os.write(_pipe, json.dumps([registered, item]).encode() + b"\n")


def _forget_after_fork() -> None:
    # A forked child that kept the pipe open would stop the helper from noticing that the parent has ended.
    global _lock, _pipe
    if _pipe is not None:
        os.close(_pipe)
    _lock, _pipe = threading.Lock(), None


def _serve() -> None:
    items: set[int | str] = set()
    for line in sys.stdin:
        registered, item = json.loads(line)
        (items.add if registered else items.discard)(item)
    for item in items:
        if isinstance(item, int):
            with contextlib.suppress(OSError):
                os.killpg(item, signal.SIGKILL)
    for item in items:
        # A process that was just killed can still create a file while its directory is being removed.
        for _ in range(10):
            if isinstance(item, str) and os.path.exists(item):
                shutil.rmtree(item, ignore_errors=True)
                time.sleep(0.05)


if __name__ != "__main__":
    os.register_at_fork(after_in_child=_forget_after_fork)
elif os.fork() == 0:  # Detached, so that the parent has no child to wait for.
    _serve()
