"""An informer that has lost the API server, but not Redis, hands its sources over (G4)."""

from contextlib import contextmanager

import pytest

from tests.support.faults import MIRROR, WIDGETS, holders, is_synced, join, serves, stored
from tests.support.rig import until

SOURCES = (WIDGETS, "ConfigMap")


@pytest.fixture(scope="module")
def running(module_rig):
    """The informers have one address for the API server, as they must, and are told apart by their tokens."""
    rig, sandbox = module_rig, module_rig.sandbox
    rig.define(MIRROR)
    own = sandbox.write_kubeconfig(rig.directory / "own-kubeconfig", token=sandbox.admin_token, server=rig.proxy.url)
    rig.unlucky = rig.informer(KUBECONFIG=str(own))
    join(rig, rig.unlucky, rig.informer(), rig.worker())
    return rig


@pytest.fixture
def rig(running):
    until(lambda: len(holders(running)) == 2, "the sources to be shared")
    until(lambda: is_synced(running))
    until(lambda: contacts(running) == ["good", "good"])
    return running


def leases(rig):
    return [(state.holder, state.token) for state in (stored(rig, source) for source in SOURCES)]


def contacts(rig):
    return sorted(process.contact for process in rig.overview().processes_of("informer"))


def is_unlucky(rig):
    return lambda request: request.authorization.endswith(rig.sandbox.admin_token)


@contextmanager
def refused(proxy, match):
    with proxy.refuse(match, 503):
        proxy.cut_watches(match)
        yield


@contextmanager
def dropped(proxy, match):
    with proxy.hold(match), proxy.hold_watch(match):
        yield


@pytest.mark.parametrize("fault", [refused, dropped])
def test_the_other_informer_takes_over(rig, fault):
    with fault(rig.proxy, is_unlucky(rig)):
        until(lambda: contacts(rig) == ["good", "lost"])
        serves(rig)
        assert not any(f"-{rig.unlucky.pid}-" in holder for holder, _ in leases(rig))
        [problem] = filter(None, (process.problem for process in rig.overview().processes.values()))
        assert problem.startswith("It has lost the API server: ")


def test_no_source_moves_while_the_server_is_down_for_both(rig):
    before = leases(rig)
    with refused(rig.proxy, lambda request: True):
        until(lambda: contacts(rig) == ["lost", "lost"])
    until(lambda: contacts(rig) == ["good", "good"])
    serves(rig)
    assert leases(rig) == before
