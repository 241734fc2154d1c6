"""How long to wait between tries, and how to log a problem that lasts."""

import logging
import random

from operator_app.core.errors import ApiError


def backoff(failures: int, error: BaseException | None = None, *, first: float, maximum: float) -> float:
    """Seconds before the next try. The jitter is narrow enough that each wait is longer than the last."""
    wait = min(first * 2 ** min(failures - 1, 30), maximum) * random.uniform(0.75, 1.25)
    asked = error.retry_after if isinstance(error, ApiError) else None
    return max(wait, min(asked or 0, 300) * random.uniform(1, 1.5))


class ProblemLog:
    """Logs a lasting problem when it starts, changes and ends, not on every try."""

    def __init__(self, logger: logging.Logger, subject: str) -> None:
        self.message = ""
        self._logger = logger
        self._subject = subject

    def report(self, error: BaseException | str) -> None:
        if str(error) != self.message:
            self.message = str(error)
            self._logger.warning("%s: %s", self._subject, error)

    def clear(self) -> None:
        if self.message:
            self.message = ""
            self._logger.info("%s: working again.", self._subject)
