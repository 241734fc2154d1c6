import base64
import json
import os
import shutil
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.kube import credentials, kubeconfig
from operator_app.kube.client import Client
from tests.kube.helpers import CONFIG_MAPS, client_of, review, until, whoami, write_kubeconfig

EXEC_VERSION = "client.authentication.k8s.io/v1"


class Plugin:
    """An exec plugin beside the kubeconfig, which counts its runs."""

    def __init__(self, folder, sandbox, script="cat answer.json"):
        self.folder = folder
        (folder / "plugin").write_text(f"#!/bin/sh\necho >> runs\n{script}\n")
        (folder / "plugin").chmod(0o755)
        user = {"exec": {"apiVersion": EXEC_VERSION, "command": "./plugin"}}
        self.client = Client(write_kubeconfig(folder / "config", sandbox, user))

    def answers(self, **status):
        answer = {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}
        (self.folder / "answer.json").write_text(json.dumps(answer))

    @property
    def runs(self):
        return len((self.folder / "runs").read_text())


def after(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_a_token_file_is_read_again_on_a_401_and_when_replaced(sandbox, tmp_path):
    token = tmp_path / "token"
    token.write_text("revoked-token\n")
    client = Client(write_kubeconfig(tmp_path / "config", sandbox, {"tokenFile": "token"}))
    with pytest.raises(ApiError, match="does not accept our credentials") as refused:
        whoami(client)
    assert refused.value.status == 401
    assert "revoked-token" not in str(refused.value)
    token.write_text(f"{sandbox.admin_token}\r\n", encoding="utf-16")
    assert whoami(client) == "admin"
    token.write_text(sandbox.operator_token)
    until(lambda: whoami(client) == "operator")


def test_a_pod_uses_its_service_account_and_follows_its_rotation(sandbox, tmp_path, monkeypatch):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(sandbox.api_port))
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(credentials, "CHECK_EVERY", 0)
    with pytest.raises(ConfigurationError, match="automountServiceAccountToken"):
        whoami(Client())
    shutil.copy(sandbox.ca_file, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(sandbox.admin_token)
    client = Client()
    assert (client.server, whoami(client)) == (sandbox.api_url, "admin")
    (tmp_path / "token").write_text(sandbox.operator_token)
    assert whoami(client) == "operator"
    (tmp_path / "namespace").write_text("operators\n")
    assert kubeconfig.own_namespace(None) == "operators"


def test_certificates_work_from_relative_paths_and_as_data(sandbox, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(credentials, "CHECK_EVERY", 0)
    for source, name in zip(sandbox.issue_certificate("ada"), ("my cert.pem", "key.pem"), strict=True):
        (tmp_path / name).write_text(source.read_text(), encoding="utf-8-sig", newline="\r\n")
    user = {"client-certificate": "my cert.pem", "client-key": "./key.pem"}
    client = Client(write_kubeconfig(tmp_path / "config", sandbox, user))
    assert whoami(client) == "ada"
    with pytest.raises(ApiError, match="forbidden") as refused:
        client.get(CONFIG_MAPS, "default", "a")
    assert (refused.value.status, refused.value.reason) == (403, "Forbidden")

    (tmp_path / "config").write_text("clusters: [half written")
    assert whoami(client) == "ada"
    assert "Keeping the previous credentials" in caplog.text

    certificate, key = (base64.b64encode(f.read_bytes()).decode() for f in sandbox.issue_certificate("bo"))
    user = {"client-certificate-data": certificate, "client-key-data": key}
    write_kubeconfig(tmp_path / "config", sandbox, user)
    assert whoami(client) == "bo"


def test_a_plugin_runs_once_for_all_threads_and_children(sandbox, tmp_path):
    plugin = Plugin(tmp_path, sandbox)
    plugin.answers(token=sandbox.admin_token, expirationTimestamp=after(120))
    plugin.client.prepare()
    if (pid := os.fork()) == 0:
        try:
            os._exit(0 if whoami(plugin.client) == "admin" else 1)
        finally:
            os._exit(2)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(whoami, [plugin.client] * 12)) == {"admin"}
    assert os.waitpid(pid, 0)[1] == 0
    assert plugin.runs == 1


def test_a_plugin_runs_again_on_expiry_and_on_a_401(sandbox, tmp_path):
    plugin = Plugin(tmp_path, sandbox)
    plugin.answers(token="revoked")
    assert plugin.client.server
    plugin.answers(token=sandbox.admin_token, expirationTimestamp=after(2))
    assert whoami(plugin.client) == "admin"
    certificate, key = sandbox.issue_certificate("ada")
    plugin.answers(clientCertificateData=certificate.read_text(), clientKeyData=key.read_text())
    until(lambda: whoami(plugin.client) == "ada")
    assert plugin.runs == 3


def test_a_failing_plugin_is_quoted_and_not_hammered(sandbox, tmp_path):
    plugin = Plugin(tmp_path, sandbox, "echo 'please sign in' >&2; exit 3")
    for _ in range(3):
        with pytest.raises(ConfigurationError, match=r"'./plugin' failed.*please sign in"):
            whoami(plugin.client)
    assert plugin.runs == 1


def test_a_plugin_that_hangs_is_given_up(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "LOGIN_TIMEOUT", 1)
    with pytest.raises(ConfigurationError, match="no credentials came in 1 s"):
        whoami(Plugin(tmp_path, sandbox, "sleep 600").client)


@pytest.mark.parametrize(
    ("user", "cluster", "message"),
    [
        ({"token": "s3cret\nmore"}, {}, "line break"),
        ({"client-certificate-data": "s3cret"}, {}, "not valid base64"),
        ({"exec": {"apiVersion": EXEC_VERSION, "command": "./gone", "installHint": "get it"}}, {}, "get it"),
        ({"token": "s3cret"}, {"server": "127.0.0.1:6443"}, "not a URL"),
        ({"token": "s3cret"}, {"tls-server-name": "a/b"}, "not a host name"),
        ({"token": "s3cret"}, {"certificate-authority-data": "czNjcmV0"}, "not a PEM certificate"),
        ({"token": "t"}, {"proxy-url": "ftp://me:s3cret@127.0.0.1"}, "proxy-url cannot be used"),
    ],
)
def test_unusable_credentials_are_explained_but_not_shown(sandbox, tmp_path, user, cluster, message):
    with pytest.raises(ConfigurationError, match=message) as error:
        whoami(Client(write_kubeconfig(tmp_path / "config", sandbox, user, cluster)))
    assert "s3cret" not in "".join(traceback.format_exception(error.value))


def test_the_certificate_is_checked_against_tls_server_name(sandbox, tmp_path):
    path = write_kubeconfig(tmp_path / "config", sandbox, cluster={"tls-server-name": "other.invalid"})
    with pytest.raises(ApiError, match=r"not trusted.*other\.invalid") as error:
        whoami(Client(path))
    assert error.value.status == 0


def test_skipping_verification_and_impersonation(sandbox, tmp_path):
    cluster = {"certificate-authority": None, "insecure-skip-tls-verify": True}
    user = {"token": sandbox.admin_token, "as": "ada", "as-groups": ["crew"]}
    found = review(Client(write_kubeconfig(tmp_path / "config", sandbox, user, cluster)))
    assert (found["username"], found["groups"][0]) == ("ada", "crew")


def test_tls_server_name_is_trusted_in_place_of_the_host(sandbox, tmp_path):
    server = sandbox.api_url.replace("127.0.0.1", "[::ffff:127.0.0.1]")  # Loopback, but not in the certificate.
    with pytest.raises(ApiError, match="not trusted"):
        whoami(client_of(sandbox, tmp_path, server=server))
    assert whoami(client_of(sandbox, tmp_path, server=server, tls_server_name="localhost")) == "admin"


def test_the_system_authorities_count_only_where_the_kubeconfig_has_none(sandbox, tmp_path, monkeypatch):
    with pytest.raises(ApiError, match="not trusted"):
        whoami(client_of(sandbox, tmp_path, certificate_authority=None))
    monkeypatch.setenv("SSL_CERT_FILE", str(sandbox.ca_file))
    assert whoami(client_of(sandbox, tmp_path, certificate_authority=None)) == "admin"
    unrelated, _ = sandbox.issue_certificate("ada")
    with pytest.raises(ApiError, match="not trusted"):
        whoami(client_of(sandbox, tmp_path, certificate_authority=str(unrelated)))


def test_a_key_is_not_left_on_disk_and_a_wrong_one_is_named(sandbox, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    certificate, key = (base64.b64encode(file.read_bytes()).decode() for file in sandbox.issue_certificate("ada"))
    client = client_of(sandbox, tmp_path, {"client-certificate-data": certificate, "client-key-data": key})
    assert whoami(client) == "ada"
    user = {"client-certificate-data": certificate, "client-key": str(sandbox.issue_certificate("bo")[1])}
    with pytest.raises(ConfigurationError, match="not a matching pair"):
        whoami(client_of(sandbox, tmp_path, user))
    assert list(temporary.iterdir()) == []


def test_a_watch_that_gets_a_401_opens_with_the_new_token(sandbox, namespace, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "CHECK_EVERY", 3600)
    (tmp_path / "token").write_text("revoked")
    client = client_of(sandbox, tmp_path, {"tokenFile": "token"})
    with pytest.raises(ApiError, match="does not accept our credentials"):
        client.watch(CONFIG_MAPS, namespace, "", "", 60)
    (tmp_path / "token").write_text(sandbox.admin_token)
    with client.watch(CONFIG_MAPS, namespace, "", "", 60) as watch:
        assert watch.opened
