"""The sandbox: a real Kubernetes control plane and a Redis, on loopback."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from operator_app.sandbox.api_server import ADMIN, CONTROLLER_MANAGER, OPERATOR, ApiServer
from operator_app.sandbox.etcd import EtcdServer
from operator_app.sandbox.files import make_scratch, remove_scratch
from operator_app.sandbox.marking import DEPLOYMENT, OTHER_WORKLOADS, Marker
from operator_app.sandbox.mysql_server import MySqlServer
from operator_app.sandbox.process import Process
from operator_app.sandbox.programs import find
from operator_app.sandbox.redis_server import RedisServer
from operator_app.sandbox.server import bare_environment


class Sandbox:
    """etcd, kube-apiserver, the garbage collector and Redis. Every start gives an empty cluster.

    Logs and credentials go in `directory`, which is left in place; without one, they go in a temporary
    directory that `stop` removes. The attributes exist once it has started.

    No pod runs. With `mark_ready`, Deployments report ready all the same, except those annotated
    `sandbox.operator-app.io/ready: "false"`. With `mark_workloads`, so do StatefulSets and DaemonSets, and Jobs
    complete. With `audit`, `audit_log` gets one JSON line for each finished request, except those of the admin and
    the control plane.
    """

    def __init__(
        self,
        directory: Path | None = None,
        *,
        audit: bool = False,
        mysql: bool = False,
        garbage_collector: bool = True,
        mark_ready: bool = True,
        mark_workloads: bool = False,
    ) -> None:
        self._chosen_directory = directory
        self._audit = audit
        self._mysql = mysql
        self._garbage_collector = garbage_collector
        self._marked = [DEPLOYMENT] * mark_ready + [*OTHER_WORKLOADS] * mark_workloads
        self._teardown: contextlib.ExitStack | None = None
        self.mysql_server: MySqlServer | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Return once everything serves. A start that fails leaves nothing running."""
        if self._teardown is None:
            with contextlib.ExitStack() as teardown:
                self._prepare(teardown)
                self._launch(teardown)
                self._teardown = teardown.pop_all()
        return self

    def stop(self) -> None:
        teardown, self._teardown = self._teardown, None
        if teardown is not None:
            teardown.close()

    @property
    def kubectl(self) -> Path:
        return find("kubectl")

    def kubectl_directory(self) -> Path:
        """A directory for PATH that holds kubectl and nothing else."""
        link = self.directory / "bin" / "kubectl"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(self.kubectl)
        return link.parent

    def processes(self) -> list[Process]:
        """The processes that should be running."""
        collector = [self.controller_manager] if self._garbage_collector else []
        mysql = [self.mysql_server.process] if self.mysql_server else []
        return [self.etcd, self.api_server, self.redis, *collector, *mysql]

    def environment(self) -> dict[str, str]:
        """The variables that point an operator, or kubectl, at this sandbox."""
        variables = {"KUBECONFIG": str(self.kubeconfig), "REDIS_URL": self.redis_url}
        if self.mysql_server is not None:
            variables["MYSQL_URL"] = self.mysql_server.url
        return variables

    def write_kubeconfig(
        self,
        path: Path,
        *,
        token: str | None = None,
        token_file: Path | str | None = None,
        certificate: tuple[Path, Path] | None = None,
        server: str | None = None,
    ) -> Path:
        """Write a kubeconfig: the admin's, unless given a credential. `server` may be a proxy's URL."""
        user = {}
        if token is not None:
            user["token"] = token
        if token_file is not None:
            user["tokenFile"] = str(Path(token_file).absolute())
        if certificate is not None:
            user["client-certificate"], user["client-key"] = map(str, certificate)
        return self._api.write_kubeconfig(Path(path), user or {"token": self.admin_token}, server)

    def issue_certificate(self, user: str, groups: Sequence[str] = ()) -> tuple[Path, Path]:
        """A client certificate and its key, which the API server accepts as that user."""
        return self._api.authority.issue(user, groups)

    def wait_for_api_server(self, timeout: float = 120) -> None:
        self._api.wait(timeout)

    def wait_for_redis(self, timeout: float = 120) -> None:
        self.redis_server.wait(timeout)

    def restart_api_server(self) -> None:
        with self._api_server_down():
            pass

    def restart_redis(self) -> None:
        """Redis comes back empty, or as it was at its last SAVE."""
        self.redis_server.restart()

    def snapshot_etcd(self) -> Path:
        """A snapshot for `restore_etcd`, kept until the sandbox stops."""
        return self._etcd.snapshot()

    def restore_etcd(self, snapshot: Path) -> None:
        """Take the cluster back to a snapshot, resourceVersions included."""
        with self._api_server_down():
            self._etcd.restore(Path(snapshot))

    @contextlib.contextmanager
    def _api_server_down(self) -> Iterator[None]:
        # Restart the garbage collector too. Otherwise it would back off for long, and keep stale caches.
        collecting = self.controller_manager.running
        self.controller_manager.kill()
        self._api.stop()
        try:
            yield
        finally:
            self._api.start()
            if collecting:
                self.controller_manager.start()

    def _prepare(self, teardown: contextlib.ExitStack) -> None:
        scratch = make_scratch()
        teardown.callback(remove_scratch, scratch)
        self.directory = Path(self._chosen_directory or scratch).absolute()

        self._etcd = EtcdServer(self.directory, scratch)
        self.etcd, self.etcd_url = self._etcd.process, self._etcd.url

        self._api = ApiServer(self.directory, self._etcd.url, audit=self._audit)
        self.api_server, self.api_url, self.api_port = self._api.process, self._api.url, self._api.port
        self.ca_file, self.audit_log = self._api.authority.certificate, self._api.audit_log
        self.admin_token, self.operator_token = self._api.tokens[ADMIN], self._api.tokens[OPERATOR]
        self.kubeconfig = self.write_kubeconfig(self.directory / "kubeconfig")
        self.controller_manager = self._controller_manager()

        self.redis_server = redis = RedisServer(self.directory / "redis")
        redis.snapshot.unlink(missing_ok=True)
        self.redis, self.redis_url, self.redis_port = redis.process, redis.url, redis.port

        self.mysql_server = MySqlServer(self.directory) if self._mysql else None

    def _launch(self, teardown: contextlib.ExitStack) -> None:
        markers = [Marker(self.kubeconfig, kind) for kind in self._marked]
        for marker in markers:
            teardown.callback(marker.join)
        servers = [self._etcd, self._api, self.redis_server, *filter(None, [self.mysql_server])]
        for server in servers:
            teardown.callback(server.stop)
            server.launch()
        for server in servers:
            server.wait()
        teardown.callback(self.controller_manager.kill)
        if self._garbage_collector:
            # Last, because it gives up on an API server that is slow to start.
            self.controller_manager.start()
        for marker in markers:
            teardown.callback(marker.stop)
            marker.start()

    def _controller_manager(self) -> Process:
        kubeconfig = self.write_kubeconfig(
            self._api.authority.directory / "controller-manager.kubeconfig",
            token=self._api.tokens[CONTROLLER_MANAGER],
        )
        # envtest's assets have no controller manager, so it is not fetched unless it is to run.
        name = "kube-controller-manager"
        argv = [
            find(name) if self._garbage_collector else name,
            f"--kubeconfig={kubeconfig}",
            "--controllers=garbagecollector,namespace",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        return Process(name, argv, env=bare_environment(), log=self.directory / f"{name}.log")
