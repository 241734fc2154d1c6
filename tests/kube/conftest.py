import secrets

import pytest

from operator_app.kube.client import Client
from tests.kube.helpers import NAMESPACES, Relay


@pytest.fixture(scope="session")
def kube(sandbox):
    return Client(str(sandbox.kubeconfig))


@pytest.fixture
def namespace(kube):
    name = f"kube-{secrets.token_hex(4)}"
    kube.create(NAMESPACES, None, {"metadata": {"name": name}}, manager="test")
    return name


@pytest.fixture
def relay(sandbox):
    with Relay(sandbox.api_port) as running:
        yield running
