"""A rig's webhook servers, and ways to look at them from outside."""

import base64
import itertools
import socket
import ssl
import threading
from contextlib import contextmanager, suppress

from cryptography import x509

from operator_app import Kind
from operator_app.kube.manifests import load_manifests
from operator_app.sandbox import find, free_port
from tests.support.proxy import Listener
from tests.support.rig import until
from tests.support.shipping import call, environment, status

Validating = Kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
Mutating = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
Crd = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")


def address(rig, port=None):
    """Give the rig's operator a webhook address. With a `port`, that is where the API server calls."""
    own = free_port()
    rig.env |= {"OPERATOR_WEBHOOK_ADDRESS": str(own), "OPERATOR_WEBHOOK_URL": f"https://127.0.0.1:{port or own}"}
    return own


def serve(rig, *options, wait=True, **env):
    probes = free_port()
    process = rig.spawn("webhooks", ["manage.py", "runwebhooks", *options], OPERATOR_PROBE_ADDRESS=str(probes), **env)
    process.port = int((rig.env | env)["OPERATOR_WEBHOOK_ADDRESS"])
    process.wait_until_ready = lambda: process.wait_until(
        lambda: status(f"http://127.0.0.1:{probes}/readyz") == 200, "readiness", 120
    )
    if wait:
        process.wait_until_ready()
    return process


def install_crds(rig, **env):
    done = rig.manage("crds", "--no-verify", **env)
    assert done.returncode == 0, done.stderr
    return rig.install(*load_manifests(done.stdout))


def kubectl(rig, *arguments, **options):
    env = environment(KUBECONFIG=rig.sandbox.kubeconfig, HOME=rig.directory)
    return call(find("kubectl"), f"--namespace={rig.namespace}", *arguments, env=env, **options)


def registered(rig, kind=Validating):
    """By the admission's name."""
    entries = (rig.get(kind, f"{rig.namespace}-webhooks") or {}).get("webhooks", ())
    return {one["name"].partition(".")[0]: one for one in entries}


def authorities(config):
    return x509.load_pem_x509_certificates(base64.b64decode(config["caBundle"]))


def shown_by(port):
    return x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", port)).encode())


class Balancer(Listener):
    """Stands in for a Service. Each connection goes to the next of `ports`."""

    def __init__(self):
        self.ports = []
        self._turns = itertools.count()
        super().__init__()

    def _serve(self, client):
        ports = self.ports
        with socket.create_connection(("127.0.0.1", ports[next(self._turns) % len(ports)])) as upstream:
            threading.Thread(target=_pump, args=(upstream, client), daemon=True).start()
            _pump(client, upstream)


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def asking(request, balancer):
    """Keeps making a request, each time over a new connection, since one that is kept hides a wrong certificate."""
    failures, count, stop = [], itertools.count(), threading.Event()
    made = []

    def work():
        while not stop.wait(0.05):
            try:
                request(next(count))
                made.append(None)
            except Exception as error:
                failures.append(error)
            balancer.cut()

    def more():
        before = len(made)
        until(lambda: len(made) > before + 5 or failures, "more requests")

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield more
        more()
    finally:
        stop.set()
        thread.join()
    assert failures == []
