"""The sandbox's certificates."""

import json
import ssl
import subprocess
import sys
from contextlib import suppress

import pytest

from operator_app.sandbox import SandboxError
from operator_app.sandbox.authority import Authority


def handshake(authority, certificate, host):
    """Connect a client and a server in memory. Both show `certificate`, and both verify strictly."""
    one, other = ssl.MemoryBIO(), ssl.MemoryBIO()
    server, client = (
        ssl.create_default_context(purpose, cafile=authority.certificate)
        for purpose in (ssl.Purpose.CLIENT_AUTH, ssl.Purpose.SERVER_AUTH)
    )
    for context in (server, client):
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.load_cert_chain(*certificate)
    ends = [client.wrap_bio(one, other, server_hostname=host), server.wrap_bio(other, one, server_side=True)]
    for end in ends * 3:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return [end.getpeercert()["subject"] for end in ends]


def test_a_certificate_passes_strict_verification_only_on_loopback(tmp_path):
    authority = Authority(tmp_path)
    certificate = authority.issue("ada")
    for host in ("127.0.0.1", "localhost"):
        assert handshake(authority, certificate, host) == [((("commonName", "ada"),),)] * 2
    with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
        handshake(authority, certificate, "example.com")
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_a_directory_can_be_used_again_and_its_old_certificates_are_then_refused(tmp_path):
    old = Authority(tmp_path).issue("ada")
    authority = Authority(tmp_path)
    assert handshake(authority, authority.issue("ada"), "localhost")
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(authority, old, "localhost")


def test_the_api_server_reads_the_user_and_the_groups(sandbox, tmp_path):
    user, groups = "zoë/O=x, y+z", ["team/a", "team b"]
    kubeconfig = sandbox.write_kubeconfig(tmp_path / "config", certificate=sandbox.issue_certificate(user, groups))
    command = [sandbox.kubectl, "auth", "whoami", "-ojson", f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path}"]
    seen = json.loads(subprocess.check_output(command, env={}))["status"]["userInfo"]
    assert (seen["username"], seen["groups"]) == (user, [*groups, "system:authenticated"])


@pytest.mark.parametrize("user", ["", "x" * 65])
def test_a_name_that_does_not_fit_in_a_certificate_is_refused(tmp_path, user):
    with pytest.raises(SandboxError, match=r"cannot name the user .*length"):
        Authority(tmp_path).issue(user)


def test_without_cryptography_only_starting_a_sandbox_fails_and_it_names_the_extra():
    script = (
        "import sys\n"
        "sys.modules['cryptography'] = None\n"
        "import operator_app.cli.main\n"
        "from operator_app.sandbox import Sandbox\n"
        "Sandbox().start()\n"
    )
    last_line = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "SandboxError: The sandbox needs cryptography" in last_line
    assert "django-kube-operator[sandbox]" in last_line
