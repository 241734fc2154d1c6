"""Keeps processes running: one that exits is reported and started again, unless it keeps exiting."""

import signal
import sys
import time
from collections.abc import Iterable

from operator_app.sandbox import Process, SandboxError

MAX_RESTARTS = 3  # Of one process, within RESTART_WINDOW seconds.
RESTART_WINDOW = 60.0
STOP_TIMEOUT = 8.0


class Supervisor:
    def __init__(self) -> None:
        self._restarts: dict[str, list[float]] = {}

    def restart_exited(self, processes: Iterable[Process]) -> None:
        for process in processes:
            if process.running:
                continue
            now = time.monotonic()
            restarts = [when for when in self._restarts.get(process.name, []) if when > now - RESTART_WINDOW]
            self._restarts[process.name] = [*restarts, now]
            if len(restarts) >= MAX_RESTARTS:
                log_tail = "".join(f"\n  {line}" for line in process.output().splitlines()[-10:])
                raise SandboxError(
                    f"{describe_exit(process)}, and keeps exiting, so the operator is stopped.{log_tail}"
                )
            say(f"{describe_exit(process)}; starting it again.")
            process.start()


def stop_together(processes: list[Process]) -> None:
    for process in processes:
        process.signal(signal.SIGTERM)
    deadline = time.monotonic() + STOP_TIMEOUT
    for process in processes:
        process.wait(max(deadline - time.monotonic(), 0))
        process.kill()


def describe_exit(process: Process) -> str:
    code = process.returncode or 0
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    return f"The {process.name} process {how}"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
