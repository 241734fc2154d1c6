"""An ordinary Django process. `grow SIZE` adds rows. `save COUNT` prints how long each save took to reach its child."""

import json
import os
import random
import sys
import time

import django

from benchmarks import work
from benchmarks.arena import CONFIG_MAPS
from operator_app.kube.client import Client

django.setup()

from benchmarks.shop.models import Store  # noqa: E402


def grow(size: int) -> None:
    new = (Store(slug=work.name_of(index), text=work.payload(index)) for index in range(Store.objects.count(), size))
    Store.objects.bulk_create(new, batch_size=1000)


def save(count: int) -> None:
    kube, took = Client(os.environ["KUBECONFIG"]), []
    version = kube.list_page(CONFIG_MAPS, work.NAMESPACE, None, limit=1, metadata_only=True).resource_version
    with kube.watch(CONFIG_MAPS, work.NAMESPACE, None, version, 3600) as watch:
        texts = (event["object"].get("data", {}).get("text") for events in watch for event in events)
        for index in random.sample(range(Store.objects.count()), count):
            store = Store.objects.get(slug=work.name_of(index))
            store.text = work.payload(time.time())
            time.sleep(random.uniform(0, 0.05))  # Or each save would meet the informer at the same point of its poll.
            started = time.perf_counter()
            store.save()
            assert store.text in texts
            took.append((time.perf_counter() - started) * 1000)
    print(json.dumps(took))


{"grow": grow, "save": save}[sys.argv[1]](int(sys.argv[2]))
