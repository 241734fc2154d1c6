"""The state directory, which holds the SQLite database and the generated secret key during development."""

from pathlib import Path

from operator_app.core.errors import ConfigurationError


def make_state_directory(state: Path) -> Path:
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigurationError(
            f"The directory {state} cannot be made ({error.strerror}); set DATABASE_URL and SECRET_KEY to do without."
        ) from None
    return state
