"""The files that `--reload` follows."""

import hashlib
from contextlib import suppress
from pathlib import Path


def fingerprint(directories: list[str]) -> str:
    """A hash of the modules and CRDs there. It serves as the revision, so any edit runs every primary again."""
    digest = hashlib.sha256()
    for directory in map(Path, directories):
        for path in [*sorted(directory.glob("[!.]*.py")), directory / "crd.yaml"]:
            # An editor that saves by renaming leaves a moment with no file.
            with suppress(OSError):
                digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:12]
