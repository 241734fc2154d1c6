"""Keeps the server's address and our proof of identity current.

Logging in costs a child process (`login.py`), so it is repeated only when a file changed, the credentials
expire, or the server rejects what a plugin gave. A token file is simply read again. One thread renews
while the others go on with what they have, and forked children inherit the result.
"""

import json
import logging
import math
import os
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson

from operator_app.core.errors import ConfigurationError
from operator_app.kube.endpoint import Endpoint
from operator_app.kube.kubeconfig import Selection, locate, select

logger = logging.getLogger(__name__)

CHECK_EVERY = 1.0
RETRY_AFTER = 5.0
LOGIN_TIMEOUT = 60


@dataclass(frozen=True)
class Identity:
    endpoint: Endpoint
    headers: tuple[bytes, ...] = field(repr=False)  # Ready to send.


class Credentials:
    def __init__(self, kubeconfig: str | None) -> None:
        self._kubeconfig = kubeconfig
        self._lock = threading.Lock()
        self._preparing: threading.Thread | None = None
        self._identity: Identity | None = None
        self._selection: Selection | None = None
        self._stamps: dict[Path, object] = {}
        self._check_at = 0.0
        self._force_after = 0.0
        self._renew_at = 0.0  # On the wall clock, which unlike the monotonic one runs while a laptop sleeps.
        self.problem = ""  # Why the last login failed, if it did.
        _instances.add(self)

    def prepare(self) -> None:
        def resolve() -> None:
            with suppress(ConfigurationError):  # The first request reports it.
                self.current()

        if self._identity is None and self._preparing is None:
            thread = threading.Thread(target=resolve, name="kube-login", daemon=True)
            thread.start()
            self._preparing = thread

    def current(self) -> Identity:
        identity = self._identity
        if identity is not None and time.monotonic() < self._check_at:
            return identity
        if self._lock.acquire(blocking=identity is None):
            try:
                self._refresh()
            finally:
                self._lock.release()
        if self._identity is None:
            raise ConfigurationError(self.problem)
        return self._identity

    def instead_of(self, rejected: Identity) -> Identity | None:
        """Other credentials than those that the server just refused, if there are any."""
        with self._lock:
            if self._identity == rejected:
                self._refresh()
            has_plugin = self._selection is not None and self._selection.has_plugin
            if self._identity == rejected and has_plugin and time.monotonic() >= self._force_after:
                self._renew_at = 0.0
                self._refresh()
                self._force_after = time.monotonic() + RETRY_AFTER
            return None if self._identity == rejected else self._identity

    def _refresh(self) -> None:
        if time.time() >= self._renew_at or any(_stamp(path) != was for path, was in self._stamps.items()):
            try:
                self._log_in()
                self.problem = ""
            except ConfigurationError as error:
                # A file caught half-written, or a plugin's bad minute, must not end working credentials.
                if self._identity is not None and str(error) != self.problem:
                    logger.warning("Keeping the previous credentials. %s", error)
                self.problem = str(error)
                self._renew_at = time.time() + RETRY_AFTER
        elif self._identity and self._selection and self._selection.token_file:
            with suppress(ConfigurationError):
                self._identity = replace(self._identity, headers=_headers(self._selection, ""))
        self._check_at = time.monotonic() + CHECK_EVERY

    def _log_in(self) -> None:
        # Stamps are taken before reading, so that a change during the login is seen afterwards.
        paths = locate(self._kubeconfig)
        self._stamps = {path: _stamp(path) for path in paths}
        selection = select(paths)
        self._stamps |= {path: _stamp(path) for path in selection.certificate_files}
        result = _run_login(selection)
        endpoint = Endpoint.of(selection, result)
        if self._identity is not None and self._identity.endpoint == endpoint:
            endpoint = self._identity.endpoint  # Its open connections stay in use.
        self._identity = Identity(endpoint, _headers(selection, result["authorization"]))
        self._selection = selection
        life = (result["expires"] or math.inf) - time.time()
        self._renew_at = time.time() + (life - min(life / 5, 30) if life > 0 else RETRY_AFTER)


def _run_login(selection: Selection) -> dict[str, Any]:
    job = {
        "cluster": selection.cluster,
        "user": selection.user,
        "user_name": selection.user_name,
        "user_file": selection.user_file,
        "sys_path": sys.path,
        "timeout": LOGIN_TIMEOUT,
    }
    try:
        process = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("login.py"))],
            input=orjson.dumps(job, default=str) + b"\n",
            capture_output=True,
            start_new_session=True,
            timeout=LOGIN_TIMEOUT + 10,
        )
        result: dict[str, Any] = orjson.loads(process.stdout.strip().rpartition(b"\n")[2])
    except (OSError, subprocess.TimeoutExpired, orjson.JSONDecodeError):
        result = {"error": f"the login script gave no answer; check that {sys.executable} imports kubernetes"}
    if "error" in result:
        cause = " ".join(result["error"].split()).rstrip(".")
        raise ConfigurationError(f"Cannot log in with {selection.origin}: {cause}.")
    return result


def _headers(selection: Selection, authorization: str) -> tuple[bytes, ...]:
    if path := selection.token_file:
        try:
            content = path.read_bytes()
            token = content.decode(json.detect_encoding(content)).strip()
        except (OSError, ValueError):
            token = ""
        if not token:
            raise ConfigurationError(f"The token file {path} is empty or unreadable; put a token in it.")
        authorization = f"Bearer {token}"
    user = selection.user
    headers: list[tuple[str, object]] = [("Authorization", authorization.strip())]
    # Leaving these out would act with other rights than kubectl has with the same file.
    headers += [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    for name, value in headers:
        if not str(value).isprintable():
            raise ConfigurationError(
                f"The {'token' if name == 'Authorization' else name} of {selection.origin} holds a line "
                "break or a control character; put it on one line."
            )
    return tuple(f"{name}: {value}".encode() for name, value in headers if value)


def _stamp(path: Path) -> object:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def _before_fork() -> None:
    # A short wait here spares every child a login of its own.
    for credentials in list(_instances):
        if credentials._preparing is not None:
            credentials._preparing.join(RETRY_AFTER)
            credentials._preparing = None


def _after_fork() -> None:
    for credentials in _instances:
        if credentials._lock.locked():  # The thread that was renewing does not exist here.
            credentials._lock = threading.Lock()
            credentials._renew_at = 0.0


_instances: weakref.WeakSet[Credentials] = weakref.WeakSet()
os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
