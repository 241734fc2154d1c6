"""Judges a finished round, from the runs' own records, the API server's audit log, the cluster and Redis.

Each check returns its violations as sentences.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations, pairwise

from operator_app.store.runs import LEASE
from tests.chaos.world import BURST, LANDMARKS, PER_SECOND
from tests.support.journal import ConfigMap, Widget

CLOCK_SLACK = 0.005  # Redis's clock is read in whole milliseconds.


@dataclass
class Run:
    name: str
    uid: str
    epoch: str
    claimed: float
    children: int
    revision: str
    holds: list  # The names of the children whose prunes were held when it was claimed.
    ended: float = float("inf")
    parked: bool = False
    saw: dict = field(default_factory=dict)
    proofs: list = field(default_factory=list)  # When it began calls that its lease let through.


def read_runs(rig):
    runs = {}
    for line in rig.notes(what=None):
        if line["what"] == "start":
            runs[line["token"]] = Run(
                *map(line.get, ("name", "uid", "epoch", "claimed", "children", "revision", "holds"))
            )
        elif line["what"] == "end":
            runs[line["token"]].ended, runs[line["token"]].parked = line["time"], line["parked"]
        elif line["what"] == "held":
            runs[line["token"]].proofs.append(line["asked"])
        elif line["what"] == "saw":
            runs[line["token"]].saw = line
    return sorted(runs.values(), key=lambda run: run.claimed)


def read_writes(world):
    """The operator's successful writes to ConfigMaps, as (time, verb, name)."""
    writes = []
    for line in world.rig.sandbox.audit_log.read_text().splitlines():
        try:
            event = json.loads(line)
        except ValueError:  # The server was killed in the middle of a line.
            continue
        target = event.get("objectRef", {})
        here = target.get("resource") == "configmaps" and target.get("namespace") in (world.rig.namespace, world.far)
        if here and event["verb"] in ("create", "delete") and event["responseStatus"]["code"] < 300:
            at = datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp()
            writes.append((at, event["verb"], target.get("name", "")))
    return writes


def grouped(runs, key):
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups.values()


def unsynced_runs(runs, world):
    for run in (run for run in runs if run.saw):
        if run.saw["landmarks"] != LANDMARKS:
            yield f"unsynced: a run of {run.name} saw {run.saw['landmarks']} of {LANDMARKS} landmarks"
        floor = max((clock for since, clock in world.floors if since < run.claimed), default=0)
        if run.saw["clock"] < floor:
            yield f"unsynced: a run of {run.name} at {run.claimed} saw clock {run.saw['clock']}, not {floor}"


def overlapping_runs(runs):
    for group in grouped(runs, lambda run: run.name):
        for index, first in enumerate(group[:-1]):
            second, last_proof = group[index + 1], max([first.claimed, *first.proofs])
            # A read proves the lease but does not renew it, so it is sure to last only from the claim.
            held_until = min(first.ended, first.claimed + LEASE)
            if last_proof > second.claimed + CLOCK_SLACK:
                yield f"unfenced: a run of {first.name} was let through after the next began at {second.claimed}"
            elif first.epoch == second.epoch and second.claimed < held_until - CLOCK_SLACK:
                yield f"overlap: a run of {first.name} began at {second.claimed}, under another's lease"


def overfull_buckets(runs):
    for group in grouped((run for run in runs if not run.parked), lambda run: (run.uid, run.epoch)):
        for (start, first), (end, last) in combinations(enumerate(group), 2):
            if end - start + 1 > BURST + (last.claimed - first.claimed + CLOCK_SLACK) * PER_SECOND:
                yield f"bucket: {first.name} ran {end - start + 1} times in {last.claimed - first.claimed:.3f} s"
                break


def doubled_children(runs, writes, world):
    for uid in world.doubles:
        yield f"doubled: the primary {uid} had two generated children"
    made, primaries = sum(verb == "create" for _, verb, _ in writes), len({run.uid for run in runs})
    if made > primaries:
        yield f"doubled: {made} children were generated for {primaries} primaries"


