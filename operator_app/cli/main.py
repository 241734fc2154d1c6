"""`operator-app`: run one file as an operator, or write a new project."""

import hashlib
import os
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from operator_app.cli.development import add_options, develop
from operator_app.cli.scaffold import write_project
from operator_app.project import environment
from operator_app.sandbox.files import make_scratch


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="operator-app", description="Kubernetes operators in Python.")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run one file as an operator, with no Django project")
    run.add_argument("file", type=Path, help="the Python file that declares the controllers")
    add_options(run)
    new = commands.add_parser("new", help="write a project with a CRD, a reconciler, a test and a Dockerfile")
    new.add_argument("name", type=Path, help="the directory to create, such as my-operator")
    options = parser.parse_args(argv)
    if options.command == "new":
        print(write_project(options.name))
    else:
        _run(options.file.expanduser().resolve(), vars(options))


def _run(file: Path, options: dict[str, Any]) -> None:
    if not file.is_file():
        raise SystemExit(f"There is no file {file}; give the path of the Python file that declares the controllers.")
    # Stable, so that a restart finds its switches and caches; distinct, so that two files can share a Redis.
    name = f"{re.sub(r'[^-A-Za-z0-9_]', '_', file.stem)[:60]}-{hashlib.sha256(bytes(file)).hexdigest()[:8]}"
    state_home = Path(environment.text("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    state = environment.text("OPERATOR_STATE_DIR") or state_home / "django-kube-operator" / name
    chosen = {
        "DJANGO_SETTINGS_MODULE": "operator_app.project.standalone",
        "OPERATOR_FILE": str(file),
        "OPERATOR_MODULES": "",
        "OPERATOR_PREFIX": environment.text("OPERATOR_PREFIX") or name,
        "OPERATOR_STATE_DIR": str(make_scratch() if options["sandbox"] else Path(state).expanduser()),
    }
    develop(os.environ | chosen, options)
