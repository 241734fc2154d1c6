"""Keeps processes running: one that dies is reported and started again, unless it keeps dying."""

import signal
import sys
import time
from collections.abc import Iterable

from operator_app.sandbox import Process, SandboxError

MOST_DEATHS = 3
WITHIN = 60.0
GRACE = 8.0


class Supervisor:
    def __init__(self) -> None:
        self._deaths: dict[str, list[float]] = {}

    def revive(self, processes: Iterable[Process]) -> None:
        for process in processes:
            if process.running:
                continue
            now = time.monotonic()
            deaths = [when for when in self._deaths.get(process.name, []) if when > now - WITHIN]
            self._deaths[process.name] = [*deaths, now]
            if len(deaths) >= MOST_DEATHS:
                last_words = "".join(f"\n  {line}" for line in process.output().splitlines()[-10:])
                raise SandboxError(f"{ending(process)}, and keeps dying, so the run ends.{last_words}")
            say(f"{ending(process)}; starting it again.")
            process.start()


def stop_together(processes: list[Process]) -> None:
    for process in processes:
        process.signal(signal.SIGTERM)
    deadline = time.monotonic() + GRACE
    for process in processes:
        process.wait(max(deadline - time.monotonic(), 0))
        process.kill()


def ending(process: Process) -> str:
    code = process.returncode or 0
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    return f"The {process.name} process {how}"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
