"""Runs an end-to-end part of the suite on the oldest and the newest versions that are supported."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from operator_app.sandbox import SandboxError
from tests.matrix.environments import ENVIRONMENTS, Environment
from tests.support.rig import ROOT, clean_environment

# The tests that lean hardest on Celery, redis-py, Django, the interpreter and the API server.
TESTS = (
    "tests/e2e/test_existing_project.py",
    "tests/e2e/test_https.py",
    "tests/e2e/test_webpage.py",
    "tests/api/test_rest.py",
    "tests/admin/test_actions.py",
    "tests/admin/test_rows.py",
    "tests/admin/test_theme.py",
    "tests/codegen/test_rules.py",
    "tests/store/test_managed_redis.py",
    "tests/store/test_redis_faults.py",
    "tests/store/test_redis_setups.py",
    "tests/worker/test_hazards.py",
    "tests/worker/test_forking.py",
    "tests/informer/test_namespaces.py",
    "tests/informer/test_watching.py",
    "tests/reconcile/test_applying.py",
    "tests/reconcile/test_cleanup.py",
    "tests/reconcile/test_narrowing.py",
    "tests/reconcile/test_replacing.py",
    "tests/rows/test_deleting.py",
    "tests/webhooks/test_admission.py",
    "tests/webhooks/test_versions.py",
    "tests/plan/test_examples.py",
)
_LIBRARIES = """
import platform
from importlib.metadata import version

names = ("django", "djangorestframework", "celery", "kombu", "redis")
print(f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in names), sep=", ")
"""


def versions(python: Path, servers: Path) -> str:
    commands = (
        [python, "-c", _LIBRARIES],
        [servers / "kube-apiserver", "--version"],
        [servers / "redis-server", "--version"],
    )
    return ", ".join(subprocess.check_output(argv, text=True).partition(" sha=")[0].strip() for argv in commands)


def run(environment: Environment, arguments: list[str]) -> tuple[bool, str]:
    """Whether the tests passed, and on what."""
    print(f"Installing {environment.name}.", flush=True)
    try:
        servers, python = environment.install_servers(), environment.install_python()
    except (SandboxError, subprocess.CalledProcessError) as error:
        return False, f"It could not be installed: {error}"
    found = versions(python, servers)
    print(found, flush=True)
    variables = clean_environment() | {"KUBEBUILDER_ASSETS": str(servers)}
    # Or each process that a test starts would compile the framework and the standard library again.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run([python, "-m", "pytest", *arguments], cwd=ROOT, env=variables).returncode == 0, found


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tests.matrix",
        description=__doc__,
        epilog="Other arguments go to pytest. If they name tests, those run instead of the usual ones.",
    )
    parser.add_argument("--only", choices=ENVIRONMENTS, action="append", help="the default is all of them")
    options, arguments = parser.parse_known_args()
    # pytest runs its `testpaths` only if it is given no path.
    arguments = [f"--override-ini=testpaths={' '.join(TESTS)}", *arguments]
    if missing := [path for path in TESTS if not (ROOT / path).exists()]:
        parser.error(f"{missing[0]} is gone; correct TESTS in tests/matrix/__main__.py")
    summary, failed = [], False
    for name in options.only or ENVIRONMENTS:
        started = time.monotonic()
        passed, detail = run(ENVIRONMENTS[name], arguments)
        failed |= not passed
        summary.append(f"{name} {'passed' if passed else 'FAILED'} in {time.monotonic() - started:.0f} s. {detail}")
    print(*summary, sep="\n")
    return failed


if __name__ == "__main__":
    sys.exit(main())
