"""The user's cache: directories that are slow to make, built once and shared by every sandbox."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def cache_directory() -> Path:
    if override := os.environ.get("OPERATOR_SANDBOX_CACHE"):
        return Path(override).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "django-kube-operator"


def cached(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    """The directory that `build` fills, built again only when `recipe` changes.

    Conda packages embed their own path, so it cannot be built elsewhere and renamed. Instead, a file that is
    written last marks it as complete.
    """
    directory = cache_directory() / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    stamp = directory / ".complete"
    if stamp.exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            stamp.touch()
    return directory
