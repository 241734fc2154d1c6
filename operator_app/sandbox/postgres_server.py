"""A small, disposable PostgreSQL."""

import os
import pwd
import secrets
import signal
import stat
from pathlib import Path

from operator_app.sandbox.files import make_scratch, remove_scratch, write_private
from operator_app.sandbox.process import Process
from operator_app.sandbox.programs import find, install_into
from operator_app.sandbox.server import Server, bare_environment

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "shared_buffers": "32MB",
    "dynamic_shared_memory_type": "mmap",  # Kept with the data, so a killed server leaks none.
}


class PostgresServer(Server):
    """`url` is a DATABASE_URL. Each `start` begins with no data; `restart` keeps it.

    PostgreSQL refuses to run as root, so under root it runs as `nobody`. That user may be unable to enter
    `directory`, which is why the data lives in a temporary directory.
    """

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.password = secrets.token_hex(16)
        self.url = f"postgres://postgres:{self.password}@127.0.0.1:{self.port}/postgres"
        self._scratch: Path | None = None
        self._user: tuple[int, int] | None = None
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = (nobody.pw_uid, nobody.pw_gid)
        self._programs = find("initdb").resolve().parent  # Both programs must be of one version.
        self.process = self._command("postgres")

    def launch(self) -> None:
        if self._scratch is None:
            self._scratch = make_scratch()
            self._initialise(self._scratch)
        super().launch()

    def ready(self) -> bool:
        # A startup packet of protocol 3.0. It is answered with R, a request to log in, or with an error.
        packet = b"\x00\x03\x00\x00user\x00postgres\x00\x00"
        return self._exchange((len(packet) + 4).to_bytes(4) + packet).startswith(b"R")

    def restart(self) -> None:
        self._quit()
        self.process.start()
        self.wait()

    def stop(self) -> None:
        self._quit()
        if self._scratch is not None:
            remove_scratch(self._scratch)
            self._scratch = None

    def _quit(self) -> None:
        # Backends leave the process group, so only the postmaster can end them at once.
        self.process.signal(signal.SIGQUIT)
        self.process.stop()

    def _initialise(self, scratch: Path) -> None:
        password = write_private(scratch / "password", self.password)
        if self._user is not None:
            if not _open_to_all(self._programs):
                self._programs = install_into("initdb", scratch / "programs").parent
            os.chown(password, *self._user)
            os.chown(scratch, *self._user)
        data = f"--pgdata={scratch / 'data'}"
        options = ("--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
        self._command("initdb", data, f"--pwfile={password}", *options).run()
        settings = (f"--{name}={value}" for name, value in SETTINGS.items())
        self.process = self._command("postgres", "-D", str(scratch / "data"), f"--port={self.port}", *settings)

    def _command(self, name: str, *arguments: str) -> Process:
        return Process(
            name,
            [self._programs / name, *arguments],
            env=bare_environment(),
            cwd="/",
            log=self.directory / "postgres.log",
            user=self._user,
        )


def _open_to_all(directory: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (directory, *directory.parents))
