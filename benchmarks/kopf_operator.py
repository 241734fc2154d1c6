"""kopf at its best: async handlers on uvloop, a pooled raw client, no Events and no peering."""

import json
import logging
import os
import ssl
from typing import Any

import aiohttp
import kopf

from benchmarks import work


@kopf.on.login()
def login(**_: Any) -> kopf.ConnectionInfo:
    return kopf.ConnectionInfo(
        server=os.environ["BENCH_SERVER"], ca_path=os.environ["BENCH_CA"], token=os.environ["BENCH_TOKEN"]
    )


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    logging.disable(logging.INFO)
    memo.session = aiohttp.ClientSession(
        os.environ["BENCH_SERVER"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=os.environ["BENCH_CA"]), limit=16),
        headers={
            "Authorization": f"Bearer {os.environ['BENCH_TOKEN']}",
            "Content-Type": "application/apply-patch+yaml",
        },
    )


@kopf.on.cleanup()
async def stop(memo: kopf.Memo, **_: Any) -> None:
    await memo.session.close()


if os.environ.get("BENCH_INDEX"):

    @kopf.index("v1", "configmaps")
    async def children(name: str | None, body: kopf.Body, **_: Any) -> dict[Any, Any]:
        return {name: body.get("data")}


@kopf.on.create(work.GROUP, work.VERSION, work.PLURAL)
@kopf.on.update(work.GROUP, work.VERSION, work.PLURAL)
async def reconcile(name: Any, uid: Any, spec: Any, meta: Any, patch: Any, memo: Any, **_: Any) -> None:
    path = f"/api/v1/namespaces/{work.NAMESPACE}/configmaps/{name}?fieldManager=kopf&force=true"
    async with memo.session.patch(path, data=json.dumps(work.owned_child(name, uid, spec))) as response:
        response.raise_for_status()
        await response.read()
    patch.status.update(work.status(name, meta["generation"]))
