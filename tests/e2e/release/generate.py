"""Writes `recorded/` by running a release. With the Python that has the release's requirements:

python tests/e2e/release/generate.py PATH_OF_ITS_CHECKOUT
"""

import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

import yaml

RECORDED = Path(__file__).resolve().parent / "recorded"
# Credentials that nobody can mistake for real ones. The sessions would expire.
_PLAIN_CREDENTIALS = """
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from rest_framework.authtoken.models import Token

User.objects.update(password=make_password("password-for-tests"))
for user in User.objects.all():
    Token.objects.filter(user=user).update(key=f"token-of-{user.username}")
Session.objects.all().delete()
"""


def record(directory):
    import scenario

    from operator_app.sandbox import Sandbox
    from tests.support.journal import Widget
    from tests.support.rig import Rig, install_widgets, migrated_database

    database = migrated_database(directory)
    write("surface.yaml", scenario.surface(database))
    with Sandbox() as sandbox, Rig(sandbox, database, directory) as rig:
        install_widgets(sandbox)
        rig.namespace = scenario.NAMESPACE
        rig.create_namespace(rig.namespace)
        web, observed = scenario.play(rig)
        write("behaviour.yaml", observed)
        write("sandbox.yaml", sorted(name for name in vars(sandbox) if not name.startswith("_")))
        write("decisions.yaml", scenario.decisions(web))
        write("objects.yaml", {name: rig.get(Widget, name) for name in scenario.PRIMARIES} | scenario.children(rig))
        rig.manage("shell", "-c", _PLAIN_CREDENTIALS).check_returncode()
        with closing(sqlite3.connect(directory / "db.sqlite3")) as connection:
            (RECORDED / "database.sql").write_text("\n".join(connection.iterdump()) + "\n")


def write(name, value):
    text = yaml.safe_dump(value, default_flow_style=None, sort_keys=False, allow_unicode=True, width=116)
    (RECORDED / name).write_text(f"# Written by generate.py.\n{text}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "operator_app").is_dir():
        raise SystemExit("Give the path of a checkout of the release.")
    # From here on, `operator_app` and `tests` are the checkout's, and nothing is written into it.
    sys.path.insert(0, os.path.abspath(sys.argv[1]))
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
    sys.modules["tests.support.web"] = import_module("tests.console.web")  # Its path in the release.
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
