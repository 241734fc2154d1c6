"""Files and directories that hold secrets."""

import os
import shutil
import tempfile
from pathlib import Path

from operator_app.sandbox import janitor


def write_private(path: Path, text: str) -> Path:
    """Replace a file in one step with one that only its owner can read."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
    os.replace(draft, path)
    return path


def make_scratch() -> Path:
    """A private temporary directory that does not outlive this process."""
    directory = tempfile.mkdtemp(prefix="operator-sandbox-")
    janitor.adopt(directory)
    return Path(directory)


def remove_scratch(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    janitor.release(str(directory))
