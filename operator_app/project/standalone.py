"""Settings for an operator that has no project: the file `OPERATOR_FILE`, or the modules `OPERATOR_MODULES`."""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path

from operator_app.project import base_settings

_ALIAS = "operator_file"


class _AliasFinder:
    def __init__(self, file: Path) -> None:
        self._file = str(file)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != _ALIAS:
            return None
        return spec_from_file_location(name, self._file, loader=SourceFileLoader(name, self._file))


def _make_importable(file: Path) -> str:
    """Return a module name for the file. It is an alias if the file's own name is not usable, as for operator.py."""
    # Put the file's directory last, so that a file such as redis.py does not shadow a library.
    # Celery and gunicorn put the current directory first.
    sys.path[:] = [*(path for path in sys.path if path != str(file.parent)), str(file.parent)]
    found = find_spec(file.stem) if file.stem.isidentifier() else None
    if found is not None and found.origin == str(file):
        return file.stem
    sys.meta_path.append(_AliasFinder(file))
    return _ALIAS


_modules = [_make_importable(Path(os.environ["OPERATOR_FILE"]))] if os.environ.get("OPERATOR_FILE") else []
globals().update(base_settings(Path(os.environ["OPERATOR_STATE_DIR"]), modules=_modules))
