"""Stands in for a kubelet: a pod's container becomes a local process, with the pod's variables and credentials."""

import base64
import json
import re
import shlex
import shutil

from operator_app.sandbox import Process, find, free_port
from tests.support.rig import ROOT
from tests.support.shipping import BIN, call, environment, status


def image(directory):
    """The files and variables of the Dockerfile's last stage. Its /venv is this environment."""
    stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    directory.mkdir()
    for source, target in re.findall(r"^COPY (\w\S*) (\S+)$", stage, re.MULTILINE):
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, directory / target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, directory / target)
    variables = dict(pair.split("=") for pair in shlex.split(re.search(r"^ENV (.*)$", stage, re.MULTILINE)[1]))
    return variables | {"PATH": str(BIN), "HOME": str(directory.parent)}


class Pod(Process):
    """It has a port of its own on a loopback address. That is not 127.0.0.1, which is always an allowed host."""

    def __init__(self, kubelet, spec, name=None, ip="127.0.0.2"):
        (self.container,) = spec["containers"]
        self.port = free_port()
        name, variables = name or self.container["name"], {}
        for source in self.container["envFrom"]:
            secret = kubelet.get("secret", source["secretRef"]["name"])
            variables |= {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        for entry in self.container["env"]:
            if "valueFrom" in entry:
                variables[entry["name"]] = {"status.podIP": ip}[entry["valueFrom"]["fieldRef"]["fieldPath"]]
            else:
                variables[entry["name"]] = self._expanded(entry.get("value", ""), variables)
        token = None
        if spec["automountServiceAccountToken"]:
            token = kubelet.kubectl("create", "token", spec["serviceAccountName"]).strip()
        command = [self._expanded(word, variables) for word in self.container["command"]]
        super().__init__(
            name, **kubelet.process(name, command, variables, token), log=kubelet.directory / f"{name}.log"
        )
        self.url = f"http://[{ip}]:{self.port}" if ":" in ip else f"http://{ip}:{self.port}"

    def passes(self, probe):
        request = self.container[probe]["httpGet"]
        assert request["port"] in [port["name"] for port in self.container["ports"]]
        # A kubelet would take a redirect for a success too, which would prove nothing.
        return status(self.url + request["path"]) == 200

    def wait_for_probes(self):
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            self.wait_until(lambda probe=probe: self.passes(probe), probe, 120)

    def _expanded(self, text, variables):
        for port in self.container.get("ports", ())[:1]:  # A test chooses any further port through the chart.
            text = re.sub(rf":{port['containerPort']}$", f":{self.port}", text)
        assert "0.0.0.0" not in text and "[::]" not in text, "A test listens only on loopback."
        return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)


class Kubelet:
    def __init__(self, sandbox, directory, namespace):
        self.sandbox, self.directory, self.namespace = sandbox, directory, namespace
        self.root = directory / "app"
        self.variables = image(self.root)
        self.env = environment(KUBECONFIG=sandbox.kubeconfig, HOME=directory)
        self.pods = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.pods.values():
            pod.kill()
            print(f"---- {pod.name} ----\n{pod.output()[-4000:]}")

    def kubectl(self, *arguments, **options):
        return call(self.sandbox.kubectl, f"--namespace={self.namespace}", *arguments, env=self.env, **options).stdout

    def get(self, *names):
        return json.loads(self.kubectl("get", *names, "--output=json", "--ignore-not-found") or "null")

    def process(self, name, command, variables, token):
        """The arguments of the `Process` that runs a container."""
        kubeconfig = self.directory / f"{name}.kubeconfig"
        if token:
            self.sandbox.write_kubeconfig(kubeconfig, token=token)
            self.kubectl("config", "set-context", "--current", f"--kubeconfig={kubeconfig}")  # Sets the namespace.
        return {"argv": command, "env": self.variables | variables | {"KUBECONFIG": str(kubeconfig)}, "cwd": self.root}

    def start(self, workload, **options):
        pod = Pod(self, workload["spec"]["template"]["spec"], **options)
        self.pods[pod.name] = pod
        return pod.start()

    def install(self, release, chart, *options):
        """`helm install`, with the migration's Job run. It must have its account, and come before any Deployment."""
        command = [find("helm"), "install", release, chart, f"--namespace={self.namespace}", *options]
        with Process("helm", command, env=self.env, log=self.directory / "helm.log") as helm:
            job = helm.wait_until(lambda: self.get("job", f"{release}-migrate"), "the migration's Job")
            before = self.kubectl("get", "deployments,serviceaccounts", "--output=name").split()
            # The sandbox does not check for the account, but without it a cluster would make no pod.
            assert before == [f"serviceaccount/{job['spec']['template']['spec']['serviceAccountName']}"]
            self.complete(job)
            assert helm.wait(120) == 0, helm.output()

    def complete(self, job):
        pod = self.start(job)
        assert pod.wait(120) == 0, pod.output()
        at = job["metadata"]["creationTimestamp"]
        conditions = [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]
        done = {"status": {"succeeded": 1, "startTime": at, "completionTime": at, "conditions": conditions}}
        self.kubectl("patch", "job", job["metadata"]["name"], "--subresource=status", f"--patch={json.dumps(done)}")
