"""A child process that can be stopped, frozen and restarted, and that never outlives its parent."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

from operator_app.sandbox import exit_cleanup
from operator_app.sandbox.errors import SandboxError

T = TypeVar("T")

# A process cannot catch these to forward them to its children, so they are sent to its whole group.
UNCATCHABLE = (signal.SIGKILL, signal.SIGSTOP, signal.SIGCONT)


class Process:
    """One program in a process group of its own. Ctrl-C reaches only the parent, which decides when to stop it.

    `env` is the whole environment; None inherits the parent's. Output is appended to `log`; None
    inherits stdout and stderr. `user` is a (uid, gid) to run as. Its input is empty, unless `inherit_stdin`.
    """

    def __init__(
        self,
        name: str,
        argv: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | str | None = None,
        log: Path | None = None,
        user: tuple[int, int] | None = None,
        inherit_stdin: bool = False,
    ) -> None:
        self.name = name
        self.argv = [os.fspath(argument) for argument in argv]
        self.env = env
        self.cwd = cwd
        self.log = log
        self.user = user
        self._stdin = None if inherit_stdin else subprocess.DEVNULL
        self._child: subprocess.Popen[bytes] | None = None
        self._group: int | None = None
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<Process {self.name}>"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        if self._child is None:
            raise SandboxError(f"{self.name} has not been started.")
        return self._child.pid

    @property
    def returncode(self) -> int | None:
        """Its last exit code, or None if it has not exited. Reading this after an exit kills any children it left."""
        with self._lock:
            code = self._child.poll() if self._child else None
            if code is not None and self._group is not None:
                # This cannot wait: once the group is empty, its id may be reused by an unrelated process.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._group, signal.SIGKILL)
                exit_cleanup.unregister(self._group)
                self._group = None
            return code

    @property
    def running(self) -> bool:
        return self._child is not None and self.returncode is None

    def start(self) -> Self:
        """Start it, unless it is running."""
        with self._lock, contextlib.ExitStack() as stack:
            if self.running:
                return self
            output = None
            if self.log is not None:
                self.log.parent.mkdir(parents=True, exist_ok=True)
                output = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
                stack.callback(os.close, output)
            uid, gid = self.user or (None, None)
            exit_cleanup.start()
            try:
                self._child = subprocess.Popen(
                    self.argv,
                    env=self.env,
                    cwd=self.cwd,
                    stdin=self._stdin,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    user=uid,
                    group=gid,
                    extra_groups=[] if self.user else None,
                )
            except OSError as error:
                raise SandboxError(f"Could not start {self.name}: {error}.") from error
            self._group = self._child.pid
            exit_cleanup.register(self._group)
        return self

    def signal(self, sig: int) -> None:
        """Send a signal, if it is running. KILL, STOP and CONT go to its children too."""
        with self._lock, contextlib.suppress(ProcessLookupError):
            if self.running:
                (os.killpg if sig in UNCATCHABLE else os.kill)(self.pid, sig)

    def stop(self, timeout: float = 10) -> None:
        """Ask it to end, and kill it if it has not after `timeout` seconds."""
        try:
            self.signal(signal.SIGTERM)
            self.signal(signal.SIGCONT)  # A frozen process would never see the TERM.
            self.wait(timeout)
        finally:
            self.kill()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait()

    def restart(self, timeout: float = 10) -> None:
        self.stop(timeout)
        self.start()

    def wait(self, timeout: float | None = None) -> int | None:
        """Its exit code, or None if it is still running after `timeout` seconds."""
        if self._child is not None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout)
        return self.returncode

    def run(self, timeout: float = 120) -> None:
        """Run it until it exits, and raise `SandboxError` unless it succeeded."""
        with self:
            code = self.wait(timeout)
        if code != 0:
            raise self._failure(f"took over {timeout:g} s" if code is None else f"exited with code {code}")

    def output(self) -> str:
        """All it has logged, over every start."""
        if self.log is None or not self.log.exists():
            return ""
        return self.log.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout: float = 60) -> T:
        """The first true value of `condition`. Fails with the end of the log if the process dies first."""
        deadline = time.monotonic() + timeout
        while True:
            alive = self.running  # Read first, because it may meet the condition and then exit at once.
            if value := condition():
                return value
            if not alive:
                raise self._failure(f"exited with code {self.returncode} while waiting for {what}")
            if time.monotonic() > deadline:
                raise self._failure(f"timed out after {timeout:g} s waiting for {what}")
            time.sleep(0.025)

    def _failure(self, event: str) -> SandboxError:
        tail = "\n".join(self.output().splitlines()[-30:])
        return SandboxError(f"{self.name} {event}." + (f" Its log ends:\n{tail}" if tail else ""))
