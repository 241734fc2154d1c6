"""`cluster` is a real API server with this project's operator running against it."""

from pathlib import Path

from {{ package }}.operators import ConfigMap, Greeting

SAMPLE = Path(__file__).parent.parent / "{{ package }}" / "sample.yaml"


def test_a_greeting_gets_its_config_map(cluster):
    cluster.apply(SAMPLE)
    cluster.settle()

    assert cluster.get(ConfigMap, "hello")["data"] == {"message": "Hello, world!"}
    assert cluster.get(Greeting, "hello")["status"]["message"] == "Hello, world!"
    assert cluster.condition(Greeting, "hello")["status"] == "True"


def test_an_edited_config_map_is_repaired(cluster):
    cluster.apply(SAMPLE)
    cluster.settle()

    cluster.patch(ConfigMap, "hello", {"data": {"message": "Goodbye!"}})

    assert cluster.settle().writes == ["apply ConfigMap hello"]
    assert cluster.get(ConfigMap, "hello")["data"] == {"message": "Hello, world!"}
