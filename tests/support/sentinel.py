"""A Redis master, its replica and three Sentinels, on loopback."""

import contextlib
from typing import Any, Self
from urllib.parse import quote, urlencode

import redis

from operator_app.sandbox import Process, RedisServer, find, free_port
from operator_app.sandbox.authority import Authority
from operator_app.sandbox.files import make_scratch, remove_scratch, write_private

CONFIGURATION = """\
bind 127.0.0.1
sentinel announce-ip 127.0.0.1
sentinel monitor {name} 127.0.0.1 {master_port} 2
sentinel auth-pass {name} "{password}"
sentinel down-after-milliseconds {name} 1000
sentinel failover-timeout {name} 3000
requirepass "{sentinel_password}"
"""


def tls_options(authority: Authority, port: int) -> list[str]:
    """What makes redis-server speak TLS on that port, and to its peers."""
    certificate, key = authority.issue("redis")
    options = {
        "port": port,
        "cert-file": certificate,
        "key-file": key,
        "ca-cert-file": authority.certificate,
        "auth-clients": "no",
        "replication": "yes",
    }
    return [word for name, value in options.items() for word in (f"--tls-{name}", str(value))]


class SentinelCluster:
    """Entering it waits until a failover could succeed. `master` and `replica` follow the failover.

    With an `authority`, `url` leads through TLS and two passwords. Each server keeps a plain port for the test.
    """

    master_name = "operator"

    def __init__(self, authority: Authority | None = None) -> None:
        self._authority = authority
        self.password, self._sentinel_password = ("for/the;d@ta", "for-the-sentinels") if authority else ("", "")
        self.ports = [free_port() for _ in range(3)]
        self._tls_ports: dict[int, int] = {}  # By plain port.

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._directory = make_scratch()
            stack.callback(remove_scratch, self._directory)
            self.master = stack.enter_context(self._server("first"))
            follow = ("--replicaof", "127.0.0.1", str(self._public(self.master.port)))
            self.replica = stack.enter_context(self._server("second", *follow))
            # A Sentinel that misses the replica on its first look takes ten seconds to look again.
            self.replica.process.wait_until(self._replicating, "the first sync")
            self.sentinels = [stack.enter_context(self._sentinel(port)) for port in self.ports]
            self.sentinels[0].wait_until(lambda: all(map(self._informed, self.ports)), "the Sentinels to meet")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @property
    def url(self) -> str:
        login = self.password and f":{quote(self.password, safe='')}@"
        url = ";".join(f"sentinel://{login}127.0.0.1:{self._public(port)}" for port in self.ports)
        if not self._authority:
            return url
        options = {"sentinel_password": self._sentinel_password, "ssl_ca_certs": self._authority.certificate}
        return f"{url}?{urlencode(options)}"

    def kill_master(self, timeout: float = 60) -> None:
        """Kill the master, and return once every Sentinel names the replica in its place."""
        self.master.process.kill()
        self.master, self.replica = self.replica, self.master

        self.sentinels[0].wait_until(lambda: self._all_name(self.master), "the failover", timeout)

    def follow(self) -> None:
        """On a busy host the Sentinels may fail over unasked, and the next kill would then hit the replica."""
        if self._all_name(self.replica):
            self.master, self.replica = self.replica, self.master

    def _all_name(self, server: RedisServer) -> bool:
        command = ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.master_name)
        expected = ["127.0.0.1", str(self._public(server.port))]
        return all(_ask(port, self._sentinel_password, *command) == expected for port in self.ports)

    def _public(self, port: int) -> int:
        return self._tls_ports.get(port, port)

    def _server(self, name: str, *options: str) -> RedisServer:
        tls_port = free_port()
        login = ("--requirepass", self.password, "--masterauth", self.password)
        tls = tls_options(self._authority, tls_port) if self._authority else ()
        server = RedisServer(self._directory / name, "--repl-diskless-sync-delay", "0", *login, *tls, *options)
        if tls:
            self._tls_ports[server.port] = tls_port
        return server

    def _sentinel(self, port: int) -> Process:
        text = CONFIGURATION.format(
            name=self.master_name,
            master_port=self._public(self.master.port),
            password=self.password,
            sentinel_password=self._sentinel_password,
        )
        configuration = write_private(self._directory / f"sentinel-{port}.conf", text)
        argv = [str(find("redis-server")), str(configuration), "--sentinel", "--port", str(port)]
        if self._authority:
            argv += tls_options(self._authority, self._tls_ports.setdefault(port, free_port()))
        return Process("sentinel", argv, cwd=self._directory, log=configuration.with_suffix(".log"))

    def _replicating(self) -> bool:
        return (_ask(self.replica.port, self.password, "INFO") or {}).get("master_link_status") == "up"

    def _informed(self, port: int) -> bool:
        view = (_ask(port, self._sentinel_password, "INFO") or {}).get("master0", {})
        return (view.get("status"), view.get("slaves"), view.get("sentinels")) == ("ok", 1, 3)


def _ask(port: int, password: str, *command: str) -> Any:
    with (
        contextlib.suppress(redis.ConnectionError, redis.TimeoutError),
        redis.Redis.from_url(f"redis://127.0.0.1:{port}", password=password or None, decode_responses=True) as client,
    ):
        return client.execute_command(*command)
    return None
