import contextlib
import http.client
import select
import socket
import threading
import time

import orjson
import yaml

from operator_app.kube.client import Client
from operator_app.kube.resource import Resource
from tests.support.proxy import Listener

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True, False, False)
NAMESPACES = Resource("v1", "Namespace", "namespaces", False, True, False)
WIDGETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.install.example.com}
spec:
  group: install.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: install.example.com/v1
kind: Widget
metadata: {name: first}
"""


def config_map(name, labels=None, **data):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def review(client):
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=body)
    return orjson.loads(answer)["status"]["userInfo"]


def whoami(client):
    return review(client)["username"]


def kubeconfig(cluster, user, name="it"):
    return {
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def write_kubeconfig(path, sandbox, user=None, cluster=None):
    cluster = {"server": sandbox.api_url, "certificate-authority": str(sandbox.ca_file)} | (cluster or {})
    path.write_text(yaml.safe_dump(kubeconfig(cluster, user or {"token": sandbox.admin_token})))
    return str(path)


def until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def client_of(sandbox, folder, user=None, **cluster):
    """A client whose kubeconfig has these cluster fields, spelled with "_" for "-"."""
    cluster = {name.replace("_", "-"): value for name, value in cluster.items()}
    return Client(write_kubeconfig(folder / "config", sandbox, user, cluster))


class Scripted(Listener):
    """Answers each request with the same bytes and hangs up, as a broken gateway might."""

    def __init__(self, answer):
        self.heads = []
        self.answer = answer
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    def _serve(self, client):
        with client.makefile("rb") as reader:
            line, headers = reader.readline(), http.client.parse_headers(reader)
            self.heads.append((line, headers))
            reader.read(int(headers.get("Content-Length", 0)))
        client.sendall(self.answer)


class Relay:
    """Passes bytes to one loopback port, also as an HTTP or SOCKS proxy, whichever the client speaks."""

    def __init__(self, target_port, tls=None):
        """With `tls`, a server's context, it is an HTTPS proxy."""
        self.target_port = target_port
        self._tls = tls
        self.greetings = []  # What each connection said to the proxy.
        self.on_answer = "pass"  # Or "swallow", or "cut" (once).
        self._clients = []
        self._silenced = set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self):
        for client in self._clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """Swallow the answers on the connections that are open now."""
        self._silenced = set(self._clients)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.append(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        server = socket.create_connection(("127.0.0.1", self.target_port))
        with client, server, contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                client = stack.enter_context(self._tls.wrap_socket(client, server_side=True))
            self.greetings.append(self._greet(client))
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is client:
                    server.sendall(data)
                elif client in self._silenced:
                    continue
                elif self.on_answer == "pass":
                    client.sendall(data)
                elif self.on_answer == "cut":
                    self.on_answer = "pass"
                    return

    def _greet(self, client):
        replies = {
            b"C": [b"HTTP/1.1 200 OK\r\n\r\n"],
            b"\5": [b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)],
        }
        heard = b""
        for reply in replies.get(b"C" if self._tls else client.recv(1, socket.MSG_PEEK), []):
            heard += client.recv(4096)
            client.sendall(reply)
        return heard
