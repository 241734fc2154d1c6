"""A certificate authority for one sandbox, made with the openssl program."""

import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path

from operator_app.sandbox.errors import SandboxError
from operator_app.sandbox.files import write_private
from operator_app.sandbox.programs import find

# Python's strict verification wants the key usages and identifiers spelled out.
CONFIGURATION = """\
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign, digitalSignature
subjectKeyIdentifier = hash
[leaf]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth, clientAuth
subjectAltName = IP:127.0.0.1, DNS:localhost
authorityKeyIdentifier = keyid
"""


class Authority:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.certificate = directory / "ca.crt"
        write_private(directory / "openssl.cnf", CONFIGURATION)
        self.new_key("ca")
        command = "req -x509 -new -sha256 -days 365 -config openssl.cnf -extensions authority -key ca.key"
        write_private(self.certificate, self._openssl(*command.split(), "-subj", "/CN=sandbox"))

    def new_key(self, name: str) -> Path:
        key = self._openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout")
        return write_private(self.directory / f"{name}.key", key)

    def issue(self, user: str, groups: Sequence[str] = ()) -> tuple[Path, Path]:
        """A certificate and its key, good for a client or for a server on loopback."""
        serial = str(secrets.randbits(63))
        key = self.new_key(serial)
        fields = [("CN", user), *(("O", group) for group in groups)]
        subject = "".join(f"/{field}=" + value.replace("/", r"\/") for field, value in fields)
        request = self._openssl("req", "-new", "-config", "openssl.cnf", "-key", key.name, "-subj", subject)
        command = "x509 -req -sha256 -days 365 -CA ca.crt -CAkey ca.key -extfile openssl.cnf -extensions leaf"
        certificate = self._openssl(*command.split(), "-set_serial", serial, stdin=request)
        return write_private(key.with_suffix(".crt"), certificate), key

    def _openssl(self, *arguments: str, stdin: str = "") -> str:
        answer = subprocess.run(
            [find("openssl"), *arguments], cwd=self.directory, input=stdin, capture_output=True, text=True
        )
        if answer.returncode != 0:
            raise SandboxError(f"openssl {arguments[0]} failed: {answer.stderr.strip()}")
        return answer.stdout
