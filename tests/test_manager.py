"""Nothing is shared between the Managers of one process."""

from operator_app import Controller
from operator_app.conf import Settings
from operator_app.manager import Manager
from operator_app.store import views
from operator_app.store.overview import read_overview
from tests.support.journal import Widget


def test_two_managers_have_their_own_client_store_specs_and_counts(rig, no_declarations):
    controller = Controller("widgets", Widget)
    managers = {}
    for name, kubeconfig in (("direct", rig.sandbox.kubeconfig), ("proxied", rig.env["KUBECONFIG"])):
        settings = Settings(
            str(kubeconfig), rig.sandbox.redis_url, prefix=f"{rig.namespace}-{name}", namespaces=(name,), revision="1"
        )
        managers[name] = Manager(settings)
        managers[name].controllers = {"widgets": controller}

    for requests, manager in enumerate(managers.values(), 1):
        for _ in range(requests):
            manager.client.kinds("v1")
    for manager in managers.values():
        manager.new_member("worker").beat_as_worker(1)

    assert len(rig.proxy.requests) == 2
    for requests, (name, manager) in enumerate(managers.items(), 1):
        assert read_overview(manager.store).controllers["widgets"].spec.namespaces == (name,)
        assert views.counts(manager.store).by_labels("requests") == {("GET", "200"): requests}
