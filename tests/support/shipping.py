"""Commands and pages, used as a person would use them."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement

from operator_app.sandbox import Process
from tests.support.rig import ROOT, clean_environment

BIN = Path(sys.executable).parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


def needs(program):
    """Skips a test on a host without the program, except in CI."""
    return pytest.mark.skipif(not (shutil.which(program) or os.environ.get("CI")), reason=f"{program} is not on PATH")


def environment(**variables):
    foreign = ("SECRET_KEY", "ALLOWED_HOSTS", "MYSQL_URL", "PYTHONPATH", "MAKE", "MFLAGS", "PYTEST_")
    inherited = {name: value for name, value in clean_environment().items() if not name.startswith(foreign)}
    return inherited | {name: str(value) for name, value in variables.items()}


def call(*argv, env=None, cwd=ROOT, check=True, stdin=""):
    done = subprocess.run(
        list(map(str, argv)), env=env or environment(), cwd=cwd, input=stdin, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def refusal(*argv, **options):
    """What a command says as it fails."""
    done = call(*argv, check=False, **options)
    said = done.stdout + done.stderr
    assert done.returncode != 0, said
    assert "Traceback" not in said, said
    return said


def files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def with_dependencies(texts):
    needed = [one for one in map(Requirement, texts) if one.name != PYPROJECT["project"]["name"]]
    for requirement in needed:
        for other in map(Requirement, metadata.requires(requirement.name) or ()):
            applies = not other.marker or any(other.marker.evaluate({"extra": e}) for e in ("", *requirement.extras))
            if applies and other not in needed:
                needed.append(other)
    return needed


def install_outside(requirement, prefix):
    """Install into a new environment. It borrows this one's libraries, but only those that a user would have."""
    venv.create(prefix, symlinks=True)
    pip = ("pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed")
    borrowing = environment(PYTHONPATH=sysconfig.get_path("purelib"))
    call(prefix / "bin" / "python", "-m", *pip, requirement, cwd=prefix, env=borrowing)
    lend(prefix, [*PYPROJECT["project"]["dependencies"], *EXTRAS["sandbox"]])
    return prefix / "bin"


def lend(prefix, requirements):
    borrowed = prefix / "borrowed" / "site-packages"
    borrowed.mkdir(parents=True, exist_ok=True)
    (site_packages(prefix) / "borrowed.pth").write_text(str(borrowed))
    for name in {one.name for one in with_dependencies(requirements)}:
        library = metadata.distribution(name)
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (borrowed / top).exists():
                (borrowed / top).symlink_to(library.locate_file(top))


def browser():
    session = requests.Session()
    session.trust_env = False
    return session


def status(url, **headers):
    try:
        return browser().get(url, headers=headers, allow_redirects=False, timeout=10).status_code
    except (requests.ConnectionError, requests.Timeout):
        return None


def log_in(admin, username, password):
    """A session, and the admin's first page."""
    session = browser()
    session.get(f"{admin}login/")
    form = {"username": username, "password": password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    page = session.post(f"{admin}login/", form | {"next": admin})
    assert (page.status_code, page.url) == (200, admin)
    return session, page.text


def switch_in_admin(session, admin, source, action):
    page = f"{admin}operator_app/source/{source}/"
    assert f'value="{action}"' in session.get(page).text
    form = {"action": action, "target": source, "reason": "a test"}
    assert session.post(page, form | {"csrfmiddlewaretoken": session.cookies["csrftoken"]}).ok


def static_files_load(session, url, page):
    origin = re.match(r"http://[^/]+", url)[0]
    paths = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
    return {session.get(origin + path).status_code for path in paths} == {200}


def descendants(pid):
    parents = dict(map(int, line.split()) for line in call("ps", "-A", "-o", "pid=,ppid=").stdout.splitlines())
    found = [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


def command_of(pid):
    """Empty once the process has ended."""
    line = call("ps", "-ww", "-o", "stat=,args=", "-p", pid, check=False).stdout.strip()
    return "" if line.startswith("Z") else line


class Development(Process):
    """`make run`, `runoperator` or `operator-app run`, and what it printed."""

    def __init__(self, argv, log, *, env, cwd=ROOT):
        super().__init__("development", argv, env=env, cwd=cwd, log=log)

    def __enter__(self):
        try:
            self.start().says("Press Ctrl-C")
        except BaseException:
            self.stop()
            raise
        return self

    def says(self, text, times=1):
        self.wait_until(lambda: self.output().count(text) >= times, repr(text), 180)

    def printed(self, label):
        return re.search(rf"^  {label}: +(\S+)$", self.output(), re.MULTILINE)[1]

    def shell(self, script, **options):
        """Run a script in a terminal into which the printed lines were pasted."""
        pasted = re.findall(r"^  export .*$", self.output(), re.MULTILINE)
        assert any("KUBECONFIG" in line for line in pasted)
        cache = self.log.with_name("kubectl-cache")
        return call("sh", "-ec", "\n".join([*pasted, script]), env=environment(KUBECACHEDIR=cache), **options).stdout

    def child(self, word):
        return next(pid for pid in descendants(self.pid) if word in command_of(pid))
