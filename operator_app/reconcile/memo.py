"""What a primary's last run learned, such as "this desired state gave that live state"."""

from collections.abc import Iterable

MAX_OLDER_FACTS = 500


class Memo:
    """A set of digests. One that a whole run neither asked for nor added is forgotten."""

    def __init__(self, stored: Iterable[str]) -> None:
        self._before = dict.fromkeys(stored)
        self._now: dict[str, None] = {}

    def recall(self, fact: str) -> bool:
        if fact in self._before:
            self._now[fact] = None
        return fact in self._now

    def has(self, fact: str) -> bool:
        """Unlike `recall`, this does not keep it."""
        return fact in self._now or fact in self._before

    def had_any(self, prefix: str) -> bool:
        return any(fact.startswith(prefix) for fact in self._before)

    def value(self, prefix: str) -> str:
        """The rest of the fact that starts so, or ""."""
        facts = (fact for fact in (*self._now, *self._before) if fact.startswith(prefix))
        return next(facts, "").removeprefix(prefix)

    def set_value(self, prefix: str, value: str) -> None:
        for facts in (self._before, self._now):
            facts.pop(prefix + self.value(prefix), None)
        self.add(prefix + value)

    def add(self, fact: str) -> None:
        self._now[fact] = None

    def to_keep(self, *, whole_run: bool) -> list[str]:
        # A run that stopped early keeps the older facts, but only so many: it may stop early for ever.
        older = [] if whole_run else [fact for fact in self._before if fact not in self._now][:MAX_OLDER_FACTS]
        return [*self._now, *older]
