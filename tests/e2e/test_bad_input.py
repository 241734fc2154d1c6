"""Each entry point ends with one sentence that names the cause and the fix."""

import socket
import sys

import pytest

from operator_app.sandbox import Process, free_port
from tests.support.rig import ROOT
from tests.support.shipping import refusal

SOUND = """
widgets = Controller("widgets", Widget)
widgets.reconcile(lambda widget, ctx: None)
"""
COMMANDS = {
    "informer": ("manage.py", "runinformers"),
    "worker": ("-m", "celery", "-A", "config", "worker", "--pool=threads"),
    "web": ("-m", "gunicorn", "config.wsgi", "--bind=127.0.0.1:0", "--no-control-socket"),
    "runoperator": ("manage.py", "runoperator"),
    "migrate": ("manage.py", "migrate"),
}


def refused(rig, command, *arguments, source=SOUND, **variables):
    rig.define(source)
    return refusal(sys.executable, *COMMANDS[command], *arguments, env=rig.env | variables)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_malformed_setting(module_rig, command):
    said = refused(module_rig, command, OPERATOR_API_QPS="fast")
    assert said.count("OPERATOR_API_QPS is 'fast'; give a number") == 1


@pytest.mark.parametrize("command", ["informer", "worker", "runoperator"])
def test_a_missing_kubeconfig(module_rig, tmp_path, command):
    said = refused(module_rig, command, KUBECONFIG=str(tmp_path / "missing"))
    assert f"There is no kubeconfig at {tmp_path / 'missing'}; set KUBECONFIG" in said


@pytest.mark.parametrize(
    ("command", "source", "sentence"),
    [
        ("informer", SOUND * 2, "'widgets'"),
        ("informer", "Controller('idle', Widget)", "Controller 'idle' has no reconcile function"),
        ("informer", "", "No controller is declared"),
        ("worker", "import no_such_library", "under_test.py:4: ModuleNotFoundError: No module named 'no_such_library'"),
        ("runoperator", "def broken(:", "SyntaxError: invalid syntax (under_test.py, line 4)"),
    ],
)
def test_a_wrong_declaration(module_rig, command, source, sentence):
    assert sentence in refused(module_rig, command, source=source, PYTHONDONTWRITEBYTECODE="1")


@pytest.mark.parametrize("command", ["informer", "runoperator"])
def test_an_unreachable_redis(module_rig, command):
    said = refused(module_rig, command, REDIS_URL=f"redis://:hunter2@127.0.0.1:{free_port()}/0")
    assert "start it or correct REDIS_URL" in said
    assert "hunter2" not in said


def test_a_worker_says_why_it_waits_for_redis(module_rig, tmp_path):
    module_rig.define(SOUND)
    env = module_rig.env | {"REDIS_URL": f"redis://127.0.0.1:{free_port()}/0"}
    worker = Process("worker", [sys.executable, *COMMANDS["worker"]], env=env, cwd=ROOT, log=tmp_path / "log").start()
    try:
        worker.wait_until(lambda: "correct REDIS_URL" in worker.output(), "the sentence")
    finally:
        worker.kill()
    assert "Traceback" not in worker.output()


@pytest.mark.parametrize("command", ["migrate", "runoperator"])
def test_an_unreachable_database(module_rig, command):
    said = refused(module_rig, command, DATABASE_URL=f"postgres://user:hunter2@127.0.0.1:{free_port()}/db")
    assert "start it or correct DATABASE_URL" in said
    assert "hunter2" not in said


def test_a_port_that_is_taken(module_rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} cannot be used" in refused(module_rig, "runoperator", f"--port={port}")
