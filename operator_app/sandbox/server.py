"""What the sandbox's servers have in common."""

import os
import socket
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from operator_app.sandbox.ports import free_port
from operator_app.sandbox.process import Process


class Server(ABC):
    """One program on a loopback port that it keeps across restarts. Its log goes in `directory`."""

    process: Process
    url: str

    def __init__(self, directory: Path) -> None:
        self.directory = Path(directory).absolute()
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.port = free_port()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @abstractmethod
    def ready(self) -> bool:
        """Whether it serves clients now."""

    def launch(self) -> None:
        """Start without waiting, so that several servers can come up together."""
        self.process.start()

    def wait(self, timeout: float = 120) -> None:
        self.process.wait_until(self.ready, f"it to serve on port {self.port}", timeout)

    def start(self) -> Self:
        try:
            self.launch()
            self.wait()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        # The data is disposable, and a graceful stop can wait a minute for clients to leave.
        self.process.kill()

    def restart(self) -> None:
        self.process.kill()
        self.process.start()
        self.wait()

    def _exchange(self, message: bytes) -> bytes:
        """The first bytes of the server's answer, or none if it is not there."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=2) as connection:
                connection.sendall(message)
                return connection.recv(4096)
        except OSError:
            return b""


def bare_environment() -> dict[str, str]:
    """Keeps the user's proxies, kubeconfig, and ETCD_* or PG* settings away from a server."""
    kept = ("PATH", "LD_LIBRARY_PATH", "ETCD_UNSUPPORTED_ARCH")
    return {"LC_ALL": "C", **{name: os.environ[name] for name in kept if name in os.environ}}
