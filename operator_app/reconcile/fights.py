"""Names the other side of a fight: whoever changed the very object that this run then changed back."""

from operator_app.reconcile.documents import difference, paths
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.writer import Write
from operator_app.store.runs import Claim

# How long a primary has to write against a full bucket before an Event says so.
WARN_AFTER = 20.0
_BOOKKEEPING = ("metadata.resourceVersion", "metadata.generation", "status")


def find_rival(claim: Claim, writes: list[Write]) -> str | None:
    """A phrase such as "fruit default/pear over ConfigMap default/bowl (data.fruit)"."""
    for cause in reversed(claim.causes or ()):
        if cause.get("writer") == f"{claim.controller} {claim.key}":
            continue
        changed = cause.get("source"), cause.get("key")
        for write in writes:
            if write.verb != "status" and (write.source.use.id, write.key) == changed:
                obj = f"{write.source.use.name} {write.key.lstrip('/')}"
                return f"{_rival(cause.get('writer'))} over {obj} ({_fields(write)})"
    return None


def is_new_fight(rival: str | None, hot_for: int, memo: Memo) -> bool:
    """True once for each fight. `hot_for` is how many milliseconds it has kept writing against a full bucket."""
    # While its rival rests this side cools down, so only a run that is neither hot nor opposed forgets the fight.
    if (rival or hot_for) and memo.recall("fight"):
        return False
    if not rival or hot_for < WARN_AFTER * 1000:
        return False
    memo.add("fight")
    return True


def _rival(writer: str | None) -> str:
    if not writer:
        return "an unknown writer"
    controller, _, key = writer.partition(" ")
    return f"{key.lstrip('/')} of the controller {controller}" if "/" in key else f"the field manager {writer}"


def _fields(write: Write) -> str:
    if not (write.before and write.after):
        return "whether it exists"
    changed = paths(difference(write.before.manifest(), write.after.manifest()))
    fields = sorted(path for path in changed if not path.startswith(_BOOKKEEPING))
    return ", ".join(fields[:5]) + (", ..." if len(fields) > 5 else "")
