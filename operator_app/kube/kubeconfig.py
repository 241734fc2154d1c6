"""Finds the kubeconfig files and picks the current context out of them, by kubectl's rules.

The `kubernetes` package has a merger of its own, but there the last current-context wins rather than the
first, an empty file is fatal, and errors quote whole entries, tokens included.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from operator_app.core.errors import ConfigurationError
from operator_app.kube.documents import read_documents

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Selection:
    """One cluster and one user, in kubeconfig's spelling, with every path absolute."""

    origin: str  # For messages.
    cluster: dict[str, Any]
    user: dict[str, Any] = field(repr=False)
    user_name: str = ""
    user_file: Path | None = None  # None in a pod.
    namespace: str = "default"  # The context's.

    @property
    def token_file(self) -> Path | None:
        return Path(self.user["tokenFile"]) if "tokenFile" in self.user else None

    @property
    def certificate_files(self) -> list[Path]:
        both = self.cluster | self.user
        return [Path(both[key]) for key in _FILE_KEYS if key in both and key != "tokenFile"]

    @property
    def has_plugin(self) -> bool:
        return "exec" in self.user or "auth-provider" in self.user


def locate(kubeconfig: str | None) -> list[Path]:
    """The files to read, which need not all exist. No file at all means the pod's service account."""
    setting = os.fspath(kubeconfig or "").strip() or os.environ.get("KUBECONFIG", "")
    # Env files and Compose pass on the quotes that a shell would have removed.
    entries = [entry.strip().strip("\"'") for entry in setting.split(os.pathsep)]
    paths = [Path(os.path.expanduser(entry)).absolute() for entry in entries if entry]
    if paths or os.environ.get("KUBERNETES_SERVICE_HOST"):
        return paths
    return [Path(os.path.expanduser("~/.kube/config"))]


def select(paths: list[Path]) -> Selection:
    if not paths:
        return _service_account()
    present = [path for path in paths if os.path.exists(path)]
    if not present:
        raise ConfigurationError(
            f"There is no kubeconfig at {' or '.join(map(str, paths))}; set KUBECONFIG to the path of one "
            f"(separate several with '{os.pathsep}')."
        )
    origin = f"the kubeconfig {os.pathsep.join(map(str, present))}"
    configs = [(path, config) for path in present for config in _read(path)]
    contexts, clusters, users = (_entries(configs, noun) for noun in ("context", "cluster", "user"))
    if not contexts:
        raise ConfigurationError(f"There is no context in {origin}; set KUBECONFIG to one that kubectl uses.")
    current = next((config["current-context"] for _, config in configs if config.get("current-context")), "")
    if str(current) not in contexts:
        problem = f"The current-context {current!r} is not defined" if current else "No current-context is set"
        raise ConfigurationError(
            f"{problem} in {origin}; run `kubectl config use-context` with one of: {', '.join(contexts)}."
        )
    context_file, context = contexts[str(current)]
    cluster_name, user_name = str(context.get("cluster", "")), str(context.get("user", ""))
    users.setdefault("", (context_file, {}))
    for noun, name, defined in (("cluster", cluster_name, clusters), ("user", user_name, users)):
        if name not in defined:
            raise ConfigurationError(
                f"The context {current!r} names the {noun} {name!r}, which is not in {origin}; "
                f"add it, or name one that is: {', '.join(filter(None, defined)) or 'there is none'}."
            )
    cluster, user = _with_absolute_paths(*clusters[cluster_name]), _with_absolute_paths(*users[user_name])
    if not isinstance(cluster.get("server"), str):
        raise ConfigurationError(f"The cluster {cluster_name!r} in {origin} has no server; add its URL.")
    if not isinstance(cluster.get("insecure-skip-tls-verify", False), bool):
        raise ConfigurationError(f"insecure-skip-tls-verify in {origin} must be true or false, unquoted.")
    return Selection(origin, cluster, user, user_name, users[user_name][0], str(context.get("namespace", "default")))


def own_namespace(kubeconfig: str | None) -> str:
    """The pod's if it goes by the pod's account, else that of the kubeconfig's context."""
    paths, file = locate(kubeconfig), SERVICE_ACCOUNT / "namespace"
    return file.read_text().strip() if not paths and file.exists() else select(paths).namespace


def _service_account() -> Selection:
    token, authority = SERVICE_ACCOUNT / "token", SERVICE_ACCOUNT / "ca.crt"
    if not os.path.exists(token):
        raise ConfigurationError(
            f"This pod has no service account token at {token}; "
            "set automountServiceAccountToken to true, or set KUBECONFIG."
        )
    cluster, user = {"certificate-authority": str(authority)}, {"tokenFile": str(token)}
    return Selection("the pod's service account", cluster, user)


def _read(path: Path) -> list[dict[str, Any]]:
    try:
        documents = read_documents(path.read_bytes(), f"The kubeconfig {path}")
    except OSError as error:
        raise ConfigurationError(
            f"The kubeconfig {path} cannot be read ({error.strerror}); set KUBECONFIG to a readable file."
        ) from None
    except ValueError as error:
        raise ConfigurationError(str(error)) from None
    for line, document in documents:
        if not isinstance(document, dict):
            raise ConfigurationError(
                f"The kubeconfig {path}, line {line}: expected keys such as clusters and users; "
                "if the file is still in base64, decode it."
            )
    return [document for _, document in documents]


def _entries(configs: list[tuple[Path, dict[str, Any]]], noun: str) -> dict[str, tuple[Path, dict[str, Any]]]:
    found: dict[str, tuple[Path, dict[str, Any]]] = {}
    for path, config in configs:
        entries = config.get(f"{noun}s") or []
        for entry in entries if isinstance(entries, list) else [None]:
            if not (isinstance(entry, dict) and "name" in entry and isinstance(entry.get(noun) or {}, dict)):
                raise ConfigurationError(
                    f"In the kubeconfig {path}, {noun}s must be a list of entries with a name and a {noun}."
                )
            body = {key: value for key, value in (entry.get(noun) or {}).items() if value not in (None, "")}
            found.setdefault(str(entry["name"]), (path, body))
    return found


def _with_absolute_paths(path: Path, entry: dict[str, Any]) -> dict[str, Any]:
    entry = dict(entry)
    for key in _FILE_KEYS:
        name = entry.pop(key, None)
        if name is not None and f"{key}-data" not in entry:
            entry[key] = str(path.parent / os.path.expanduser(str(name)))
            if not os.path.isfile(entry[key]):
                raise ConfigurationError(
                    f"The kubeconfig {path} names the {key} {entry[key]}, which is not a file; "
                    "correct the path (a relative one starts at the kubeconfig's folder)."
                )
    return entry