def deletes(runs, writes):
    """Each with its possible senders: the last run claimed, or the one before if the request was long in flight."""
    for at, _, name in (write for write in writes if write[1] == "delete"):
        yield at, name, [run for run in runs if run.name == name.partition("-")[0] and run.claimed < at][-2:]


def wrong_deletes(runs, writes, world):
    for at, name, senders in deletes(runs, writes):
        primary, _, role = name.partition("-")
        if role.startswith("part-"):
            justified = any(run.children <= int(role.removeprefix("part-")) for run in senders)
        else:
            asked = [when for when, deleted in world.deletions if deleted == primary and when < at]
            born = min((run.claimed for run in runs if senders and run.uid == senders[0].uid), default=at)
            justified = role == "far" and any(when > born - LEASE for when in asked)
        if not justified:
            yield f"wrongly deleted: {name} at {at}"


def deleted_while_held(runs, writes, approved_at):
    for at, name, senders in deletes(runs, writes):
        # Only a bad release would prune the data, so that catches a hold that was never made, or was lost.
        if name.endswith("-data") or (at < approved_at and senders and all(name in run.holds for run in senders)):
            yield f"held: {name} was deleted at {at}"


def shared_primaries(runs, overlaps):
    """While both revisions have a worker, a primary changes hands once at most, and only to the new one."""
    for start, end, old, new in overlaps:
        for group in grouped((run for run in runs if start < run.claimed < end), lambda run: run.uid):
            for first, second in pairwise(group):
                if first.revision != second.revision and (first.revision, second.revision) != (old, new):
                    yield f"shared: {second.revision} ran {first.name} at {second.claimed}, after {first.revision}"


def unconverged(world):
    rig, wanted = world.rig, {}
    for widget in rig.list(Widget):
        name, spec, status = widget["metadata"]["name"], widget["spec"], widget.get("status", {})
        ready = [one["status"] for one in status.get("conditions", []) if one["type"] == "Ready"] == ["True"]
        current = (status.get("text"), status.get("observedGeneration")) == (
            spec["text"],
            widget["metadata"]["generation"],
        )
        if not (ready and current) or "deletionTimestamp" in widget["metadata"]:
            yield f"unconverged: {name} has the status {status}"
        if not rig.list(ConfigMap, f"made-for={widget['metadata']['uid']}"):
            yield f"unconverged: {name} has no generated child"
        if not rig.get(ConfigMap, f"{name}-data"):
            yield f"unconverged: {name} has no data"
        wanted |= {f"{name}-{role}": spec["text"] for role in ["far", *(f"part-{n}" for n in range(spec["children"]))]}
    found = {
        child["metadata"]["name"]: child.get("data", {}).get("text")
        for child in [*rig.list(ConfigMap), *rig.list(ConfigMap, namespace=world.far)]
        if re.search(r"-(far|part-\d)$", child["metadata"]["name"])
    }
    for name in sorted({name for name, _ in wanted.items() ^ found.items()}):
        yield f"unconverged: {name} holds {found.get(name)}, not {wanted.get(name)}"


def leftovers(client, store):
    """To be asked once every primary and child is gone."""
    current, traces = (
        store.current_space().state_prefix.encode(),
        re.compile(rb"widget\d|restless\d|shop\d|row-[0-9a-f]{32}|made-for"),
    )
    readers = {
        b"hash": client.hgetall,
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"set": client.smembers,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"string": client.get,
    }
    for key in client.scan_iter(f"{store.space.root}e*"):
        content = repr(readers.get(client.type(key), bytes)(key)).encode()
        if not key.startswith(current):
            yield f"left over: {key.decode()} of an earlier epoch"
        elif re.search(rb":\w+:\d+$", key) and client.ttl(key) > 0:
            continue  # The keys of a rollout expire some time after it has ended.
        elif traces.search(key + content) or re.search(rb":(pending:|leases)", key):
            yield f"left over: {key.decode()} holds {content[:200].decode()}"
