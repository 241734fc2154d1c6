"""Why a call to the store failed."""


class StoreError(Exception):
    """Redis did not do what was asked. The message is one sentence with the cause and the fix."""


class NoState(StoreError):
    """Redis answers, but holds nothing of this operator: it was flushed, or no process has started yet."""


class Unfit(StoreError):
    """This Redis is set up in a way that would break the guarantees."""


class Fenced(StoreError):
    """The caller's lease is gone."""
