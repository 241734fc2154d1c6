"""A small, disposable MySQL."""

import os
import secrets
import shutil
from pathlib import Path

from operator_app.sandbox.cache import cached
from operator_app.sandbox.files import write_private
from operator_app.sandbox.process import Process
from operator_app.sandbox.programs import find
from operator_app.sandbox.server import Server, bare_environment

OPTIONS = (
    "--skip-log-bin",
    "--performance-schema=OFF",
    "--innodb-buffer-pool-size=32M",
    "--innodb-log-buffer-size=4M",
    "--loose-innodb-redo-log-capacity=8M",
    "--innodb-doublewrite=OFF",
    "--innodb-flush-method=nosync",
    "--innodb-use-native-aio=OFF",
    "--loose-mysqlx=OFF",
)


class MySqlServer(Server):
    """Each `start` begins with no data. `restart`, or stopping and starting `process`, keeps it."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.password = secrets.token_hex(16)
        self.url = f"mysql://root:{self.password}@127.0.0.1:{self.port}"
        self._program = find("mysqld")
        self._data = self.directory / "mysql-data"
        statement = f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';\n"
        self.process = self._mysqld(
            self._data,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--socket=mysql.sock",  # Relative to the data, since a socket's path may be only 107 bytes long.
            "--secure-file-priv=NULL",
            f"--init-file={write_private(self.directory / 'mysql-init.sql', statement)}",
        )

    def launch(self) -> None:
        if self.process.running:
            return
        # Initialising takes seconds; copying its result does not.
        recipe = repr((self._program.resolve(), self._program.stat().st_mtime, OPTIONS))
        template = cached("mysql-template", recipe, self._initialise)
        shutil.rmtree(self._data, ignore_errors=True)
        shutil.copytree(template / "data", self._data)
        super().launch()

    def ready(self) -> bool:
        return self._exchange(b"")[4:5] == b"\x0a"  # The handshake starts with the protocol's version.

    def stop(self) -> None:
        super().stop()
        shutil.rmtree(self._data, ignore_errors=True)

    def _initialise(self, template: Path) -> None:
        self._mysqld(template / "data", "--initialize-insecure").run(timeout=300)

    def _mysqld(self, data: Path, *options: str) -> Process:
        argv = [str(self._program), "--no-defaults", f"--datadir={data}", *OPTIONS, *options]
        if os.geteuid() == 0:
            argv.append("--user=root")
        return Process("mysql", argv, env=bare_environment(), log=self.directory / "mysql.log")
