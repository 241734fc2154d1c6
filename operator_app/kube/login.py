"""A script that logs in through the `kubernetes` package: JSON on stdin, one line of JSON on stdout.

Importing that package takes some 50 MB that a process never gives back, so this runs apart and ends.
It imports nothing of `operator_app`, to start sooner.
"""

import base64
import gc
import json
import os
import signal
import ssl
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any


class Refused(Exception):
    """Carries a clause for the user, free of secrets."""


def log_in(job: dict[str, Any], folder: str) -> dict[str, Any]:
    from kubernetes.client import Configuration
    from kubernetes.config.incluster_config import InClusterConfigLoader
    from kubernetes.config.kube_config import KubeConfigLoader

    cluster, user, expires = job["cluster"], job["user"], None
    settings = Configuration()
    loader: Any
    if job["user_file"] is None:
        loader = InClusterConfigLoader(user["tokenFile"], cluster["certificate-authority"])
    else:
        if "exec" in user and not {"token", "tokenFile"} & user.keys():
            user, expires = run_plugin(job)
        user.pop("tokenFile", None)  # The caller reads it, again and again.
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": cluster}],
            "users": [{"name": "it", "user": user}],
        }
        loader = KubeConfigLoader(config, config_persister=lambda: save_provider(job), temp_file_path=folder)
    loader.load_and_set(settings)
    expires = expires or getattr(loader, "expiry", None)
    authority, certificate, key = map(read_pem, (settings.ssl_ca_cert, settings.cert_file, settings.key_file))
    if settings.host.strip().lower().startswith("https:"):
        check_pem("" if cluster.get("insecure-skip-tls-verify") else authority, certificate + key, folder)
    return {
        "server": settings.host,
        "authority": authority,
        "certificate": certificate,
        "key": key,
        "authorization": settings.api_key.get("BearerToken", ""),
        "expires": expires.timestamp() if expires else None,
    }


def run_plugin(job: dict[str, Any]) -> tuple[dict[str, Any], datetime | None]:
    """Run it here, because the loader would only log a failure and go on as an anonymous user."""
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.exec_provider import ExecProvider
    from kubernetes.config.kube_config import ConfigNode

    user = dict(job["user"])
    plugin, cluster = user.pop("exec"), dict(job["cluster"])
    if authority := cluster.pop("certificate-authority", None):
        cluster["certificate-authority-data"] = base64.b64encode(Path(authority).read_bytes()).decode()
    named = f"the exec plugin {plugin.get('command')!r}"
    try:
        folder = os.path.dirname(job["user_file"])
        status = ExecProvider(ConfigNode("exec", plugin), folder, ConfigNode("cluster", cluster)).run()
    except OSError as error:
        mend = plugin.get("installHint") or "install it, or put it on PATH"
        raise Refused(f"{named} cannot be run ({error.strerror}); {mend}") from None
    except ConfigException as error:
        cause = str(error).removeprefix("exec: ")[:500]
        raise Refused(f"{named} failed ({cause}); check that kubectl works with it") from None
    has_certificate = status.get("clientCertificateData") and status.get("clientKeyData")
    if status.get("token"):
        user["token"] = status["token"]
    elif not has_certificate:
        raise Refused(f"{named} gave neither a token nor a certificate with its key; check its arguments")
    if has_certificate:
        user["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode()).decode()
        user["client-key-data"] = base64.b64encode(status["clientKeyData"].encode()).decode()
    expires = status.get("expirationTimestamp")
    return user, datetime.fromisoformat(expires) if expires else None


def save_provider(job: dict[str, Any]) -> None:
    """Write renewed OIDC tokens back as kubectl does: the old refresh token may now be void."""
    import yaml

    path = Path(job["user_file"])
    if not os.access(path, os.W_OK):
        return
    configs = [config for config in yaml.safe_load_all(path.read_bytes()) if config]
    for config in configs:
        for entry in config.get("users") or []:
            if entry["name"] == job["user_name"]:
                entry["user"]["auth-provider"] = job["user"]["auth-provider"]
    path.write_text(yaml.safe_dump_all(configs))


def read_pem(path: str | None) -> str:
    if not path:
        return ""
    content = Path(path).read_bytes()
    # PEM is ASCII. Anything else stands in a comment.
    return content.decode(json.detect_encoding(content), "ignore").encode("ascii", "ignore").decode() + "\n"


def check_pem(authority: str, pair: str, folder: str) -> None:
    """libcurl would find these faults only as it connects, after working credentials had been replaced."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority:
        try:
            context.load_verify_locations(cadata=authority)
        except (ssl.SSLError, ValueError):
            raise Refused("its certificate-authority is not a PEM certificate; copy it again, whole") from None
    if pair:
        path = Path(folder, "pair.pem")  # `ssl` takes a key only from a file.
        path.write_text(pair)
        try:
            context.load_cert_chain(path, password="")  # Or OpenSSL would prompt for one.
        except ssl.SSLError:
            raise Refused(
                "its client-certificate and client-key are not a matching pair; "
                "give both, in PEM and without a passphrase"
            ) from None


def describe(error: Exception) -> str:
    from kubernetes.config.config_exception import ConfigException

    if isinstance(error, Refused | ConfigException):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be read ({error.strerror}); check its permissions"
    if isinstance(error, ValueError) and "binascii" in type(error).__module__:
        return "a field ending in -data is not valid base64; copy it again, whole"
    # Any other message might quote the value that it tripped over.
    return f"its cluster or user cannot be used ({type(error).__name__}); check that kubectl works with it"


def answer(result: dict[str, Any]) -> None:
    print(json.dumps(result), flush=True)


def main() -> None:
    gc.disable()
    job = json.loads(sys.stdin.buffer.readline())  # Not to the end: a fork may hold the pipe open.
    sys.path[:] = job["sys_path"]

    def give_up(*_: object) -> None:
        answer({"error": f"no credentials came in {job['timeout']} s; use a login that needs no person"})
        os.killpg(os.getpid(), signal.SIGKILL)  # This script leads the group that the plugin is in.

    # The deadline is kept here, so that a hung plugin ends even if the process that asked is gone.
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(job["timeout"])
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = log_in(job, folder)
        except Exception as error:
            result = {"error": describe(error)}
    answer(result)
    os._exit(0)  # Unloading the modules would keep the caller waiting.


if __name__ == "__main__":
    main()
