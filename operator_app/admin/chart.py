"""Runs and errors by minute, as bars in a box that is 100 high."""

from typing import Any

from operator_app.operations import reports

# One error among thousands of runs must still show.
_MIN_HEIGHT = 2.5


def chart(minutes: list[reports.Minute]) -> dict[str, Any]:
    peak = max((minute.runs for minute in minutes), default=0)

    def bar(count: int) -> dict[str, float]:
        height = round(max(100 * count / peak, _MIN_HEIGHT), 1) if count else 0
        return {"top": round(100 - height, 1), "height": height}

    return {
        "peak": peak,
        "runs": sum(minute.runs for minute in minutes),
        "errors": sum(minute.errors for minute in minutes),
        "bars": [{"minute": minute, "runs": bar(minute.runs), "errors": bar(minute.errors)} for minute in minutes],
    }
