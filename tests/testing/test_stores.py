"""The `stores` example, tested as its author would."""

import pytest

from examples.stores.models import Store


@pytest.mark.operator("examples.stores.operators", rbac=True)
class TestStores:
    def test_a_store_gets_a_deployment_and_loses_it(self, cluster):
        store = Store.objects.create(slug="books", name="Books", replicas=2)
        assert cluster.settle().writes == ["apply Deployment.apps default/store-books"]
        store.refresh_from_db()
        assert store.state["url"] == "https://books.example.com"

        Store.objects.update(replicas=3)  # It sends no signal, and `settle` scans.
        cluster.settle()
        assert cluster.get("Deployment", "store-books", "default")["spec"]["replicas"] == 3

        store.delete()
        cluster.settle()
        assert cluster.get("Deployment", "store-books", "default") is None
        assert "books has closed. It was at https://books.example.com." in cluster.logs

    @pytest.mark.parametrize("round", [1, 2])
    def test_the_rows_of_one_test_do_not_reach_the_next(self, cluster, round):
        assert cluster.list("Deployment", namespace="default") == []
        Store.objects.bulk_create(Store(slug=f"s{number}", name="S") for number in range(11))
        cluster.settle()
        assert len(cluster.list("Deployment", namespace="default")) == 11


@pytest.mark.operator("examples.stores.operators", in_process=True)
def test_a_mock_reaches_the_run_of_a_row(cluster, monkeypatch):
    monkeypatch.setattr("examples.stores.operators.deployment", lambda store: 1 / 0)
    store = Store.objects.create(slug="books", name="Books")
    cluster.settle(allow_errors=True)
    store.refresh_from_db()
    assert "ZeroDivisionError" in store.state["conditions"][0]["message"]
