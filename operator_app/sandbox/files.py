"""Files and directories that hold secrets."""

import os
import shutil
import tempfile
from pathlib import Path

from operator_app.sandbox import exit_cleanup


def write_private(path: Path, text: str) -> Path:
    """Write a file atomically, so that only its owner can read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
    os.replace(draft, path)
    return path


def make_scratch() -> Path:
    """A private temporary directory that is removed when this process ends."""
    directory = tempfile.mkdtemp(prefix="operator-sandbox-")
    exit_cleanup.register(directory)
    return Path(directory)


def remove_scratch(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    exit_cleanup.unregister(str(directory))
