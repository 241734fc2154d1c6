"""The worker's list of runs. The history in Redis would not do: it is capped, and goes with its object."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from operator_app.store.records import HistoryEntry


@dataclass(frozen=True)
class Run:
    controller: str
    namespace: str | None
    name: str
    outcome: str
    attempt: int
    message: str
    traceback: str
    writes: list[str]


class Journal:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "runs.jsonl"
        self._runs: list[Run] = []
        self._read = 0
        self.errors: dict[str, BaseException] = {}  # By their runs' `traceback`, for runs in this process.

    def add(self, controller: str, key: str, history: HistoryEntry, writes: list[str], **_: Any) -> None:
        """A receiver for `run_ended`."""
        namespace, _slash, name = key.partition("/")
        facts = history.outcome, history.attempt, history.message, history.traceback
        line = orjson.dumps([controller, namespace or None, name, *facts, writes])
        # One unbuffered append, so that the lines of different threads do not mix.
        with self._path.open("ab", buffering=0) as file:
            file.write(line + b"\n")

    def keep_error(self, history: HistoryEntry, error: BaseException | None, **_: Any) -> None:
        """Another receiver. The frames of an exception are what a debugger needs."""
        if error and history.attempt == 1:
            self.errors[history.traceback] = error

    def runs(self) -> list[Run]:
        if self._path.exists():
            with self._path.open("rb") as file:
                file.seek(self._read)
                for line in file.read().split(b"\n")[:-1]:
                    self._read += len(line) + 1
                    self._runs.append(Run(*orjson.loads(line)))
        return self._runs
