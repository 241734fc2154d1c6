"""The waits between tries, and the log lines about a lasting problem."""

import logging
from itertools import pairwise

import pytest

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core.errors import ApiError


def waits(failures, error=None):
    return [backoff(failures, error, first=1, maximum=60) for _ in range(200)]


def test_each_wait_is_longer_than_the_last_whatever_the_jitter():
    assert all(max(shorter) < min(longer) for shorter, longer in pairwise(map(waits, range(1, 7))))


@pytest.mark.parametrize(
    ("failures", "error", "shortest", "longest"),
    [
        (1, None, 0.75, 1.25),
        (100_000, OSError(), 45, 75),
        (1, ApiError(retry_after=20), 20, 30),
        (1, ApiError(retry_after=86_400), 300, 450),
        (6, ApiError(retry_after=1), 24, 40),
    ],
)
def test_a_wait_is_jittered_and_capped_and_honours_retry_after(failures, error, shortest, longest):
    found = waits(failures, error)
    assert shortest <= min(found) < max(found) <= longest


def test_a_problem_is_logged_when_it_starts_changes_and_ends(caplog):
    caplog.set_level(logging.INFO)
    problem = ProblemLog(logging.getLogger("test"), "Redis")
    problem.clear()
    for error in ("refused", OSError("refused"), "timed out"):
        problem.report(error)
    problem.clear()
    problem.clear()
    assert caplog.messages == ["Redis: refused", "Redis: timed out", "Redis: working again."]
