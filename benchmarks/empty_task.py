"""A Celery task that does nothing: the yardstick for a run with nothing to do."""

import os

from celery import Celery

app = Celery("empty", broker=os.environ.get("REDIS_URL"))
app.conf.update(
    task_ignore_result=True, broker_transport_options={"ack_emulation": False}, worker_prefetch_multiplier=0
)


@app.task(name="nothing")
def nothing() -> None:
    pass


@app.task(name="announce")
def announce(word: str) -> None:
    print(word, flush=True)
