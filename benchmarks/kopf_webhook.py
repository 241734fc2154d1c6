"""kopf's webhook server with an async validator that does nothing, on uvloop."""

import logging
import os
from typing import Any

import kopf

from benchmarks import work


@kopf.on.login()
def login(**_: Any) -> kopf.ConnectionInfo:
    return kopf.ConnectionInfo(
        server=os.environ["BENCH_SERVER"], ca_path=os.environ["BENCH_CA"], token=os.environ["BENCH_TOKEN"]
    )


@kopf.on.startup()
def start(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    logging.disable(logging.INFO)
    files = {
        "certfile": os.environ["BENCH_CERT"],
        "pkeyfile": os.environ["BENCH_KEY"],
        "cafile": os.environ["BENCH_CA"],
    }
    settings.admission.server = kopf.WebhookServer(addr="127.0.0.1", port=int(os.environ["BENCH_PORT"]), **files)
    settings.admission.managed = "kopf.example.com"


@kopf.on.validate(work.GROUP, work.VERSION, work.PLURAL, labels={"guard": "kopf"})
async def check(**_: Any) -> None:
    pass
