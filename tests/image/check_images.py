"""`make image-test`: builds both Dockerfiles, and runs the chart from each image until an example converges."""

import os
import secrets
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest

from operator_app.sandbox import PostgresServer, Sandbox
from tests.e2e.kubelet import Kubelet
from tests.image.builder import Builder
from tests.support.rig import ROOT
from tests.support.shipping import browser, call, descendants, environment, log_in, refusal, static_files_load

pytestmark = pytest.mark.timeout(1800)

SERVERS = ("informer", "worker", "web")
# /var/run is a link to /run, and buildah would follow it out of the container.
SERVICE_ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"
OWN_USER = (65532, 65532)
# As OpenShift assigns: a user that the image does not know, in the root group.
ASSIGNED_USER = (1000680000, 0)


class Image(NamedTuple):
    container: str
    chart: Path
    example: Path  # Its folder, with sample.yaml, and crd.yaml unless its kind is typed.
    modules: str
    child: tuple[str, str]  # The kind and name of one that the sample gets.


class ContainerKubelet(Kubelet):
    """Runs each container from an image, with its token where a pod has it."""

    def __init__(self, sandbox, directory, builder, container, user):
        super().__init__(sandbox, directory, "ops")
        self._builder, self._container = builder, container
        self._user = [] if user == OWN_USER else [f"--user={user[0]}:{user[1]}"]

    def process(self, name, command, variables, token):
        scratch = self.directory / name / "tmp"
        scratch.mkdir(parents=True)
        scratch.chmod(0o777)
        options = [*self._user, f"--volume={scratch}:/tmp"]
        if token:
            account = self.directory / name / "account"
            account.mkdir()
            (account / "token").write_text(token)
            shutil.copyfile(self.sandbox.ca_file, account / "ca.crt")
            options.append(f"--volume={account}:{SERVICE_ACCOUNT}:ro")
        variables |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": self.sandbox.api_port}
        options += [f"--env={key}={value}" for key, value in variables.items()]
        return {"argv": [*self._builder.run_command(self._container, *options), *command], "env": environment()}

    def manage(self, variables, *arguments):
        process = self.process(secrets.token_hex(4), ["python", "manage.py", *arguments], dict(variables), None)
        return call(*process["argv"]).stdout


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    if os.geteuid() != 0 or not all(map(shutil.which, ("buildah", "debootstrap"))):
        pytest.exit("The image test needs root, buildah and debootstrap; install those two, and run it as root.", 1)
    with Builder(tmp_path_factory.mktemp("buildah")) as made:
        yield made


@pytest.fixture(scope="module", params=["examples", "scaffold"])
def image(request, builder, tmp_path_factory):
    if request.param == "examples":
        example, module = ROOT / "examples/webpage", "examples.webpage.operators"
        return Image(builder.build("examples", ROOT), ROOT / "deploy/chart", example, module, ("ingress", "hello"))
    project = tmp_path_factory.mktemp("new") / "greeter"
    call(request.getfixturevalue("installed") / "operator-app", "new", project)
    return Image(
        builder.build("greeter", project), project / "deploy/chart", project / "greeter", "", ("configmap", "hello")
    )


def main_process(pod):
    """The id of the container's command, which is below buildah's own processes."""
    return next(pid for pid in descendants(pod.pid) if "buildah" not in Path(f"/proc/{pid}/comm").read_text())


def identity(pod):
    process = Path(f"/proc/{main_process(pod)}").stat()
    return process.st_uid, process.st_gid


@pytest.mark.parametrize("user", [OWN_USER, ASSIGNED_USER], ids=["own user", "assigned user"])
def test_the_chart_runs_from_the_image_and_an_example_converges(builder, image, user, tmp_path):
    with (
        Sandbox(garbage_collector=False) as sandbox,
        PostgresServer(tmp_path) as postgres,
        ContainerKubelet(sandbox, tmp_path, builder, image.container, user) as kubelet,
    ):
        given = {"SECRET_KEY": secrets.token_hex(32), "DATABASE_URL": postgres.url, "REDIS_URL": sandbox.redis_url}
        kubelet.kubectl("create", "namespace", "ops")
        kubelet.kubectl("create", "secret", "generic", "it", *(f"--from-literal={k}={v}" for k, v in given.items()))
        if not (crd := image.example / "crd.yaml").exists():
            (crd := tmp_path / "crd.yaml").write_text(kubelet.manage(given, "crds"))
        kubelet.kubectl("apply", f"--filename={crd}")
        rbac = tmp_path / "rbac.yaml"
        rbac.write_text(
            kubelet.manage(given | {"OPERATOR_MODULES": image.modules}, "rbac", "--format=values", "--offline")
        )
        modules = [f"--set=operator.modules={{{image.modules}}}"] if image.modules else []
        kubelet.install("it", image.chart, f"--values={rbac}", "--set=web.https=false", *modules)

        pods = {name: kubelet.start(kubelet.get("deployment", f"it-{name}")) for name in SERVERS}
        for pod in pods.values():
            pod.wait_for_probes()
            assert identity(pod) == user
        kubelet.kubectl("apply", f"--filename={image.example / 'sample.yaml'}")
        kubelet.kubectl("wait", "--for=condition=Ready", "--timeout=90s", f"--filename={image.example / 'sample.yaml'}")
        assert kubelet.get(*image.child)["metadata"]["ownerReferences"][0]["name"] == "hello"

        password, admin = secrets.token_hex(16), f"{pods['web'].url}/admin/"
        account = ("createsuperuser", "--no-input", "--username=someone", "--email=someone@example.com")
        kubelet.manage(given | {"DJANGO_SUPERUSER_PASSWORD": password}, *account)
        _, page = log_in(admin, "someone", password)
        assert static_files_load(browser(), admin, page)

        for pod in pods.values():
            os.kill(main_process(pod), signal.SIGTERM)  # buildah would pass it on as a SIGKILL.
            assert pod.wait(60) == 0
            assert "Traceback" not in pod.output() and "Warning" not in pod.output()


@pytest.mark.parametrize("user", [OWN_USER, ASSIGNED_USER], ids=["own user", "assigned user"])
def test_the_images_files_are_read_only_to_its_user(builder, image, user):
    command = builder.run_command(image.container, f"--user={user[0]}:{user[1]}")
    assert call(*command, "find", "/app", "/venv", "-writable", "-not", "-type", "l").stdout == ""


def test_the_image_does_not_start_without_a_secret_key(builder, image):
    command = builder.run_command(image.container, "--env=DATABASE_URL=sqlite:////tmp/db.sqlite3")
    assert "SECRET_KEY is not set" in refusal(*command, "python", "manage.py", "check")
