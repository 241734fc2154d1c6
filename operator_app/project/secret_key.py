"""The secret key. Fingerprints of Secrets are keyed by it, so all processes of one operator need the same one."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from operator_app.core.errors import ConfigurationError
from operator_app.project.state import make_state_directory

_MEND = "give every process the same long random one, such as the output of `openssl rand -hex 32`"


def secret_key(given: str, state: Path | None) -> str:
    """The given key, else the one kept in `state`, which the first process to ask generates."""
    if given:
        return given
    if state is None:
        raise ConfigurationError(f"SECRET_KEY is not set, and production or a database server needs it; {_MEND}.")
    path = state / "secret_key"
    try:
        if not path.exists():
            _generate(path)
        key = path.read_text().strip()
    except OSError as error:
        raise ConfigurationError(
            f"SECRET_KEY is not set, and {path} is unusable ({error.strerror}); {_MEND}."
        ) from None
    if not key:
        raise ConfigurationError(f"SECRET_KEY is not set, and {path} is empty; delete that file to get a new key.")
    return key


def _generate(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=make_state_directory(path.parent)) as draft:
        draft.write(secrets.token_urlsafe(48))
        draft.flush()
        # Unlike a rename, a link fails if another process was first.
        with suppress(FileExistsError):
            os.link(draft.name, path)
