"""kube-apiserver, its users and its audit log."""

import base64
import http.client
import json
import secrets
import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from operator_app.sandbox.errors import SandboxError
from operator_app.sandbox.files import write_private
from operator_app.sandbox.process import Process
from operator_app.sandbox.programs import find
from operator_app.sandbox.server import Server, bare_environment

if TYPE_CHECKING:
    from operator_app.sandbox.authority import Authority

ADMIN, OPERATOR, CONTROLLER_MANAGER = "admin", "operator", "system:kube-controller-manager"

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted", "Panic"],
    "rules": [
        {"level": "None", "users": [ADMIN, CONTROLLER_MANAGER, "system:apiserver"]},
        {"level": "Metadata"},
    ],
}


class ApiServer(Server):
    def __init__(self, directory: Path, etcd_url: str, *, audit: bool) -> None:
        super().__init__(directory)
        self.url = f"https://127.0.0.1:{self.port}"
        self.audit_log = self.directory / "audit.log"
        self.tokens = {user: secrets.token_hex(24) for user in (ADMIN, OPERATOR, CONTROLLER_MANAGER)}
        credentials = self.directory / "credentials"
        self.authority = _new_authority(credentials)
        self._tls = ssl.create_default_context(cafile=self.authority.certificate)
        certificate, key = self.authority.issue("kube-apiserver")
        signing_key = self.authority.new_key("service-accounts")
        users = "".join(f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        argv = [
            str(find("kube-apiserver")),
            f"--etcd-servers={etcd_url}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.port}",
            # The default reconciler refuses to publish a loopback address.
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={credentials}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={write_private(credentials / 'tokens.csv', users)}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
            # Both need controllers that do not run here, so Pods would be refused and PVCs never deleted.
            "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
        ]
        if audit:
            policy = write_private(self.directory / "audit-policy.json", json.dumps(AUDIT_POLICY))
            argv += [
                f"--audit-policy-file={policy}",
                f"--audit-log-path={write_private(self.audit_log, '')}",
                "--audit-log-mode=blocking",
                "--audit-log-maxsize=100000",  # Tests count requests in this file, so it must not rotate.
            ]
        log = self.directory / "kube-apiserver.log"
        self.process = Process("kube-apiserver", argv, env=bare_environment(), log=log)

    def ready(self) -> bool:
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=5, context=self._tls)
        try:
            # The default namespace is created in the background, and /readyz does not wait for it.
            for path in ("/api/v1/namespaces/default", "/readyz"):
                connection.request("GET", path, headers={"Authorization": f"Bearer {self.tokens[ADMIN]}"})
                response = connection.getresponse()
                response.read()
                if response.status != 200:
                    return False
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
        return True

    def write_kubeconfig(self, path: Path, user: dict[str, str], server: str | None = None) -> Path:
        cluster: dict[str, Any] = {"server": server or self.url}
        if cluster["server"].startswith("https:"):
            certificate = self.authority.certificate.read_bytes()
            cluster["certificate-authority-data"] = base64.b64encode(certificate).decode()
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        return write_private(path, yaml.safe_dump(kubeconfig))


def _new_authority(directory: Path) -> "Authority":
    # Imported late, because `operator-app` imports this package even where the sandbox extra is not installed.
    try:
        from operator_app.sandbox.authority import Authority
    except ModuleNotFoundError:
        raise SandboxError(
            "The sandbox needs cryptography for its certificates: pip install 'django-kube-operator[sandbox]'."
        ) from None
    return Authority(directory)
