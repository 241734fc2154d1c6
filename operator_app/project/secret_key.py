"""Django's secret key. The hashes of Secrets are keyed with it, so all processes of an operator need the same key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from operator_app.core.errors import ConfigurationError
from operator_app.project.state import make_state_directory

_FIX = "give every process the same long random one, such as the output of `openssl rand -hex 32`"


def secret_key(given: str, state: Path | None) -> str:
    """Return the given key, or else the key stored in `state`. The first process that needs it generates it."""
    if given:
        return given
    if state is None:
        raise ConfigurationError(f"SECRET_KEY is not set, and production or a database server needs it; {_FIX}.")
    path = state / "secret_key"
    try:
        if not path.exists():
            _generate(path)
        key = path.read_text().strip()
    except OSError as error:
        raise ConfigurationError(f"SECRET_KEY is not set, and {path} is unusable ({error.strerror}); {_FIX}.") from None
    if not key:
        raise ConfigurationError(f"SECRET_KEY is not set, and {path} is empty; delete that file to get a new key.")
    return key


def _generate(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=make_state_directory(path.parent)) as draft:
        draft.write(secrets.token_urlsafe(48))
        draft.flush()
        # Unlike a rename, a link fails if another process has already created the key.
        with suppress(FileExistsError):
            os.link(draft.name, path)
