"""Runs all of one source's watches in one thread, so that a namespace costs no thread of its own.

A task is a generator. It yields what it has to wait for, and the other tasks run meanwhile:

- a number: that many seconds;
- a `Watch` of the scheduler's group: until that has opened, has events, or is over;
- a function: until another thread has called it. The `yield` then returns its result, or raises its error.
"""

import heapq
import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, TypeAlias, TypeVar

from operator_app.kube.watch import Watch, WatchGroup

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
Steps: TypeAlias = Generator[float | Watch | Callable[[], Any], Any, _T]
Task: TypeAlias = Steps[None]

# Also the most lists of one kind that the API server gets at once.
MAX_CALLS = 8


def call(function: Callable[[], _T]) -> Steps[_T]:
    """For whatever waits on the API server."""
    result: _T = yield function
    return result


class Scheduler:
    """Any thread may start and stop tasks."""

    def __init__(self, name: str) -> None:
        self.group = WatchGroup()
        self._name = name
        self._closed = False
        self._inbox: deque[Callable[[], None]] = deque()  # What other threads have left for the scheduler's.
        self._has_mail = threading.Event()
        self._tasks: set[Task] = set()
        self._timers: list[tuple[float, int, Task]] = []
        self._order = itertools.count()  # Of timers that are due together.
        self._watching: dict[Watch, Task] = {}
        self._watch_of: dict[Task, Watch] = {}  # The last one that each has waited for.
        self._calls: dict[Task, Callable[[], Any]] = {}  # Those that wait for a thread, in order.
        self._calls_under_way = 0
        threading.Thread(target=self._work, name=f"watch-{name}", daemon=True).start()

    def start(self, task: Task) -> None:
        self._post(partial(self._begin, task))

    def stop(self, task: Task) -> None:
        """A function that the task is waiting for runs to its end."""
        self._post(partial(self._end, task))

    def is_waiting_for_thread(self, task: Task) -> bool:
        return task in self._calls

    def close(self) -> None:
        self._closed = True
        self._post(lambda: None)

    def _post(self, action: Callable[[], None]) -> None:
        self._inbox.append(action)
        self._has_mail.set()
        self.group.interrupt()

    def _work(self) -> None:
        while not self._closed:
            self._has_mail.clear()
            for _ in range(len(self._inbox)):
                self._inbox.popleft()()
            now = time.monotonic()
            while self._timers and self._timers[0][0] <= now:
                self._resume(heapq.heappop(self._timers)[2])
            self._start_calls()
            self._wait(max(0.0, self._timers[0][0] - time.monotonic()) if self._timers else None)
        # Left to the garbage collector, a task would close its watch after the group's pipe is gone.
        for task in [*self._tasks]:
            self._end(task)
        self.group.close()

    def _wait(self, timeout: float | None) -> None:
        # Leaving the sockets alone while every task pauses lets a busy watch's events arrive in batches.
        if not self._watching:
            self._has_mail.wait(timeout)
            return
        try:
            ready, failure = self.group.wait(timeout), None
        except Exception as error:  # It may have come from any of the watches, so all start again.
            broken, self.group = self.group, WatchGroup()
            broken.close()
            ready, failure = [*self._watching], error
        for watch in ready:
            if task := self._watching.pop(watch, None):
                self._resume(task, None, failure)

    def _begin(self, task: Task) -> None:
        self._tasks.add(task)
        self._resume(task)

    def _end(self, task: Task) -> None:
        self._tasks.discard(task)
        self._calls.pop(task, None)
        if watch := self._watch_of.pop(task, None):
            self._watching.pop(watch, None)
        task.close()

    def _resume(self, task: Task, result: Any = None, error: Exception | None = None) -> None:
        if task not in self._tasks or self._closed:
            return
        try:
            awaited = task.throw(error) if error else task.send(result)
        except Exception as end:
            self._end(task)
            if not isinstance(end, StopIteration):
                logger.exception("A task of the source %s met an unexpected error.", self._name)
            return
        if isinstance(awaited, Watch):
            self._watching[awaited], self._watch_of[task] = task, awaited
        elif callable(awaited):
            self._calls[task] = awaited
        else:
            heapq.heappush(self._timers, (time.monotonic() + awaited, next(self._order), task))

    def _start_calls(self) -> None:
        while self._calls and self._calls_under_way < MAX_CALLS:
            task = next(iter(self._calls))
            self._calls_under_way += 1
            threading.Thread(
                target=self._call, args=(task, self._calls.pop(task)), name=self._name, daemon=True
            ).start()

    def _call(self, task: Task, function: Callable[[], Any]) -> None:
        try:
            self._post(partial(self._end_call, task, function(), None))
        except Exception as error:
            self._post(partial(self._end_call, task, None, error))

    def _end_call(self, task: Task, result: Any, error: Exception | None) -> None:
        self._calls_under_way -= 1
        self._resume(task, result, error)
