"""A Redis master, its replica and three Sentinels, on loopback."""

import contextlib
from pathlib import Path
from typing import Any, Self

import redis

from operator_app.sandbox import Process, RedisServer, find, free_port
from operator_app.sandbox.files import make_scratch, remove_scratch, write_private

CONFIGURATION = """\
bind 127.0.0.1
port {port}
sentinel announce-ip 127.0.0.1
sentinel monitor {name} 127.0.0.1 {master_port} 2
sentinel down-after-milliseconds {name} 1000
sentinel failover-timeout {name} 3000
"""


class SentinelCluster:
    """Entering it waits until a failover could succeed. `master` and `replica` follow the failover."""

    master_name = "operator"

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory
        self.ports = [free_port() for _ in range(3)]
        self.url = ";".join(f"sentinel://127.0.0.1:{port}" for port in self.ports)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            directory = self._directory
            if directory is None:
                directory = make_scratch()
                stack.callback(remove_scratch, directory)
            at_once = ("--repl-diskless-sync-delay", "0")
            self.master = stack.enter_context(RedisServer(directory / "first", *at_once))
            follow = ("--replicaof", "127.0.0.1", str(self.master.port))
            self.replica = stack.enter_context(RedisServer(directory / "second", *at_once, *follow))
            # A Sentinel that misses the replica on its first look takes ten seconds to look again.
            self.replica.process.wait_until(self._replicating, "the first sync")
            self.sentinels = [stack.enter_context(self._sentinel(directory, port)) for port in self.ports]
            self.sentinels[0].wait_until(lambda: all(map(self._informed, self.ports)), "the Sentinels to meet")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def kill_master(self, timeout: float = 60) -> None:
        """Kill the master, and return once every Sentinel names the replica in its place."""
        self.master.process.kill()
        self.master, self.replica = self.replica, self.master

        def agreed() -> bool:
            command = ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.master_name)
            return all(_ask(port, *command) == ["127.0.0.1", str(self.master.port)] for port in self.ports)

        self.sentinels[0].wait_until(agreed, "the failover", timeout)

    def _sentinel(self, directory: Path, port: int) -> Process:
        text = CONFIGURATION.format(port=port, name=self.master_name, master_port=self.master.port)
        configuration = write_private(directory / f"sentinel-{port}.conf", text)
        argv = [str(find("redis-server")), str(configuration.absolute()), "--sentinel"]
        return Process("sentinel", argv, cwd=directory, log=configuration.with_suffix(".log"))

    def _replicating(self) -> bool:
        return (_ask(self.replica.port, "INFO") or {}).get("master_link_status") == "up"

    def _informed(self, port: int) -> bool:
        view = (_ask(port, "INFO") or {}).get("master0", {})
        return (view.get("status"), view.get("slaves"), view.get("sentinels")) == ("ok", 1, 3)


def _ask(port: int, *command: str) -> Any:
    url = f"redis://127.0.0.1:{port}"
    with (
        contextlib.suppress(redis.ConnectionError, redis.TimeoutError),
        redis.Redis.from_url(url, decode_responses=True) as client,
    ):
        return client.execute_command(*command)
    return None
