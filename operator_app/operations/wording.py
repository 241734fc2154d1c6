"""Small pieces of the sentences that people read."""

from collections.abc import Mapping, Sequence

from operator_app.operations import reports


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    for limit, unit, size in ((120, "s", 1), (7200, "min", 60), (172800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"


def sentence(text: str) -> str:
    text = text.strip()
    return text if text.endswith((".", "?", "!")) else f"{text}."


def by_whom(decision: reports.Decision | None) -> str:
    """Such as " by alice (migrating)"."""
    if decision is None:
        return ""
    return f" by {decision.user} ({decision.reason})" if decision.reason else f" by {decision.user}"


def already(state: str, earlier: reports.Decision | None) -> str:
    """The answer to a request that changes nothing."""
    return f"{state}{by_whom(earlier)}. {'That decision stands.' if earlier else 'Nothing was changed.'}"


def some(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b, c, d, e and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def rate(limit: reports.Rate) -> str:
    return f"{limit.burst} at once, then {limit.per_second:g} a second"


def cause(woke: reports.Cause) -> str:
    """Such as "ConfigMap default/bowl changed by kubectl-edit"."""
    return " ".join(filter(None, [woke.source, woke.key, woke.what, woke.writer and f"by {woke.writer}"]))


def other_format(number: int) -> str:
    return f"workers of another release (Redis format {number}) are running. This one starts once they have stopped."


def amounts(kinds: Mapping[str, int]) -> str:
    """Such as "500 ConfigMap, 500 Secret"."""
    return ", ".join(f"{amount:,} {kind}" for kind, amount in sorted(kinds.items()))


def held(prunes: reports.HeldPrunes) -> str:
    """A whole sentence."""
    subject = "1 prune is" if prunes.total == 1 else f"{prunes.total:,} prunes are"
    end = f"{prunes.until:%Y-%m-%d %H:%M:%S} UTC" if prunes.until else "approved"
    return f"{subject} held ({amounts(prunes.kinds)}) since revision {prunes.revisions[0]}, until {end}."
